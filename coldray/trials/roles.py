"""The role of an item in a split, and roles that come from a file."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.table_sources import TableFile


class Role(IntEnum):
    EXCLUDED = 0
    WARM = 1
    VALIDATION = 2
    TEST = 3


_SPELLINGS = {
    **dict.fromkeys(("excluded", "exclude"), Role.EXCLUDED),
    **dict.fromkeys(("warm", "train", "training"), Role.WARM),
    **dict.fromkeys(("validation", "valid", "val", "valcold", "coldval"), Role.VALIDATION),
    **dict.fromkeys(("test", "testcold", "coldtest", "cold"), Role.TEST),
}


def read_roles(path: str, item_ids: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each catalogue item's role, and warnings. Unlisted items are warm only if the file lists no warm one."""
    table = read_table(TableFile(path=path), "split file")
    codes, ids = table.ids(table.require("item"))
    words = table.text(table.require("role"))[codes >= 0]
    codes = codes[codes >= 0]
    known = {word: _SPELLINGS.get(re.sub(r"[\W_]", "", word.lower())) for word in set(words)}
    for word in sorted(word for word, role in known.items() if role is None):
        raise InputError(f"{table.name}: {word!r} is no role. Write warm, validation, test or excluded.")
    given = np.array([known[word] for word in words], np.int8)
    by_id = np.zeros(len(ids), np.int8)
    by_id[codes] = given
    for code in codes[by_id[codes] != given]:
        raise InputError(f"{table.name}: item {ids[code]!r} has two roles. Give it one.")

    place = pd.Index(item_ids).get_indexer(ids)
    if (place < 0).sum() > len(ids) / 2:
        raise InputError(
            f"{table.name}: most of its items are not in the items table. It has {list(ids[place < 0][:3])}, "
            f"and the items table has {list(item_ids[:3])}."
        )
    rest = Role.EXCLUDED if Role.WARM in given else Role.WARM
    roles = np.full(len(item_ids), rest, np.int8)
    roles[place[place >= 0]] = by_id[place >= 0]
    warnings = []
    if unknown := (place < 0).sum():
        warnings.append(f"{table.name} lists {unknown:,} items that the items table lacks.")
    if unlisted := len(item_ids) - (place >= 0).sum():
        warnings.append(f"{table.name} does not list {unlisted:,} items, so they are {rest.name.lower()}.")
    return roles, warnings
