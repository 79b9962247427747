"""A split's data, in separate parts: what is learnt from has no path to what is tested."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.seeding import stream
from coldray.core.training import Validation, Warm
from coldray.data.encoders import encode
from coldray.errors import InputError
from coldray.metrics.kernel import ITEM_GROUPS
from coldray.splitting.kinds import deal
from coldray.splitting.population import Population
from coldray.splitting.roles import Role

MOST_VALIDATION_USERS = 5_000


@dataclass(frozen=True, eq=False)
class Axes:
    """The dataset's index of each user and item of a split. Cold items come in a seeded random order."""

    users: np.ndarray
    warm: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Known:
    """All that donors and methods may learn from."""

    warm: Warm
    validation: Validation | None


@dataclass(frozen=True, eq=False)
class Hidden:
    """The test items. Only the evaluator receives this.

    `users` lists the users who are ranked for, and `labels` and `user_groups` have a row for each of them.
    `left_out` counts the users who have test interactions but no warm history.
    """

    content: Content
    users: np.ndarray
    labels: sparse.csr_array
    user_groups: np.ndarray
    stratum: np.ndarray
    item_groups: np.ndarray
    left_out: int


def find_axes(population: Population, roles: np.ndarray, seed: int, fold: int) -> Axes:
    """Order a split's items, and keep the users with warm history."""
    warm = roles == Role.WARM
    users = np.flatnonzero(population.interactions.history @ warm.astype(np.float32))
    if not len(users):
        raise InputError("split: no warm item is left to learn from. Hide fewer items.")
    validation, test = (
        stream("order", seed, fold, role).permutation(np.flatnonzero(roles == role))
        for role in (Role.VALIDATION, Role.TEST)
    )
    return Axes(users, np.flatnonzero(warm), validation, test)


def partition(population: Population, axes: Axes, seed: int, fold: int, max_users: int | None) -> tuple[Known, Hidden]:
    """Cut the interactions, and encode all content with encoders fitted on the warm items."""
    known, test_content, users = known_part(population, axes, stream("users", seed, fold), max_users)
    labels = _binary(population.interactions.test[:, axes.test])
    with_labels = np.diff(labels.indptr) > 0
    hidden = Hidden(
        content=test_content,
        users=users,
        labels=labels[axes.users[users]],
        user_groups=population.user_groups[axes.users[users]],
        stratum=population.strata.of_item[axes.test],
        item_groups=deal(population.strata, axes.test, min(ITEM_GROUPS, len(axes.test)), stream(seed, fold)),
        left_out=int(with_labels.sum() - with_labels[axes.users].sum()),
    )
    return known, hidden


def known_part(
    population: Population, axes: Axes, rng: Generator, max_users: int | None
) -> tuple[Known, Content, np.ndarray]:
    """What is learnt from, the test items' content, and the users to rank for. It reads no test label."""
    warm_content, validation_content, test_content = encode(population.content, axes.warm, axes.validation, axes.test)
    weights = population.interactions.history[:, axes.warm]
    # Dropping empty rows needs no copy of the entries.
    indptr = np.append(weights.indptr[axes.users], weights.indptr[-1:])
    weights = sparse.csr_array((weights.data, weights.indices, indptr), (len(axes.users), len(axes.warm)))
    weights.sum_duplicates()

    labels = _binary(population.interactions.validation[:, axes.validation][axes.users])
    sampled = rng.permutation(len(axes.users))[:max_users]
    learners = np.sort(sampled[np.diff(labels.indptr)[sampled] > 0][:MOST_VALIDATION_USERS])
    validation = Validation(validation_content, labels, learners) if len(learners) else None
    return Known(Warm(weights, warm_content), validation), test_content, np.sort(sampled)


def _binary(weights: sparse.csr_array) -> sparse.csr_array:
    weights.data[:] = 1
    weights.sum_duplicates()
    return weights
