"""The import of a plug-in's file, with its own copy of the modules beside it.

It is Python's ordinary import, after which the modules are renamed with a prefix of the file's own. So two folders can
each have a helper.py, and the calling program a third.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from coldray.plugins.user_files import imported_in_functions, is_installed, is_reserved
from coldray.utils.seeds import digest

PRIVATE = re.compile(r"coldray_plugin_[0-9a-f]{16}_")
_files: dict[str, "_PluginFile"] = {}


def import_file(path: Path) -> ModuleType:
    """The module of a file. The file is run again once it, or a module beside it that it imported, has changed."""
    # The same in every process, since numba's cache finds a function's module by name.
    prefix = f"coldray_plugin_{digest(str(path.absolute()))}_"
    if prefix not in _files or _files[prefix].is_outdated():
        _files[prefix] = _PluginFile(path.absolute(), prefix)
    return _files[prefix].module


def among_its_modules(cls: type) -> AbstractContextManager[None]:
    """Let a class from a file import its neighbours, or unpickle their objects, by their plain names."""
    private = PRIVATE.match(cls.__module__)
    return _files[private[0]].importing() if private and private[0] in _files else nullcontext()


@contextmanager
def on_path(folder: Path) -> Iterator[None]:
    """Let a folder's modules be imported, after the installed libraries and before the user's other modules."""
    before, wrote_no_bytecode = sys.path, sys.dont_write_bytecode
    sys.path = sorted([str(folder), *before], key=lambda entry: not is_installed(entry))
    # Cached bytecode misses an edit within the same second.
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        before += [entry for entry in sys.path if is_installed(entry) and entry not in before]
        sys.path, sys.dont_write_bytecode = before, wrote_no_bytecode


class _PluginFile:
    """One run of a plug-in's file, with the user's modules that it imported."""

    def __init__(self, path: Path, prefix: str) -> None:
        self._prefix, self._folder = prefix, path.parent
        # The file's own folder, and those that it puts on the path.
        self._folders = [str(path.parent)]
        self._modules: dict[str, ModuleType] = {}
        name = path.stem if _found_in(self._folders, [path.stem]) else prefix
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        self.module = self._modules[name] = module_from_spec(spec)
        with self.importing():
            spec.loader.exec_module(self.module)
        files = [Path(file) for module in self._modules.values() if (file := getattr(module, "__file__", None))]
        self._sources = {file: file.read_bytes() for file in files}
        self._refuse_late_imports()

    def is_outdated(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != source for file, source in self._sources.items())

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Let the plain names stand for this file's modules, and hide the caller's modules of those names."""
        path_before, hidden = {*sys.path, *self._folders}, _take_modules(self._folders)
        sys.modules.update(self._modules)
        with on_path(self._folder):
            try:
                yield
            finally:
                self._folders += set(sys.path) - path_before
                self._modules |= _take_modules(self._folders)
                sys.modules.update(hidden)
        for name, module in self._modules.items():
            module.__name__ = self._prefix + name
            sys.modules[module.__name__] = module
            for value in vars(module).values():
                if isinstance(value, type) and value.__module__ == name:
                    value.__module__ = module.__name__

    def _refuse_late_imports(self) -> None:
        """Refuse an import inside a function that would get another module of a neighbour's name, when it runs."""
        for file, source in self._sources.items():
            for name in sorted(_found_in([str(self._folder)], imported_in_functions(source))):
                # Ray's workers also look for modules in the working folder.
                spec = PathFinder.find_spec(name, [*sys.path, str(Path.cwd())])
                other = getattr(sys.modules.get(name), "__file__", spec and spec.origin)
                if other and not Path(other).resolve().is_relative_to(self._folder.resolve()):
                    raise ImportError(
                        f"{file.name} imports {name} inside a function, which would get {other} and not the one "
                        "beside it. Import it at the top of the file."
                    )


def _found_in(folders: list[str], names: Iterable[str]) -> set[str]:
    """Those top-level names that a file or package in these folders answers to. Installed libraries keep theirs."""
    libraries = [entry for entry in sys.path if is_installed(entry)]
    free = (name for name in names if name.isidentifier() and not name.startswith("__") and not is_reserved(name))
    return {name for name in free if PathFinder.find_spec(name, folders) and not PathFinder.find_spec(name, libraries)}


def _take_modules(folders: list[str]) -> dict[str, ModuleType]:
    """Remove from sys.modules, and return, the modules whose names these folders answer to. Compiled ones stay."""
    invalidate_caches()
    tops = _found_in(folders, list(sys.modules))
    names = [name for name in list(sys.modules) if name.partition(".")[0] in tops]
    files = {name: getattr(sys.modules[name], "__file__", None) or ".py" for name in names}
    return {name: sys.modules.pop(name) for name in names if files[name].endswith(".py")}
