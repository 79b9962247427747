"""Running a plug-in's file with its own copy of the modules beside it.

Each file's modules are named with a prefix of its own. They go by their plain names only while the file runs and
its class is built. So two folders can each have a helper.py, and the calling program a third.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import invalidate_caches
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

from coldray.plugins.user_files import imported_in_functions, is_installed, is_reserved
from coldray.utils.seeds import digest

PRIVATE = re.compile(r"coldray_plugin_[0-9a-f]{16}_")
_runs: dict[str, "_Run"] = {}


def run_file(path: Path) -> ModuleType:
    """The module of a file. It is run again once it, or a file of the user's that it imported, has changed."""
    # The same in every process, since numba's cache finds a function's module by name.
    prefix = f"coldray_plugin_{digest(str(path.absolute()))}_"
    if prefix not in _runs or _runs[prefix].is_outdated():
        _runs.pop(prefix, None)
        for name in [name for name in list(sys.modules) if name.startswith(prefix)]:
            del sys.modules[name]
        _runs[prefix] = _Run(path.absolute(), prefix)
    return _runs[prefix].module


def among_its_modules(cls: type) -> AbstractContextManager[None]:
    """Let a class from a file import its neighbours, or unpickle their objects, by their plain names."""
    private = PRIVATE.match(cls.__module__)
    return _runs[private[0]].importing() if private and private[0] in _runs else nullcontext()


@contextmanager
def on_path(folder: Path) -> Iterator[None]:
    """Let a folder's modules be imported, where no other has their name."""
    invalidate_caches()
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(str(folder)))


class _Run(MetaPathFinder, Loader):
    """One run of a file, which finds and loads the user's modules for as long as it takes."""

    def __init__(self, path: Path, prefix: str) -> None:
        self._prefix, self._folder = prefix, path.parent
        self._modules: dict[str, ModuleType] = {}
        self._sources: dict[Path, bytes] = {}
        self._plain_names = set(_neighbours(path.parent))
        name = path.stem if path.stem in self._plain_names else self._prefix
        with on_path(path.parent), self.importing():
            self.module = module_from_spec(self._spec(name, str(path), None))
            self.exec_module(self.module)
        # Ray's workers also look for modules in the working folder.
        with on_path(Path.cwd()):
            self._refuse_late_strangers()

    def is_outdated(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != source for file, source in self._sources.items())

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        plain = name.removeprefix(self._prefix)
        if plain.partition(".")[0] in self._plain_names:
            found = PathFinder.find_spec(plain.rpartition(".")[2], path or [str(self._folder)])
        elif path is None and not is_reserved(name):
            found = self._on_added_path(name)
        else:
            return None
        if found is None or not (found.origin or ".py").endswith(".py"):
            return None
        self._plain_names.add(plain.partition(".")[0])
        return self._spec(name, found.origin, found.submodule_search_locations)

    def exec_module(self, module: ModuleType) -> None:
        plain = module.__name__.removeprefix(self._prefix)
        module.__name__ = self._prefix + plain
        module.__package__ = module.__name__ if hasattr(module, "__path__") else module.__name__.rpartition(".")[0]
        module.__spec__ = module.__loader__ = None
        sys.modules.update(dict.fromkeys(filter(None, [module.__name__, plain]), module))
        if file := getattr(module, "__file__", None):
            # Compiling the source directly bypasses bytecode caches, which miss an edit within the same second.
            source = self._sources[Path(file)] = Path(file).read_bytes()
            exec(compile(source, file, "exec"), vars(module))

    def _spec(self, name: str, file: str | None, folders: Sequence[str] | None) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=file)
        spec.has_location = file is not None
        spec.submodule_search_locations = None if folders is None else list(folders)
        return spec

    def _on_added_path(self, name: str) -> ModuleSpec | None:
        """A module in a folder that the plug-in itself has put on sys.path."""
        added = Counter(sys.path) - self._path_before
        found = PathFinder.find_spec(name, [entry for entry in added if not is_installed(entry)])
        usual = PathFinder.find_spec(name) if found and found.origin else None
        return found if usual and usual.origin and not is_installed(usual.origin) else None

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Meanwhile, the plain names stand for this run's modules."""
        self._path_before = Counter(sys.path)
        hidden = self._take_plain_names()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._take_plain_names()
            sys.modules.update(hidden)

    def _take_plain_names(self) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._plain_names]
        return {name: sys.modules.pop(name) for name in names}

    def _refuse_late_strangers(self) -> None:
        """An import inside a function runs after all this, and would get whichever module then has the name."""
        for file, source in self._sources.items():
            for name in sorted(imported_in_functions(source) & set(_neighbours(self._folder))):
                other = _origin(name)
                if other and not Path(other).resolve().is_relative_to(self._folder.resolve()):
                    raise ImportError(
                        f"{file.name} imports {name} inside a function, which would get {other} and not the one "
                        "beside it. Import it at the top of the file."
                    )


def _neighbours(folder: Path) -> Iterator[str]:
    """The names that a folder's files and folders answer to. Installed libraries keep theirs."""
    for entry in folder.iterdir():
        name = entry.name.removesuffix(".py")
        if not name.isidentifier() or name.startswith("__") or is_reserved(name):
            continue
        if entry.suffix == ".py" or os.path.isfile(entry / "__init__.py"):
            if not (other := _origin(name)) or not is_installed(other):
                yield name
        elif os.path.isdir(entry) and not _origin(name) and not any(map(is_installed, _portions(name))):
            yield name


def _origin(name: str) -> str | None:
    """The file that an ordinary import of a top-level name gives."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None)
    return spec.origin if (spec := find_spec(name)) else None


def _portions(name: str) -> list[str]:
    """The folders of a namespace package."""
    return list(spec.submodule_search_locations or ()) if (spec := PathFinder.find_spec(name)) else []
