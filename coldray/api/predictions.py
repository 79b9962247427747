"""From a study's results to a model: one entry, refitted on all data."""

import os
import warnings
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, Self

import pandas as pd

from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.donors import usual_donor_params
from coldray.analysis.tables.runs import usual_params
from coldray.api.model_card import card_of
from coldray.errors import InputError
from coldray.ingest.load import load_dataset
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.new_items import read_new_items
from coldray.plugins.component import Component
from coldray.report.terminal import console
from coldray.report.terminal.checkup import plugin_facts
from coldray.report.terminal.progress import teller
from coldray.results.legacy.studies import as_it_ran, upgraded_study
from coldray.serving.card import WholeLists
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
    place = reduction.cells.find(method or reduction.verdict.best)
    job = _RefitJob.of(reduction, study, place, data, None)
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
    place = reduction.cells.find(method or reduction.findings.entry_to_fit)
    model = _RefitJob.of(reduction, study, place, data, reduction.findings.whole_lists(place, policy)).model()
    if out is not None:
        model.save(out)
    return model


@dataclass(frozen=True, eq=False)
class _RefitJob:
    """The entry at `place`, with its data read. `study` may be cut down to it."""

    reduction: Reduction
    place: int
    study: Study
    tuned: TunedEntry
    dataset: LoadedDataset
    lists: WholeLists | None

    @classmethod
    def of(
        cls, reduction: Reduction, ran: Study | None, place: int, data: dict[str, Any], lists: WholeLists | None
    ) -> Self:
        cells, manifest = reduction.cells, reduction.manifest
        if missing := (cells.frame["status"] == "missing").sum():
            _warn(f"The study is unfinished: {plural(missing, 'cell')} did not run. Run it again.")
        donor = lists.donor if lists else cells.entries[place][0]
        study = _study_of(reduction, ran, place, donor, data)
        if ran is None:
            console.facts(console.open_console(stderr=True), plugin_facts(study))
        tuned = _choice(reduction, study, place, donor)
        dataset = load_dataset(study.data, need_time=needing_time([tuned.entry]), tell=teller(quiet=ran is not None))
        for rows in () if data else ("interaction rows", "item rows"):
            if (then := manifest.counts[rows]) != (now := dataset.reading.counts[rows]):
                _warn(f"The study had {then:,} {rows}, and its table now has {now:,}.")
        return cls(reduction, place, study, tuned, dataset, lists)

    def model(self) -> Model:
        start = perf_counter()
        with blaming(self.reduction.cells.name(self.place)):
            fitted = refit(self.study, self.dataset, self.tuned)
            lister = self.reduction.findings.fit_lister(self.lists, fitted) if self.lists else None
            parts = Parts.of(self.dataset, fitted.encoders, fitted.transfer, lister)
            seconds = perf_counter() - start
            return Model(card_of(self.reduction, self.place, fitted, parts, self.lists, seconds), parts)


def _choice(reduction: Reduction, study: Study, place: int, donor: str) -> TunedEntry:
    """`donor` is the label of the entry's own, or of the one whose list it joins."""
    cells = reduction.cells
    entry = next((entry for entry in list_entries(study)[0] if entry.key == cells.entries[place]), None)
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


def _study_of(reduction: Reduction, study: Study | None, place: int, donor: str, data: dict[str, Any]) -> Study:
    """The study, cut down to one entry so that no other plug-in has to load."""
    if study is not None:
        return build_study({**dict(study), "data": dict(study.data)}, data)
    written = parse_study(reduction.study.encode(), "The folder's study.yaml")
    if not isinstance(written, dict) or not isinstance(written.get("data"), dict):
        raise _unlisted(reduction, place)
    for key in ("interactions", "items"):
        if key not in data and written["data"].get(key) is None:
            raise InputError("This study ran on DataFrames. Give the interactions and the items again.")
    method = reduction.cells.entries[place][1]

    def only(key: str, label: str) -> list[Any]:
        return [one for one in as_list(written.get(key, [])) if label_of(one) == label]

    if not (methods := only("methods", method)):
        raise _unlisted(reduction, place)
    donors = only("donors", donor) or ["als"]
    cut_down = upgraded_study({**written, "methods": methods, "donors": donors, "baseline": method})
    return as_it_ran(build_study(cut_down, data), reduction.manifest)


def _unlisted(reduction: Reduction, place: int) -> InputError:
    name = reduction.cells.name(place)
    return InputError(f"The folder's study.yaml does not describe {name}. Run the study again: the cells are kept.")
