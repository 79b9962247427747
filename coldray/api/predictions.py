"""From a study's results to a model: one entry, refitted on all data."""

import math
import os
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, Self

import pandas as pd

from coldray.analysis.findings import Shipment
from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.donors import usual_donor_params
from coldray.analysis.tables.runs import usual_params
from coldray.api.model_card import card_of, parts_of
from coldray.data.coherence import coherence
from coldray.errors import InputError
from coldray.ingest.interaction_table import FROM_UNTIL_ON
from coldray.ingest.load import load_dataset
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.new_items import read_new_items
from coldray.plugins.component import Component
from coldray.plugins.entries import NO_DONOR
from coldray.report.terminal import console
from coldray.report.terminal.checkup import plugin_facts
from coldray.report.terminal.progress import teller
from coldray.results.legacy.studies import as_it_ran, upgraded_study
from coldray.results.manifest import Manifest, title_of
from coldray.serving.arguments import moment_of
from coldray.serving.live_model import blaming
from coldray.serving.model import Model
from coldray.serving.model_folder import refuse_others
from coldray.serving.output import By, Out, check_out, check_top
from coldray.storage.folder import Folder, check_output
from coldray.study.config.file import build_study, label_of, parse_study
from coldray.study.config.model import Study
from coldray.study.entry_list import list_entries, needing_time
from coldray.study.refit import TunedEntry
from coldray.utils.arguments import plain
from coldray.utils.base_settings import as_list
from coldray.utils.phrases import plural
from coldray.utils.threads import one_thread

_LEAST_SHARE, _STANDARD_ERRORS = 0.5, 4


def predict(
    reduction: Reduction,
    study: Study | None,
    new_items: Any,
    method: str | None,
    top: int,
    by: By,
    out: str | os.PathLike[str] | None,
    data: dict[str, Any],
    users: Any = None,
) -> pd.DataFrame | None:
    """See `Results.predict`. `study` is the one that just ran, if it did, with its objects and DataFrames."""
    check_top(top, by)
    place = reduction.findings.entry_to_predict(reduction.cells.find(method) if method else None)
    job = _RefitJob.of(reduction, study, Shipment(place, place, place), data)
    check_out(out, [new_items, job.study.data.interactions, job.study.data.items])
    # A table that cannot be read is refused before the long work.
    new = read_new_items(job.dataset, new_items, teller(quiet=study is not None))
    return job.model().predict(new, top=top, by=by, out=out, users=users)


def fit(
    reduction: Reduction,
    study: Study | None,
    method: str | None,
    policy: str | None,
    out: Out,
    data: dict[str, Any],
    until: Any,
    force: bool,
) -> Model:
    """See `Results.fit`."""
    if out is not None:
        check_output(out)
        refuse_others(Folder.at(out))
    shipment = reduction.findings.shipment(reduction.cells.find(method) if method else None, policy)
    job = _RefitJob.of(reduction, study, shipment, data, until)
    if not force:
        refuse_collapsed(reduction.manifest, job.dataset)
    model = job.model()
    if out is not None:
        model.save(out)
    return model


def refuse_collapsed(manifest: Manifest, dataset: LoadedDataset) -> None:
    """Refuse data that is far less than the study's, or whose rows no longer say who likes what."""
    insisting = "The study's quality would not hold for it. If that is as meant, add --force, or force=True in Python."
    reading = dataset.reading
    is_cut = FROM_UNTIL_ON in reading.dropped
    counts = {
        "events": reading.counts["events"] + reading.dropped.get(FROM_UNTIL_ON, 0),
        "items": reading.counts["items"],
    }
    for what, count in (counts if is_cut else counts | {"users": reading.counts["users"]}).items():
        if count < _LEAST_SHARE * (then := manifest.counts.get(what, 0)):
            raise InputError(f"The data has {count:,} {what}, and the study had {then:,}. {insisting}")
    now = coherence(dataset)
    if shared := [name for name in manifest.coherence if name in now]:
        clearest = max(shared, key=lambda name: manifest.coherence[name][0] / max(manifest.coherence[name][1], 1e-9))
        (before, doubt), (found, error) = manifest.coherence[clearest], now[clearest]
        if found < before / 4 and before - found > _STANDARD_ERRORS * math.hypot(doubt, error):
            raise InputError(
                f"The data seems scrambled. In the study, one user's items were more alike in {clearest!r} than any "
                f"two, by a cosine of {before:.3f}. Here that is {found:.3f}. {insisting}"
            )


@dataclass(frozen=True, eq=False)
class _RefitJob:
    """A shipment's entries by their places, with the data read `until` some time. `study` may be cut down to them."""

    reduction: Reduction
    shipment: Shipment
    study: Study
    tuned: dict[int, TunedEntry]
    dataset: LoadedDataset
    until: int | None

    @classmethod
    def of(
        cls, reduction: Reduction, ran: Study | None, shipment: Shipment, data: dict[str, Any], until: Any = None
    ) -> Self:
        cells, manifest = reduction.cells, reduction.manifest
        if missing := (cells.frame["status"] == "missing").sum():
            _warn(f"The study is unfinished: {plural(missing, 'cell')} did not run. Run it again.")
        partner = shipment.lists.donor if shipment.lists else next(iter(cells.donors_of(shipment.entry)), NO_DONOR)
        donors = {place: own if (own := cells.entries[place][0]) != NO_DONOR else partner for place in shipment[:3]}
        study, log = _study_of(reduction, ran, donors, data), console.open_console(stderr=True)
        log.quiet = ran is not None
        console.facts(log, plugin_facts(study))
        tuned = {place: _choice(reduction, study, place, donor) for place, donor in donors.items()}
        for method in (one.entry.method for one in tuned.values() if one.entry.method.external):
            raise InputError(f"{method.label} is a file of your own model's scores. Name a method to refit.")
        until = None if until is None else moment_of(until, "until", study.data.time_format)
        need_time: bool | str = bool(manifest.design.moments) or study.split.kind == "temporal"
        need_time = "`until`" if until is not None else need_time or needing_time([tuned[shipment.content].entry])
        dataset = load_dataset(
            study.data, need_time=need_time, group=study.split.group, until=until, tell=teller(quiet=log.quiet)
        )
        console.facts(log, console.reading_facts(title_of(study.data), dataset.reading))
        for warning in dataset.reading.warnings if log.quiet else ():
            if warning not in manifest.warnings:
                _warn(warning)
        for rows in () if data else ("interaction rows", "item rows"):
            if (then := manifest.counts[rows]) != (now := dataset.reading.counts[rows]):
                _warn(f"The study had {then:,} {rows}, and its table now has {now:,}.")
        return cls(reduction, shipment, study, tuned, dataset, until)

    def model(self) -> Model:
        start, reduction, shipment = perf_counter(), self.reduction, self.shipment
        with blaming(reduction.cells.name(shipment.entry)), one_thread():
            fitted = reduction.findings.refit(self.study, self.dataset, shipment, self.tuned, self.until)
            parts = parts_of(reduction, shipment, self.dataset, fitted)
            entries = {place: one.entry for place, one in self.tuned.items()}
            return Model(card_of(reduction, shipment, entries, self.dataset, fitted, perf_counter() - start), parts)


def _choice(reduction: Reduction, study: Study, place: int, donor: str) -> TunedEntry:
    """`donor` is the label of the entry's own, or of the one whose list it joins."""
    cells = reduction.cells
    entries = list_entries(study, timed=reduction.manifest.design.by_visit)[0]
    entry = next((entry for entry in entries if entry.key == cells.entries[place]), None)
    if entry is None:
        raise _unlisted(reduction, place)
    # Not every partner is loaded, and a stored fingerprint may go on with a hash of the times.
    if not entry.partners and not reduction.manifest.entries[place].fingerprint.startswith(entry.fingerprint):
        _warn(f"{cells.name(place)} has been edited or upgraded since the study ran.")
    entry = replace(entry, partners=tuple(partner for partner in entry.partners if partner.label == donor))
    of_donor = _in_grid(entry.donors[0], usual_donor_params(cells, donor)[0]) if entry.donors else {}
    return TunedEntry(entry, _in_grid(entry.method, usual_params(cells, place)), of_donor)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def _in_grid(component: Component, chosen: dict[str, Any]) -> dict[str, Any]:
    """The grid's own values for the stored ones, which went through JSON."""
    return {k: v for k, values in component.grid.items() for v in values if k in chosen and plain(v) == chosen[k]}


def _study_of(reduction: Reduction, study: Study | None, donors: dict[int, str], data: dict[str, Any]) -> Study:
    """The study, cut down to some entries and their `donors` so that no other plug-in has to load."""
    place = next(iter(donors))
    if study is not None:
        return build_study({**dict(study), "data": dict(study.data)}, data)
    written = parse_study(reduction.study.encode(), "The folder's study.yaml")
    if not isinstance(written, dict) or not isinstance(written.get("data"), dict):
        raise _unlisted(reduction, place)
    if any(key not in data and written["data"].get(key) is None for key in ("interactions", "items")):
        raise InputError("This study ran on DataFrames. Give the interactions and the items again.")

    def only(key: str, labels: Collection[str]) -> list[Any]:
        return [one for one in as_list(written.get(key, [])) if label_of(one) in labels]

    labels = {reduction.cells.entries[place][1]: place for place in donors}
    for label, place in labels.items():
        if not only("methods", [label]):
            raise _unlisted(reduction, place)
    kept = {"methods": only("methods", labels), "donors": only("donors", donors.values()) or ["als"]}
    cut_down = upgraded_study({**written, **kept, "baseline": reduction.cells.name(place)})
    return as_it_ran(build_study(cut_down, data), reduction.manifest)


def _unlisted(reduction: Reduction, place: int) -> InputError:
    name = reduction.cells.name(place)
    return InputError(f"The folder's study.yaml does not describe {name}. Run the study again: the cells are kept.")
