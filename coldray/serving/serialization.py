"""An object as a tree that JSON can hold, and the arrays that the tree refers to. docs/serving.md has the format."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np
from scipy import sparse

from coldray.plugins.importer import PRIVATE
from coldray.plugins.loader import reference
from coldray.serving.schema import SCHEMA, tag_of


class NotSerializable(Exception):
    """Something is no plain data. The message says what."""


@dataclass(eq=False)
class Serialized:
    """`plugins` has the name of each of the user's classes in `tree`, with where it is defined."""

    tree: Any = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)
    _names: dict[Any, str] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def add(self, value: Any) -> Any:
        """The node of a value. Its arrays are kept, and not copied."""
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return {"number": value.item(), "type": value.dtype.name}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return self._add_array(value)
        if sparse.issparse(value) and value.format in ("csr", "csc"):
            parts = [self.add(part) for part in (value.data, value.indices, value.indptr)]
            return {"sparse": type(value).__name__, "shape": list(map(int, value.shape)), "parts": parts}
        if type(value) in (tuple, list):
            return {type(value).__name__: [self.add(part) for part in value]}
        if type(value) is dict:
            return {"dict": [[self.add(key), self.add(part)] for key, part in value.items()]}
        if isinstance(value, FunctionType) and (tag := tag_of(value)):
            return {"function": tag}
        return self._add_object(value)

    def _add_array(self, array: np.ndarray) -> Any:
        if array.dtype == object:
            if array.ndim != 1 or not all(isinstance(one, str) for one in array):
                raise NotSerializable("an array of Python objects")
            return {"texts": array.tolist()}
        same = array.ctypes.data, array.shape, array.strides, array.dtype
        name = self._names.setdefault(same, f"a{len(self._names)}")
        self.arrays.setdefault(name, array)
        return {"array": name}

    def _add_object(self, value: Any) -> Any:
        kind = type(value)
        if tag := tag_of(kind):
            named, attributes = {"class": tag}, SCHEMA[tag].attribute_of
        elif dataclasses.is_dataclass(kind) and kind.__module__.partition(".")[0] != "coldray":
            named, attributes = {"plug-in": kind.__name__}, {name: name for name in saved_fields(kind)}
            if self.plugins.setdefault(kind.__name__, reference(kind)) != reference(kind):
                raise NotSerializable(f"two classes called {kind.__name__}")
        elif isinstance(value, FunctionType):
            raise NotSerializable(f"the function {value.__name__}")
        else:
            raise NotSerializable(f"an object of the class {PRIVATE.sub('', kind.__module__)}.{kind.__name__}")
        return {**named, "fields": {stored: self.add(getattr(value, name)) for stored, name in attributes.items()}}


def saved_fields(kind: Any) -> list[str]:
    """The fields that a dataclass or a named tuple is built again from."""
    if issubclass(kind, tuple):
        return list(kind._fields)
    return [one.name for one in dataclasses.fields(kind) if one.init and one.metadata.get("saved", True)]


def serialize(value: Any) -> Serialized:
    serialized = Serialized()
    serialized.tree = serialized.add(value)
    return serialized


_SPARSE = {kind: getattr(sparse, kind) for kind in ("csr_array", "csc_array", "csr_matrix", "csc_matrix")}


def deserialize(tree: Any, arrays: Mapping[str, np.ndarray], plugins: Mapping[str, type]) -> Any:
    """The object again. What `serialize` cannot have given raises a LookupError, a TypeError or a ValueError."""

    def build(node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case {"number": value, "type": kind}:
                return np.dtype(kind).type(value)
            case {"array": name}:
                return arrays[name]
            case {"texts": texts}:
                return np.array(texts, object)
            case {"sparse": kind, "shape": shape, "parts": parts}:
                matrix = _SPARSE[kind](tuple(map(build, parts)), shape=tuple(shape))
                # SciPy's own loops trust the indices.
                matrix.check_format(full_check=True)
                return matrix
            case {"tuple": parts}:
                return tuple(map(build, parts))
            case {"list": parts}:
                return list(map(build, parts))
            case {"dict": pairs}:
                return {build(key): build(part) for key, part in pairs}
            case {"function": tag} if isinstance(function := SCHEMA[tag].resolve(), FunctionType):
                return function
            case {"class": tag, "fields": dict(fields)} if isinstance(tagged := SCHEMA[tag].resolve(), type):
                return tagged(**{SCHEMA[tag].attribute_of[stored]: build(part) for stored, part in fields.items()})
            case {"plug-in": name, "fields": dict(fields)}:
                return plugins[name](**{name: build(part) for name, part in fields.items()})
        raise ValueError(f"an unknown part, {str(node)[:60]}")

    return build(tree)
