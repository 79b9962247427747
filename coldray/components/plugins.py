"""A user's own donor or method: loading it, noticing edits, and shipping it to workers."""

import importlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from coldray.core.seeding import digest
from coldray.errors import InputError, suggest

_INSTALLED = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")})
_FILE_PREFIX = "coldray_plugin_"


def split_reference(name: str) -> tuple[str, str] | None:
    """The file or module, and the class, of `file.py:Class` or `package.module:Class`."""
    source, _, attribute = name.strip().rpartition(":")
    return (source, attribute) if source and attribute.isidentifier() else None


def load_class(source: str, attribute: str) -> type:
    """Import a plug-in's class. A file is run afresh, and may import its neighbours."""
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(f"The plug-in file {source} does not exist.")
    folder = str(Path(source).parent if source.endswith(".py") else Path.cwd())
    sys.path.append(folder)
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    except Exception as error:
        raise InputError(f"Cannot import the plug-in {source}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(folder))
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    if attribute not in classes:
        own = [name for name, value in classes.items() if hasattr(value, "fit")]
        raise InputError(f"{source} has no class {attribute!r}. {suggest(attribute, own)}")
    return classes[attribute]


def _run_file(path: Path) -> ModuleType:
    # Compiling the source directly bypasses bytecode caches, which miss an edit within the same second.
    source = path.read_bytes()
    name = _FILE_PREFIX + digest(str(path), source)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def reference(kind: type) -> str:
    """How a study file would name this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    by_file = file and kind.__module__.startswith((_FILE_PREFIX, "__main__"))
    return f"{Path(str(file)).resolve() if by_file else kind.__module__}:{kind.__name__}"


def ship(runnable: Any, instance: Any) -> bytes:
    """A pickle that holds the user's code behind `instance` too, for workers that cannot import it."""
    modules = {part for part in _walk(instance) if isinstance(part, ModuleType)} - {sys.modules["__main__"]}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(runnable))
    except Exception as error:
        raise InputError(f"{reference(type(instance))} cannot be sent to workers: {error}") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unship(shipped: bytes) -> Any:
    """A fresh copy, so that no cell sees what another did to it."""
    return pickle.loads(shipped)


def fingerprint(instance: Any) -> str:
    """A hash of an object's state and of the user's code and constants that it reaches."""
    return digest(*(part for part in _walk(instance) if not isinstance(part, ModuleType)))


def _walk(instance: Any) -> Iterator[Any]:
    """What an object consists of, in a stable order, with the user's modules that it draws on.

    It follows names, not files, so that editing the rest of a script or notebook invalidates nothing.
    """
    home = type(instance).__module__.partition(".")[0]
    seen: dict[int, Any] = {}

    def own(name: str | None) -> ModuleType | None:
        module, top = sys.modules.get(name or ""), (name or "").partition(".")[0]
        file = getattr(module, "__file__", None)
        users = top in (home, "__main__") or (file and file.endswith(".py") and not file.startswith(_INSTALLED))
        return module if users and top != "coldray" else None

    def visit(value: Any, names: tuple[str, ...] = ()) -> Iterator[Any]:
        if value is None or isinstance(value, bool | int | float | str | bytes | np.ndarray):
            yield value
        elif isinstance(value, list | tuple):
            yield len(value)
            for item in value:
                yield from visit(item)
        elif isinstance(value, set | frozenset):
            yield sorted(map(repr, value))
        elif isinstance(value, dict):
            yield from visit(sorted(value.items(), key=lambda item: repr(item[0])))
        elif isinstance(value, ModuleType):
            if own(value.__name__) and (key := hash((value, names))) not in seen:
                seen[key] = value
                yield value
                for name in sorted(vars(value).keys() & set(names)):
                    yield from visit(vars(value)[name], names)
        elif id(value) not in seen:
            seen[id(value)] = value
            yield from visit_object(value)

    def visit_object(value: Any) -> Iterator[Any]:
        if isinstance(value, CodeType):
            yield from visit([value.co_code, value.co_consts, value.co_names])
        elif isinstance(value, staticmethod | classmethod | property):
            yield from visit(value.fget if isinstance(value, property) else value.__func__)
        elif not isinstance(value, type | FunctionType) and hasattr(value, "__wrapped__"):
            yield from visit(value.__wrapped__)
        elif not isinstance(value, type | FunctionType):
            yield from visit(type(value))
            try:
                state = value.__reduce_ex__(4)
            except Exception:
                return  # What cannot be pickled never reaches a worker either.
            yield from visit(state if isinstance(state, str) else [_listed(part) for part in state[1:]])
        elif not (module := own(value.__module__)):
            yield f"{value.__module__}.{value.__qualname__}"
        elif isinstance(value, type):
            yield module
            members = {k: v for k, v in vars(value).items() if k[:2] != "__" or inspect.isfunction(v)}
            yield from visit([value.__bases__, {k: v for k, v in members.items() if k not in _GENERATED}])
        else:
            yield module
            names = _names(value.__code__)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from visit([value.__code__, value.__defaults__, value.__kwdefaults__, cells])
            for name in sorted(value.__globals__.keys() & set(names)):
                yield from visit(value.__globals__[name], names)

    return visit(instance)


_GENERATED = ("__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__", "__replace__", "_abc_impl")


def _listed(part: Any) -> Any:
    return list(part) if isinstance(part, Iterator) else part


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return (*code.co_names, *inner)
