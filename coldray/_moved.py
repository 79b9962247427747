"""The import paths of release 0.1.0, which go on working. Nothing in the package uses them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_TO_INGEST = ("events", "guessing", "items", "load", "locations", "names", "settings", "times", "values")
_TO_SCENARIOS = ("allocation", "roles", "settings", "strata", "timeline")
_METHODS = ("baselines", "dropoutnet", "ensemble", "history", "kernel_ridge", "neighbours", "regression", "stacking")

# The modules that now hold an old module's names. The old one may still exist, with fewer of them.
MOVED: dict[str, Sequence[str]] = {
    **{f"data.{name}": [f"ingest.{name}"] for name in _TO_INGEST},
    **{f"splitting.{name}": [f"scenarios.{name}"] for name in _TO_SCENARIOS},
    "analysis.intervals": [],
    "data.dataset": ["ingest.ingested"],
    "data.delimited": ["ingest.formats.delimited"],
    "data.encoders": ["data.words"],
    "data.features": ["ingest.features", "data.dataset"],
    "data.layout": ["ingest.formats.layout"],
    "data.tables": ["ingest.tables", "ingest.reading"],
    "donors": ["donors.ease", "donors.factorisation"],
    "methods": [f"methods.{name}" for name in _METHODS],
    "methods.search": ["_adapters"],
    "methods.tuning": ["core.fitting"],
    "metrics.expectation": ["metrics.places"],
    "metrics.names": ["_adapters"],
    "metrics.objective": ["core.scores"],
    "metrics.pooled": ["metrics.exposure"],
    "metrics.ranking": ["metrics.sums", "_adapters"],
    "report.tables": [],
    "report.wording": ["core.words"],
    "results.shards": ["results.stored"],
    "results.store": [],
    "splitting": [],
    "splitting.audit": ["scenarios.audit"],
    "splitting.kinds": ["scenarios.dealing"],
    "splitting.partition": ["scenarios.partition"],
    "splitting.population": ["data.merging"],
    "study.components": ["components.component", "components.entries", "components.resolving", "study.lineup"],
    "study.measuring": ["metrics.measuring"],
    "study.outside": ["outside.models", "scenarios.audit"],
    "study.outside_files": ["outside.files"],
    "study.plugins": ["components.plugins"],
    "study.refit": ["_adapters"],
    "study.splitter": [],
    "study.tasks": [],
    "study.threads": ["core.threads"],
    "study.work": [],
}
RENAMED = {
    "analysis.intervals:Design": "_adapters:design",
    "data.delimited:read_delimited": "_adapters:read_delimited",
    "data.layout:find_layout": "_adapters:find_layout",
    "data.layout:split_rows": "_adapters:split_rows",
    "data.values:from_series": "ingest.values:from_cells",
    "data.encoders:Column": "data.encoders:RawBlock",
    "metrics.ranking:Ranking": "metrics.ranking:Ranked",
    "report.tables:Table": "report.tables:Sheet",
    "study.work:donor_scores": "core.fitting:fit_donor",
}
# Parts that the release's docs called internal, and what has their job now. No alias would do for them.
REPLACED = {
    "metrics.expectation": ("add_metrics", "metrics.places"),
    "metrics.ranking": ("counts means", "metrics.sums.Sums"),
    "results.shards": ("read_shards", "results.stored.read_cells"),
    "results.store": ("begin", "results.store.resumption"),
    "splitting.audit": ("check_independence", "scenarios.scenario.Scenario.audit"),
    "splitting.kinds": ("draw_roles", "scenarios.scenario.Scenario.roles"),
    "splitting.partition": ("Hidden partition", "scenarios.scenario.Scenario.trial"),
    "splitting.population": ("Population populate", "scenarios.scenario.Scenario"),
    "study.measuring": ("Layout Exam set_exam", "scenarios.trial.RankingTask"),
    "study.splitter": ("Splitter", "scenarios.scenario.Scenario"),
    "study.tasks": (
        "CellTask DonorTask SplitTask split_tasks split_memory donor_memory cell_memory largest_task check_memory",
        "study.calls and coldray.study.demands",
    ),
    "study.work": ("prepare_split", "study.work.prepare_trial"),
}


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "coldray" or old not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            spec = ModuleSpec(name, None, is_package=any(one.startswith(f"{old}.") for one in MOVED))
        spec.loader = _Forwarding(old, spec.loader)
        return spec


class _Forwarding(Loader):
    """Loads what is left of a module, and has it look elsewhere for the names that it lacks."""

    def __init__(self, old: str, source: Loader | None) -> None:
        self._old, self._source = old, source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def exec_module(self, module: ModuleType) -> None:
        if self._source:
            self._source.exec_module(module)
        vars(module)["__getattr__"] = self._find

    def _find(self, name: str) -> Any:
        if renamed := RENAMED.get(f"{self._old}:{name}"):
            return resolve_name(f"coldray.{renamed}")
        gone, successor = REPLACED.get(self._old, ("", ""))
        if name in gone.split():
            raise ImportError(f"coldray.{self._old}.{name} was internal, and is replaced by coldray.{successor}.")
        if name == "__all__" and self._old in ("donors", "methods"):
            table = self._old.upper()
            return [table, *(one.__name__ for one in resolve_name(f"coldray.{self._old}:{table}").values())]
        for home in () if name.startswith("__") else MOVED[self._old]:
            if name in (names := vars(import_module(f"coldray.{home}"))):
                return names[name]
        raise AttributeError(f"module 'coldray.{self._old}' has no attribute {name!r}")


def install() -> None:
    sys.meta_path.insert(0, _Finder())
