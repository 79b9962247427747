"""The user's own source files: which modules are theirs, and which files those import."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

_INSTALLED = {Path(sysconfig.get_path(kind)) for kind in ("stdlib", "platstdlib", "purelib", "platlib")}


def is_installed(path: str | Path) -> bool:
    """Whether a file or folder belongs to Python or to an installed library."""
    path = Path(path)
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(map(path.is_relative_to, _INSTALLED))


def is_reserved(module: str) -> bool:
    """Whether this names a part of Python or of coldray, which no file of the user's stands in for."""
    top = module.partition(".")[0]
    return top == "coldray" or top in sys.stdlib_module_names


def with_imports(files: Iterable[Path]) -> dict[Path, bytes]:
    """The text of these files, and of the user's files that they import, also inside functions. None is run."""
    waiting = [file for file in files if file.is_file()]
    roots = [*map(_root, waiting), *(Path(entry).absolute() for entry in sys.path)]
    roots = [root for root in dict.fromkeys(roots) if not is_installed(root)]
    found: dict[Path, bytes] = {}
    while waiting:
        if (file := waiting.pop().resolve()) in found:
            continue
        found[file] = file.read_bytes()
        for level, name in _imports(found[file]):
            if level or not is_reserved(name):
                bases = file.parents[level - 1 : level] if level else roots
                waiting += next(filter(None, (_files_of(name, base) for base in bases)), [])
    return found


def imported_in_functions(source: bytes) -> set[str]:
    """The top-level modules that are imported only when a function runs."""
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return {name.partition(".")[0] for function in functions for level, name in _imports_in(function) if not level}


def _root(file: Path) -> Path:
    """The folder from which a file is imported."""
    return next(folder for folder in file.absolute().parents if not (folder / "__init__.py").is_file())


def _files_of(name: str, base: Path) -> list[Path]:
    """The files that importing a dotted name from a folder runs."""
    parts = name.split(".")
    stems = (base.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1))
    return [file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if os.path.isfile(file)]


@lru_cache(1_000)
def _imports(source: bytes) -> list[tuple[int, str]]:
    try:
        return list(_imports_in(ast.parse(source)))
    except (SyntaxError, ValueError):
        return []  # What does not parse imports nothing.


def _imports_in(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """The number of leading dots, and the name, of all that may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names)
