"""Several columns that are one feature: a 0 or 1 for each tag, or one number of a vector in each."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coldray.errors import InputError, suggest
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.table import values
from coldray.ingest.table.column_names import word_set, words
from coldray.ingest.table.shapes import FRACTION
from coldray.ingest.table.table import Table

_SET = r"(?i)^(1([.,]0*)?(e[+-]?0+)?|true|t|yes|y|x)$"
_UNSET = r"(?i)^(-?0([.,]0*)?(e[+-]?0+)?|false|f|no|n)$"
_FEWEST_FLAGS, _FEWEST_FRACTIONS, _FEWEST_WHOLE = 3, 4, 16
_VECTORS = word_set("emb embed embedding embeddings vec vector dim pca pc svd latent component umap")


def members(table: Table, columns: str | list[str], feature: str) -> list[str]:
    """The columns that are listed, or those that fit a pattern, in the order of the numbers in their names."""
    if not isinstance(columns, str):
        return [table.named(column, f"features.{feature}") for column in columns]
    if not (fitting := [column for column in table.columns if fnmatchcase(column.lower(), columns.lower())]):
        raise InputError(
            f"{table.name} has no column like {columns!r}, which `features.{feature}` names. "
            + suggest(columns, table.data)
        )
    return sorted(fitting, key=lambda column: re.sub(r"\d+", lambda digits: digits[0].zfill(12), column))


def read_flags(table: Table, columns: list[str]) -> np.ndarray:
    """For each row, the sorted names of the columns that are set."""
    tags: list[list[str]] = [[] for _ in range(table.rows)]
    for column in sorted(set(columns)):
        flags = _flags(table.cells(column))
        if (flags < 0).any():
            raise table.cell_error(column, int(flags.argmin()), "is no flag. Write 1 or 0, true or false, or yes or no")
        for row in np.flatnonzero(flags):
            tags[row].append(column)
    return np.fromiter(map(tuple, tags), dtype=object, count=table.rows)


def read_numbers(table: Table, columns: list[str]) -> np.ndarray:
    """float32 of shape (rows, columns), with zeros for a row that is empty throughout."""
    vectors = np.empty((table.rows, len(columns)), np.float32)
    with np.errstate(over="ignore"):
        for at, column in enumerate(columns):
            vectors[:, at] = table.numbers(column)
    vectors[np.isnan(vectors).all(axis=1)] = 0
    for row, at in np.argwhere(~np.isfinite(vectors))[:1]:
        raise table.cell_error(columns[at], row, "is empty or too large in a vector. Fill all of its columns, or none")
    return vectors


def find_families(table: Table, columns: list[str]) -> dict[str, tuple[FeatureSettings, list[str]]]:
    """The features that some of these columns make together, by name, each with its columns."""
    flags = [column for column in columns if _is_flag(table.cells(column))]
    numbered: dict[str, list[str]] = defaultdict(list)
    for column in columns:
        if found := re.fullmatch(r"(.*?)\d{1,6}", column):
            numbered[found[1]].append(column)
    families: list[tuple[str, FeatureSettings, list[str]]] = []
    for stem, group in numbered.items():
        if not set(group) <= set(flags) and _is_vector(table, stem, group):
            ordered = sorted(group, key=lambda column: int(column[len(stem) :]))
            pattern = f"{stem or '[0-9]'}*"
            by_pattern = "[" not in stem and members(table, pattern, stem) == ordered
            families.append(
                (stem or "vector", FeatureSettings(kind="vector", columns=pattern if by_pattern else ordered), group)
            )
            flags = [column for column in flags if column not in group]

    by_prefix: dict[str, list[str]] = defaultdict(list)
    for column in flags:
        found = re.match(r"(?!is_|has_)(.+?)[_:.=]", column)
        by_prefix[found[1] if found else ""].append(column)
    others = [
        column for prefix, group in by_prefix.items() if not prefix or len(group) < _FEWEST_FLAGS for column in group
    ]
    for prefix, group in (by_prefix | {"": others}).items():
        if len(group) >= _FEWEST_FLAGS:
            families.append((prefix or "flags", FeatureSettings(kind="tags", columns=group), group))

    named: dict[str, tuple[FeatureSettings, list[str]]] = {}
    for stem, feature, group in families:
        name = stem.strip("_-.:[ ") or feature.kind
        while name in named or name in table.data:
            name += "_"
        named[name] = feature, group
    return named


def _flags(cells: values.Column) -> np.ndarray:
    """1 where a flag is set, 0 where it is unset or empty, and -1 for anything else."""
    codes, distinct = values.encode(values.as_text(cells) if pa.types.is_nested(cells.type) else cells)
    text = pc.utf8_normalize(values.as_text(distinct), "NFKC")
    unset = values.is_missing(text) | values.matches(text, _UNSET)
    return np.select([unset, values.matches(text, _SET)], [0, 1], -1)[codes]


def _is_flag(cells: values.Column) -> bool:
    """A flag that no item has set still belongs to its family. One that is empty or set for all says nothing."""
    if pa.types.is_nested(cells.type) or cells.null_count == len(cells) or (_flags(cells[:20]) < 0).any():
        return False
    flags = _flags(cells)
    return flags.min() == 0 and not values.is_missing(values.as_text(cells.unique())).all()


def _is_vector(table: Table, stem: str, group: list[str]) -> bool:
    """Numbers in columns that count up from 0 or 1. A few columns of whole numbers are codes, as in cat1 to cat4."""
    numbers = sorted(int(column[len(stem) :]) for column in group)
    if len(group) < 2 or numbers[0] > 1 or numbers != list(range(numbers[0], numbers[0] + len(group))):
        return False
    sample = values.stacked([table.sample(column) for column in group[:: len(group) // 3 or 1]])
    if not len(sample) or values.looks_numeric(sample).mean() < 0.9:
        return False
    fractions = values.matches(pc.replace_substring(sample, ",", "."), FRACTION).any()
    return bool(_VECTORS & set(words(stem))) or len(group) >= (_FEWEST_FRACTIONS if fractions else _FEWEST_WHOLE)
