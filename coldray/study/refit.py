"""Refitting one entry on all data, to score items that are really new."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import ITEMS_AT_ONCE, DonorScores, Fitted, fit_donor, fit_method
from coldray.core.scores import Scores, of_items
from coldray.core.training import Known, Pairs, Size, Transfer, Validation, Warm
from coldray.data.dataset import Dataset
from coldray.data.encoders import Encoders
from coldray.errors import InputError
from coldray.plugins.component import Component
from coldray.plugins.entries import Entry
from coldray.plugins.external.models import SplitView
from coldray.plugins.loader import ship, unship
from coldray.serving.rankers import Rankers
from coldray.study.config.model import Study
from coldray.trials.all_data import known_for_refit, whole_snapshot
from coldray.trials.audit import warm_fingerprint
from coldray.trials.partition import Snapshot
from coldray.tuning.feature_weights import Weighed, with_feature_weights
from coldray.utils.arguments import with_params
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from coldray.utils.threads import threads

ALL = "all"


def view_of(dataset: Dataset, snapshot: Snapshot, seed: int | str = ALL, name: int | str = ALL) -> SplitView:
    """A snapshot, as the files of an outside model are checked against it."""
    interactions, axes = snapshot
    fingerprint = warm_fingerprint(dataset, interactions.history)(axes.warm)
    return SplitView(dataset, interactions.history, axes, seed, name, fingerprint, {}, latest=interactions.latest)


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

    def fit_method(self, known: Known, donor: DonorScores, size: Size) -> Fitted:
        component = self.entry.method
        method = unship(ship(with_params(component.instance, self.params), component.instance))
        with threads(component.needs(size).cpus):
            method = Weighed(method) if component.weighed else method
            return fit_method(method, known, donor if self.entry.donor else None, stream("method", ALL))


@dataclass(frozen=True, eq=False)
class Refit:
    """What `fit` made of all the data. The `users` and `warm` items of the fit are indices into the dataset.

    `content` scores items by their content alone, and `validation` gives its pairs from a fit to which they were new.
    `params` and `donor_params` are those of the model's entry. A launch adds `rankers`.
    """

    users: np.ndarray
    warm: np.ndarray
    encoders: Encoders
    content: Transfer
    validation: Callable[[], Pairs | None]
    params: dict[str, Any]
    donor_params: dict[str, Any]
    rankers: Rankers | None = None


def size_of(warm: Warm) -> Size:
    wide = bool(warm.content.wide.shape[1])
    return Size(warm.users, len(warm.content), ITEMS_AT_ONCE, warm.weights.nnz, wide, refitted=True)


def refit(study: Study, dataset: Dataset, tuned: TunedEntry) -> Refit:
    """An entry on all the data, after it has learnt on items that are held out as the study's were."""
    whole, rng = whole_snapshot(dataset), stream("validation", ALL)
    encoders = Encoders.of(dataset, whole.axes.warm)
    known, kept = known_for_refit(dataset, whole, encoders(dataset, whole.axes.warm), study.split, rng)
    known = frozen(with_feature_weights(known, stream("features", ALL)) if tuned.entry.method.weighed else known)()
    final = known.final
    assert final
    size = size_of(final)

    @cache
    def donor_scores(warm: Warm) -> Scores:
        if not tuned.donor.external:
            return tuned.fit_donor(warm, size, stream("donor", ALL) if warm is final else rng)
        # A model from files cannot be trained again without the validation items, so only their scores go.
        return (
            given_scores(tuned.donor, view_of(dataset, whole)) if warm is final else of_items(donor_scores(final), kept)
        )

    fitted = tuned.fit_method(known, donor_scores, size)
    pairs = partial(validation_pairs, fitted, known.validation)
    return Refit(known.users, whole.axes.warm, encoders, fitted.transfer, pairs, tuned.params, tuned.donor_params)


def validation_pairs(fitted: Fitted, validation: Validation | None) -> Pairs | None:
    return Pairs(fitted.rehearse(validation.content), validation.labels) if validation else None


def given_scores(donor: Component, view: SplitView) -> Scores:
    """Those of a donor from files."""
    try:
        return frozen(donor.instance.load(view)[0].scores)()
    except InputError as error:
        raise InputError(f"{error} To predict, train your model on what `coldray splits --final` adds.") from None
