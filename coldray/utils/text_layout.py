"""Prose, YAML and commands in lines that fit a terminal.

Lines break only between words, so a path, a name or a number stays whole, however long it is. textwrap would do, but it
counts characters where a terminal counts cells, and cannot be told where YAML and commands may break.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import pairwise

import yaml
from rich.cells import cell_len

from coldray.utils.phrases import visible

WIDTH = 80
# The lines that a message offers for a study file.
_OFFERED = re.compile(r"  (\w+: |\{)")
# A message's label stays with a path that follows it.
_WORD = re.compile(r"^(?:Error|Warning): [^ ]*/[^ ]* *|[^ ]+ *")


def wrapped(message: str, width: int = WIDTH, margin: str = "") -> list[str]:
    """A message's lines, each after `margin`. YAML that it offers has no margin, so that it can be pasted."""
    lines = []
    for line in visible(message).split("\n"):
        if _OFFERED.match(line) and _is_yaml(line):
            lines += fitted_yaml(line, width).split("\n")
        else:
            indent = margin + line[: len(line) - len(line.lstrip(" "))][: width // 4]
            lines += _filled([indent, *_WORD.findall(line)], width, indent)
    return lines


def after_word(word: str, message: str, margin: int, width: int = WIDTH) -> str:
    """The wrapped message that follows a word, which stands in its margin."""
    spaces = " " * margin
    return spaces[len(word) :] + "\n".join(wrapped(message, width, spaces)).removeprefix(spaces)


def command_lines(words: Sequence[str], width: int = WIDTH) -> list[str]:
    """A command that bash, zsh and fish all read as these words. An option stays with its value."""
    room, pieces = width - len(" \\"), ["  "]
    for before, word in pairwise(["", *words]):
        # A list of names may break after its commas. An indent there would split the word.
        is_list = re.fullmatch(r"[^ ]+,[^ ]+", word)
        parts = _filled(re.split(r"(?<=,)", word), room - len(f"    {before} ''")) if is_list else [word]
        quoted = "\\\n".join(map(shlex.quote, parts)) + " "
        if before.startswith("--") and not word.startswith("--"):
            pieces[-1] += quoted
        else:
            pieces.append(quoted)
    return visible(" \\\n".join(_filled(pieces, room, "    "))).split("\n")


def fitted_yaml(document: str, width: int = WIDTH) -> str:
    """A YAML document with its wide lines broken after the commas within their brackets."""
    breaks = [token.end_mark.index + 1 for token in yaml.scan(document) if isinstance(token, yaml.FlowEntryToken)]
    # No YAML holds a NUL.
    marked = "\0".join(document[start:end] for start, end in pairwise([0, *breaks, len(document)]))
    lines = []
    for line in marked.split("\n"):
        depth = len(line) - len(line.lstrip(" -"))
        lines += _filled(line.split("\0"), width, " " * (depth + 2))
    return "\n".join(lines)


def _is_yaml(line: str) -> bool:
    try:
        return isinstance(yaml.compose(line, yaml.SafeLoader), yaml.MappingNode)
    except (yaml.YAMLError, RecursionError):
        return False


def _filled(pieces: Iterable[str], width: int, indent: str = "") -> list[str]:
    """Lines with as many pieces in each as fit. Each line but the first starts with `indent`."""
    lines = [""]
    for piece in pieces:
        if lines[-1].strip(" ") and cell_len(visible(lines[-1] + piece).rstrip(" ")) > width:
            lines.append(indent)
        lines[-1] += piece
    return [line.rstrip(" ") for line in lines]
