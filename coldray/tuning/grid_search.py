"""Choosing a method's parameters on the split's own validation items."""

import copy
import itertools
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import Fitted, fit_finally, fit_on
from coldray.core.training import Grid, Method, SearchSpace, Training, Transfer, Validation
from coldray.core.traits import draft_of
from coldray.errors import Unsupported
from coldray.metrics.objective import validation_value
from coldray.tuning.hill_climb import Point, climb
from coldray.utils.arguments import with_params


@dataclass(frozen=True)
class Tuned:
    """`method` at the point of `grid` with the best `metric` on validation items.

    Each point is offered half of those items to learn from. A method that takes them is judged on the other half,
    and its best point is then fitted on all. Any other method is judged on all of them. Where the training has a
    `final`, the best point is refitted on that.

    A `quick` search climbs the grid, and compares points by the method's draft, if it has one. It turns back
    at a point that the method does not support.
    """

    method: Method
    grid: Grid
    metric: str
    quick: bool = False

    refits: ClassVar[bool] = True

    def fit(self, train: Training, rng: Generator) -> Transfer:
        if (validation := train.validation_if_any) is None:
            return self._finish({}, train, rng)
        earlier = replace(train, final=None).with_search_space(SearchSpace(self.grid, self.quick))
        offered, unseen = _halves(validation) or (validation, None)
        with train.warm.content.cache.grid_scope(), validation.content.cache.grid_scope():
            best = self._best(earlier.with_validation(offered), validation, unseen or validation, rng)
            if earlier.asked_for_validation:
                # With too few labels to keep any unseen, no point can be judged fairly, and the defaults stand.
                return self._finish(best.params if unseen else {}, replace(earlier, final=train.final), rng)
        if self.quick and self._compared != self.method:
            best = self._fit(self.method, best.params, earlier, rng)
        if train.final is None:
            return best
        final = train.final.with_search_space(SearchSpace(climbed=self.quick))
        return replace(self._fit(self.method, best.params, final, rng), before=best)

    def _finish(self, params: dict[str, Any], train: Training, rng: Generator) -> Fitted:
        if train.final is None:
            return self._fit(self.method, params, train, rng)
        fitted = fit_finally(with_params(self.method, params), lambda: replace(train, final=None), train.final, rng)
        return replace(fitted, params=params)

    def _best(self, train: Training, validation: Validation, unseen: Validation, rng: Generator) -> Fitted:
        judged_on: set[Validation] = set()
        best: tuple[float, Fitted] | None = None
        refusals: list[Unsupported] = []

        @cache
        def value(point: Point) -> float:
            nonlocal best
            params = {name: values[place] for (name, values), place in zip(self.grid.items(), point, strict=True)}
            try:
                fitted = self._fit(self._compared, params, train, rng)
            except Unsupported as refusal:
                if not self.quick:
                    raise
                refusals.append(refusal)
                return -np.inf
            items = unseen if train.asked_for_validation else validation
            judged_on.add(items)
            found = np.nan_to_num(validation_value(fitted(items.content), items, self.metric))
            best = (found, fitted) if best is None or found > best[0] else best
            return found

        axes = list(self.grid.values())
        if self.quick:
            value(climb(axes, value))
        else:
            for point in itertools.product(*(range(len(values)) for values in axes)):
                value(point)
        if best is None:
            raise refusals[0]
        asked_midway = train.asked_for_validation and judged_on != {unseen}
        return self._best(train, validation, unseen, rng) if asked_midway else best[1]

    @property
    def _compared(self) -> Method:
        return draft_of(self.method) if self.quick else self.method

    def _fit(self, method: Method, params: dict[str, Any], train: Training, rng: Generator) -> Fitted:
        # Every point gets the same random numbers, so that they differ by their parameters alone.
        return replace(fit_on(with_params(method, params), train, copy.deepcopy(rng)), params=params)


def _halves(validation: Validation) -> tuple[Validation, Validation] | None:
    """Alternate items, if both halves have a label."""
    items = np.arange(len(validation.content))
    first, second = validation.take(items[::2]), validation.take(items[1::2])
    return (first, second) if first.has_labels and second.has_labels else None
