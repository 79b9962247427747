"""Drawing a study's splits, with the pilot that a Neyman allocation needs."""

from dataclasses import dataclass, replace

import numpy as np

from coldray.core.scores import as_scores
from coldray.core.seeding import stream
from coldray.core.training import Training
from coldray.errors import InputError
from coldray.metrics.ranking import Truth, rank
from coldray.splitting.allocation import pilot_spreads
from coldray.splitting.kinds import draw_roles
from coldray.splitting.partition import Axes, find_axes, known_part
from coldray.splitting.population import Population
from coldray.study.plugins import unship
from coldray.study.threads import one_thread


@dataclass(frozen=True, eq=False)
class Splitter:
    """All that a worker needs to make any split of a study.

    `weights` is the target's w_h. `pilot` is the shipped baseline and its donor, where spreads need one.
    """

    population: Population
    weights: np.ndarray
    max_users: int | None
    pilot: tuple[bytes, bytes | None] | None

    def roles(self, seed: int, fold: int) -> np.ndarray:
        return draw_roles(self.population, seed, fold, lambda roles: self.weights * self._spreads(roles, seed))

    def axes(self, seed: int, fold: int) -> Axes:
        return find_axes(self.population, self.roles(seed, fold), seed, fold)

    def _spreads(self, roles: np.ndarray, seed: int) -> np.ndarray:
        strata = self.population.strata
        if self.pilot is None:
            spreads = strata.by_name(self.population.settings.spreads or {}, "split.spreads")[1]
            if np.isnan(spreads).any():
                raise InputError("split.spreads: give a spread for every bucket, or for every category.")
            return spreads
        axes = find_axes(self.population, roles, seed, 0)
        rng = stream("pilot", seed)
        known = known_part(self.population, replace(axes, test=axes.validation), rng, self.max_users)[0]
        if (validation := known.validation) is None:
            raise InputError("split: the Neyman pilot needs validation items. Raise validation, or give spreads.")
        method, donor = self.pilot
        with one_thread():
            scores = donor and as_scores(unship(donor).fit(known.warm, rng), known.warm.weights.shape, "the donor")
            transfer = unship(method).fit(Training(known.warm, scores or None, validation), rng)
            scores = as_scores(transfer(validation.content), validation.labels.shape, "the baseline")
            item_auc = rank(scores, Truth(validation.labels), (1,)).whole.item_means()[:, -1]
        return pilot_spreads(item_auc, strata.of_item[axes.validation], len(strata.bucket))
