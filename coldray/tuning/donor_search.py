"""Choosing a donor's parameters: for what it transfers to the validation items, or for its own list."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import describe, fit_donor
from coldray.core.scores import Scores
from coldray.core.training import Donor, Grid, Known, Warm
from coldray.core.traits import Traits, draft_of
from coldray.tuning.held_out import HeldOut, Which, hold_out, transferred
from coldray.tuning.hill_climb import Point, climb
from coldray.utils.arguments import with_params
from coldray.utils.measures import ArrayKey, Measures

QUALITY = ("donor", "popularity", "users")


def donor_headings(label: str, parameters: Sequence[str]) -> tuple[ArrayKey, ArrayKey]:
    """Under which a cell keeps a donor's quality, and the place in its grid of each parameter's chosen value."""
    task = f"donor {label}"
    return ArrayKey.of(task, "quality", {"of": QUALITY}), ArrayKey.of(task, "place", {"parameter": parameters})


@dataclass(frozen=True)
class DonorChoice:
    """`places` has each parameter's place in the grid, and is empty where the defaults stand.

    `quality` is as QUALITY names it: the donor's and popularity's held-out values, and over how many users.
    `failure` tells of a point of the grid whose fit failed, and so lost.
    """

    places: dict[str, int]
    quality: tuple[float, float, float] = (np.nan, np.nan, 0.0)
    failure: str = ""

    def measures(self, label: str) -> Measures:
        quality, place = donor_headings(label, list(self.places))
        chosen = {place: np.array(list(self.places.values()), np.float64)} if self.places else {}
        return {quality: np.array(self.quality), **chosen}


@dataclass(frozen=True)
class TunedDonor:
    """`donor` at the point of `grid` that a hill climb finds best.

    It is judged on held-out warm interactions: the newest, if its list is `shown` and there are times. If that is not
    shown, a built-in with factors is there for what it passes on, and is judged by `linmap` on the validation items.

    Points are compared by the donor's `draft()` if it has one, which is a cheaper version of itself, and on the most
    popular `draft_items` of the items.
    """

    donor: Donor
    grid: Grid
    shown: bool = False

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        return self.at(self.choose(Known(np.arange(warm.users), warm), rng)).fit(warm, rng)

    def at(self, choice: DonorChoice) -> Donor:
        return with_params(self.donor, self.params(choice.places))

    def choose(self, known: Known, rng: Generator) -> DonorChoice:
        """This leaves `rng` as it is, so a donor that has nothing to choose gives the scores that it gives untuned.

        Given an earlier window, nothing is held out: points are fitted at its start, and judged on its visits.
        """
        (parting, fitting), warm, traits = copy.deepcopy(rng).spawn(2), known.warm, Traits.of(self.donor)
        if known.earlier:
            whole = HeldOut(known.earlier[0], known.earlier[1].labels.shape[0], known.earlier[1].pairs)
        elif held := hold_out(warm, self._which(warm), copy.deepcopy(parting)):
            whole = held
        else:
            return DonorChoice({})
        drafted = whole
        if known.validation and traits.tuned_for_transfer and not self.shown and self.grid:
            drafted = transferred(known)
        elif traits.draft_items < 1 and not known.earlier:
            drafted = hold_out(warm, self._which(warm), parting, traits.draft_items) or whole
        # A parameter with one value is nothing to compare, so a draft may change it.
        settled = {name: 0 for name, values in self.grid.items() if len(values) == 1}
        draft, failures = draft_of(donor := self.at(DonorChoice(settled))), []

        def judged(donor: Donor, params: dict[str, Any], held: HeldOut) -> float:
            """A point that fails, as one that diverges does, loses. All get the same random numbers."""
            try:
                fresh = with_params(copy.deepcopy(donor), params)
                return held.value(fit_donor(fresh, held.kept, copy.deepcopy(fitting)))
            except Exception as error:
                failures.append(f"at {params or 'its defaults'}: {describe(error)}")
                return -np.inf

        @cache
        def value(point: Point) -> float:
            compared = {name: place for name, place in zip(self.grid, point, strict=True) if name not in settled}
            return judged(draft, self.params(compared), drafted)

        best = climb(list(self.grid.values()), value)
        if value(best) == -np.inf:
            return DonorChoice({}, failure=failures[0])
        places = dict(zip(self.grid, best, strict=True))
        is_real = draft is donor and drafted is whole
        quality = value(best) if is_real else judged(self.donor, self.params(places), whole)
        choice = DonorChoice(places, failure=next(iter(failures), ""))
        return choice if quality == -np.inf else replace(choice, quality=(quality, whole.popularity, whole.rankings))

    def params(self, places: dict[str, int]) -> dict[str, Any]:
        return {name: self.grid[name][place] for name, place in places.items()}

    def _which(self, warm: Warm) -> Which:
        # `ages` may be there for another donor's sake, which must not change this one's numbers.
        if warm.ages is not None and Traits.of(self.donor).needs_time:
            # A user's newest interactions may be years old, and say nothing of how fast popularity fades.
            return "the log's newest"
        # One moment for all would leave few users of some logs: most come once.
        return "each user's newest" if warm.ages is not None and self.shown else "random"
