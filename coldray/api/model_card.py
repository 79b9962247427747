"""A new model's card, from its study and its fit."""

from datetime import UTC, datetime
from typing import Any

import pandas as pd

from coldray.analysis.findings import Shipment
from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.costs import for_vectors
from coldray.core.scores import Scores, vectors
from coldray.plugins.component import Component
from coldray.results.manifest import installed_versions
from coldray.serving.card import Card, Data, Quality
from coldray.serving.parts import Parts
from coldray.study.refit import Refit, TunedEntry
from coldray.utils.arguments import arguments, plain

_NUMBERS = ("mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high")


def card_of(
    reduction: Reduction, shipment: Shipment, tuned: TunedEntry, fitted: Refit, parts: Parts, seconds: float
) -> Card:
    """The card of a shipment, whose entry is `tuned`, whose content is `fitted`, and which took so many `seconds`."""
    manifest, entry, settings, (place, new, content, lists) = reduction.manifest, tuned.entry, parts.settings, shipment
    used = (*entry.donors, *fitted.tuned.entry.donors)
    tried = fitted.transfer(fitted.warm.content.take(slice(2)))
    both = vectors(tried) if isinstance(tried, Scores) else None
    return Card(
        entry=reduction.cells.name(place),
        params=_params(entry.method, tuned.params),
        donor_params=_params(tuned.donor, tuned.donor_params) if entry.donors else {},
        contaminated_donor=next((donor.label for donor in used if donor.contaminated), None),
        fitted_at=datetime.now(UTC).isoformat(timespec="seconds"),
        data=Data(
            title=manifest.title,
            synthetic=manifest.synthetic,
            users=fitted.warm.users,
            warm_items=len(fitted.warm.content),
            interactions=fitted.warm.weights.nnz,
            id_column=settings.ids[0],
            features={name: own.model_dump(exclude_none=True) for name, own in settings.features.items()},
            study_fingerprint=manifest.data_fingerprint,
        ),
        quality=_quality(reduction, place),
        fit_seconds=round(seconds, 3),
        vector_width=both[0].shape[1] if both else 0,
        for_vectors="" if both else for_vectors(reduction.overall, content),
        whole_lists=lists,
        new_entry=reduction.cells.name(new) if lists else None,
        content_entry=reduction.cells.name(content) if lists else None,
        leaks=reduction.verdict.leaks,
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
    )
