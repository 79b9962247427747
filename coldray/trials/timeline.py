"""Which events can be learnt from, and which are labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from coldray.data.dataset import NO_TIME, Dataset
from coldray.data.log import Log
from coldray.data.pairs import merge_events
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.messages import paste
from coldray.ingest.table.times import parse_moment
from coldray.ranking.inventory import ItemTimes
from coldray.utils.time_units import NEVER


@dataclass(frozen=True, eq=False)
class Interactions:
    """Merged weights, (users, catalogue), by what they may serve as. Without a `cutoff`, all three are one.

    `latest` has the entries of `history`, and holds the time of each pair's latest known event, where that is wanted.
    """

    history: sparse.csr_array
    validation: sparse.csr_array
    test: sparse.csr_array
    latest: sparse.csr_array | None = None
    cutoff: int | None = None


def cut(dataset: Dataset, cutoff: int | None = None, horizon: int | None = None) -> Interactions:
    """Cut first and merge afterwards, so that a late event never adds to an early pair."""
    events = dataset.events
    if cutoff is None or events.time is None or dataset.appeared is None:
        merged = merge_events(dataset)
        return Interactions(merged, merged, merged)
    before = events.time < cutoff
    history = merge_events(dataset, before)
    if horizon is None:
        return Interactions(history, history, merge_events(dataset, ~before))
    soon = events.time - dataset.appeared[events.item] <= horizon
    return Interactions(history, merge_events(dataset, before & soon), merge_events(dataset, ~before & soon))


def with_times(interactions: Interactions, dataset: Dataset, cutoff: int | None) -> Interactions:
    """The same, with what `Warm.ages` is made from."""
    return replace(interactions, latest=Log.of(dataset).before(cutoff)[1], cutoff=cutoff)


def item_times(dataset: Dataset) -> ItemTimes:
    columns, never = (dataset.released, dataset.first_rows, dataset.retired), np.full(len(dataset.item_ids), NEVER)
    return ItemTimes(*(never.copy() if own is None else np.where(own == NO_TIME, never, own) for own in columns))


def find_cutoff(dataset: LoadedDataset, given: int | float | str) -> int:
    """The moment, in microseconds, from which items are new: as given, or from the share that is to be new."""
    assert dataset.appeared is not None
    appeared = np.sort(dataset.appeared[dataset.used & (dataset.appeared != NO_TIME)])
    if isinstance(given, float) and 0 < given < 1:
        cutoff = int(appeared[-max(1, round(given * len(appeared)))])
    else:
        cutoff = read_moment(given, dataset.settings.time_format, "split.cutoff")
    if dataset.settings.released and dataset.events.time is not None:
        begins = int(dataset.events.time.min())
        if (old := np.count_nonzero(appeared < begins)) and (cutoff <= begins or appeared[-1] <= begins):
            later = "Give a later cutoff, within the log. Or to" if appeared[-1] > begins else "To"
            raise InputError(
                f"split.cutoff: by their {dataset.settings.released!r}, {old:,} of the {len(appeared):,} items were "
                f"released before the log begins, at {show_moment(begins)}, so they are not new at any cutoff. "
                f"{later} date each item by its first interaction instead, {paste(released=None)}"
            )
    if not appeared[0] < cutoff <= appeared[-1]:
        raise InputError(
            f"split.cutoff: {show_moment(cutoff)} leaves no {'old' if cutoff <= appeared[0] else 'new'} item. "
            f"Items appear from {show_moment(appeared[0])} to {show_moment(appeared[-1])}."
        )
    return cutoff


def read_moment(cutoff: int | float | str, time_format: str | None, key: str) -> int:
    try:
        return parse_moment(cutoff, time_format)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def show_moment(microseconds: int) -> str:
    return str(np.datetime64(int(microseconds) // 10**6, "s")).replace("T", " ").removesuffix(" 00:00:00")
