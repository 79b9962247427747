"""Choosing a method's parameters on the split's own validation items."""

import copy
import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.core.arguments import with_params
from coldray.core.content import Content
from coldray.core.scores import Scores, as_scores
from coldray.core.training import Grid, Method, NoValidation, SharedWork, Training, Transfer, Validation
from coldray.metrics.objective import validation_value


@dataclass(frozen=True)
class Chosen:
    """A transfer that says which parameters tuning chose for it."""

    transfer: Transfer
    params: dict[str, Any]

    def __call__(self, cold: Content) -> Scores:
        return self.transfer(cold)


@dataclass(frozen=True)
class Tuned:
    """`method` at the point of `grid` with the best `metric` on validation items."""

    method: Method
    grid: Grid
    metric: str

    def fit(self, train: Training, rng: Generator) -> Transfer:
        try:
            validation = train.validation
        except NoValidation:
            return self.method.fit(train, rng)
        train = replace(train, shared=SharedWork(self.grid))
        try:
            chosen = self._best(train.with_validation(None), validation, rng)
        except NoValidation:
            # This method learns from validation labels too, so it is judged on items it has not seen.
            items = np.arange(len(validation.content))
            halves = [validation.take(items[start::2]) for start in (0, 1)]
            if not all(len(half.users) for half in halves):
                return self.method.fit(train, rng)
            params = self._best(train.with_validation(halves[0]), halves[1], rng).params
            chosen = Chosen(with_params(self.method, params).fit(train, rng), params)
        train.shared.done.clear()
        return chosen

    def _best(self, train: Training, judge: Validation, rng: Generator) -> Chosen:
        def attempt(params: dict[str, Any]) -> tuple[float, Chosen]:
            # Every point gets the same random numbers, so that they differ by their parameters alone.
            transfer = with_params(self.method, params).fit(train, copy.deepcopy(rng))
            scores = as_scores(transfer(judge.content), judge.labels.shape, "the method")
            return np.nan_to_num(validation_value(scores, judge, self.metric)), Chosen(transfer, params)

        points = (dict(zip(self.grid, point, strict=True)) for point in itertools.product(*self.grid.values()))
        return max(map(attempt, points), key=lambda result: result[0])[1]
