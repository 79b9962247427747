"""User and item vectors for a vector index, and their folder."""

import json
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.storage.folder import Folder
from coldray.storage.guards import refuse_foreign

_NOTE, _FORMAT, _ASIDE = "vectors.json", "coldray vectors", ".next-"
_FILES = [name for side in ("user", "item") for name in (f"{side}s.parquet", f"{side}s.npy", f"{side}_ids.npy")]


@dataclass(frozen=True, eq=False)
class Vectors:
    """What `Model.vectors` returns. `users @ items.T` gives the model's scores.

    `users` has a float32 row for each of `user_ids`, and `items` has one for each of `item_ids`.
    """

    user_ids: np.ndarray
    users: np.ndarray
    item_ids: np.ndarray
    items: np.ndarray


def refuse_others(folder: Folder) -> None:
    """Refuse a folder in which a file would be replaced that no earlier export wrote."""
    if folder.has(_NOTE):
        with suppress(ValueError, LookupError, TypeError):
            if json.loads(folder.read(_NOTE))["format"] == _FORMAT:
                return
    refuse_foreign(folder, filter(folder.has, [_NOTE, *_FILES]))


def write_vectors(folder: Folder, vectors: Vectors, entry: str, fitted_at: str) -> None:
    """All files are written aside first. While they are swapped in, the note says that the export is not complete."""
    note = {"format": _FORMAT, "entry": entry, "fitted_at": fitted_at, "width": vectors.users.shape[1]}
    folder.create()
    folder.sweep()
    try:
        for side, ids, values in (("user", vectors.user_ids, vectors.users), ("item", vectors.item_ids, vectors.items)):
            lists = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            with folder.writing(f"{_ASIDE}{side}s.parquet", folder.mode(f"{side}s.parquet")) as stream:
                pq.write_table(pa.table({f"{side}_id": pa.array(ids, pa.string()), "vector": lists}), stream)
            for name, array in ((f"{side}s.npy", values), (f"{side}_ids.npy", ids.astype(str))):
                with folder.writing(_ASIDE + name, folder.mode(name)) as stream:
                    np.save(stream, array, allow_pickle=False)
        folder.write(_NOTE, json.dumps(note | {"complete": False}, indent=1))
        for name in _FILES:
            folder.rename(_ASIDE + name, name)
    finally:
        for name in _FILES:
            folder.remove(_ASIDE + name)
    folder.write(_NOTE, json.dumps(note | {"complete": True}, indent=1) + "\n")
