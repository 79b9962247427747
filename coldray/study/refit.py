"""Refitting one entry on all data, to score items that are really new."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from numpy.random import Generator

from coldray.core.fitting import ITEMS_AT_ONCE, DonorScores, Fitted, fit_donor, fit_method
from coldray.core.scores import Scores, of_items
from coldray.core.training import Known, Size, Transfer, Warm
from coldray.data.dataset import Dataset
from coldray.data.encoders import Encoders
from coldray.errors import InputError
from coldray.plugins.component import Component
from coldray.plugins.entries import Entry
from coldray.plugins.external.models import SplitView
from coldray.plugins.loader import ship, unship
from coldray.study.config.model import Study
from coldray.trials.all_data import known_for_refit, whole_snapshot
from coldray.trials.audit import warm_fingerprint
from coldray.tuning.feature_weights import Weighed, with_feature_weights
from coldray.utils.arguments import with_params
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from coldray.utils.threads import threads

ALL = "all"


def view_of_all(dataset: Dataset) -> SplitView:
    """The split in which every item with an interaction is warm."""
    interactions, axes = whole_snapshot(dataset)
    fingerprint = warm_fingerprint(dataset, interactions.history)(axes.warm)
    return SplitView(dataset, interactions.history, axes, ALL, ALL, fingerprint, {}, latest=interactions.latest)


@dataclass(frozen=True, eq=False)
class TunedEntry:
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

    def fit_on_all(self, dataset: Dataset, warm: Warm, size: Size) -> Scores:
        """The donor's scores of `warm`, which is all of a dataset. Those of a donor from files are read."""
        if self.donor.external:
            return frozen(_given_scores(self.donor.instance, view_of_all(dataset)))()
        return self.fit_donor(warm, size, stream("donor", ALL))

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
    """An entry that was fitted on all the data. `warm` is what it learnt from, and `donor()` gives the scores of it."""

    study: Study
    tuned: TunedEntry
    encoders: Encoders
    transfer: Transfer
    warm: Warm
    donor: Callable[[], Scores]


def refit(study: Study, dataset: Dataset, tuned: TunedEntry) -> Refit:
    if tuned.entry.method.external:
        raise InputError(f"{tuned.entry.method.label} is a file of your own model's scores. Name a method to refit.")
    whole, rng = whole_snapshot(dataset), stream("validation", ALL)
    encoders = Encoders.of(dataset, whole.axes.warm)
    known, kept = known_for_refit(whole, encoders(dataset, whole.axes.warm), study.split, rng)
    known, history = tuned.prepared(known), whole.interactions.history
    final = known.final
    assert final
    wide = bool(final.content.wide.shape[1])
    size = Size(history.shape[0], len(whole.axes.warm), ITEMS_AT_ONCE, history.nnz, wide, refitted=True)

    @cache
    def donor_scores(warm: Warm) -> Scores:
        if warm is final:
            return tuned.fit_on_all(dataset, warm, size)
        # A model from files cannot be trained again without the validation items, so only their scores go.
        return of_items(donor_scores(final), kept) if tuned.donor.external else tuned.fit_donor(warm, size, rng)

    transfer = tuned.fit_method(known, donor_scores, size).transfer
    return Refit(study, tuned, encoders, transfer, final, partial(donor_scores, final))


def _given_scores(donor: Any, view: SplitView) -> Scores:
    try:
        return donor.load(view)[0].scores
    except InputError as error:
        raise InputError(f"{error} To predict, train your model on what `coldray splits --final` adds.") from None
