"""Pickles that hold the user's own code: one to send to workers, and one to hash."""

import functools
import hashlib
import re
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher

from coldray.plugins.importer import PRIVATE
from coldray.plugins.user_files import is_installed, is_reserved
from coldray.utils.seeds import digest

_CachedFunction = type(functools.cache(len))


class Shipper(cloudpickle.Pickler):
    """A pickler that sends the user's modules by value: `home`, the plug-in's package, and all that is not installed.

    `files` are the source files of those that it has met.
    """

    def __init__(self, stream: Any, home: str) -> None:
        super().__init__(stream)
        self._home = home.partition(".")[0]
        self._registered: list[ModuleType] = []
        self.files: dict[Path, None] = {}

    def dump(self, value: Any) -> None:
        try:
            super().dump(value)
        finally:
            while self._registered:
                cloudpickle.unregister_pickle_by_value(self._registered.pop())

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and self._is_own(value.__name__) and value.__name__ != "__main__":
            # Its names are state, and not arguments as cloudpickle has them, so that modules may import each other.
            names = {key: item for key, item in vars(value).items() if key != "__builtins__"}
            return ModuleType, (value.__name__,), names | {"__spec__": None, "__loader__": None}
        if isinstance(value, _CachedFunction) and self._is_own(_home(value)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, type | FunctionType) and self._is_own(value.__module__):
            self._register(value.__module__)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and _is_by_value(reduced):
            # Under its own tracking id, a class that is unpickled in this process would replace the original's
            # methods with copies, which no longer see an edit to a notebook's functions or constants.
            make, (*arguments, tracking_id, extra), *rest = reduced
            return make, (*arguments, f"{tracking_id}-shipped", extra), *rest
        return reduced

    def _is_own(self, name: str | None) -> bool:
        if not name or name not in sys.modules or is_reserved(name):
            return False
        file = getattr(sys.modules[name], "__file__", None) or ""
        if file.endswith(".py") and not is_installed(file):
            self.files[Path(file)] = None
            return True
        is_source = not file or file.endswith(".py")
        return name == "__main__" or (is_source and (name.partition(".")[0] == self._home or bool(PRIVATE.match(name))))

    def _register(self, name: str) -> None:
        module = sys.modules[name]
        if name != "__main__" and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._registered.append(module)


class Hasher(Shipper):
    """A pickler that hashes what a Shipper sends, less all that differs between processes while the meaning stays.

    That is the order of sets, which equal values are one object, tracking ids, module names and line numbers.
    The pickle is never loaded.
    """

    def __init__(self, home: str) -> None:
        self.hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self.hash.update), home)

    def persistent_id(self, value: Any) -> Any:
        """A new object in the place of a value, so that pickle never refers back to an equal one."""
        kind = type(value)
        if kind is str:
            return bytearray(b"str" + PRIVATE.sub("", value).encode(errors="surrogatepass"))
        if kind is bytes:
            return bytearray(b"bytes" + value)
        if kind is np.ndarray and not value.dtype.hasobject:
            return bytearray(b"array" + digest(value).encode())
        if kind is tuple:
            return ["tuple", *value]
        if kind in (set, frozenset):
            return ["set", *sorted(value, key=lambda item: re.sub(" at 0x[0-9a-f]+", "", repr(item)))]
        if kind is CodeType:
            return [getattr(value, f"co_{part}") for part in _CODE_PARTS]
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Dispatcher):
            return _standing_for(value.py_func, value.targetoptions)
        reduced = super().reducer_override(value)
        if isinstance(value, ModuleType) and reduced is not NotImplemented:
            return _standing_for(_without_records(vars(value)))
        if isinstance(value, type) and _is_by_value(reduced):
            return _standing_for(value.__name__, type(value), value.__bases__, _without_records(vars(value)))
        if isinstance(value, FunctionType) and _is_by_value(reduced):
            used_globals = reduced[2][1]["__globals__"]
            defaults = value.__defaults__, value.__kwdefaults__
            return _standing_for(value.__code__, defaults, value.__closure__, vars(value), used_globals)
        return reduced


_CODE_PARTS = (
    *("code", "consts", "names", "varnames", "freevars", "cellvars", "exceptiontable"),
    *("argcount", "posonlyargcount", "kwonlyargcount"),
)


def _home(cached: Any) -> str | None:
    """The name that a cached function's module has now. Its `__module__` is from before a plug-in's was renamed."""
    return getattr(cached.__wrapped__, "__globals__", {}).get("__name__")


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_by_value(reduced: Any) -> bool:
    """Whether cloudpickle sends a class or function whole, for which it gives a state and a function to set it."""
    return reduced is not NotImplemented and len(reduced) == 6


def _standing_for(*parts: Any) -> tuple[Any, ...]:
    """A stand-in made of these parts. As its state they are pickled after it, and so may refer back to it."""
    return object, (), list(parts)


def _without_records(names: Any) -> dict[str, Any]:
    """A class's or module's names, less those in which Python keeps its own records."""
    return {
        key: item
        for key, item in names.items()
        if isinstance(item, FunctionType | staticmethod | classmethod) or not key.startswith(("__", "_abc_impl"))
    }
