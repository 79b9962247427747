"""What `fit` and `predict` know: all the data."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.training import Known, Warm
from coldray.data.dataset import Dataset
from coldray.data.pairs import popularity
from coldray.trials.partition import Axes, Snapshot, validation_of, warm_of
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


def known_for_refit(whole: Snapshot, content: Content, split: SplitSettings, rng: Generator) -> AllData:
    """All the data as `final`. Some items are held out before that, for a stack to learn its weights on."""
    interactions, axes = whole
    final = warm_of(interactions, axes.users, axes.warm, content)

    eligible = np.flatnonzero(final.popularity >= split.min_interactions)
    held = rng.permutation(eligible)[: max(1, round(len(eligible) * (split.validation or _USUAL_VALIDATION)))]
    kept = np.setdiff1d(np.arange(len(content)), held)
    warm = Warm(final.weights[:, kept], content.take(kept), None if final.ages is None else final.ages[:, kept])
    # The donor goes on with `rng`, so the users are shuffled by a stream that leaves it where it is.
    users = rng.spawn(1)[0].permutation(np.flatnonzero(np.diff(warm.weights.indptr)))
    validation = validation_of(content.take(held), final.interactions[:, held], users)
    return AllData(Known(axes.users, warm, validation, final), kept)
