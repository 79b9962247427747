"""Running a study, and opening its results."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Protocol, TypeAlias

import pandas as pd
from rich.console import Console

from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.examples import Names, names_in
from coldray.api.results import Results
from coldray.errors import InputError
from coldray.execution.runner import Runner
from coldray.report.export.outputs import OUTPUTS, outputs_of, write_outputs
from coldray.report.terminal import console
from coldray.report.terminal.checkup import plan_fact, plugin_facts
from coldray.report.terminal.progress import progress, teller
from coldray.results.cell_writer import CellWriter
from coldray.results.legacy.studies import upgraded_study
from coldray.results.manifest import Manifest, describe_plan
from coldray.results.manifest_file import STUDY, has_manifest, manifest_if_any, read_manifest
from coldray.results.resume import refuse_users_files, resumption
from coldray.results.study_copy import study_text
from coldray.serving.model import Model
from coldray.storage.folder import Folder, check_output
from coldray.storage.lock import locked
from coldray.study.calls import trial_calls
from coldray.study.config.added_methods import with_added_methods
from coldray.study.config.file import build_study, read_study_file
from coldray.study.config.model import Study
from coldray.study.plan import Plan, make_plan, read_external_files
from coldray.study.running_calls import RunningCalls

Path = str | os.PathLike[str]


class ArrowStream(Protocol):
    """Any table that speaks Arrow's interchange, as those of Polars, pyarrow and DuckDB do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource: TypeAlias = Path | pd.DataFrame | ArrowStream | Mapping[str, Any]


def evaluate(interactions: TableSource, items: TableSource, **settings: Any) -> Results:
    """Run a study on a table of interactions and a table of items.

    Each table is a pandas or Polars frame, an Arrow table, a path, or a mapping with a `path` or a `database`, as in
    docs/data.md.
    `settings` are the keywords of `run`, such as `methods=["linmap"]`, `seeds=2` or `out="results"`.
    """
    return run({"data": {"interactions": interactions, "items": items}}, **settings)


def run(
    study: Path | Mapping[str, Any],
    *,
    out: Path | None = None,
    data_folder: Path | None = None,
    add_methods: Any = None,
    address: str | None = None,
    cpus: int | None = None,
    serial: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Results:
    """Run a study, and return its results. Bad input raises `InputError`.

    - `study`: the path of a study file, or a mapping with the same keys. docs/study.md lists them.
    - `settings`: keys that override the study's. Those of `data`, `split`, `launch` and `warmup` can stand alone,
      as in `folds=3`, except for the split's `kind` and `path`.
    - `out`: the results folder, or its URI. Cells that are already there do not run again. Without it, nothing is
      kept on disk.
    - `data_folder`: where a study file's two tables are. By default they are beside the file.
    - `add_methods`: methods to add to the study that is stored in `out`. That study then runs. `study` says only
      where the tables are, and what the added labels stand for.
    - `address`: a Ray cluster to run on, unless this process has already started Ray. The default is RAY_ADDRESS,
      or else an embedded Ray on this machine.
    - `cpus`: the most CPUs to use.
    - `serial`: run in this process, without Ray. The results are the same.
    - `quiet`: print no progress and no notes.
    """
    runner = Runner(address, cpus, serial)
    if out is not None:
        check_output(out)
        refuse_users_files(Folder.at(out), OUTPUTS)
    if add_methods is None:
        asked = read_study(study, data_folder, **settings)
    else:
        asked = with_added_methods(_stored_study(out), _given(study, data_folder), add_methods, settings)
    begun = None if out is None else manifest_if_any(Folder.at(out))
    log = console.open_console(stderr=True)
    log.quiet = quiet
    with runner.limiting():
        plan = read_external_files(announced_plan(asked, log))
        manifest = describe_plan(plan)
        console.facts(log, [*console.data_facts(manifest), plan_fact(plan)])
        if begun is None:
            # Before the folder is made. One that has cells may hold all those that this machine could not run.
            runner.check(plan)
        with ExitStack() as stack:
            folder = Folder.at(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
            folder = stack.enter_context(locked(folder))
            _compute(plan, manifest, folder, runner, log)
            reduction = Reduction(folder)
            if out is not None:
                shown = plan.study.examples
                named = names_in(reduction.cells, plan.dataset, user_ids=shown == "user_ids")
                reduction.names = Names() if shown == "none" else named
                write_outputs(folder, reduction)
    return Results(reduction, plan.study)


def load(out: Path) -> Results:
    """Open the results folder at the path or URI `out`, whether or not its run has finished."""
    return Results(Reduction(Folder.at(out)))


def fit(results: Results | Path, method: str | None = None, **options: Any) -> Model:
    """Refit an entry on all the data, and return it as a model.

    `results` is a `Results` or its folder. `method` names the entry, and is the verdict's choice by default.
    `options` are the keywords of `Results.fit`, such as `out`.
    """
    return (results if isinstance(results, Results) else load(results)).fit(method, **options)


def read_study(study: Path | Mapping[str, Any], data_folder: Path | None = None, **settings: Any) -> Study:
    """A study file or mapping, with `settings` laid over it."""
    return build_study(_given(study, data_folder), settings)


def _given(study: Path | Mapping[str, Any], data_folder: Path | None) -> Mapping[str, Any]:
    if not isinstance(study, Mapping):
        given = read_study_file(os.fspath(study), None if data_folder is None else os.fspath(data_folder))
        return upgraded_study(given) if has_manifest(Folder.holding(os.fspath(study))[0]) else given
    if data_folder is not None:
        raise InputError("A data folder goes with a study file. Without one, give the tables' own paths.")
    return study


def _stored_study(out: Path | None) -> Mapping[str, Any]:
    if out is None:
        raise InputError("add_methods adds to the study in a results folder. Name that folder as `out`.")
    read_manifest(folder := Folder.at(out))
    return _given(folder.address(STUDY), None)


def announced_plan(study: Study, log: Console) -> Plan:
    """A study's plan. Making it imports and builds the plug-ins, so they are named first."""
    console.facts(log, plugin_facts(study))
    return make_plan(study, teller(quiet=log.quiet))


def _compute(plan: Plan, manifest: Manifest, folder: Folder, runner: Runner, log: Console) -> None:
    found = resumption(folder, manifest, outputs_of(manifest))
    facts = [("Note", note) for note in found.notes]
    if found.done:
        facts.append(("Resume", f"{len(found.done):,} of the {plan.cells:,} cells are in {folder.name} already"))
    console.facts(log, facts)
    if len(found.done) == plan.cells:
        found.begin(folder, study_text(plan))
        return
    left, running = plan.with_cells_left(found.done), RunningCalls()
    runner.check(left)
    contestant = found.stored.contestant if found.stored else None
    with (
        progress(log, plan, found.done, running) as advance,
        runner.run(left, trial_calls(left, found.done, contestant), running) as run,
    ):
        # Only now, since a study that the cluster refuses must leave the folder as it was.
        found.begin(folder, study_text(plan))
        with CellWriter(folder, manifest).saving() as writer:
            for cells in run:
                writer.add(cells)
                advance(cells)
