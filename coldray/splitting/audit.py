"""Leakage checks that run on a study's own splits."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from coldray.core.content import Content, Matrix
from coldray.core.seeding import digest, stream
from coldray.data.dataset import Dataset, Events
from coldray.data.encoders import raw_content
from coldray.splitting.partition import Axes, Known, known_part
from coldray.splitting.population import Population, popularity
from coldray.splitting.timeline import cut


class Leak(RuntimeError):
    """Something derived from test items reached what is learnt from."""


def check_partition(population: Population, axes: Axes, known: Known) -> None:
    """No item has two roles, and the warm matrix holds the warm items' history and nothing else."""
    items = np.concatenate([axes.warm, axes.validation, axes.test])
    if len(np.unique(items)) < len(items):
        raise Leak("an item has two roles")
    expected = popularity(population.interactions.history)[axes.warm]
    if not np.array_equal(popularity(known.warm.weights), expected):
        raise Leak("the warm matrix is not the warm items' history")


def check_independence(dataset: Dataset, population: Population, axes: Axes, max_users: int | None) -> None:
    """Rewrite all that belongs to the test items or the future: what is learnt from must not change."""
    events, rng = dataset.events, stream("audit")
    tested = np.zeros(len(dataset.item_ids), bool)
    tested[axes.test] = True
    secret = tested[events.item]
    if population.cutoff is not None and events.time is not None:
        secret |= events.time >= population.cutoff
    user, weight = events.user.copy(), events.weight.copy()
    # Renaming users keeps distinct pairs distinct.
    user[secret] = rng.permutation(len(dataset.user_ids))[user[secret]]
    weight[secret] += 1
    rewritten = replace(dataset, events=Events(user, events.item, weight, events.time))

    def swapped(values: np.ndarray) -> np.ndarray:
        changed = values.copy()
        changed[axes.test] = values[rng.choice(axes.warm, len(axes.test))]
        return changed

    features = [replace(feature, values=swapped(feature.values)) for feature in dataset.features]
    other = replace(
        population,
        interactions=cut(rewritten, population.cutoff, population.settings.horizon_microseconds),
        content=raw_content(features, None if dataset.categories is None else swapped(dataset.categories)),
    )
    one, two = (known_digest(known_part(p, axes, stream("audit"), max_users)[0]) for p in (population, other))
    if one != two:
        raise Leak("rewriting the test items changed what donors and methods are given")


def known_digest(known: Known) -> str:
    """A hash of every bit that donors and methods are given."""
    parts = [*arrays_of(known.warm.weights), *_content_arrays(known.warm.content)]
    if validation := known.validation:
        parts += [*arrays_of(validation.labels), *_content_arrays(validation.content), validation.users]
    return digest(*parts)


def _content_arrays(content: Content) -> list[np.ndarray]:
    matrices = [block.values for block in content.blocks] + [content.categories]
    return [array for matrix in matrices for array in arrays_of(matrix)]


def arrays_of(matrix: Matrix | None) -> list[np.ndarray]:
    """The arrays that a matrix consists of, for hashing."""
    if matrix is None or not sparse.issparse(matrix):
        return [] if matrix is None else [matrix]
    assert not isinstance(matrix, np.ndarray)
    return [
        np.array(matrix.shape),
        matrix.data,
        matrix.indices.astype(np.int32, copy=False),
        matrix.indptr.astype(np.int64),
    ]
