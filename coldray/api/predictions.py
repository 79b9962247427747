"""From a study's results to a model: one entry, refitted on all data."""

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
from coldray.api.model_card import card_of
from coldray.errors import InputError
from coldray.ingest.load import load_dataset
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.new_items import read_new_items
from coldray.plugins.component import Component
from coldray.plugins.entries import NO_DONOR
from coldray.report.terminal import console
from coldray.report.terminal.checkup import plugin_facts
from coldray.report.terminal.progress import teller
from coldray.results.legacy.studies import as_it_ran, upgraded_study
from coldray.serving.model import Model, blaming
from coldray.serving.model_folder import refuse_others
from coldray.serving.output import By, Out, check_out, check_top
from coldray.serving.parts import Parts
from coldray.storage.folder import Folder, check_output
from coldray.study.config.file import build_study, label_of, parse_study
from coldray.study.config.model import Study
from coldray.study.entry_list import list_entries, needing_time
from coldray.study.refit import TunedEntry, refit
from coldray.utils.arguments import plain
from coldray.utils.base_settings import as_list
from coldray.utils.phrases import plural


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
    reduction: Reduction, study: Study | None, method: str | None, policy: str | None, out: Out, data: dict[str, Any]
) -> Model:
    """See `Results.fit`."""
    if out is not None:
        check_output(out)
        refuse_others(Folder.at(out))
    shipment = reduction.findings.shipment(reduction.cells.find(method) if method else None, policy)
    model = _RefitJob.of(reduction, study, shipment, data).model()
    if out is not None:
        model.save(out)
    return model


@dataclass(frozen=True, eq=False)
class _RefitJob:
    """A shipment's entries by their places, with the data read. `study` may be cut down to them."""

    reduction: Reduction
    shipment: Shipment
    study: Study
    tuned: dict[int, TunedEntry]
    dataset: LoadedDataset

    @classmethod
    def of(cls, reduction: Reduction, ran: Study | None, shipment: Shipment, data: dict[str, Any]) -> Self:
        cells, manifest = reduction.cells, reduction.manifest
        if missing := (cells.frame["status"] == "missing").sum():
            _warn(f"The study is unfinished: {plural(missing, 'cell')} did not run. Run it again.")
        partner = shipment.lists.donor if shipment.lists else NO_DONOR
        donors = {place: own if (own := cells.entries[place][0]) != NO_DONOR else partner for place in shipment[:3]}
        study = _study_of(reduction, ran, donors, data)
        if ran is None:
            console.facts(console.open_console(stderr=True), plugin_facts(study))
        tuned = {place: _choice(reduction, study, place, donor) for place, donor in donors.items()}
        need_time = needing_time([tuned[shipment.content].entry])
        dataset = load_dataset(study.data, need_time=need_time, tell=teller(quiet=ran is not None))
        for rows in () if data else ("interaction rows", "item rows"):
            if (then := manifest.counts[rows]) != (now := dataset.reading.counts[rows]):
                _warn(f"The study had {then:,} {rows}, and its table now has {now:,}.")
        return cls(reduction, shipment, study, tuned, dataset)

    def model(self) -> Model:
        start, reduction, shipment = perf_counter(), self.reduction, self.shipment
        with blaming(reduction.cells.name(shipment.entry)):
            fitted = refit(self.study, self.dataset, self.tuned[shipment.content])
            lists = reduction.findings.fit_lists(shipment, self.tuned, fitted) if shipment.lists else None
            parts = Parts.of(self.dataset, fitted.encoders, fitted.transfer, lists)
            card = card_of(reduction, shipment, self.tuned[shipment.entry], fitted, parts, perf_counter() - start)
            return Model(card, parts)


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
    for key in ("interactions", "items"):
        if key not in data and written["data"].get(key) is None:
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
