"""What `fit` and `predict` know: all the data."""

import os
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.training import Known, Warm
from coldray.data.dataset import Dataset
from coldray.data.pairs import popularity
from coldray.trials.partition import Axes, Snapshot, validation_of, warm_of
from coldray.trials.roles import Role, read_roles
from coldray.trials.split_settings import SplitSettings
from coldray.trials.timeline import cut, with_times

_USUAL_VALIDATION = 0.1


class AllData(NamedTuple):
    """What a refit knows. `kept` are the places, among the items of `known.final`, of those of `known.warm`."""

    known: Known
    kept: np.ndarray


def whole_snapshot(dataset: Dataset) -> Snapshot:
    """The split in which every item with an interaction is warm."""
    interactions, none = cut(dataset), np.empty(0, np.int64)
    axes = Axes(np.arange(len(dataset.user_ids)), np.flatnonzero(popularity(interactions.history)), none, none)
    return Snapshot(interactions if dataset.events.time is None else with_times(interactions, dataset, None), axes)


def known_for_refit(
    dataset: Dataset, whole: Snapshot, content: Content, split: SplitSettings, rng: Generator
) -> AllData:
    """All the data as `final`. Some items are held out before that, for a stack to learn its weights on."""
    interactions, axes = whole
    final = warm_of(interactions, axes.users, axes.warm, content)
    held, siblings = _held_out(dataset, axes.warm, final.popularity >= split.min_interactions, split, rng)
    kept = np.setdiff1d(np.arange(len(content)), siblings)
    warm = Warm(final.weights[:, kept], content.take(kept), None if final.ages is None else final.ages[:, kept])
    # The donor goes on with `rng`, so the users are shuffled by a stream that leaves it where it is.
    users = rng.spawn(1)[0].permutation(np.flatnonzero(np.diff(warm.weights.indptr)))
    validation = validation_of(content.take(held), final.interactions[:, held], users)
    return AllData(Known(axes.users, warm, validation, final), kept)


def _held_out(
    dataset: Dataset, items: np.ndarray, eligible: np.ndarray, split: SplitSettings, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The places among `items` of the validation items, chosen as the study's were, and of all of their groups."""
    group = np.arange(len(items)) if dataset.groups is None else dataset.groups.of_item[items]
    order = rng.permutation(np.flatnonzero(eligible))
    count = max(1, round(len(order) * (split.validation or _USUAL_VALIDATION)))
    if split.kind == "temporal" and dataset.appeared is not None:
        # A group is as old as its oldest item.
        appeared = pd.Series(dataset.appeared[items]).groupby(group).transform("min").to_numpy()
        order = order[np.argsort(~appeared[order], kind="stable")]
    elif split.kind == "file" and os.path.exists(str(split.path)):
        given = order[read_roles(str(split.path), dataset.item_ids)[0][items[order]] == Role.VALIDATION]
        order, count = (given, len(given)) if len(given) else (order, count)
    # Whole groups go, in the order of their first items, until there are enough.
    rank = pd.factorize(group[order])[0]
    held = order[rank <= np.searchsorted(np.bincount(rank).cumsum(), count)]
    return held, np.flatnonzero(np.isin(group, group[held]))
