"""The guess of which columns of the items table are features, and of what kind."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from coldray.data.dataset import FeatureKind
from coldray.data.tokens import UNSPACED
from coldray.errors import InputError
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.infer.column_groups import find_column_groups
from coldray.ingest.table import values
from coldray.ingest.table.column_names import SPELLINGS, WHEN, by_words, is_row_number, plain, word_set, words
from coldray.ingest.table.feature_values import (
    WRITTEN_LIST,
    find_unit,
    read_feature,
    read_lists,
    tag_separator,
    with_plain_marks,
)
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import looks_like_date

YEAR_IN_TITLE = r"\((\d{4})\)\s*$"
# A field of a sparse table needs one item in this many. Such tables may have thousands.
_RAREST = 50

_TEXT = word_set("title description desc summary overview plot synopsis abstract text tagline headline body")
_LISTS = word_set("tags tag genres genre categories keywords labels actors cast directors authors countries topics")
_CODES = word_set("id code sku isbn ean upc gtin asin uuid guid barcode hash zip zipcode postcode")
# Whole numbers are codes under a name that ends so.
_CODED = word_set(
    """no nr num number key idx cd type class group category cat department dept section division brand store shop
    vendor supplier seller manufacturer publisher region country color colour genre aisle family segment cluster
    status style language studio author artist line subcategory subclass"""
)
_QUANTITIES = word_set(
    """price cost amount year age weight mass size length width height depth volume duration runtime minutes seconds
    hours days pages count total quantity qty budget calories power capacity distance area n of"""
)
_DATES = word_set("date released timestamp datetime")
_BOOKKEEPING = word_set("updated update modified scraped crawled fetched exported loaded synced ingested snapshot")
_FROM_INTERACTIONS = word_set("popularity popular reviews bestseller sellers salesrank trending also together")
_COUNTED_FROM_INTERACTIONS = _FROM_INTERACTIONS | word_set(
    """rating ratings nratings stars score vote votes review view views viewed click clicks ctr impressions
    sales sold revenue purchase purchases orders like likes plays playcount listens downloads interactions
    users members favorites favourites rank"""
)
_DATED_BY_INTERACTIONS = word_set("order ordered purchased bought rated reviewed clicked played watched seen")
_RELATIONS = word_set("similar related recommended recommendation nearest neighbor neighbour with also next")
_NOT_FROM_INTERACTIONS = word_set("age content mpaa maturity energy price tax")

_LINK = r"(?i)^([a-z][a-z0-9+]*://|www\.)\S+$|^\S+\.(jpe?g|png|gif|webp|html?|pdf)$"
# Numbers in square brackets or, since whole ones may be labels, four or more that go on in fractions.
_WRITTEN_VECTOR = r"^\[\s*[-+]?\.?\d[-+\d.eE,\s]*\]$|^[{(]?([-+\d.eE]+[,\s]+){3,}[-+]?\d*\.\d[-+\d.eE,\s]*[})]?$"
_WITH_UNIT = r"^([$€£¥] ?[\d.,]+|[\d.,]+( ?[$€£¥%]| [^\x00-@\[-`{-\x7f]{1,4}))$"


def guess_features(
    table: Table, id_column: str, time_format: str | None, event_columns: Iterable[str]
) -> tuple[dict[str, FeatureSettings], list[str], list[str]]:
    """The features, by name; the columns that hold no content; and warnings about those left out.

    An items table that was cut from a joined one keeps the `event_columns` of some interaction with each item.
    """
    of_events = {*SPELLINGS["user"], *map(plain, event_columns)}
    # What these trial readings note is told only of the features that are read in the end.
    table = replace(table, notes=[])
    features: dict[str, FeatureSettings] = {}
    unused, warnings = [], []
    columns = [column for column in table.columns if column != id_column]
    links = [column for column in columns if _lists_items(table, column, id_column)]
    warnings += [_left_out(table, column, "it lists other items, and such lists mostly come") for column in links]
    columns = [column for column in columns if column not in links]
    groups = find_column_groups(table, [one for one in columns if not _named_after_interactions(one, "category")])
    within = {column for _, group in groups.values() for column in group}
    for column in sorted({*columns, *groups} - within):
        try:
            feature = groups[column][0] if column in groups else _guess_feature(table, column)
            if feature and feature.kind in ("number", "date", "vector"):
                read_feature(table, column, feature, time_format)
        except InputError as error:
            warnings.append(f"Column {column!r} is left out. {error}")
            continue
        if feature is None:
            unused.append(column)
        elif plain(column) in of_events or _named_after_interactions(column, feature.kind):
            warnings.append(_left_out(table, column, "its name suggests that it comes"))
        else:
            features[column] = feature
    if not any("year" in words(name) for name in features):
        for column in [name for name, feature in features.items() if feature.kind == "text"]:
            if values.matches(_filled(table, column), YEAR_IN_TITLE).mean() > 0.5:
                features["year"] = FeatureSettings(kind="number", column=column, extract=YEAR_IN_TITLE)
                break
    return dict(sorted(features.items())), unused, warnings


def _left_out(table: Table, column: str, reason: str) -> str:
    return (
        f"{table.name}: column {column!r} is left out, because {reason} from interactions, which a new item does not "
        "have. To use it, name it under `features`, as `check --save` writes them."
    )


def _lists_items(table: Table, column: str, id_column: str) -> bool:
    """Whether cells hold several ids of items, or one under a name that says how it was chosen."""
    cells = [re.findall(r"[^\s,;|'\"\[\]{}]+", cell) for cell in table.sample(column)[:200].to_pylist()]
    named = set(chain.from_iterable(cells))
    if len(named) < 10 or not (sum(map(len, cells)) > 1.2 * len(cells) or _RELATIONS & set(words(column))):
        return False
    ids = table.ids(id_column).distinct
    if len(known := named.intersection(ids)) < 0.5 * len(named):
        return False
    if not all(map(str.isdecimal, known)):
        return True
    # The numbers of genres or tags are also those of the first items, but they end elsewhere.
    last = max(int(one) for one in ids if one.isdecimal())
    return 0.8 * last <= max(map(int, known)) and len(known) >= 0.9 * len(named) - 1


def guess_labels(table: Table, column: str) -> FeatureSettings:
    """The settings for a column that is known to hold labels: tags, or one category per item."""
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
    if name & {"rank"} or ("related" in name and name & {"bought", "buy", "viewed"}):
        return not name & _NOT_FROM_INTERACTIONS
    run_together = plain(column).removeprefix("num").removeprefix("avg").removesuffix("count")
    return bool((name | {run_together}) & telling) and not name & _NOT_FROM_INTERACTIONS


def _guess_feature(table: Table, column: str) -> FeatureSettings | None:
    cells = table.cells(column)
    if is_row_number(column) or (table.sparse and _RAREST * (len(cells) - cells.null_count) < table.rows):
        return None
    kind: FeatureKind | None
    if values.is_list(cells) and values.is_numeric(cells.type.value_type):
        kind = "tags" if _lists_codes(cells, column) else "vector"
    elif pa.types.is_nested(cells.type) and not values.is_list(cells):
        return None
    else:
        text = _filled(table, column)
        distinct = len(text.unique())
        # One value in some rows and none in the others still tells items apart.
        if distinct == 0 or (distinct == 1 and len(text) == table.rows):
            return None
        is_list = values.is_list(cells) or values.matches(text, WRITTEN_LIST).mean() > 0.5
        kind = _kind_of_lists(table, column) if is_list else _guess_kind(table, column, text, distinct)
    if kind in ("tags", "category"):
        return guess_labels(table, column)
    if kind == "date" and _BOOKKEEPING & set(words(column)):
        return None
    unit = find_unit(table, column)[0] if kind == "number" else None
    return FeatureSettings(kind=kind, column=column, unit=unit) if kind else None


def _lists_codes(cells: values.Column, column: str) -> bool:
    """Whether lists of whole numbers are labels: under a name such as genre_ids, or where their lengths differ."""
    lengths = values.list_lengths(cells)
    named = {"ids", "id", *_LISTS} & set(words(column))
    return pa.types.is_integer(cells.type.value_type) and bool(named or len(set(lengths[lengths > 0])) > 2)


def _kind_of_lists(table: Table, column: str) -> FeatureKind | None:
    labels = [label for cell in read_lists(table, column, "\0") for label in cell if label]
    if not labels or values.matches(pa.array(labels), _LINK).mean() > 0.5:
        return None
    spaces, name = _spaces(labels), set(words(column.rpartition(".")[2]))
    # Chinese and Japanese sentences have no spaces, but they have an end.
    ended = values.matches(pa.array(labels), r"(?s)^.{15,}[.!?]$|[。！？]$").mean() > 0.5
    sentences = ended or spaces >= 6 or (spaces >= 3 and 2 * len(set(labels)) > len(labels))
    return "text" if sentences or (name & _TEXT and not name & _LISTS) else "tags"


def _guess_kind(table: Table, column: str, text: values.Column, distinct: int) -> FeatureKind | None:
    name = words(column.rpartition(".")[2]) or [""]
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
    numeric = values.looks_numeric(text) | values.matches(text, _WITH_UNIT)
    if numeric.mean() > 0.5 or find_unit(table, column)[1] > 0.9:
        if _DATES & set(name) or plain(column) in SPELLINGS["released"] or _is_epoch(text, column):
            return "date"
        if _is_code(table, column, text, distinct):
            return "category" if repeats else None
        return None if _counts_rows(text) else "number"
    if _TEXT & set(name) or name == ["name"]:
        return "text"
    if _holds_tags(text, column):
        return "tags"
    spaces = _spaces(text.to_pylist())
    if repeats and spaces < 5:
        return "category"
    return None if values.matches(text, r"^[!-~]*\d[!-~]*$").mean() > 0.9 else "text"


def _spaces(cells: list[str]) -> float:
    """The mean number of gaps between words. In a script without spaces, about three letters make a word."""
    return float(
        np.mean([cell.count(" ") + (0 if cell.isascii() else len(UNSPACED.findall(cell)) // 3) for cell in cells])
    )


def _is_epoch(text: values.Column, column: str) -> bool:
    named = by_words("released", [column]) or set(words(column)) & (WHEN | _BOOKKEEPING)
    return bool(named) and values.matches(text, r"^1\d{9}(\d{3}){0,3}(\.\d+)?$").mean() > 0.9


def _is_code(table: Table, column: str, text: values.Column, distinct: int) -> bool:
    """Whether whole numbers name things, and do not measure them."""
    name = [word.rstrip("0123456789") for word in words(column) if not word.isdigit()] or [""]
    if not values.matches(text, r"^-?\d+(\.0)?$").all() or name[0] in ("num", "n") or name[-1] in _QUANTITIES:
        return False
    if name[0] == "number" or (len(name) > 1 and name[-2] in _QUANTITIES) or "of" in name:
        return False
    named_as_code = {name[-1], re.sub("(id|code|no|nr)$", "", name[-1])} & _CODED
    if named_as_code or column in table.labels or values.matches(text, r"^0\d").any():
        return True
    # Under any other name: a few long numbers, all of one length, that are neither round nor years.
    known = text.unique()
    alike = len({len(cell) for cell in known.to_pylist()}) == 1 and values.matches(known, r"^\d{4}").all()
    are_round = values.matches(known, r"[059](\.0)?$").mean() > 0.7
    are_years = values.matches(known, r"^(1[89]|20)\d\d(\.0)?$").all()
    return bool(alike and not (are_round or are_years) and 5 * distinct <= len(text) and not _QUANTITIES & set(name))


def _counts_rows(text: values.Column) -> bool:
    cells = set(text.to_pylist())
    first = 0 if "0" in cells else 1
    return len(text) >= 10 and cells == set(map(str, range(first, first + len(text))))


def _holds_tags(text: values.Column, column: str) -> bool:
    if values.matches(text, WRITTEN_LIST).mean() > 0.5:
        return True
    if values.matches(text, values.FRACTION).mean() > 0.5 and values.matches(text, r" \| ").any():
        raise InputError("Its items have several numbers each. Give each item one.")
    if _LISTS & set(words(column)):
        return True
    cells = np.array([with_plain_marks(cell) for cell in text.to_pylist()], object)
    separator = tag_separator(cells)
    listing = np.mean([separator in cell for cell in cells])
    tags = [tag.strip() for cell in cells for tag in cell.split(separator)]
    if _spaces(tags) > 3:
        return False
    if separator == "|":
        return bool(listing > 0.01)
    # "Home, Garden" is one category if its parts never turn up in other company.
    recombined = len(set(tags)) < len([tag for cell in set(cells) for tag in cell.split(separator)])
    return bool(listing > 0.1) and recombined and 2 * len(set(tags)) <= len(tags)
