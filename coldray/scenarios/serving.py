"""The trial of `predict`: all the data is known, and the new items have no truth."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from coldray.core.training import Known, Warm
from coldray.data.dataset import Catalogue, Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.merging import popularity
from coldray.scenarios.partition import Axes, Snapshot, validation_of, warm_of
from coldray.scenarios.settings import SplitSettings
from coldray.scenarios.timeline import cut, with_times
from coldray.scenarios.trial import NEW_ITEMS, Query, Task, Trial

_USUAL_VALIDATION = 0.1


@dataclass(frozen=True, eq=False)
class Serving(Trial):
    """`kept` are the places, among the items of `known.final`, of those of `known.warm`."""

    kept: np.ndarray


def whole_split(dataset: Dataset) -> Snapshot:
    """The split in which every item with an interaction is warm."""
    interactions, none = cut(dataset), np.empty(0, np.int64)
    axes = Axes(np.arange(len(dataset.user_ids)), np.flatnonzero(popularity(interactions.history)), none, none)
    return Snapshot(interactions if dataset.events.time is None else with_times(interactions, dataset, None), axes)


def serving_trial(dataset: Dataset, whole: Snapshot, new: Catalogue, split: SplitSettings, rng: Generator) -> Serving:
    """From `whole_split`. Some items are held out, for a stack to learn its weights on before it refits on all."""
    interactions, axes = whole
    features = [
        replace(old, values=np.concatenate([old.values, added.values]))
        for old, added in zip(dataset.features, new.features, strict=True)
    ]
    categories = None if new.categories is None else np.concatenate([dataset.categories, new.categories])
    new_items = len(dataset.item_ids) + np.arange(len(new.item_ids))
    content, new_content = encode(raw_content(features, categories), axes.warm, new_items)
    final = warm_of(interactions, axes.users, axes.warm, content)

    eligible = np.flatnonzero(final.popularity >= split.min_interactions)
    held = rng.permutation(eligible)[: max(1, round(len(eligible) * (split.validation or _USUAL_VALIDATION)))]
    kept = np.setdiff1d(np.arange(len(content)), held)
    warm = Warm(final.weights[:, kept], content.take(kept), None if final.ages is None else final.ages[:, kept])
    # The donor goes on with `rng`, so the users are shuffled by a stream that leaves it where it is.
    users = rng.spawn(1)[0].permutation(np.flatnonzero(np.diff(warm.weights.indptr)))
    validation = validation_of(content.take(held), final.interactions[:, held], users)
    return Serving(Known(axes.users, warm, validation, final), (Task(NEW_ITEMS, Query(new_content, axes.users)),), kept)
