"""A user's own donor or method: loading it, noticing edits, and shipping it to workers."""

import importlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coldray.errors import InputError, suggest
from coldray.plugins.importer import PRIVATE, import_file, on_path
from coldray.plugins.pickles import Hasher, Shipper
from coldray.plugins.user_files import with_imports
from coldray.utils.seeds import digest


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Run a user's code. Whatever it raises, an exit too, becomes one message that starts with `what`."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what}: {type(error).__name__}: {PRIVATE.sub('', str(error))}") from error


def split_reference(name: str) -> tuple[str, str] | None:
    """The file or module, and the class, of `file.py:Class` or `package.module:Class`."""
    source, _, attribute = name.strip().rpartition(":")
    return (source, attribute) if source and attribute.isidentifier() else None


def load_class(source: str, attribute: str) -> type:
    """Import a plug-in's class. A file is read afresh, and may import its neighbours."""
    with blamed(f"Cannot import the plug-in {source}"):
        if source.endswith(".py"):
            module = import_file(Path(source))
        elif source.partition(".")[0] in sys.stdlib_module_names:
            # Some of its modules act as soon as they are imported.
            raise InputError(f"{source} is a part of Python, which has no class with a fit method.")
        else:
            with on_path(Path.cwd()):
                module = importlib.import_module(source)
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    if attribute not in classes:
        raise InputError(f"{source} has no class {attribute!r}. {suggest(attribute, classes) if classes else ''}")
    return classes[attribute]


def reference(kind: type) -> str:
    """The name by which a study file would refer to this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    by_file = file and (kind.__module__ == "__main__" or PRIVATE.match(kind.__module__))
    return f"{Path(str(file)).resolve() if by_file else kind.__module__}:{kind.__name__}"


def ship(runnable: Any, instance: Any) -> bytes:
    """A pickle that holds the user's code behind `instance` too, for workers that cannot import it."""
    stream = io.BytesIO()
    with _sending(instance):
        Shipper(stream, type(instance).__module__).dump(runnable)
    return stream.getvalue()


def unship(shipped: bytes) -> Any:
    """A fresh copy of what was shipped, so that no cell sees what another did to it."""
    return pickle.loads(shipped)


def fingerprint(instance: Any, grid: Any = None) -> str:
    """A hash of the user's source files that an object and its grid draw on, and of both as they are pickled.

    The pickle has the code that really runs, which a notebook has no file of, and an edited file no longer shows.
    """
    hasher = Hasher(type(instance).__module__)
    with _sending(instance):
        hasher.dump([instance, grid])
        sources = with_imports(hasher.files)
    return digest(hasher.hash.hexdigest(), sorted(map(digest, sources.values())))


def _sending(instance: Any) -> Any:
    return blamed(f"{reference(type(instance))} cannot be sent to workers")
