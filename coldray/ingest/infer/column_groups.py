"""Groups of columns that are one feature: a 0 or 1 for each tag, or one number of a vector in each."""

import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.table import values
from coldray.ingest.table.column_names import word_set, words
from coldray.ingest.table.feature_values import as_flags, members
from coldray.ingest.table.table import Table

_FEWEST_FLAGS, _FEWEST_FRACTIONS, _FEWEST_WHOLE = 3, 4, 16
_VECTORS = word_set("emb embed embedding embeddings vec vector dim pca pc svd latent component umap")


def find_column_groups(table: Table, columns: list[str]) -> dict[str, tuple[FeatureSettings, list[str]]]:
    """The features that some of these columns make together, by name, each with its columns."""
    flags = [column for column in columns if _is_flag(table.cells(column))]
    numbered: dict[str, list[str]] = defaultdict(list)
    for column in columns:
        if found := re.fullmatch(r"(.*?)\d{1,6}", column):
            numbered[found[1]].append(column)
    groups: list[tuple[str, FeatureSettings, list[str]]] = []
    for stem, group in numbered.items():
        if not set(group) <= set(flags) and _is_vector(table, stem, group):
            ordered = sorted(group, key=lambda column: int(column[len(stem) :]))
            pattern = f"{stem or '[0-9]'}*"
            by_pattern = "[" not in stem and members(table, pattern, stem) == ordered
            groups.append(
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
            groups.append((prefix or "flags", FeatureSettings(kind="tags", columns=group), group))

    named: dict[str, tuple[FeatureSettings, list[str]]] = {}
    for stem, feature, group in groups:
        name = stem.strip("_-.:[ ") or feature.kind
        while name in named or name in table.data:
            name += "_"
        named[name] = feature, group
    return named


def _is_flag(cells: values.Column) -> bool:
    """Whether a column holds flags. One that no item has set counts, and one that is empty or set for all does not."""
    if pa.types.is_nested(cells.type) or cells.null_count == len(cells) or (as_flags(cells[:20]) < 0).any():
        return False
    flags = as_flags(cells)
    return flags.min() == 0 and not values.is_missing(values.as_text(cells.unique())).all()


def _is_vector(table: Table, stem: str, group: list[str]) -> bool:
    """Whether columns that count up from 0 or 1 hold a vector. A few with whole numbers are codes, as cat1 to cat4."""
    numbers = sorted(int(column[len(stem) :]) for column in group)
    if len(group) < 2 or numbers[0] > 1 or numbers != list(range(numbers[0], numbers[0] + len(group))):
        return False
    sample = values.stacked([table.sample(column) for column in group[:: len(group) // 3 or 1]])
    if not len(sample) or values.looks_numeric(sample).mean() < 0.9:
        return False
    fractions = values.matches(pc.replace_substring(sample, ",", "."), values.FRACTION).any()
    return bool(_VECTORS & set(words(stem))) or len(group) >= (_FEWEST_FRACTIONS if fractions else _FEWEST_WHOLE)
