"""Choosing a donor's parameters on held-out warm interactions."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.core.arguments import with_params
from coldray.core.fitting import fit_donor
from coldray.core.measures import Heading, Measures
from coldray.core.scores import Scores
from coldray.core.training import Donor, Grid, Warm
from coldray.methods.held_out import HeldOut, Which, hold_out

# A place along each parameter of a grid.
Point = tuple[int, ...]
QUALITY = ("donor", "popularity", "users")


def donor_headings(label: str, parameters: Sequence[str]) -> tuple[Heading, Heading]:
    """Under which a cell keeps a donor's quality, and the place in its grid of each parameter's chosen value."""
    task = f"donor {label}"
    return Heading.of(task, "quality", {"of": QUALITY}), Heading.of(task, "place", {"parameter": parameters})


@dataclass(frozen=True)
class Choice:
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

    def at(self, choice: Choice) -> Donor:
        return with_params(self.donor, self._params(choice.places))

    def choose(self, warm: Warm, rng: Generator) -> Choice:
        """This leaves `rng` as it is, so a donor that has nothing to choose gives the scores that it gives untuned."""
        parting, fitting = copy.deepcopy(rng).spawn(2)
        if (whole := hold_out(warm, self._which(warm), copy.deepcopy(parting))) is None:
            return Choice({})
        share = getattr(self.donor, "draft_items", 1.0)
        drafted = whole if share == 1 else hold_out(warm, self._which(warm), parting, share) or whole
        draft = self.donor.draft() if callable(getattr(self.donor, "draft", None)) else self.donor  # type: ignore[attr-defined]

        @cache
        def value(point: Point) -> float:
            return _value(draft, self._params(dict(zip(self.grid, point, strict=True))), drafted, fitting)

        best = climb(list(self.grid.values()), value)
        if value(best) == -np.inf:
            # The fit on all the data then tells of the fault, if it has it too.
            return Choice({})
        places = dict(zip(self.grid, best, strict=True))
        is_real = draft is self.donor and drafted is whole
        quality = value(best) if is_real else _value(self.donor, self._params(places), whole, fitting)
        return Choice(places, (quality, whole.popularity, len(whole.users))) if quality > -np.inf else Choice(places)

    def _params(self, places: dict[str, int]) -> dict[str, Any]:
        return {name: self.grid[name][place] for name, place in places.items()}

    def _which(self, warm: Warm) -> Which:
        # `ages` may be there for another donor's sake, which must not change this one's numbers.
        if warm.ages is not None and getattr(self.donor, "needs_time", False):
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


def climb(axes: Sequence[Sequence[Any]], value: Callable[[Point], float]) -> Point:
    """From the middle of a grid, move to a better neighbour until there is none. `value` should keep its results."""
    point, moves = tuple(len(values) // 2 for values in axes), list(_moves(axes))
    while True:
        for move in moves:
            there = tuple(place + step for place, step in zip(point, move, strict=True))
            is_inside = all(0 <= place < len(values) for place, values in zip(there, axes, strict=True))
            if is_inside and value(there) > value(point):
                # What has just helped is tried first.
                point, moves = there, list(dict.fromkeys([move, *moves]))
                break
        else:
            return point


def _moves(axes: Sequence[Sequence[Any]]) -> Iterator[tuple[int, ...]]:
    """Steps along each axis. Numbers in order have two neighbours, and any other value is a neighbour of all."""
    ordered = [_is_ordered(values) for values in axes]
    for axis, values in enumerate(axes):
        for step in range(1, 2 if ordered[axis] else len(values)):
            for sign in (1, -1):
                yield tuple(sign * step * (other == axis) for other in range(len(axes)))
    if sum(ordered) > 1:
        # Good points often lie along a diagonal: more confidence or a longer step takes more regularisation.
        yield from (tuple(sign * one for one in ordered) for sign in (1, -1))


def _is_ordered(values: Sequence[Any]) -> bool:
    return all(isinstance(one, Real) for one in values) and list(values) in (sorted(values), sorted(values)[::-1])
