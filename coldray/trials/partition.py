"""From a split's roles to what is known of it. Nothing here reads a test label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.training import Known, Validation, Warm
from coldray.data.encoders import RawContent, encode
from coldray.errors import InputError
from coldray.trials.roles import Role
from coldray.trials.timeline import Interactions
from coldray.trials.trial import Query
from coldray.utils.seeds import stream
from coldray.utils.time_units import DAY

MOST_VALIDATION_USERS = 5_000


@dataclass(frozen=True, eq=False)
class Axes:
    """The dataset's index of each user and item of a split. Cold items come in a seeded random order."""

    users: np.ndarray
    warm: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class SnapshotKey(NamedTuple):
    """Which data a donor is trained on: a fold's own warm items, or that fold's at another `stage` and `step`."""

    fold: int
    stage: str = ""
    step: int | None = None

    @property
    def name(self) -> int | str:
        """What stands for {fold} in exported splits and external files, and keys the donor's random numbers."""
        return "-".join(str(part) for part in self if part is not None) if self.stage else self.fold


class Snapshot(NamedTuple):
    """What a donor is trained on: the history of the warm items, for the users who have any."""

    interactions: Interactions
    axes: Axes


def find_axes(history: sparse.csr_array, roles: np.ndarray, seed: int, fold: int) -> Axes:
    """Order a split's items, and keep the users with warm history."""
    warm = roles == Role.WARM
    users = np.flatnonzero(history @ warm.astype(np.float32))
    if not len(users):
        raise InputError("split: no warm item is left to learn from. Hide fewer items.")
    validation, test = (
        stream("order", seed, fold, role).permutation(np.flatnonzero(roles == role))
        for role in (Role.VALIDATION, Role.TEST)
    )
    return Axes(users, np.flatnonzero(warm), validation, test)


def known_part(
    interactions: Interactions, content: RawContent, axes: Axes, rng: Generator, max_users: int | None
) -> tuple[Known, Query]:
    """What is learnt from, and the query of the test items. Encoders are fitted on the warm items."""
    warm_content, validation_content, test_content = encode(content, axes.warm, axes.validation, axes.test)
    warm = warm_of(interactions, axes.users, axes.warm, warm_content)
    sampled = rng.permutation(len(axes.users))[:max_users]
    labels = labels_of(interactions.validation, axes.validation)[axes.users]
    validation = validation_of(validation_content, labels, sampled)
    return Known(axes.users, warm, validation), Query(test_content, np.sort(sampled))


def warm_of(interactions: Interactions, users: np.ndarray, items: np.ndarray, content: Content) -> Warm:
    """These items' history. Ages count from the cutoff, or else from their own latest event."""
    weights = warm_weights(interactions.history, users, items)
    if interactions.latest is None or not weights.nnz:
        return Warm(weights, content)
    latest = warm_weights(interactions.latest, users, items).data
    days = ((latest.max() if interactions.cutoff is None else interactions.cutoff) - latest) / DAY
    return Warm(
        weights, content, sparse.csr_array((days.astype(np.float32), weights.indices, weights.indptr), weights.shape)
    )


def warm_weights(history: sparse.csr_array, users: np.ndarray, items: np.ndarray) -> sparse.csr_array:
    """The history of these items, (users, items). `users` ascend, and include everyone who has any."""
    weights = history[:, items]
    # Dropping empty rows needs no copy of the entries.
    indptr = np.append(weights.indptr[users], weights.indptr[-1:])
    weights = sparse.csr_array((weights.data, weights.indices, indptr), (len(users), len(items)))
    weights.sum_duplicates()
    return weights


def labels_of(weights: sparse.csr_array, items: np.ndarray) -> sparse.csr_array:
    """0/1 of shape (all users, these items)."""
    labels = weights[:, items]
    labels.data[:] = 1
    labels.sum_duplicates()
    return labels


def validation_of(content: Content, labels: sparse.csr_array, shuffled_users: np.ndarray) -> Validation | None:
    """Validation items, to be learnt on with the first of these users who have a label."""
    labelled = shuffled_users[np.diff(labels.indptr)[shuffled_users] > 0]
    return Validation(content, labels, np.sort(labelled[:MOST_VALIDATION_USERS])) if len(labelled) else None
