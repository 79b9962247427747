"""The trial of `predict`: all the data is known, and the new items have no truth."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.training import Known, Warm
from coldray.data.dataset import Catalogue, Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.merging import merge_events, popularity
from coldray.scenarios.partition import Axes, validation_of, warm_weights
from coldray.scenarios.settings import SplitSettings
from coldray.scenarios.trial import Query, Task, Trial

_USUAL_VALIDATION = 0.1


@dataclass(frozen=True, eq=False)
class Serving(Trial):
    """`kept` are the places, among the items of `known.final`, of those of `known.warm`."""

    kept: np.ndarray


def whole_split(dataset: Dataset) -> tuple[Axes, sparse.csr_array]:
    """The split in which every item with an interaction is warm, and all merged events."""
    history, none = merge_events(dataset), np.empty(0, np.int64)
    return Axes(np.arange(len(dataset.user_ids)), np.flatnonzero(popularity(history)), none, none), history


def serving_trial(
    dataset: Dataset, axes: Axes, history: sparse.csr_array, new: Catalogue, split: SplitSettings, rng: Generator
) -> Serving:
    """From `whole_split`. Some items are held out, for a stack to learn its weights on before it refits on all."""
    features = [
        replace(old, values=np.concatenate([old.values, added.values]))
        for old, added in zip(dataset.features, new.features, strict=True)
    ]
    categories = None if new.categories is None else np.concatenate([dataset.categories, new.categories])
    new_items = len(dataset.item_ids) + np.arange(len(new.item_ids))
    content, new_content = encode(raw_content(features, categories), axes.warm, new_items)
    final = Warm(warm_weights(history, axes.users, axes.warm), content)

    eligible = np.flatnonzero(final.popularity >= split.min_interactions)
    held = rng.permutation(eligible)[: max(1, round(len(eligible) * (split.validation or _USUAL_VALIDATION)))]
    kept = np.setdiff1d(np.arange(len(content)), held)
    warm = Warm(final.weights[:, kept], content.take(kept))
    # The donor goes on with `rng`, so the users are shuffled by a stream that leaves it where it is.
    users = rng.spawn(1)[0].permutation(np.flatnonzero(np.diff(warm.weights.indptr)))
    validation = validation_of(content.take(held), final.interactions[:, held], users)
    return Serving(Known(warm, validation, final), (Task("new items", Query(new_content, axes.users)),), kept)
