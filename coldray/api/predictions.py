"""Serving a study's choice: top users for new items, or top new items for users."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.analysis.donors import usual_donor_params
from coldray.analysis.reduction import Reduction
from coldray.analysis.runs import usual_params
from coldray.api.overwriting import refuse_other_table
from coldray.components.component import Component
from coldray.core.arguments import plain
from coldray.core.fitting import describe
from coldray.core.settings import as_list
from coldray.core.threads import one_thread
from coldray.core.words import plural
from coldray.data.dataset import Catalogue, is_present
from coldray.errors import InputError, Unsupported
from coldray.ingest.ingested import Ingested
from coldray.ingest.load import load_dataset, read_new_items
from coldray.ingest.locations import locate, split_query
from coldray.ingest.settings import TableFile
from coldray.limits import check_limit
from coldray.metrics.top import top_items, top_users
from coldray.report import terminal
from coldray.report.checkup import plugin_facts
from coldray.report.csv import formulas, to_csv
from coldray.report.progress import teller
from coldray.results.continuing import with_defaults_of
from coldray.results.folder import Folder, check_output
from coldray.study.file import build_study, label_of, parse_study
from coldray.study.lineup import list_entries, needing_time
from coldray.study.refit import score_new_items
from coldray.study.settings import Study

By = Literal["item", "user"]
_COLUMNS = {
    (*ids, "rank", "score", *donor)
    for ids in (("item_id", "user_id"), ("user_id", "item_id"))
    for donor in ((), ("donor",))
}


def predict(
    reduction: Reduction,
    study: Study | None,
    new_items: Any,
    method: str | None,
    top: int,
    by: By,
    out: str | os.PathLike[str] | None,
    data: dict[str, Any],
) -> pd.DataFrame | None:
    """See `Results.predict`. `study` is the one that just ran, if it did, with its objects and DataFrames."""
    if by not in ("item", "user") or top < 1:
        raise InputError(f"by must be item or user, and top at least 1, not {by!r} and {top}.")
    check_limit("predictions per row", top, "top")
    if out is not None:
        check_output(out)
        if not split_query(os.fspath(out))[0].lower().endswith((".csv", ".parquet")):
            raise InputError(f"{out}: predictions go to a .csv or a .parquet file.")
    place = reduction.cells.find(method or reduction.verdict.best)
    if missing := (reduction.cells.frame["status"] == "missing").sum():
        warnings.warn(f"The study is unfinished: {plural(missing, 'cell')} did not run. Run it again.", stacklevel=3)
    is_stored = study is None
    study = with_defaults_of(reduction.manifest, _study_of(reduction, study, place, data))
    if out is not None:
        _refuse_input(os.fspath(out), [new_items, study.data.interactions, study.data.items])
        refuse_other_table(*Folder.holding(os.fspath(out)), _COLUMNS)
    if is_stored:
        terminal.facts(terminal.console(stderr=True), plugin_facts(study))
    entry = next((entry for entry in list_entries(study)[0] if entry.key == reduction.cells.entries[place]), None)
    if entry is None:
        raise _unlisted(reduction, place)
    # Serving needs no partner, and a stored fingerprint may go on with a hash of the times.
    if not entry.partners and not reduction.manifest.entries[place].fingerprint.startswith(entry.fingerprint):
        warnings.warn(f"{reduction.cells.name(place)} has been edited or upgraded since the study ran.", stacklevel=3)
    params = _in_grid(entry.method, usual_params(reduction.cells, place))
    of_donor = _in_grid(entry.donor, usual_donor_params(reduction.cells, entry.donor.label)[0]) if entry.donor else {}

    entry = replace(entry, partners=())
    tell = teller(quiet=not is_stored)
    dataset = load_dataset(study.data, need_time=needing_time([entry]), tell=tell)
    new = read_new_items(dataset, new_items, tell)
    for doubt in _doubts(dataset, new, None if data else reduction.manifest.counts):
        warnings.warn(doubt, stacklevel=3)
    with _refitting(reduction.cells.name(place)):
        scores = score_new_items(study, dataset, entry, params, new, of_donor)

    ids = {"item_id": new.item_ids, "user_id": dataset.user_ids}
    first, second = ids if by == "item" else reversed(ids)
    frames = (
        pd.DataFrame(
            {
                first: ids[first][rows].repeat(best.shape[1]),
                second: ids[second][best.ravel()],
                "rank": np.tile(np.arange(1, best.shape[1] + 1), len(rows)),
                "score": values.ravel(),
                **({"donor": entry.donor.label} if entry.donor and entry.donor.contaminated else {}),
            }
        )
        for rows, best, values in (top_users if by == "item" else top_items)(scores, top)
    )
    if str(out).lower().endswith(".csv") and (risky := formulas([*new.item_ids, *dataset.user_ids])):
        message = f"{len(risky):,} ids, such as {risky[0]!r}, would run as formulas in a spreadsheet, so {out} has"
        warnings.warn(f"{message} an apostrophe before them. Write .parquet to keep them.", stacklevel=3)
    with _refitting(reduction.cells.name(place)):
        if out is None:
            return pd.concat(frames, ignore_index=True)
        _write(frames, os.fspath(out))
    return None


def _in_grid(component: Component, chosen: dict[str, Any]) -> dict[str, Any]:
    """The grid's own values for the stored ones, which went through JSON."""
    return {k: v for k, values in component.grid.items() for v in values if k in chosen and plain(v) == chosen[k]}


def _refuse_input(out: str, tables: list[Any]) -> None:
    paths = [table.path if isinstance(table, TableFile) else table for table in tables]
    given = {os.path.realpath(locate(os.fspath(path))[1]) for path in paths if isinstance(path, str | os.PathLike)}
    if os.path.realpath(locate(out)[1]) in given:
        raise InputError(f"{out} is one of the tables that are read. Write the predictions to another file.")


def _doubts(dataset: Ingested, new: Catalogue, counts: dict[str, int] | None) -> Iterator[str]:
    """Where the tables are not what the study measured. `counts` are the study's, if these are its own tables."""
    for rows in ("interaction rows", "item rows"):
        if counts and counts[rows] != (now := dataset.reading.counts[rows]):
            yield f"The study had {counts[rows]:,} {rows}, and its table now has {now:,}."
    used = dataset.item_ids[dataset.used]
    if len(known := pd.Index(new.item_ids).intersection(used)):
        yield (
            f"{len(known):,} of the new items have interactions already, such as {known[0]!r}. "
            "They are scored from their content, like the others."
        )
    for old, added in zip(dataset.features, new.features, strict=True):
        if is_present(old).mean() > 0.5 and not is_present(added).any():
            yield f"No new item has the feature {old.name!r}, so they will be ranked less well than the study's were."


@contextmanager
def _refitting(name: str) -> Iterator[None]:
    """Work on one thread, as a cell does. What would skip or fail a cell becomes one message."""
    try:
        with one_thread():
            yield
    except InputError:
        raise
    except Unsupported as reason:
        raise InputError(f"{name} {reason}.") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} failed: {describe(error)}") from error


def _study_of(reduction: Reduction, study: Study | None, place: int, data: dict[str, Any]) -> Study:
    """The study, cut down to one entry so that no other plug-in has to load."""
    if study is not None:
        return build_study({**dict(study), "data": dict(study.data)}, data)
    written = parse_study(reduction.study.encode(), "The folder's study.yaml")
    if not isinstance(written, dict) or not isinstance(written.get("data"), dict):
        raise _unlisted(reduction, place)
    for key in ("interactions", "items"):
        if key not in data and written["data"].get(key) is None:
            raise InputError("This study ran on DataFrames. Give predict the interactions and the items again.")
    donor, method = reduction.cells.entries[place]

    def only(key: str, label: str) -> list[Any]:
        return [one for one in as_list(written.get(key, [])) if label_of(one) == label]

    if not (methods := only("methods", method)):
        raise _unlisted(reduction, place)
    donors = only("donors", donor) or ["als"]
    return build_study({**written, "methods": methods, "donors": donors, "baseline": method}, data)


def _unlisted(reduction: Reduction, place: int) -> InputError:
    name = reduction.cells.name(place)
    return InputError(f"The folder's study.yaml does not describe {name}. Run the study again: the cells are kept.")


def _write(frames: Iterator[pd.DataFrame], path: str) -> None:
    (folder, name), first = Folder.holding(path), next(frames)
    folder.create()
    with folder.writing(name) as stream:
        if name.lower().endswith(".csv"):
            stream.write(to_csv(first).encode())
            for frame in frames:
                stream.write(to_csv(frame, header=False).encode())
            return
        table = pa.Table.from_pandas(first, preserve_index=False)
        with pq.ParquetWriter(stream, table.schema) as writer:
            writer.write_table(table)
            for frame in frames:
                writer.write_table(pa.Table.from_pandas(frame, table.schema, preserve_index=False))
