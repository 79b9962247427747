"""Choosing a donor's parameters on held-out warm interactions."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import fit_donor
from coldray.core.scores import Scores
from coldray.core.training import Donor, Grid, ValidationVisits, Warm
from coldray.core.traits import Traits, draft_of
from coldray.tuning.held_out import HeldOut, Which, hold_out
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
    """

    places: dict[str, int]
    quality: tuple[float, float, float] = (np.nan, np.nan, 0.0)

    def measures(self, label: str) -> Measures:
        quality, place = donor_headings(label, list(self.places))
        chosen = {place: np.array(list(self.places.values()), np.float64)} if self.places else {}
        return {quality: np.array(self.quality), **chosen}


@dataclass(frozen=True)
class TunedDonor:
    """`donor` at the point of `grid` that a hill climb finds best on held-out warm interactions.

    Points are compared by the donor's `draft()` if it has one, which is a cheaper version of itself, and on the most
    popular `draft_items` of the items. Where the study is `timed`, the newest interactions are held out.
    """

    donor: Donor
    grid: Grid
    timed: bool = False

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        return self.at(self.choose(warm, rng)).fit(warm, rng)

    def at(self, choice: DonorChoice) -> Donor:
        return with_params(self.donor, self._params(choice.places))

    def choose(self, warm: Warm, rng: Generator, earlier: tuple[Warm, ValidationVisits] | None = None) -> DonorChoice:
        """This leaves `rng` as it is, so a donor that has nothing to choose gives the scores that it gives untuned.

        Given an `earlier` window, nothing is held out: points are fitted at its start, and judged on its visits.
        """
        parting, fitting = copy.deepcopy(rng).spawn(2)
        if earlier:
            whole = drafted = HeldOut(earlier[0], earlier[1].labels.shape[0], earlier[1].pairs)
        elif held := hold_out(warm, self._which(warm), copy.deepcopy(parting)):
            whole, share = held, Traits.of(self.donor).draft_items
            drafted = whole if share == 1 else hold_out(warm, self._which(warm), parting, share) or whole
        else:
            return DonorChoice({})
        # A parameter with one value is nothing to compare, so a draft may change it.
        settled = {name: 0 for name, values in self.grid.items() if len(values) == 1}
        draft = draft_of(donor := self.at(DonorChoice(settled)))

        @cache
        def value(point: Point) -> float:
            compared = {name: place for name, place in zip(self.grid, point, strict=True) if name not in settled}
            return _value(draft, self._params(compared), drafted, fitting)

        best = climb(list(self.grid.values()), value)
        if value(best) == -np.inf:
            # The fit on all the data then tells of the fault, if it has it too.
            return DonorChoice({})
        places = dict(zip(self.grid, best, strict=True))
        is_real = draft is donor and drafted is whole
        quality = value(best) if is_real else _value(self.donor, self._params(places), whole, fitting)
        if quality == -np.inf:
            return DonorChoice(places)
        return DonorChoice(places, (quality, whole.popularity, whole.rankings))

    def _params(self, places: dict[str, int]) -> dict[str, Any]:
        return {name: self.grid[name][place] for name, place in places.items()}

    def _which(self, warm: Warm) -> Which:
        # `ages` may be there for another donor's sake, which must not change this one's numbers.
        if warm.ages is not None and Traits.of(self.donor).needs_time:
            # A user's newest interactions may be years old, and say nothing of how fast popularity fades.
            return "the log's newest"
        # One moment for all would leave few users of some logs: most come once.
        return "each user's newest" if warm.ages is not None and self.timed else "random"


def _value(donor: Donor, params: dict[str, Any], held: HeldOut, rng: Generator) -> float:
    """A point that fails, as one that diverges does, loses. All get the same random numbers, and a fresh donor."""
    try:
        return held.value(fit_donor(with_params(copy.deepcopy(donor), params), held.kept, copy.deepcopy(rng)))
    except Exception:
        return -np.inf
