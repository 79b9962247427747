"""The trials of the `cold` scenario."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from coldray.data.dataset import Dataset, Groups
from coldray.data.pairs import popularity
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import find_objective
from coldray.metrics.spec import MetricSpec
from coldray.scenarios.cold.allocation import pilot_spreads
from coldray.scenarios.cold.kinds import KINDS, ItemPool
from coldray.trials.audit import warm_fingerprint
from coldray.trials.partition import Axes, find_axes, known_part
from coldray.trials.roles import Role
from coldray.trials.sampler import StratifiedSampler
from coldray.trials.scenario import Scenario, ScenarioConfig
from coldray.trials.split_settings import SplitSettings
from coldray.trials.strata import stratify
from coldray.trials.timeline import Interactions, cut
from coldray.utils.seeds import arrays_of, digest, stream
from coldray.utils.threads import one_thread

_JOINT_FLATTERS = (
    "The draw is joint: it evens out every bucket × category, which hands the warm items' chance links between the two "
    "on to the test items. That flatters content, on MovieLens by about 0.01 in ndcg@10. A proportional study in a new "
    "folder, with `split.stratify: separate`, is free of it."
)


class Cold(Scenario):
    """Trials whose roles the kind of the `split` draws. `eligible` lists the items that can be tested."""

    _sets_least_users = "split.min_interactions"

    @classmethod
    def needs_time(cls, config: ScenarioConfig) -> str:
        return "A temporal split" if config.split.cutoff is not None else ""

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        self._settings = settings = config.split
        self._kind = KINDS[settings.kind](settings, dataset)
        super().__init__(dataset, config)
        self.design, interactions = self._kind.design, self.interactions(0)
        users = popularity(interactions.test)
        roles = np.where(popularity(interactions.history) > 0, Role.WARM, Role.EXCLUDED).astype(np.int8)
        self._roles, testable = self._kind.narrow(roles, users >= settings.min_interactions, interactions)
        self.eligible = np.flatnonzero(testable)
        self._refuse_too_few_items()
        self.strata = stratify(self.eligible, users, dataset.categories, settings.buckets)
        if dataset.groups is not None:
            self._refuse_unfit_groups(dataset.groups)
        # Without categories the two draws are one, and a table's roles are no draw.
        self._has_choice = "stratify" in settings.keys and bool(self.strata.category.any())
        joint = not self._has_choice or settings.stratify == "joint" or settings.allocation != "proportional"
        self.sampler = StratifiedSampler(self.strata, joint, None if dataset.groups is None else dataset.groups.of_item)

    def merge(self, dataset: Dataset) -> Interactions:
        return cut(dataset, self._kind.cutoff, self._settings.horizon_microseconds)

    def cutoff(self, fold: int) -> int | None:
        return self._kind.cutoff

    def roles(self, seed: int, fold: int) -> np.ndarray:
        roles = self._roles.copy()
        self._kind.draw(ItemPool(self.eligible, self.sampler, self._importance), roles, seed, fold)
        if (groups := self.sampler.groups) is not None:
            # A variant with too few users to be tested must not stay behind, warm.
            roles[(roles == Role.WARM) & np.isin(groups, groups[roles >= Role.VALIDATION])] = Role.EXCLUDED
        return roles

    @cached_property
    def spec(self) -> MetricSpec:
        return replace(super().spec, weigh_rivals=self._settings.allocation != "proportional")

    def _importance(self, roles: np.ndarray, seed: int) -> np.ndarray:
        """Each stratum's w_h s_h. The spread s_h is given, or from a pilot on the validation items in `roles`."""
        if self._settings.spreads is not None:
            spreads = self.strata.by_name(self._settings.spreads, "split.spreads")[1]
            if np.isnan(spreads).any():
                raise InputError("split.spreads: give a spread for every bucket, or for every category.")
            return self.spec.weights * spreads
        if self.config.pilot is None:
            raise InputError("split.spreads is required: a baseline that comes from files cannot run the pilot.")
        interactions, rng = self.interactions(0), stream("pilot", seed)
        axes = find_axes(interactions.history, roles, seed, 0)
        known, _ = known_part(
            interactions, self.content, replace(axes, test=axes.validation), rng, self.config.max_users
        )
        if known.validation is None:
            raise InputError("split: the Neyman pilot needs validation items. Raise validation, or give spreads.")
        with one_thread():
            outcome = rank_candidates(
                self.config.pilot(known, rng), Truth(known.validation.labels), [find_objective("item_auc")]
            )
        stratum = self.strata.of_item[axes.validation]
        return self.spec.weights * pilot_spreads(outcome.whole.item_means()[:, 0], stratum, len(self.strata.bucket))

    def review(self, first: Axes) -> list[str]:
        if self.design.at_random:
            # Any item may be warm in another split.
            history = self.interactions(0).history
            possible = (history @ (self.strata.of_item >= 0))[np.diff(history.indptr) > 1].any()
        else:
            possible = self.users_with_labels(self.eligible, first.users) > 0
        if not possible:
            raise InputError(
                "No user has both warm history and an interaction with a test item, so nobody can be evaluated. "
                "Check that the user column holds users, not orders or sessions, and any cutoff."
            )
        flatters = self._has_choice and self.sampler.joint and self.design.at_random
        return [*self._kind.warnings, *([_JOINT_FLATTERS] if flatters else []), *super().review(first)]

    @property
    def split(self) -> SplitSettings:
        if not self._has_choice:
            return self._settings
        return self._settings.model_copy(update={"stratify": "joint" if self.sampler.joint else "separate"})

    @property
    def fixed(self) -> dict[str, Any]:
        # The data's fingerprint covers what a roles file says, wherever that file lies.
        split = {
            key: value for key, value in self._settings.written().items() if key not in ("path", "stratify", "group")
        }
        # Folders from before these two keys have neither, and mean a joint draw without groups.
        if not self.sampler.joint:
            split["stratify"] = "separate"
        if self.sampler.groups is not None:
            split["group"] = digest(self.sampler.groups)
        if self._kind.cutoff is not None:
            split["cutoff"] = self._kind.cutoff
        pilot = self.config.pilot.fingerprints if self.runs_pilot and self.config.pilot else None
        return {"split": split, "pilot baseline": pilot}

    @property
    def runs_pilot(self) -> bool:
        return self._settings.allocation == "neyman" and self._settings.spreads is None

    def fingerprint(self, dataset: Dataset) -> str:
        # Stored folders resume only while this stays the same, to the bit.
        interactions = self.interactions(0)
        labels = [one for one in (interactions.validation, interactions.test) if one is not interactions.history]
        return digest(
            warm_fingerprint(dataset, interactions.history)(self.eligible),
            self.content_kinds,
            *(array for matrix in labels for array in arrays_of(matrix)),
            *self.content_arrays,
            self._roles,
            self.strata.of_item,
            self.strata.category_names,
            self._kind.appeared,
        )

    def _refuse_too_few_items(self) -> None:
        if len(self.eligible) < (needed := int(np.ceil(2 / self.design.share - 1e-9))):
            items = "new items" if self._kind.cutoff is not None else "items"
            folds = f"{self.design.folds} folds need" if self.design.folds > 1 else "this split needs"
            raise InputError(
                f"split: {len(self.eligible)} {items} can be tested with min_interactions "
                f"{self._settings.min_interactions}, and {folds} at least {needed}, to have two candidates to rank. "
                f"Lower {self._sets_least_users} or split.folds, or bring more items."
            )

    def _refuse_unfit_groups(self, groups: Groups) -> None:
        sizes = np.bincount(groups.of_item[self.eligible])
        if sizes.max() > self.design.share * len(self.eligible):
            raise InputError(
                f"split.group: {groups.names[sizes.argmax()]!r} holds {sizes.max():,} of the {len(self.eligible):,} "
                "items that can be tested, which is more than one split tests. Name a column with a value for each "
                "product, and leave it empty for items that have no variants."
            )
