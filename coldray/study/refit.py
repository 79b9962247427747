"""Refitting one entry on all data, to score items that are really new."""

from dataclasses import replace
from typing import Any

from coldray.components.entries import Entry
from coldray.components.plugins import ship, unship
from coldray.core.arguments import with_params
from coldray.core.fitting import fit_donor, fit_method
from coldray.core.scores import Scores, of_items
from coldray.core.seeding import stream
from coldray.core.sharing import frozen
from coldray.core.threads import threads
from coldray.core.training import Size, Warm
from coldray.data.dataset import Catalogue, Dataset
from coldray.errors import InputError
from coldray.methods.feature_weights import Weighed, with_feature_weights
from coldray.outside.models import SplitView
from coldray.scenarios.audit import warm_fingerprint
from coldray.scenarios.partition import Snapshot
from coldray.scenarios.serving import serving_trial, whole_split
from coldray.study.settings import Study

ALL = "all"


def view_of_all(dataset: Dataset) -> SplitView:
    """The split in which every item with an interaction is warm."""
    return _view(dataset, whole_split(dataset))


def _view(dataset: Dataset, whole: Snapshot) -> SplitView:
    (history, latest), axes = (whole.interactions.history, whole.interactions.latest), whole.axes
    return SplitView(dataset, history, axes, ALL, ALL, warm_fingerprint(dataset, history)(axes.warm), {}, latest=latest)


def score_new_items(
    study: Study,
    dataset: Dataset,
    entry: Entry,
    params: dict[str, Any],
    new: Catalogue,
    donor_params: dict[str, Any] | None = None,
) -> Scores:
    """Scores of (all users, new items), from `entry` with these tuned parameters of its method and of its donor."""
    if entry.method.outside:
        raise InputError(f"{entry.method.label} is a file of your own model's scores. Name a method to refit.")
    whole, rng = whole_split(dataset), stream("validation", ALL)
    trial = serving_trial(dataset, whole, new, study.split, rng)
    if entry.method.weighed:
        trial = replace(trial, known=with_feature_weights(trial.known, stream("features", ALL)))
    # As in a study, each fit gets its own copy of the donor or method, and inputs that it cannot change.
    known, history = frozen(trial.known)(), whole.interactions.history
    wide = bool(known.warm.content.wide.shape[1])
    size = Size(history.shape[0], len(whole.axes.warm), len(new.item_ids), history.nnz, wide, refitted=True)

    def donor_scores(warm: Warm) -> Scores:
        assert entry.donor
        final = warm is known.final
        if not entry.donor.outside:
            instance = unship(ship(with_params(entry.donor.instance, donor_params or {}), entry.donor.instance))
            with threads(entry.donor.needs(size).cpus):
                return fit_donor(instance, frozen(warm)(), stream("donor", ALL) if final else rng)
        # A model from files cannot be trained again without the validation items, so only their scores go.
        given = _given_scores(entry.donor.instance, _view(dataset, whole))
        return given if final else of_items(given, trial.kept)

    method = unship(ship(with_params(entry.method.instance, params), entry.method.instance))
    method = Weighed(method) if entry.method.weighed else method
    donor = (lambda warm: frozen(donor_scores(warm))()) if entry.donor else None
    with threads(entry.method.needs(size).cpus):
        return fit_method(method, known, donor, stream("method", ALL))(frozen(trial.tasks[0].query.content)())


def _given_scores(donor: Any, view: SplitView) -> Scores:
    try:
        return donor.load(view)[0].scores
    except InputError as error:
        raise InputError(f"{error} To predict, train your model on what `coldray splits --final` adds.") from None
