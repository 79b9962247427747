"""Which columns of the items table are features, and of what kind."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from coldray.data.dataset import FeatureKind
from coldray.errors import InputError
from coldray.ingest import values
from coldray.ingest.features import WRITTEN_LIST, read_feature, tag_separator
from coldray.ingest.names import SPELLINGS, is_row_number, plain, words
from coldray.ingest.settings import FeatureSettings
from coldray.ingest.tables import Table
from coldray.ingest.times import looks_like_date

YEAR_IN_TITLE = r"\((\d{4})\)\s*$"


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TEXT = _set("title description desc summary overview plot synopsis abstract text tagline headline body")
_LISTS = _set("tags tag genres genre categories keywords labels actors cast directors authors countries topics")
_CODES = _set("id code sku isbn ean upc gtin asin uuid guid barcode hash zip zipcode postcode")
_DATES = _set("date released timestamp datetime")
_FROM_INTERACTIONS = _set("popularity popular reviews bestseller trending")
_COUNTED_FROM_INTERACTIONS = _FROM_INTERACTIONS | _set(
    """rating ratings nratings stars score vote votes review view views viewed click clicks ctr impressions
    sales sold revenue purchase purchases orders like likes plays playcount listens downloads interactions
    users members favorites favourites rank"""
)
_DATED_BY_INTERACTIONS = _set("order ordered purchased bought rated reviewed clicked played watched seen")
_NOT_FROM_INTERACTIONS = _set("age content mpaa maturity energy price tax")

_LINK = r"(?i)^([a-z][a-z0-9+]*://|www\.)\S+$|^\S+\.(jpe?g|png|gif|webp|html?|pdf)$"
# Numbers in square brackets or, since whole ones may be labels, four or more that go on in fractions.
_WRITTEN_VECTOR = r"^\[\s*[-+]?\.?\d[-+\d.eE,\s]*\]$|^[{(]?([-+\d.eE]+[,\s]+){3,}[-+]?\d*\.\d[-+\d.eE,\s]*[})]?$"
_WITH_UNIT = r"^([$€£¥] ?[\d.,]+|[\d.,]+( ?[$€£¥%]| \pL{1,4}))$"


def guess_features(
    table: Table, id_column: str, time_format: str | None, event_columns: Iterable[str] = ()
) -> tuple[dict[str, FeatureSettings], list[str], list[str]]:
    """The features, by name; the columns that hold no content; and warnings about those left out.

    An items table that was cut from a joined one keeps the `event_columns` of some interaction with each item.
    """
    of_events = {*SPELLINGS["user"], *map(plain, event_columns)}
    features: dict[str, FeatureSettings] = {}
    unused, warnings = [], []
    for column in sorted(set(table.columns) - {id_column}):
        try:
            feature = _guess_feature(table, column)
            if feature and feature.kind in ("number", "date", "vector"):
                read_feature(table, column, feature, time_format)
        except InputError as error:
            warnings.append(f"{error} The column is left out; list it under `features` to use it.")
            continue
        if feature is None:
            unused.append(column)
        elif plain(column) in of_events or _named_after_interactions(column, feature.kind):
            warnings.append(
                f"{table.name}: column {column!r} is left out, because its name suggests that it comes from "
                "interactions, which a new item does not have. List it under `features` to use it."
            )
        else:
            features[column] = feature
    if not any("year" in words(name) for name in features):
        for column in [name for name, feature in features.items() if feature.kind == "text"]:
            if values.matches(_filled(table, column), YEAR_IN_TITLE).mean() > 0.5:
                features["year"] = FeatureSettings(kind="number", column=column, extract=YEAR_IN_TITLE)
                break
    return dict(sorted(features.items())), unused, warnings


def guess_labels(table: Table, column: str) -> FeatureSettings:
    """How to read a column that is known to hold labels: as tags, or as one category per item."""
    if values.is_list(table.cells(column)):
        return FeatureSettings(kind="tags", column=column)
    text = _filled(table, column)
    if len(text) and _holds_tags(text, column):
        return FeatureSettings(kind="tags", column=column, separator=tag_separator(values.as_array(text)))
    return FeatureSettings(kind="category", column=column)


def _filled(table: Table, column: str) -> values.Column:
    text = pa.array(table.text(column), pa.string())
    return text.filter(~values.is_missing(text))


def _named_after_interactions(column: str, kind: str) -> bool:
    # A `rating` such as PG-13 is content, and one such as 4.2 is not.
    telling = {
        "number": _COUNTED_FROM_INTERACTIONS,
        "date": _COUNTED_FROM_INTERACTIONS | _DATED_BY_INTERACTIONS,
        "category": _COUNTED_FROM_INTERACTIONS - {"rating", "ratings", "stars", "view"},
    }.get(kind, _FROM_INTERACTIONS)
    name = set(words(column))
    run_together = plain(column).removeprefix("num").removeprefix("avg").removesuffix("count")
    return bool((name | {run_together}) & telling) and not name & _NOT_FROM_INTERACTIONS


def _guess_feature(table: Table, column: str) -> FeatureSettings | None:
    cells = table.cells(column)
    if is_row_number(column):
        return None
    kind: FeatureKind | None
    if values.is_list(cells) and values.is_numeric(cells.type.value_type):
        # Lists of whole numbers under a name such as genre_ids are labels.
        labels = pa.types.is_integer(cells.type.value_type) and {"ids", *_LISTS} & set(words(column))
        kind = "tags" if labels else "vector"
    elif pa.types.is_nested(cells.type) and not values.is_list(cells):
        return None
    else:
        text = _filled(table, column)
        distinct = len(text.unique())
        # One value in some rows and none in the others still tells items apart.
        if distinct == 0 or (distinct == 1 and len(text) == table.rows):
            return None
        kind = "tags" if values.is_list(cells) else _guess_kind(table, column, text, distinct)
    if kind in ("tags", "category"):
        return guess_labels(table, column)
    return FeatureSettings(kind=kind, column=column) if kind else None


def _guess_kind(table: Table, column: str, text: values.Column, distinct: int) -> FeatureKind | None:
    name = words(column) or [""]
    repeats = 2 * distinct <= len(text)
    if plain(column) in SPELLINGS["category"]:
        return "category"
    named_as_code = name[-1] in _CODES or plain(column) in (*SPELLINGS["item"], "imdbid", "tmdbid")
    if named_as_code and values.matches(text, " ").mean() < 0.5:
        return "category" if repeats else None
    if values.matches(text, _LINK).mean() > 0.5:
        return None
    if values.matches(text, _WRITTEN_VECTOR).mean() > 0.5:
        return "vector"
    if looks_like_date(text).mean() > 0.5:
        return "date"
    if (values.looks_numeric(text) | values.matches(text, _WITH_UNIT)).mean() > 0.5:
        if _DATES & set(name) or plain(column) in SPELLINGS["released"]:
            return "date"
        return None if _counts_rows(table.numbers(column)) else "number"
    if _TEXT & set(name) or name == ["name"]:
        return "text"
    if _holds_tags(text, column):
        return "tags"
    spaces = np.mean([cell.count(" ") for cell in text.to_pylist()])
    if repeats and spaces < 5:
        return "category"
    return None if values.matches(text, r"^[!-~]*\d[!-~]*$").mean() > 0.9 else "text"


def _counts_rows(numbers: np.ndarray) -> bool:
    first = np.nanmin(numbers)
    return first in (0, 1) and len(numbers) >= 10 and (np.sort(numbers) == first + np.arange(len(numbers))).all()


def _holds_tags(text: values.Column, column: str) -> bool:
    if _LISTS & set(words(column)) or values.matches(text, WRITTEN_LIST).mean() > 0.5:
        return True
    cells = values.as_array(text)
    separator = tag_separator(cells)
    listing = np.mean([separator in cell for cell in cells])
    tags = [tag.strip() for cell in cells for tag in cell.split(separator)]
    if np.mean([tag.count(" ") for tag in tags]) > 3:
        return False
    if separator == "|":
        return bool(listing > 0.01)
    # "Home, Garden" is one category if its parts never turn up in other company.
    recombined = len(set(tags)) < len([tag for cell in set(cells) for tag in cell.split(separator)])
    return bool(listing > 0.1) and recombined and 2 * len(set(tags)) <= len(tags)
