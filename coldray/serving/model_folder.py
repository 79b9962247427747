"""A model's folder. The card is written last and names the arrays' file, so a model is there whole or not at all."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import ValidationError

from coldray.errors import InputError, StorageError
from coldray.plugins.loader import load_class, split_reference
from coldray.serving.card import Card
from coldray.serving.migrations import MODEL_FORMAT, migrated
from coldray.serving.parts import Parts
from coldray.serving.serialization import NotSerializable, deserialize, serialize
from coldray.storage.folder import Folder
from coldray.storage.guards import refuse_foreign
from coldray.storage.lock import locked
from coldray.utils.base_settings import explain
from coldray.utils.seeds import digest

CARD = "model.json"
_ARRAYS, _TREE = re.compile(r"arrays-[0-9a-f]{16}\.npz"), "tree"
_PRIVATE, _WAIT_SECONDS, _TRIES = 0o600, 600, 20
_MANIFEST = "manifest.json"
_AGAIN = "Copy the model again, or fit it again."


def holds_model(folder: Folder) -> bool:
    """Whether it has a model, or what is left of one, and is no results folder."""
    return not folder.has(_MANIFEST) and (folder.has(CARD) or bool(_array_files(folder)))


def refuse_others(folder: Folder) -> None:
    """Refuse a place where a model would replace anything but a model."""
    if folder.has(_MANIFEST):
        raise InputError(f"{folder.name} holds a study's results. Give the model a folder of its own.")
    if _is_file(folder):
        raise InputError(f"{folder.name} is a file, and a model is a folder. Name another.")
    if folder.has(CARD) and not _array_files(folder) and _card_as_written(folder) is None:
        refuse_foreign(folder, [CARD])


def write_model(folder: Folder, card: Card, parts: Parts) -> Card:
    """An earlier model stays whole until this one is."""
    refuse_others(folder)
    try:
        serialized = serialize(parts)
    except NotSerializable as what:
        raise InputError(
            f"{card.entry} cannot be saved, since it holds {what}. A method is saved if `fit` returns a dataclass "
            "with `__call__` whose fields are plain data, and a donor if it returns Scores.product or an array: see "
            "Plug-ins in docs/serving.md. `predict` on the results folder needs neither."
        ) from None
    arrays: dict[str, Any] = {_TREE: np.frombuffer(json.dumps(serialized.tree).encode(), np.uint8), **serialized.arrays}
    name = _name_of(arrays)
    with locked(folder, _WAIT_SECONDS) as held:
        held.sweep()
        earlier = _array_files(held)
        # A model holds users' histories, so a new one is its owner's alone.
        with held.writing(name, next(filter(None, map(held.mode, earlier)), _PRIVATE)) as stream:
            np.savez(stream, **arrays)
            size = stream.tell()
        saved = {"format_version": MODEL_FORMAT, "arrays": name, "size_bytes": size, "plugins": serialized.plugins}
        card = card.model_copy(update=saved)
        held.write(CARD, card.model_dump_json(indent=1) + "\n", held.mode(CARD) or _PRIVATE)
        for file in set(earlier) - {name}:
            held.remove(file)
    return card


def read_model(folder: Folder, plugins: Iterable[Any]) -> tuple[Card, Parts]:
    """Of all code, only coldray's listed classes and the `plugins` that the caller names are run."""
    plugins = list(plugins)
    for _ in range(_TRIES - 1):
        # A save removes the earlier arrays, perhaps just after their card was read.
        with suppress(StorageError):
            return (card := _read_card(folder)), _read_parts(folder, card, plugins)
    return (card := _read_card(folder)), _read_parts(folder, card, plugins)


def _read_parts(folder: Folder, card: Card, plugins: list[Any]) -> Parts:
    classes = _allowed(card, plugins)
    if not _ARRAYS.fullmatch(card.arrays) or not folder.has(card.arrays):
        raise StorageError(f"{folder.name} is damaged: it lacks {card.arrays}, which its {CARD} names. {_AGAIN}")
    damaged = f"{folder.name}/{card.arrays} is damaged"
    with folder.reading(card.arrays) as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
                arrays = dict(stored)
        except Exception as error:
            raise InputError(f"{damaged}: {str(error)[:200]}. {_AGAIN}") from None
    if _name_of(arrays) != card.arrays:
        raise InputError(f"{damaged}: it does not have the hash in its name. {_AGAIN}")
    try:
        parts = deserialize(migrated(json.loads(arrays[_TREE].tobytes()), card.format_version), arrays, classes)
        if not isinstance(parts, Parts) or not parts.settings:
            raise ValueError("it holds no model")
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        made = f"coldray {card.versions.get('coldray')} made it"
        raise InputError(
            f"{damaged}, or has a part that this coldray or a plug-in no longer knows ({type(error).__name__}: "
            f"{str(error)[:200]}). {made}: upgrade to that, or fit it again."
        ) from None
    return parts


def _name_of(arrays: dict[str, np.ndarray]) -> str:
    return f"arrays-{digest(*arrays.values())}.npz"


def _read_card(folder: Folder) -> Card:
    if not folder.has(CARD):
        if _array_files(folder):
            raise InputError(f"{folder.name} has no {CARD}: its fit was interrupted. Run `coldray fit` again.")
        advice = "It holds results: `coldray fit` makes a model of them." if folder.has(_MANIFEST) else ""
        raise InputError(f"{folder.name} is no model's folder: it has no {CARD}. {advice}".strip())
    if (written := _card_as_written(folder)) is None:
        raise InputError(f"{folder.name}/{CARD} is damaged, or no card of a coldray model. {_AGAIN}")
    if isinstance(version := written.get("format_version"), int) and version > MODEL_FORMAT:
        raise InputError(
            f"{folder.name} is a model of format {version}, and this coldray reads up to {MODEL_FORMAT}. Upgrade it."
        )
    try:
        return Card(**written)
    except ValidationError as error:
        raise InputError(f"{folder.name}/{CARD} is damaged: {explain(error)} {_AGAIN}") from None


def _card_as_written(folder: Folder) -> dict[str, Any] | None:
    content = folder.read(CARD)
    with suppress(ValueError, RecursionError):
        if isinstance(written := json.loads(content), dict) and written.get("format") == "coldray model":
            return written
    return None


def _allowed(card: Card, plugins: list[Any]) -> dict[str, type]:
    """The classes that a model needs, from among those that are given or named as `file.py:Class`."""
    classes = {}
    for plugin in plugins:
        if isinstance(plugin, str) and (named := split_reference(plugin)):
            plugin = load_class(*named)
        if not isinstance(plugin, type):
            raise InputError(f"A plug-in is a class, `file.py:Class` or `package.module:Class`, not {plugin!r}.")
        classes[plugin.__name__] = plugin
    if lacking := [home for name, home in card.plugins.items() if name not in classes]:
        raise InputError(
            f"{card.entry} needs code of your own, which a model never runs unasked. If you trust it, add "
            f"{' '.join(f'--plugin {home}' for home in lacking)} or, in Python, plugins={lacking}."
        )
    return classes


def _is_file(folder: Folder) -> bool:
    return bool(folder.files.get_file_info(folder.path).is_file)


def _array_files(folder: Folder) -> list[str]:
    return [] if _is_file(folder) else list(filter(_ARRAYS.fullmatch, folder.listing()))
