"""The import of a plug-in's file, with its own copy of the modules beside it.

It is Python's ordinary import, after which the modules are renamed with a prefix of the file's own. So two folders can
each have a helper.py, and the calling program a third.
"""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from coldray.plugins.user_files import imported_in_functions, is_installed, is_reserved
from coldray.utils.seeds import digest

PRIVATE = re.compile(r"coldray_plugin_[0-9a-f]{16}_")
# Each file's module, with the text of all the files that importing it ran.
_imported: dict[Path, tuple[ModuleType, dict[Path, bytes]]] = {}


def import_file(path: Path) -> ModuleType:
    """The module of a file. The file is run again once it, or a module beside it that it imported, has changed."""
    module, sources = _imported.get(path := path.absolute(), (None, {}))
    if module is None or any(not file.is_file() or file.read_bytes() != text for file, text in sources.items()):
        modules = _run(path)
        files = [Path(file) for one in modules if (file := getattr(one, "__file__", None))]
        sources = {file: file.read_bytes() for file in files}
        _refuse_late_imports(sources, path.parent)
        _imported[path] = modules[0], sources
    return _imported[path][0]


@contextmanager
def among_its_modules(cls: type) -> Iterator[None]:
    """Let a class from a file import or unpickle the modules that the file imported, by their plain names."""
    prefix = PRIVATE.match(cls.__module__)
    private = [name for name in sys.modules if prefix and name.startswith(prefix[0])]
    own = {PRIVATE.sub("", name): sys.modules[name] for name in private}
    hidden = {name: sys.modules[name] for name in own.keys() & sys.modules.keys()}
    sys.modules.update(own)
    try:
        yield
    finally:
        for name in own:
            del sys.modules[name]
        sys.modules.update(hidden)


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


def _run(path: Path) -> list[ModuleType]:
    """The module of a file, and then the user's modules that it imported. The caller's of those names are hidden."""
    # The same in every process, since numba's cache finds a function's module by name.
    prefix, folder = f"coldray_plugin_{digest(str(path))}_", str(path.parent)
    name = path.stem if _found_in([folder], [path.stem]) else prefix
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    hidden, modules = _take_modules([folder], list(sys.modules)), {name: module_from_spec(spec)}
    path_before, modules_before = set(sys.path), set(sys.modules)
    sys.modules.update(modules)
    with on_path(path.parent):
        try:
            spec.loader.exec_module(modules[name])
        finally:
            # The file may have put more folders on the path.
            modules |= _take_modules([folder, *set(sys.path) - path_before], sys.modules.keys() - modules_before)
            sys.modules.update(hidden)
    for name, module in modules.items():
        module.__name__ = prefix + name
        sys.modules[module.__name__] = module
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == name:
                value.__module__ = module.__name__
    return list(modules.values())


def _refuse_late_imports(sources: dict[Path, bytes], folder: Path) -> None:
    """Refuse an import inside a function that would get another module of a neighbour's name, when it runs."""
    for file, source in sources.items():
        for name in sorted(_found_in([str(folder)], imported_in_functions(source))):
            # Ray's workers also look for modules in the working folder.
            spec = PathFinder.find_spec(name, [*sys.path, str(Path.cwd())])
            other = getattr(sys.modules.get(name), "__file__", spec and spec.origin)
            if other and not Path(other).resolve().is_relative_to(folder.resolve()):
                raise ImportError(
                    f"{file.name} imports {name} inside a function, which would get {other} and not the one "
                    "beside it. Import it at the top of the file."
                )


def _found_in(folders: list[str], names: Iterable[str]) -> set[str]:
    """Those top-level names that a file or package in these folders answers to. Installed libraries keep theirs."""
    libraries = [entry for entry in sys.path if is_installed(entry)]
    free = (name for name in names if name.isidentifier() and not name.startswith("__") and not is_reserved(name))
    return {name for name in free if PathFinder.find_spec(name, folders) and not PathFinder.find_spec(name, libraries)}


def _take_modules(folders: list[str], among: Collection[str]) -> dict[str, ModuleType]:
    """Remove from sys.modules, and return, those modules whose names these folders answer to. Compiled ones stay."""
    invalidate_caches()
    tops = _found_in(folders, among)
    names = [name for name in among if name.partition(".")[0] in tops]
    files = {name: getattr(sys.modules[name], "__file__", None) or ".py" for name in names}
    return {name: sys.modules.pop(name) for name in names if files[name].endswith(".py")}
