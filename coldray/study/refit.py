"""Refitting one entry on all data, to score items that are really new."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.components.component import Component
from coldray.components.entries import Entry
from coldray.components.plugins import ship, unship
from coldray.core.arguments import with_params
from coldray.core.fitting import ITEMS_AT_ONCE, DonorScores, Fitted, fit_donor, fit_method
from coldray.core.scores import Scores, of_items
from coldray.core.seeding import stream
from coldray.core.sharing import frozen
from coldray.core.threads import threads
from coldray.core.training import Known, Size, Transfer, Warm
from coldray.data.dataset import Dataset
from coldray.data.fitted import Encoders
from coldray.errors import InputError, Unsupported
from coldray.methods.feature_weights import Weighed, with_feature_weights
from coldray.outside.models import SplitView
from coldray.policies.serving import Blend
from coldray.scenarios.audit import warm_fingerprint
from coldray.scenarios.partition import Snapshot
from coldray.scenarios.serving import everything, whole_split
from coldray.scenarios.whole_list import WholeListTask
from coldray.study.plan import Plan
from coldray.study.settings import Study

ALL = "all"


def view_of_all(dataset: Dataset) -> SplitView:
    """The split in which every item with an interaction is warm."""
    return _view(dataset, whole_split(dataset))


def _view(dataset: Dataset, whole: Snapshot) -> SplitView:
    (history, latest), axes = (whole.interactions.history, whole.interactions.latest), whole.axes
    return SplitView(dataset, history, axes, ALL, ALL, warm_fingerprint(dataset, history)(axes.warm), {}, latest=latest)


@dataclass(frozen=True, eq=False)
class Choice:
    """An entry at the parameters that tuning chose, and the donor whose list it joins: its own, or a partner."""

    entry: Entry
    params: dict[str, Any]
    donor_params: dict[str, Any]

    @property
    def donor(self) -> Component:
        return self.entry.donors[0]

    def fit_donor(self, warm: Warm, size: Size, rng: Generator) -> Scores:
        # As in a study, each fit gets its own copy of the donor or method, and inputs that it cannot change.
        instance = unship(ship(with_params(self.donor.instance, self.donor_params), self.donor.instance))
        with threads(self.donor.needs(size).cpus):
            return frozen(fit_donor(instance, frozen(warm)(), rng))()

    def fit_method(self, known: Known, donor: DonorScores, size: Size) -> Fitted:
        component = self.entry.method
        method = unship(ship(with_params(component.instance, self.params), component.instance))
        with threads(component.needs(size).cpus):
            method = Weighed(method) if component.weighed else method
            return fit_method(method, known, donor if self.entry.donor else None, stream("method", ALL))

    def prepared(self, known: Known) -> Known:
        return frozen(with_feature_weights(known, stream("features", ALL)) if self.entry.method.weighed else known)()


@dataclass(frozen=True, eq=False)
class Refit:
    """`warm` is what was learnt from, and `items` are its places in the dataset. `donor()` gives the scores of it."""

    encoders: Encoders
    transfer: Transfer
    warm: Warm
    items: np.ndarray
    donor: Callable[[], Scores]


def refit(study: Study, dataset: Dataset, choice: Choice) -> Refit:
    if choice.entry.method.outside:
        raise InputError(f"{choice.entry.method.label} is a file of your own model's scores. Name a method to refit.")
    whole, rng = whole_split(dataset), stream("validation", ALL)
    encoders = Encoders.of(dataset, whole.axes.warm)
    known, kept = everything(whole, encoders(dataset, whole.axes.warm), study.split, rng)
    known, history = choice.prepared(known), whole.interactions.history
    final = known.final
    assert final
    wide = bool(final.content.wide.shape[1])
    size = Size(history.shape[0], len(whole.axes.warm), ITEMS_AT_ONCE, history.nnz, wide, refitted=True)

    @cache
    def donor_scores(warm: Warm) -> Scores:
        if not choice.donor.outside:
            return choice.fit_donor(warm, size, stream("donor", ALL) if warm is final else rng)
        # A model from files cannot be trained again without the validation items, so only their scores go.
        given = _given_scores(choice.donor.instance, _view(dataset, whole))
        return frozen(given if warm is final else of_items(given, kept))()

    transfer = choice.fit_method(known, donor_scores, size).transfer
    return Refit(encoders, transfer, final, whole.axes.warm, partial(donor_scores, final))


def learn_blend(plan: Plan, choice: Choice) -> Blend:
    """What a launch's next window would learn: the chances of a label in its last one."""
    if choice.donor.outside:
        raise InputError(f"{choice.donor.label} comes from files, so `blend` cannot be learnt again. Choose slots.")
    known, task = _last_window(plan)
    known = choice.prepared(known)
    donor = cache(lambda warm: choice.fit_donor(warm, plan.size, stream("donor", "blend")))
    new = choice.fit_method(known, donor, plan.size)(task.query.content)
    return task.blend_for_next(donor(known.final), new, known.users)


def _last_window(plan: Plan) -> tuple[Known, WholeListTask]:
    for fold in reversed(range(plan.scenario.design.folds)):
        with suppress(Unsupported):
            trial = plan.scenario.trial(plan.study.seeds[0], fold)
            for task in trial.tasks:
                if isinstance(task, WholeListTask) and task.visit.new.labels.nnz:
                    return trial.known, task
    raise InputError("No window has a new item that a known user took, so `blend` cannot be learnt. Choose slots.")


def _given_scores(donor: Any, view: SplitView) -> Scores:
    try:
        return donor.load(view)[0].scores
    except InputError as error:
        raise InputError(f"{error} To predict, train your model on what `coldray splits --final` adds.") from None
