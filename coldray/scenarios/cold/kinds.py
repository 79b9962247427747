"""The split kinds of the `cold` scenario: each gives every item one role. Items are split, never interactions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coldray.data.dataset import NO_TIME
from coldray.data.pairs import popularity
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.scenarios.cold.allocation import allocate
from coldray.trials.roles import Role, read_roles
from coldray.trials.sampler import StratifiedSampler
from coldray.trials.split_settings import SplitSettings
from coldray.trials.timeline import Interactions, find_cutoff, show_moment
from coldray.utils.seeds import stream


class ItemPool(NamedTuple):
    """What a split is drawn from: the items that can be tested, and the sampler of their strata.

    `importance` gives each stratum's w_h s_h for a Neyman allocation, from a split's validation items and its seed.
    """

    eligible: np.ndarray
    sampler: StratifiedSampler
    importance: Callable[[np.ndarray, int], np.ndarray]


class SplitKind(ABC):
    """A rule that gives every item one role in each split. `appeared` has the times that its draws go by, if any."""

    def __init__(self, settings: SplitSettings, dataset: LoadedDataset) -> None:
        self.settings, self.design = settings, settings.design
        self.cutoff: int | None = None
        self.appeared: np.ndarray | None = None
        self.warnings: list[str] = []

    def narrow(self, roles: np.ndarray, testable: np.ndarray, interactions: Interactions) -> tuple[np.ndarray, ...]:
        """The roles that every split starts from and the items that can be tested, from those by popularity alone."""
        return roles, testable

    @abstractmethod
    def draw(self, pool: ItemPool, roles: np.ndarray, seed: int, fold: int) -> None:
        """Mark one split's validation and test items in `roles`."""


class Kfold(SplitKind):
    """Every item is tested once per seed."""

    def draw(self, pool: ItemPool, roles: np.ndarray, seed: int, fold: int) -> None:
        settings, sampler, eligible = self.settings, pool.sampler, pool.eligible
        folds = sampler.assign_folds(eligible, settings.folds, stream("split", seed))
        roles[eligible[folds == fold]] = Role.TEST
        rest, rng = eligible[folds != fold], stream("validation", seed, fold)
        roles[sampler.draw(rest, settings.validation, rng, settings.design.share)] = Role.VALIDATION


class Holdout(SplitKind):
    """One draw per seed, by an allocation."""

    def draw(self, pool: ItemPool, roles: np.ndarray, seed: int, fold: int) -> None:
        settings, strata, eligible, rng = self.settings, pool.sampler.strata, pool.eligible, stream("split", seed)
        roles[pool.sampler.draw(eligible, settings.validation, rng)] = Role.VALIDATION
        rest = eligible[roles[eligible] == Role.WARM]
        if settings.allocation == "proportional":
            roles[pool.sampler.draw(rest, settings.test, rng, settings.validation)] = Role.TEST
            return
        available = strata.count(rest)
        importance = np.ones(len(available))
        if settings.allocation == "neyman":
            importance = pool.importance(roles, seed)
        counts = allocate(importance, available, round(settings.test * len(eligible)), settings.min_per_stratum)
        ordered = rest[np.lexsort((rng.permutation(len(rest)), strata.of_item[rest]))]
        place_in_stratum = np.arange(len(rest)) - np.repeat(np.cumsum(available) - available, available)
        roles[ordered[place_in_stratum < np.repeat(counts, available)]] = Role.TEST


class Temporal(SplitKind):
    """The items that appear from a cutoff on are dealt into folds, and the newest older ones validate."""

    cutoff: int
    appeared: np.ndarray

    def __init__(self, settings: SplitSettings, dataset: LoadedDataset) -> None:
        super().__init__(settings, dataset)
        assert settings.cutoff is not None and dataset.appeared is not None
        self.cutoff, self._appeared = find_cutoff(dataset, settings.cutoff), dataset.appeared
        self.design = replace(self.design, detail=f"cut at {show_moment(self.cutoff)}")
        self._groups = None if dataset.groups is None else dataset.groups.of_item
        if self._groups is not None:
            # A group is as old as its oldest item, so a late variant of an old product is not new.
            dated = self._appeared != NO_TIME
            first = np.full(self._groups.max() + 1, np.iinfo(np.int64).max)
            np.minimum.at(first, self._groups[dated], self._appeared[dated])
            self._appeared = np.where(dated, first[self._groups], NO_TIME)

    def narrow(self, roles: np.ndarray, testable: np.ndarray, interactions: Interactions) -> tuple[np.ndarray, ...]:
        new = self._appeared >= self.cutoff
        self._old = np.flatnonzero(~new & (popularity(interactions.validation) >= self.settings.min_interactions))
        self.appeared = self._appeared[self._old]
        return np.where(new, np.int8(Role.EXCLUDED), roles), testable & new

    def draw(self, pool: ItemPool, roles: np.ndarray, seed: int, fold: int) -> None:
        folds = pool.sampler.assign_folds(pool.eligible, self.settings.folds, stream("split", seed))
        roles[pool.eligible[folds == fold]] = Role.TEST
        # A stream of its own: the new items must not decide which old ones validate.
        newest_first = np.lexsort((stream("validation", seed).permutation(len(self._old)), -self.appeared))
        count = int(np.ceil(self.settings.validation * len(self._old)))
        newest = self._old[newest_first[:count]]
        if self._groups is not None:
            newest = self._old[np.isin(self._groups[self._old], self._groups[newest])]
        roles[newest] = Role.VALIDATION


class FromFile(SplitKind):
    """A table gives the roles."""

    def __init__(self, settings: SplitSettings, dataset: LoadedDataset) -> None:
        super().__init__(settings, dataset)
        self._given, self.warnings = read_roles(str(settings.path), dataset.item_ids)

    def narrow(self, roles: np.ndarray, testable: np.ndarray, interactions: Interactions) -> tuple[np.ndarray, ...]:
        if rare := np.count_nonzero((self._given >= Role.VALIDATION) & ~testable):
            self.warnings.append(
                f"{rare:,} validation or test items of {self.settings.path} have fewer than "
                f"{self.settings.min_interactions} users (split.min_interactions), so they are not cold."
            )
        roles = np.where(testable | (self._given == Role.EXCLUDED), self._given, roles)
        return roles, roles == Role.TEST

    def draw(self, pool: ItemPool, roles: np.ndarray, seed: int, fold: int) -> None:
        """The table has marked them all."""


KINDS: dict[str, type[SplitKind]] = {"kfold": Kfold, "holdout": Holdout, "temporal": Temporal, "file": FromFile}
