"""Prose, YAML and commands in lines that fit a terminal. A path stays whole, however long, so that it can be opened.

textwrap counts characters where a terminal counts cells, and rich folds paths, numbers and YAML like any other word.
PyYAML's `width` is where it starts to look for a break, and no limit.
"""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import yaml
from rich.cells import cell_len

from coldray.utils.phrases import visible

WIDTH = 80
# It starts at a root, is an address, or ends in a file's suffix. `als/linmap` does none of these.
_PATH = re.compile(r"""(?:^|[\s'"(=,])(?:[~.]*/|[A-Za-z]:\\)|://|[/\\]\S*\.[A-Za-z]\w*\b""")
# The lines that a message offers for a study file.
_OFFERED = re.compile(r"  (\w+: |\{)")
# A message's label stays with a path that follows it.
_WORD = re.compile(r"^(?:Error|Warning): [^ ]*/[^ ]* *|[^ ]+ *")
_NUMBER_OR_LETTER = re.compile(r"[-+]?\d[\d.,]{0,24}%?|.", re.DOTALL)


def wrapped(message: str, width: int = WIDTH, margin: str = "") -> list[str]:
    """A message's lines, each after `margin`. YAML that it offers has no margin, so that it can be pasted."""
    lines = []
    for line in visible(message).split("\n"):
        if _OFFERED.match(line) and _is_yaml(line):
            lines += fitted_yaml(line, width).split("\n")
            continue
        indent = margin + line[: len(line) - len(line.lstrip(" "))][: width // 4]
        room = max(width - len(indent), 1)
        words = (part for word in _WORD.findall(line) for part in _folded(word, room))
        lines += [(indent + own).rstrip(" ") for own in _filled(words, room)]
    return lines


def after_word(word: str, message: str, margin: int, width: int = WIDTH) -> str:
    """What follows a word that stands in a message's margin."""
    spaces = " " * margin
    return spaces[len(word) :] + "\n".join(wrapped(message, width, spaces)).removeprefix(spaces)


def command_lines(words: Sequence[str], width: int = WIDTH) -> list[str]:
    """A command that bash, zsh and fish all read as these words. An option stays with its value."""
    room, groups = width - len("     \\"), list[list[str]]()
    for word in words:
        follows = groups and len(groups[-1]) == 1 and groups[-1][0].startswith("--") and not word.startswith("--")
        if follows and _cells(shlex.join([*groups[-1], word])) <= room:
            groups[-1].append(word)
        else:
            groups.append([word])
    # An indent would part a word that goes on in the next line.
    quoted = (" ".join("\\\n".join(map(shlex.quote, _parts(word, room))) for word in group) + " " for group in groups)
    return visible("  " + " \\\n    ".join(line.rstrip(" ") for line in _filled(quoted, room))).split("\n")


def fitted_yaml(document: str, width: int = WIDTH) -> str:
    """The same YAML, with its wide lines broken after commas, else after keys, else within quotes."""
    tokens = list(yaml.scan(document))

    def fitted(line: re.Match[str]) -> str:
        if _cells(line[0]) <= width:
            return line[0]
        own = [one for one in tokens if line.start() <= one.start_mark.index <= one.end_mark.index <= line.end()]
        indent = "\n" + " " * (len(line[0]) - len(line[0].lstrip(" -")) + 2)
        pieces = _yaml_pieces(document, line.span(), own, width - len(indent) + 1)
        return indent.join(_filled(pieces, width - len(indent) + 1, width)).replace("\0", indent)

    return re.sub(r"(?m) +$", "", re.sub(r"[^\n]+", fitted, document))


def _yaml_pieces(document: str, span: tuple[int, int], tokens: list[yaml.Token], room: int) -> Iterator[str]:
    """The parts of a line between which it may break. In one that is still too wide, a NUL marks each break."""
    commas = [token.end_mark.index + 1 for token in tokens if isinstance(token, yaml.FlowEntryToken)]
    for start, end in pairwise([span[0], *(comma for comma in commas if comma < span[1]), span[1]]):
        if _cells(document[start:end].strip()) > room:
            for before, token in zip([None, *tokens], tokens, strict=False):
                if start <= token.start_mark.index < end and _may_start_a_line(before, token):
                    yield document[start : token.start_mark.index]
                    start = token.start_mark.index
                    # Room is left for the brackets that close after it.
                    if (
                        isinstance(token, yaml.ScalarToken)
                        and _cells(document[start : token.end_mark.index]) > room - 4
                    ):
                        yield _quoted(token.value, room - 4)
                        start = token.end_mark.index
        yield document[start:end]


def _may_start_a_line(before: yaml.Token | None, token: yaml.Token) -> bool:
    """Any value but a path may. A key that no `?` announces cannot span lines."""
    if isinstance(token, yaml.ScalarToken):
        is_plain_key = isinstance(before, yaml.KeyToken) and before.start_mark.index == before.end_mark.index
        return not is_plain_key and not _PATH.search(token.value)
    return isinstance(before, yaml.ValueToken) and isinstance(token, yaml.FlowMappingStartToken)


def _quoted(value: str, room: int) -> str:
    def escaped(part: str) -> str:
        return re.sub(r"^ ", r"\\ ", visible(json.dumps(part, ensure_ascii=False)[1:-1]))

    return '"' + "\\\0".join(map(escaped, _chopped(value, room - 2, escaped))) + '"'


def _is_yaml(line: str) -> bool:
    try:
        return isinstance(yaml.compose(line, yaml.SafeLoader), yaml.MappingNode)
    except (yaml.YAMLError, RecursionError):
        return False


def _folded(word: str, room: int) -> list[str]:
    return [word] if _cells(word.rstrip(" ")) <= room or _PATH.search(word) else _chopped(word, room, str.rstrip)


def _parts(word: str, room: int) -> list[str]:
    """A word of a command, cut after its commas where it is too wide."""
    if _cells(shlex.quote(word)) <= room:
        return [word]
    names = re.split(r"(?<=,)(?=.)", word)
    parts = (part for name in names for part in ([name] if _PATH.search(name) else _chopped(name, room, shlex.quote)))
    return _filled(parts, room, written=shlex.quote)


def _chopped(word: str, room: int, written: Callable[[str], str]) -> list[str]:
    """Parts that fit when they are `written`. No number is cut."""
    return _filled(_NUMBER_OR_LETTER.findall(word), room, written=written)


def _filled(
    pieces: Iterable[str], room: int, first: int | None = None, written: Callable[[str], str] = str.rstrip
) -> list[str]:
    """As many pieces in each line as fit. The `first` line may have other room."""
    lines = [""]
    for piece in pieces:
        own = first if first and len(lines) == 1 else room
        if lines[-1].strip(" ") and _cells(written(_last_line(lines[-1]) + piece)) > own:
            lines.append("")
        lines[-1] += piece
    return lines


def _last_line(text: str) -> str:
    return text.rpartition("\0")[2]


def _cells(text: str) -> int:
    return cell_len(visible(text))
