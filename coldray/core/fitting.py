"""Fit, transfer and check the scores: the one path of studies, tuning, pilots, `predict` and the contract checks."""

import copy
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Product, Scores, as_scores
from coldray.core.training import Donor, Known, Method, Training, Transfer, Warm
from coldray.core.words import visible
from coldray.errors import Unsupported

# From warm items to the donor's scores of them, so that a fit which nothing asks for need not be made.
DonorScores = Callable[[Warm], Scores]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted method: a transfer that checks the shape of its scores. `params` are those that tuning chose."""

    transfer: Transfer
    users: int
    params: dict[str, Any] = field(default_factory=dict)

    def __call__(self, cold: Content) -> Scores:
        return as_scores(self.transfer(cold), (self.users, len(cold)), "the method")


def fit_donor(donor: Donor, warm: Warm, rng: Generator) -> Scores:
    """Fit a donor, and check that it scores the warm items alone, with finite numbers."""
    scores = as_scores(donor.fit(warm, rng), warm.weights.shape, "the donor")
    for side in (scores.users, scores.items) if isinstance(scores, Product) else ():
        if sparse.issparse(side) and side.data.flags.writeable and side.indices.flags.writeable:
            # SciPy would sort its indices on first use, when they are read-only.
            side.sum_duplicates()
        if not np.isfinite((side.data if sparse.issparse(side) else side).sum(dtype=np.float64)):
            raise ValueError("its factors or scores hold NaN or infinity")
    return scores


def fit_on(method: Method, train: Training, rng: Generator) -> Fitted:
    """Fit a method on exactly this."""
    transfer = method.fit(train, rng)
    return transfer if isinstance(transfer, Fitted) else Fitted(transfer, train.warm.users)


def fit_method(method: Method, known: Known, donor: DonorScores | None, rng: Generator) -> Fitted:
    """Fit a method on what a trial knows.

    Where that has a `final`, the method is fitted on it. One that asks for validation items then learns on the
    trial's warm and validation items, and gets `final` to refit its members on.
    """

    def training(warm: Warm, final: Training | None = None) -> Training:
        return Training(warm, donor(warm) if donor else None, final=final)

    if known.final is None:
        return fit_on(method, training(known.warm).with_validation(known.validation), rng)
    final = training(known.final)
    try:
        fitted = fit_on(method, final, copy.deepcopy(rng))
    except Unsupported:
        if not final.asked_for_validation:
            raise
    if final.asked_for_validation:
        fitted = fit_on(method, training(known.warm, final).with_validation(known.validation), rng)
    return fitted


def describe(error: BaseException) -> str:
    """An error in one line, with the place in the user's own code where there is one."""
    # A plug-in's code travels without its file's name, under this one.
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<dynamic-code>"]
    where = f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {visible(' '.join(str(error).split())[:500])}{where}"
