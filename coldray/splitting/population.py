"""Everything that splits are drawn from, worked out once per study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from coldray.data.dataset import Dataset
from coldray.data.encoders import RawContent, raw_content
from coldray.errors import InputError
from coldray.splitting.roles import Role, read_roles
from coldray.splitting.settings import SplitSettings
from coldray.splitting.strata import Strata, stratify
from coldray.splitting.timeline import Interactions, cut, find_cutoff

USER_GROUPS = 32


@dataclass(frozen=True, eq=False)
class Population:
    """A dataset as arrays without ids, ready to be split.

    `roles` is what every split starts from. `eligible` lists the items that can be tested. A temporal
    split takes its validation items from `old`, by their `appeared`. `user_groups` is a hash of each id.
    """

    settings: SplitSettings
    interactions: Interactions
    content: RawContent
    roles: np.ndarray
    eligible: np.ndarray
    strata: Strata
    user_groups: np.ndarray
    cutoff: int | None
    old: np.ndarray
    appeared: np.ndarray | None
    warnings: tuple[str, ...]


def popularity(weights: sparse.csr_array) -> np.ndarray:
    """Each item's number of distinct users."""
    return np.bincount(weights.indices, minlength=weights.shape[1])


def populate(dataset: Dataset, settings: SplitSettings) -> Population:
    """Merge the events, find the items that can be tested, and stratify them."""
    cutoff = find_cutoff(dataset, settings)
    interactions = cut(dataset, cutoff, settings.horizon_microseconds)
    users = popularity(interactions.test)
    roles = np.where(popularity(interactions.history) > 0, Role.WARM, Role.EXCLUDED).astype(np.int8)
    testable = users >= settings.min_interactions
    old: np.ndarray = np.empty(0, np.int64)
    warnings: list[str] = []

    if cutoff is not None and dataset.appeared is not None:
        new = dataset.appeared >= cutoff
        roles[new] = Role.EXCLUDED
        testable &= new
        old = np.flatnonzero(~new & (popularity(interactions.validation) >= settings.min_interactions))
    elif settings.path is not None:
        given, warnings = read_roles(settings.path, dataset.item_ids)
        if rare := np.count_nonzero((given >= Role.VALIDATION) & ~testable):
            warnings.append(
                f"{rare:,} validation or test items of {settings.path} have fewer than "
                f"{settings.min_interactions} users (split.min_interactions), so they are not cold."
            )
        roles = np.where(testable | (given == Role.EXCLUDED), given, roles)
        testable = roles == Role.TEST

    eligible = np.flatnonzero(testable)
    needed = int(np.ceil(2 / settings.test_share - 1e-9))
    if len(eligible) < needed:
        folds = f"{settings.folds} folds need" if settings.folds_per_seed > 1 else "this split needs"
        raise InputError(
            f"split: {len(eligible)} {'new ' if cutoff else ''}items can be tested with min_interactions "
            f"{settings.min_interactions}, and {folds} at least {needed}, to have two candidates to rank. "
            "Lower split.min_interactions or split.folds, or bring more items."
        )
    return Population(
        settings=settings,
        interactions=interactions,
        content=raw_content(dataset.features, dataset.categories),
        roles=roles,
        eligible=eligible,
        strata=stratify(eligible, users, dataset.categories, settings.buckets),
        user_groups=(pd.util.hash_array(dataset.user_ids) % USER_GROUPS).astype(np.int8),
        cutoff=cutoff,
        old=old,
        appeared=dataset.appeared,
        warnings=tuple(warnings),
    )
