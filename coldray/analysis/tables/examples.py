"""The examples of a study's first split, under the names of their items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ValidationError

from coldray.analysis.cells import Cells
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.table.values import as_text
from coldray.storage.folder import Folder
from coldray.study.example_task import ITEMS, NEIGHBOURS, TAKERS

NAMES = "examples.json"
_MOST_CHARACTERS, _MOST_CATEGORIES, _SHOWN = 200, 3, 3


class Item(BaseModel):
    title: str
    categories: list[str]


class Names(BaseModel):
    """Of the items and users that the cells' examples mention, by the dataset's indices. Users are only on request."""

    items: dict[int, Item] = {}
    users: dict[int, str] = {}


@dataclass(frozen=True)
class Taker:
    """A user who took an example. They rank it at `place`, and `first` on top. They `had` items like it."""

    user: str | None
    place: float
    first: Item
    had: list[Item]


@dataclass(frozen=True)
class Example:
    """Of its `takers`, `hits` have it in their top `k` of the `candidates`, and `place` is their median."""

    item: Item
    takers: int
    hits: float
    place: float
    candidates: int
    k: int
    nearest: list[Item]
    hit: Taker | None
    miss: Taker | None


def names_in(cells: Cells, dataset: LoadedDataset, *, user_ids: bool) -> Names:
    items, users = set[int](), set[int]()
    for own, nearest, takers in (one for entry in cells.measured for one in _stored(cells, entry)):
        items.update(_known(np.concatenate([own[:1], nearest, takers[:, 2:].ravel()])))
        users.update(_known(takers[:, 0]) if user_ids else ())
    return Names(
        items={item: _item(dataset, item) for item in sorted(items)},
        users={user: dataset.user_ids[user] for user in sorted(users)},
    )


def read_names(folder: Folder) -> Names:
    """Without them a report only lacks its examples, so a file that is damaged or someone else's is passed over."""
    try:
        return Names.model_validate_json(folder.read(NAMES) if folder.has(NAMES) else "{}")
    except ValidationError:
        return Names()


def examples_of(cells: Cells, entry: int, names: Names) -> list[Example]:
    """It is empty where the entry's cell of that split has none, or came after the names."""

    def taker(told: np.ndarray) -> Taker | None:
        if np.isnan(told[0]):
            return None
        first, *had = (names.items[item] for item in _known(told[2:]))
        return Taker(names.users.get(int(told[0])), float(told[1]), first, had)

    found = []
    for (item, takers, hits, place, candidates, k), nearest, both in _stored(cells, entry):
        if not names.items.keys() >= {int(item), *_known(nearest), *_known(both[:, 2:].ravel())}:
            return []
        numbers = int(takers), float(hits), float(place), int(candidates), int(k)
        alike = [names.items[one] for one in _known(nearest)]
        found.append(Example(names.items[int(item)], *numbers, alike, taker(both[0]), taker(both[1])))
    return found


def best_and_worst(examples: list[Example]) -> dict[str, list[Example]]:
    """A few of each, by their share of hits and then their median place."""
    ranked = sorted(examples, key=lambda one: (-one.hits / one.takers, one.place))
    best = min(_SHOWN, -(-len(ranked) // 2))
    return {"best": ranked[:best], "worst": ranked[best:][::-1][:_SHOWN]}


def _stored(cells: Cells, entry: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Each example's arrays, from the entry's first cell that has any."""
    if (row := cells.first_with(ITEMS, entry)) is not None:
        arrays = (cells.stored.gather(np.array([row]), heading)[0] for heading in (ITEMS, NEIGHBOURS, TAKERS))
        yield from (one for one in zip(*arrays, strict=True) if not np.isnan(one[0][0]))


def _known(indices: np.ndarray) -> list[int]:
    return indices[~np.isnan(indices)].astype(int).tolist()


def _item(dataset: LoadedDataset, item: int) -> Item:
    title = "" if dataset.titles is None else as_text(dataset.titles[item : item + 1])[0].as_py()
    categories = () if dataset.categories is None else dataset.categories[item][:_MOST_CATEGORIES]
    return Item(
        title=(title or f"Item {dataset.item_ids[item]}")[:_MOST_CHARACTERS],
        categories=[one[:_MOST_CHARACTERS] for one in categories],
    )
