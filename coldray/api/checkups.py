"""A look at a study's data before anything runs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from coldray.api.studies import announced_plan, read_study
from coldray.ingest.loaded_dataset import ColumnRole
from coldray.report.terminal import checkup, console
from coldray.results.manifest import describe_plan
from coldray.results.study_copy import study_text
from coldray.study.plan import read_external_files
from coldray.utils.threads import usable_cpus


@dataclass(frozen=True, eq=False, repr=False)
class Checkup:
    """What `coldray.check` returns. It prints as `coldray check` does.

    - `roles`: a row for each role, with its `column`, `why`, a few `values` as read, and its `rivals`.
    - `features`: a row for each feature, with its `kind`, its `source` and a few `values` as read.
    - `decisions`: the warnings, each with what to do about it.
    - `details`: the text that `--full` adds.
    - `study`: the text of a study file, with every guess filled in.
    """

    roles: pd.DataFrame
    features: pd.DataFrame
    decisions: list[str]
    details: str
    study: str
    _screen: str

    def __repr__(self) -> str:
        return self._screen


def check(study: Any, items: Any = None, *, cpus: int | None = None, **settings: Any) -> Checkup:
    """Read a study's data, and show what was found and what a run on `cpus` cores would take. Nothing runs.

    Give a study as for `run`, or the interactions and the items as for `evaluate`. Bad input raises `InputError`.
    """
    log = console.open_console(stderr=True)
    log.quiet = True
    given = study if items is None else {"data": {"interactions": study, "items": items}}
    plan = read_external_files(announced_plan(read_study(given, **settings), log))
    manifest = describe_plan(plan)
    return Checkup(
        pd.DataFrame(plan.dataset.reading.roles, columns=list(ColumnRole._fields)).set_index("role"),
        pd.DataFrame(checkup.feature_rows(plan), columns=["feature", "kind", "source", "values"]).set_index("feature"),
        [*manifest.warnings, *manifest.suspects],
        console.captured(lambda out: checkup.print_details(out, plan, manifest)),
        study_text(plan),
        console.captured(lambda out: checkup.print_checkup(out, plan, manifest, cpus or usable_cpus())),
    )
