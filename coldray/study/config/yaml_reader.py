"""YAML, read within limits and as it was meant.

PyYAML follows YAML 1.1, to which `030` is 24, `12:00:00` is 43,200, and a label `no` or `1.10` is False or 1.1.
Here digits are decimal, and what stands under a key that takes text is the text that was written.
"""

import re
from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from pydantic import BaseModel
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from coldray.errors import InputError
from coldray.limits import LIMITS, check_limit

_TEXT, _INT, _FLOAT, _MERGE = (f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "merge"))
# What YAML makes of text without quotes.
_GUESSED = {f"tag:yaml.org,2002:{tag}" for tag in ("int", "float", "bool", "timestamp", "value", "merge")}
_MOST_DIGITS = 100
Types = tuple[Any, ...]


def read_yaml(raw: bytes | str, where: str, *sections: type[BaseModel]) -> Any:
    """The document in `raw`. The fields of `sections` tell which of its keys take text."""
    try:
        loader = _Loader(raw, where)
        node = loader.get_single_node()
        return node and loader.construct_document(_as_meant(node, sections))
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode" and error.character:
            raise InputError(f"{where} holds the control character {chr(error.character)!r}. Remove it.") from None
        raise InputError(f"{where} is not UTF-8 text. Save the study file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: this is not valid YAML: {error.problem}.") from None
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{where}: this is not valid YAML: {error}.") from None


class _Loader(yaml.SafeLoader):
    """Measures each node as it would be with its aliases written out, so that nothing later meets a huge one."""

    def __init__(self, raw: bytes | str, where: str) -> None:
        super().__init__(raw)
        self._where, self._level = where, 0
        self._sizes: dict[Node, int] = {}
        self._depths: dict[Node, int] = {}

    def compose_node(self, parent: Node | None, index: Any) -> Node:
        is_alias = self.check_event(yaml.AliasEvent)
        where = f"{self._where}, line {self.peek_event().start_mark.line + 1}"
        self._level += 1
        check_limit("levels in a study file", self._level, where)
        node = super().compose_node(parent, index)
        assert node
        self._level -= 1
        if is_alias and node not in self._sizes:
            raise InputError(f"{where}: this alias stands for something that holds it.")
        if not is_alias:
            parts = list(_parts(node))
            own = len(node.value) if isinstance(node, ScalarNode) else 0
            self._sizes[node] = max(own, 1) + sum(self._sizes[part] for part in parts)
            self._depths[node] = 1 + max((self._depths[part] for part in parts), default=0)
            if self._sizes[node] > (most := LIMITS["bytes in a study file"]):
                raise InputError(f"{where}: with its aliases written out, this is past the limit of {most:,} bytes.")
        check_limit("levels in a study file", self._level + self._depths[node], where)
        return node

    def resolve(self, kind: type[Node], value: str, implicit: Any) -> str:
        tag = _decimal_tag(kind, value, implicit) or super().resolve(kind, value, implicit)
        return _TEXT if tag in (_INT, _FLOAT) and ":" in value else tag

    def construct_object(self, node: Node, deep: bool = False) -> Any:
        try:
            if node.tag == _INT and len(node.value) > _MOST_DIGITS:
                raise ValueError("too long to print")
            if node.tag == _INT and re.fullmatch(r"[-+]?[0-9_]+", node.value):
                return int(node.value.replace("_", ""))
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            raise _fault(node, f"{str(node.value)[:80]!r} is no {node.tag.rpartition(':')[2]}") from None


class Dumper(yaml.SafeDumper):
    """Quotes all text that `read_yaml` would take for a number, as it would `089` and `1e3`."""

    def resolve(self, kind: type[Node], value: str, implicit: Any) -> str:
        return _decimal_tag(kind, value, implicit) or super().resolve(kind, value, implicit)


def _decimal_tag(kind: type[Node], value: str, implicit: Any) -> str | None:
    """The tag of a decimal number without quotes."""
    if kind is not ScalarNode or not implicit[0]:
        return None
    if re.fullmatch(r"[-+]?[0-9]+", value):
        return _INT
    return _FLOAT if re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", value) else None


def _parts(node: Node) -> Iterator[Node]:
    if isinstance(node, SequenceNode):
        yield from node.value
    elif isinstance(node, MappingNode):
        yield from (part for pair in node.value for part in pair)


def _as_meant(node: Node, expected: Types) -> Node:
    """A copy of a node, in which scalars are text wherever the `expected` types take only text."""
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_as_meant(item, expected) for item in node.value], node.start_mark)
    if isinstance(node, MappingNode):
        return MappingNode(node.tag, list(_pairs_as_meant(node, expected)), node.start_mark)
    try:
        # JSON writes a character past U+FFFF as two escapes.
        value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise _fault(node, f"{node.value[:80]!r} holds half of a character, a lone surrogate") from None
    is_text = node.tag in _GUESSED and _take_only_text(expected)
    return ScalarNode(_TEXT if is_text else node.tag, value, node.start_mark)


def _pairs_as_meant(node: MappingNode, expected: Types) -> Iterator[tuple[Node, Node]]:
    sections = [one for one in _choices(expected) if isinstance(one, type) and issubclass(one, BaseModel)]
    tables = [get_args(one) for one in _choices(expected) if get_origin(one) is dict]
    seen = set()
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise _fault(key, "a key must be a word or a number")
        if key.value in seen:
            # PyYAML would silently keep the last.
            raise _fault(key, f"{key.value!r} is given twice")
        seen.add(key.value)
        if key.tag == _MERGE:
            yield key, _as_meant(value, expected)
            continue
        if sections or tables:
            key = ScalarNode(_TEXT, key.value, key.start_mark)
        fields = (one.model_fields[key.value].annotation for one in sections if key.value in one.model_fields)
        yield _as_meant(key, ()), _as_meant(value, (*fields, *(values for _, values in tables)))


@cache
def _take_only_text(expected: Types) -> bool:
    choices = set(_choices(expected))
    return any(map(_is_named_by_text, choices)) and not choices & {Any, bool, int, float}


def _is_named_by_text(choice: Any) -> bool:
    """Text itself, or a section for which its one required key can stand, as a path does for a table."""
    if isinstance(choice, type) and issubclass(choice, BaseModel):
        return [field.annotation for field in choice.model_fields.values() if field.is_required()] == [str]
    return choice is str


def _choices(expected: Types) -> Iterator[Any]:
    """The plain types behind unions, annotations and lists. One value may stand for a list of one."""
    for one in expected:
        origin, arguments = get_origin(one), get_args(one)
        if origin in (Union, UnionType, list, tuple):
            yield from _choices(arguments)
        elif origin is Annotated:
            yield from _choices(arguments[:1])
        elif origin is Literal:
            yield from map(type, arguments)
        elif one is not NoneType:
            yield one


def _fault(node: Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
