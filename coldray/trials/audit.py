"""Leakage checks that run on a study's own splits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.training import Known
from coldray.data.dataset import Dataset, Events
from coldray.data.pairs import popularity
from coldray.trials.partition import Axes
from coldray.utils.seeds import arrays_of, digest, stream


class Leak(RuntimeError):
    """Something derived from test items reached what is learnt from."""


def check_partition(history: sparse.csr_array, axes: Axes, known: Known) -> None:
    """No item has two roles, and the warm matrix holds the warm items' history and nothing else."""
    items = np.concatenate([axes.warm, axes.validation, axes.test])
    if len(np.unique(items)) < len(items):
        raise Leak("an item has two roles")
    if not np.array_equal(popularity(known.warm.weights), popularity(history)[axes.warm]):
        raise Leak("the warm matrix is not the warm items' history")


def with_secrets_rewritten(dataset: Dataset, axes: Axes, cutoff: int | None) -> Dataset:
    """The dataset, with other content for the test items, and other events for those and from the cutoff on."""
    events, rng = dataset.events, stream("audit")
    tested = np.zeros(len(dataset.item_ids), bool)
    tested[axes.test] = True
    secret = tested[events.item]
    if cutoff is not None and events.time is not None:
        secret |= events.time >= cutoff
    user, weight = events.user.copy(), events.weight.copy()
    # Renaming users keeps distinct pairs distinct.
    user[secret] = rng.permutation(len(dataset.user_ids))[user[secret]]
    weight[secret] += 1
    later = secret & (events.time is not None and events.time > dataset.undated)

    def swapped(values: np.ndarray) -> np.ndarray:
        changed = values.copy()
        changed[axes.test] = values[rng.choice(axes.warm, len(axes.test))]
        return changed

    return replace(
        dataset,
        events=Events(user, events.item, weight, None if events.time is None else events.time + later),
        features=tuple(replace(feature, values=swapped(feature.values)) for feature in dataset.features),
        categories=None if dataset.categories is None else swapped(dataset.categories),
    )


def known_digest(known: Known) -> str:
    """A hash of every bit that donors and methods are given."""
    parts = []
    for warm in filter(None, (known.warm, known.final)):
        parts += [*arrays_of(warm.weights), *arrays_of(warm.ages), *_content_arrays(warm.content)]
    for validation in filter(None, (known.validation, known.whole)):
        parts += [*arrays_of(validation.labels), *_content_arrays(validation.content), validation.users]
        parts += validation.visits.arrays if validation.visits else []
    if known.earlier:
        parts += [np.array(known_digest(Known(known.users, known.earlier[0]))), *known.earlier[1].arrays]
    return digest(*parts)


def _content_arrays(content: Content) -> list[np.ndarray]:
    matrices = [block.values for block in content.blocks] + [content.categories]
    return [array for matrix in matrices for array in arrays_of(matrix)]


def warm_fingerprint(dataset: Dataset, history: sparse.csr_array) -> Callable[[np.ndarray], str]:
    """From a split's warm items to the fingerprint of the data that a model may be trained on."""
    whole = digest(dataset.user_ids, dataset.item_ids, *arrays_of(history))
    return lambda warm: f"warm-{digest(whole, warm)}"
