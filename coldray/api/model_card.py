"""A new model's parts and its card, from its study and its fit."""

from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.findings import Shipment
from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.costs import for_vectors
from coldray.core.scores import Scores, vectors
from coldray.data.dataset import is_present
from coldray.data.pairs import merge_events
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.new_items import ItemSettings
from coldray.metrics.calibration import Calibrator, fit_calibrators
from coldray.plugins.component import Component
from coldray.plugins.entries import Entry
from coldray.results.manifest import SYNTHETIC, installed_versions, title_of
from coldray.serving.card import Card, Data, Quality
from coldray.serving.parts import Parts
from coldray.serving.rankers import Rankers
from coldray.serving.saved_state import Described, SavedState
from coldray.storage.locations import split_query
from coldray.study.refit import Refit
from coldray.utils.arguments import arguments, plain
from coldray.utils.seeds import stream
from coldray.utils.time_units import iso

_NUMBERS = ("mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high")


def parts_of(reduction: Reduction, shipment: Shipment, dataset: LoadedDataset, fitted: Refit) -> Parts:
    settings = ItemSettings.of(dataset)
    reading, rules = settings.model_dump(mode="json"), dataset.rules.model_dump(mode="json")
    # Vectors from a file without ids can be found again only by the items' own path.
    is_needed = any(one.path and not one.ids for one in settings.features.values())
    for file in filter(None, (reading["file"], rules["file"])):
        # A model is handed on, and a path says too much. A URI's query can even hold a key.
        path = split_query(file["path"])[0]
        file["path"] = path if is_needed and file is reading["file"] else PurePath(path).name
    if fitted.rankers:
        described = Described.of(np.arange(len(dataset.item_ids)), fitted.encoders(dataset), dataset, settings)
        state = SavedState.of(dataset, fitted.users, fitted.warm, described)
    else:
        state = SavedState.without_histories(dataset, len(fitted.warm))
    return Parts(
        reading=reading,
        usual=tuple(feature.name for feature in dataset.features if is_present(feature).mean() > 0.5),
        user_ids=dataset.user_ids[fitted.users],
        warm_ids=dataset.item_ids[fitted.warm],
        encoders=fitted.encoders,
        transfer=fitted.content,
        rankers=fitted.rankers or Rankers(fitted.content, fitted.content),
        state=state,
        rules=rules,
        calibrator=_calibrator(reduction, shipment.content, fitted),
    )


def _calibrator(reduction: Reduction, entry: int, fitted: Refit) -> Calibrator | None:
    """The kind that had the lowest log loss in the study, fitted as it was there."""
    if not (kinds := reduction.manifest.fixed.get("calibration")) or not (pairs := fitted.validation()):
        return None
    losses = reduction.calibration[0].set_index(["donor", "method", "calibrator"])["log_loss"]
    kind = min(kinds, key=lambda one: losses.get((*reduction.cells.entries[entry], one), np.inf))
    return fit_calibrators((kind,), pairs, stream("calibration")).get(kind)


def card_of(
    reduction: Reduction,
    shipment: Shipment,
    entries: dict[int, Entry],
    dataset: LoadedDataset,
    fitted: Refit,
    seconds: float,
) -> Card:
    """The card of a shipment, which took so many `seconds` to fit."""
    (place, new, content, lists), settings, times = shipment, ItemSettings.of(dataset), dataset.events.time
    entry, used = entries[place], (*entries[place].donors, *entries[content].donors)
    tried = fitted.content(fitted.encoders(dataset, fitted.warm[:2]))
    both = vectors(tried) if isinstance(tried, Scores) else None
    pace = fitted.rankers and fitted.rankers.pace
    return Card(
        entry=reduction.cells.name(place),
        params=_params(entry.method, fitted.params),
        donor_params=_params(entry.donors[0], fitted.donor_params) if entry.donors else {},
        contaminated_donor=next((donor.label for donor in used if donor.contaminated), None),
        fitted_at=datetime.now(UTC).isoformat(timespec="seconds"),
        data=Data(
            title=title_of(dataset.settings),
            synthetic=title_of(dataset.settings) == SYNTHETIC,
            users=len(fitted.users),
            warm_items=len(fitted.warm),
            interactions=merge_events(dataset).nnz,
            id_column=settings.ids[0],
            features={name: own.model_dump(exclude_none=True) for name, own in settings.features.items()},
            study_fingerprint=reduction.manifest.data_fingerprint,
            until=None if times is None else iso(pace.until if pace else times.max() + 1),
            usual_weight=float(np.median(dataset.events.weight)),
            dropped=dataset.reading.dropped,
        ),
        quality=_quality(reduction, place),
        fit_seconds=round(seconds, 3),
        vector_width=both[0].shape[1] if both else 0,
        for_vectors="" if both else for_vectors(reduction.overall, content),
        whole_lists=lists,
        new_entry=reduction.cells.name(new) if lists else None,
        content_entry=reduction.cells.name(content) if lists else None,
        leaks=list(dict.fromkeys([*reduction.verdict.leaks, *dataset.reading.suspects])),
        versions=installed_versions(),
    )


def _params(component: Component, chosen: dict[str, Any]) -> dict[str, Any]:
    return {} if component.external else plain(arguments(component.instance) | chosen)


def _quality(reduction: Reduction, place: int) -> Quality:
    manifest, cells = reduction.manifest, reduction.cells
    rows = reduction.summary.set_index(["donor", "method", "metric"])[list(_NUMBERS)]
    own = rows.reindex([(*cells.entries[place], manifest.metric)]).iloc[0]
    return Quality(
        scenario=manifest.scenario,
        scope=reduction.scope,
        metric=manifest.metric,
        baseline=cells.name(manifest.baseline),
        **{name: None if pd.isna(value) else float(value) for name, value in own.items()},
        verdict=reduction.verdict.sentence,
        measured_on=manifest.title,
    )
