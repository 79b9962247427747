"""A YAML reader that keeps within limits, and takes scalars as they were meant.

PyYAML follows YAML 1.1, to which `030` is 24, `12:00:00` is 43,200, and a label `no` or `1.10` is False or 1.1.
Here digits are decimal, and what stands under a key that takes text is the text that was written. A reader of YAML 1.2
would not do, since it too makes 1.1 of `1.10`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from coldray.errors import InputError
from coldray.limits import LIMITS

_TAG = "tag:yaml.org,2002:"
_MOST_DIGITS = 100


class Dumper(yaml.SafeDumper):
    """A dumper that quotes all text that `read_yaml` would take for a number, as it would `089` and `1e3`."""


class _Loader(yaml.SafeLoader):
    """A loader that refuses a key that is given twice, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, ScalarNode):
                raise _fault(key, "a key must be a word or a number")
            if key.value in seen:
                raise _fault(key, f"{key.value!r} is given twice")
            seen.add(key.value)
        return node

    def construct_as(self, node: Node, types: list[Any]) -> Any:
        """The value of a node that is to be of one of these `types`."""
        if isinstance(node, SequenceNode) and node.tag == self.DEFAULT_SEQUENCE_TAG:
            return [self.construct_as(item, types) for item in node.value]
        if not isinstance(node, MappingNode) or node.tag != self.DEFAULT_MAPPING_TAG:
            only_text = any(map(_takes_text, types)) and {Any, bool, int, float}.isdisjoint(types)
            return self._scalar(node, is_text=only_text)
        self.flatten_mapping(node)
        has_names = any(_fields(one) or get_origin(one) is dict for one in types)
        return {
            self._scalar(key, is_text=has_names): self.construct_as(value, _types_under(key.value, types))
            for key, value in node.value
        }

    def _scalar(self, node: Node, *, is_text: bool) -> Any:
        text, kind = node.value, node.tag.removeprefix(_TAG)
        is_number = kind in ("int", "float")
        is_guessed = is_number or kind in ("bool", "timestamp", "value", "merge")
        try:
            if kind == "str" or (is_text and is_guessed) or (is_number and ":" in text):
                # JSON writes a character past U+FFFF as two escapes.
                return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            if kind == "int" and len(text) > _MOST_DIGITS:
                raise ValueError("too long to print")
            is_decimal = kind == "int" and re.fullmatch(r"[-+]?[0-9_]+", text)
            return int(text.replace("_", "")) if is_decimal else self.construct_object(node, deep=True)
        except (ValueError, LookupError, AttributeError, TypeError):
            raise _fault(node, f"{str(text)[:80]!r} is no {kind}") from None


for _class in (Dumper, _Loader):
    _class.add_implicit_resolver(f"{_TAG}int", re.compile(r"[-+]?[0-9]+$"), None)
    _class.add_implicit_resolver(f"{_TAG}float", re.compile(r"[-+]?([0-9]+\.?|\.[0-9])[0-9]*([eE][-+]?[0-9]+)?$"), None)


def read_yaml(raw: bytes | str, where: str, model: type[BaseModel]) -> Any:
    """The document in `raw`. The fields of `model` tell which of its keys take text."""
    try:
        loader = _Loader(raw)
        if (node := loader.get_single_node()) is None:
            return None
        if _written_out(node, {}) > (most := LIMITS["bytes in a study file"]):
            raise _fault(node, f"with its aliases written out, it is past the limit of {most:,} bytes")
        return loader.construct_as(node, [model])
    except RecursionError:
        # An alias for something that holds it ends here too.
        most = LIMITS["levels in a study file"]
        raise InputError(f"{where} nests past the limit of {most} levels in a study file.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: this is not valid YAML: {error.problem}.") from None
    except (yaml.reader.ReaderError, ValueError, OverflowError) as error:
        raise InputError(f"{where} is not valid YAML in UTF-8: {str(error).splitlines()[0]}.") from None


def _written_out(node: Node, known: dict[Node, int]) -> int:
    """The characters of a node with its aliases written out. `known` has the nodes that are already measured."""
    if isinstance(node, ScalarNode):
        return max(len(node.value), 1)
    if node not in known:
        parts = chain(*node.value) if isinstance(node, MappingNode) else node.value
        known[node] = 1 + sum(_written_out(part, known) for part in parts)
    return known[node]


def _fields(kind: Any) -> dict[str, Any]:
    return kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else {}


def _takes_text(kind: Any) -> bool:
    """Whether a type is text, or a section for which its one required key can stand, as a path does for a table."""
    return kind is str or [field.annotation for field in _fields(kind).values() if field.is_required()] == [str]


def _types_under(key: str, types: list[Any]) -> list[Any]:
    """The types that the value of a key may have, in a mapping of one of these `types`."""
    of_sections = [_fields(one)[key].annotation for one in types if key in _fields(one)]
    of_dicts = [get_args(one)[1] for one in types if get_origin(one) is dict]
    return list(_plain_types([*of_sections, *of_dicts]))


def _plain_types(annotations: Iterable[Any]) -> Iterator[Any]:
    """The types behind unions, annotations and lists. One value may stand for a list of one."""
    for one in annotations:
        if get_origin(one) is Literal:
            yield from map(type, get_args(one))
        elif get_origin(one) is Annotated:
            yield from _plain_types(get_args(one)[:1])
        elif get_origin(one) in (None, dict):
            yield one
        else:
            yield from _plain_types(get_args(one))


def _fault(node: Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
