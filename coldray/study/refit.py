"""Refitting one entry on all data, to score items that are really new."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.arguments import with_params
from coldray.core.scores import Scores, as_scores
from coldray.core.seeding import stream
from coldray.core.training import NoValidation, Training, Validation, Warm
from coldray.data.dataset import Catalogue, Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.merging import merge_events
from coldray.errors import InputError
from coldray.splitting.partition import MOST_VALIDATION_USERS, Axes
from coldray.splitting.population import popularity
from coldray.study.components import Entry
from coldray.study.outside import Outside, SplitView, warm_fingerprint
from coldray.study.settings import Study
from coldray.study.work import donor_scores

ALL = "all"


def whole_view(dataset: Dataset) -> tuple[SplitView, sparse.csr_array]:
    """The split in which every item with an interaction is warm, and all merged events."""
    weights, none = merge_events(dataset), np.empty(0, np.int64)
    axes = Axes(np.arange(len(dataset.user_ids)), np.flatnonzero(popularity(weights)), none, none)
    return SplitView(dataset, axes, ALL, ALL, warm_fingerprint(dataset, weights)(axes.warm), {}), weights


def score_new_items(study: Study, dataset: Dataset, entry: Entry, params: dict[str, Any], new: Catalogue) -> Scores:
    """Scores of (all users, new items), from `entry` with these tuned parameters."""
    if entry.method.outside:
        raise InputError(f"{entry.method.label} is a file of your own model's scores. Name a method to refit.")
    view, weights = whole_view(dataset)
    features = [
        replace(old, values=np.concatenate([old.values, added.values]))
        for old, added in zip(dataset.features, new.features, strict=True)
    ]
    categories = None if new.categories is None else np.concatenate([dataset.categories, new.categories])
    cold_items = len(dataset.item_ids) + np.arange(len(new.item_ids))
    content, cold = encode(raw_content(features, categories), view.axes.warm, cold_items)
    warm = Warm(weights[:, view.axes.warm], content)
    warm.weights.sum_duplicates()

    donor = entry.donor and entry.donor.instance
    if isinstance(donor, Outside):
        try:
            donor = donor.load(view)[0]
        except InputError as error:
            raise InputError(f"{error} To predict, train your model on what `coldray splits --final` adds.") from None
    train = Training(warm, donor_scores(donor, warm, stream("donor", ALL)) if donor else None)
    method = with_params(entry.method.instance, params)
    try:
        transfer = method.fit(train, stream("method", ALL))
    except NoValidation:
        transfer = method.fit(_holding_out(train, entry, study), stream("method", ALL))
    return as_scores(transfer(cold), (warm.users, len(cold)), "the method")


def _holding_out(whole: Training, entry: Entry, study: Study) -> Training:
    """Training with validation items, for a stack to learn its weights on before it refits on the whole."""
    rng, warm = stream("validation", ALL), whole.warm
    eligible = np.flatnonzero(warm.popularity >= study.split.min_interactions)
    held = rng.permutation(eligible)[: max(1, round(len(eligible) * (study.split.validation or 0.1)))]
    kept = np.setdiff1d(np.arange(len(warm.content)), held)
    rest = Warm(warm.weights[:, kept], warm.content.take(kept))
    scores = None
    if entry.donor and entry.donor.outside:
        scores = whole.scores.mix(sparse.eye_array(len(warm.content), format="csr")[kept])
    elif entry.donor:
        scores = donor_scores(entry.donor.instance, rest, rng)
    labels = warm.interactions[:, held]
    users = np.flatnonzero((np.diff(labels.indptr) > 0) & (np.diff(rest.weights.indptr) > 0))
    validation = Validation(warm.content.take(held), labels, np.sort(rng.permutation(users)[:MOST_VALIDATION_USERS]))
    return Training(rest, scores, final=whole).with_validation(validation)
