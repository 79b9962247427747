"""Fit, transfer and check the scores: the one path of studies, tuning, pilots, `predict` and the contract checks."""

import copy
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Product, Scores, as_scores, without_visits
from coldray.core.training import Donor, Known, Method, Training, Transfer, Warm
from coldray.core.traits import Traits
from coldray.errors import Unsupported
from coldray.utils.phrases import visible

# From warm items to the donor's scores of them, so that a fit which nothing asks for need not be made.
DonorScores = Callable[[Warm], Scores]
# The most new items that a served model hands to its transfer in one call.
ITEMS_AT_ONCE = 2_048


@dataclass(frozen=True, eq=False)
class Chosen:
    """A transfer that tells of its making: the `params` that tuning chose, and itself `before` any refit on `final`."""

    transfer: Transfer
    params: dict[str, Any] = field(default_factory=dict)
    before: Transfer | None = None

    def __call__(self, cold: Content) -> Scores:
        return self.transfer(cold)


@dataclass(frozen=True, eq=False)
class Fitted(Chosen):
    """The same, checking that its scores have a row for each of `users` and a column for each item."""

    users: int = 0

    def __call__(self, cold: Content) -> Scores:
        return self._checked(self.transfer, cold)

    def rehearse(self, validation: Content) -> Scores:
        """Scores of the validation items, from a fit to which they were new."""
        return self._checked(self.before or self.transfer, validation)

    def _checked(self, transfer: Transfer, cold: Content) -> Scores:
        return as_scores(transfer(cold), (self.users, len(cold)), "the method")


def fit_donor(donor: Donor, warm: Warm, rng: Generator) -> Scores:
    """Fit a donor, and check that it scores the warm items alone, with finite numbers."""
    scores = as_scores(donor.fit(warm, rng), warm.weights.shape, "the donor")
    plain = without_visits(scores)
    for side in (plain.users, plain.items) if isinstance(plain, Product) else ():
        if sparse.issparse(side) and side.data.flags.writeable and side.indices.flags.writeable:
            # SciPy would sort its indices on first use, when they are read-only.
            side.sum_duplicates()
        if not np.isfinite((side.data if sparse.issparse(side) else side).sum(dtype=np.float64)):
            raise ValueError("its factors or scores hold NaN or infinity")
    return scores


def fit_on(method: Method, train: Training, rng: Generator) -> Fitted:
    """Fit a method on exactly this."""
    transfer = method.fit(train, rng)
    chosen = transfer if isinstance(transfer, Chosen) else Chosen(transfer)
    return Fitted(chosen.transfer, chosen.params, chosen.before, train.warm.users)


def fit_method(method: Method, known: Known, donor: DonorScores | None, rng: Generator) -> Fitted:
    """Fit a method on all that a trial knows."""

    def training(warm: Warm) -> Training:
        scores = without_visits(donor(warm)) if donor else None
        return Training(warm, scores, feature_weights=known.feature_weights, exact_up_to=known.exact_up_to)

    def earlier() -> Training:
        return training(known.warm).with_validation(known.validation)

    return fit_finally(method, earlier, training(known.final), rng) if known.final else fit_on(method, earlier(), rng)


def fit_finally(method: Method, earlier: Callable[[], Training], final: Training, rng: Generator) -> Fitted:
    """Fit a method on `final`, which has no validation items.

    One that declares that it `refits` gets the `earlier` training, which has, and in it `final` to refit on. So does a
    plug-in that turns out to need them. Making that training may fit a donor, so it is made only when it is needed.
    """
    fitted = None
    if not Traits.of(method).refits:
        try:
            fitted = fit_on(method, final, copy.deepcopy(rng))
        except Unsupported:
            # A plug-in says that it needs validation items only by asking for them.
            if not final.asked_for_validation:
                raise
    fitted = fitted or fit_on(method, replace(earlier(), final=final), copy.deepcopy(rng))
    return fitted if fitted.before else replace(fitted, before=lambda cold: fit_on(method, earlier(), rng)(cold))


def describe(error: BaseException) -> str:
    """An error in one line, with the place in the user's own code where there is one."""
    # A plug-in's code travels without its file's name, under this one.
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<dynamic-code>"]
    where = f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {visible(' '.join(str(error).split())[:500])}{where}"
