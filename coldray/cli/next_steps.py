"""The command to run next: chosen by what was found, with the options that were given, and ready to paste.

The usual path is fetch, check, run, launch, warmup, fit, predict.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from coldray.cli.group import main, tell, tell_command
from coldray.cli.options import FOLDERS, as_settings, as_study
from coldray.errors import InputError
from coldray.utils.phrases import plural

if TYPE_CHECKING:
    from coldray.analysis.reduction import Reduction
    from coldray.serving.card import Card
    from coldray.study.config.model import Study

# These say what one run is to do, and nothing of the study.
_OF_ONE_RUN = {"out": None, "add_methods": None, "ablate": None}
_MOST_READ_AGAIN = {"interaction rows": 1_000_000, "item rows": 50_000}
_HIDDEN_AT_RANDOM = "These items were hidden at random, and ranked among themselves."


@dataclass(frozen=True)
class Step:
    """`words` follow `coldray`."""

    why: str
    words: list[str]


def suggest(*steps: Step) -> None:
    for place, step in enumerate(steps):
        tell(f"\n{'Then' if place else 'Next'}: {step.why}")
        tell_command(step.words)


def carrying(command: str, *arguments: str, **changes: Any) -> list[str]:
    """A command with all the options of the running one that it takes too. A change to None takes one away."""
    context = click.get_current_context()
    given = {
        name: value
        for name, value in context.params.items()
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    } | changes
    options = [one for one in main.commands[command].params if isinstance(one, click.Option)]
    words = [word for one in options if given.get(one.name or "") is not None for word in _spelled(one, given)]
    return [command, *(f"./{one}" if one.startswith("-") else one for one in arguments), *words]


def _spelled(option: click.Option, given: dict[str, Any]) -> list[str]:
    value = given[option.name or ""]
    if option.is_flag:
        return option.opts[:1] if value else option.secondary_opts[:1]
    values = value if option.multiple else [",".join(map(str, value)) if isinstance(value, list) else value]
    return [word for one in values for word in (option.opts[0], str(one))]


def try_public_data() -> Step:
    why = "try real data.\nFor tables of your own, start with `coldray check INTERACTIONS ITEMS`."
    return Step(why, ["fetch", "ml-latest-small"])


def after_list() -> Step:
    return Step("try some of them on synthetic data.", ["demo", "--methods", "content_knn,linmap"])


def after_fetch(study_file: str) -> Step:
    return Step("see what is read, and what a run would take.", ["check", study_file])


def after_check(inputs: tuple[str, ...], scenario: str, saved: str | None) -> Step:
    command = scenario if scenario in FOLDERS else "run"
    # A saved study holds all the options but the machine's.
    dropped = dict.fromkeys(click.get_current_context().params.keys() - {"cpus", "serial"}) if saved else {}
    return Step(
        "if that is your data as you know it, run the study.",
        carrying(command, *[saved] if saved else inputs, **dropped),
    )


def after_splits(inputs: tuple[str, ...]) -> Step:
    why = "train your model on each split, and name its files in the study file (docs/own-models.md). Then run it."
    return Step(why, carrying("run", *inputs, out=None))


def after_run(reduction: "Reduction", study: "Study", inputs: tuple[str, ...], out: str) -> list[Step]:
    """What would settle this study, if anything, and then the next question that its data can answer."""
    command, manifest = click.get_current_context().info_name or "run", reduction.manifest
    steps = [Step(why, carrying(command, *_given_inputs(), **more)) for why, more in _unsettled(reduction)]
    inputs = inputs if click.get_current_context().params["add_methods"] is None else (_study_file(out),)

    def then(scenario: str, **changes: Any) -> list[str]:
        return carrying(scenario, *inputs, **_OF_ONE_RUN | changes | {"out": _folder_beside(out, scenario)})

    if not manifest.comparisons and manifest.design.at_random and study.data.time:
        baseline = manifest.entries[manifest.baseline]
        # A launch may add a donor, and a method's name alone would then stand for two entries.
        in_full = {"baseline": f"{baseline.donor}/{baseline.method}"} if baseline.donor in manifest.donors else {}
        if not (refusal := _refusal(launch := then("launch", **in_full | _of_launch(study, inputs)), reduction)):
            why = f"replay a launch. {_HIDDEN_AT_RANDOM} The data has times, so see how later ones do in a whole list."
            return [*steps, Step(why, launch)]
        tell(f"\n{_HIDDEN_AT_RANDOM} The data has times, but a launch would be refused as it is: {refusal}")
    if steps:
        return steps
    if not reduction.warming and not _refusal(warmup := then("warmup"), reduction):
        return [Step("find after how many interactions a new item no longer needs its content.", warmup)]
    return [_best_to_fit(reduction, out)]


def after_report(reduction: "Reduction", folder: str) -> list[Step]:
    """A folder may be a stranger's, so nothing that its study names is read or run here."""
    if not _table(reduction, "interactions"):
        return [try_public_data()]
    again = ["run", _study_file(folder), "--out", folder]
    steps = [Step(why, again + carrying("run", **more)[1:]) for why, more in _unsettled(reduction)]
    return steps or [_fitting(folder)]


def after_compare(folders: tuple[str, ...], written: tuple[str, ...]) -> Step:
    if any(file.lower().endswith(".html") for file in written):
        return Step("see the first study's own leaderboard, and what to do with it.", ["report", folders[0]])
    return Step("write this as a page with figures.", carrying("compare", *folders, out=["comparison.html"], form=None))


def after_fit(reduction: "Reduction", card: "Card", model: str, items: str | None) -> Step:
    whole = card.whole_lists is not None and card.whole_lists.policy != "none"
    shape = ["--whole-list"] if whole else ["--by", "user", "--top", "10"]
    plugins = [word for home in card.plugins.values() for word in ("--plugin", home)]
    why = "rank new items for each user. The study's own items stand in for them here: put your table in their place."
    table = items or _table(reduction, "items") or "NEW_ITEMS"
    return Step(why, ["predict", model, table, *shape, *plugins, "--out", "top.csv"])


def after_refit(folder: str) -> Step:
    return Step(
        "save a model, so that no prediction has to fit it again.", carrying("fit", folder, out=_model_of(folder))
    )


def after_predict(card: "Card", model: str, new_items: str, by: str) -> Step:
    if card.vector_width:
        why = "to serve from a vector index, export the vectors."
        return Step(why, carrying("vectors", model, new_items, out=_renamed(model, "vectors")))
    other, why = ("item", "each new item's best users") if by == "user" else ("user", "each user's best new items")
    fitted = dict.fromkeys(("method", "whole_list", "policy"))
    return Step(f"list {why}.", carrying("predict", model, new_items, by=other, out=f"by-{other}.csv", **fitted))


def after_vectors(model: str, new_items: str) -> Step:
    why = "list each user's exact best, to test your index against."
    return Step(why, carrying("predict", model, new_items, by="user", top=10, out="exact.csv"))


def _unsettled(reduction: "Reduction") -> Iterator[tuple[str, dict[str, Any]]]:
    """The reason to run a study again, if there is one, and the options that change."""
    from coldray.analysis.stats.significance import seeds_to_settle

    manifest, outcome = reduction.manifest, reduction.verdict.outcome
    statuses = [reduction.status, *([reduction.ablation.status] if reduction.ablation else [])]
    failed, missing = (sum(status[word].sum() for status in statuses) for word in ("failed", "missing"))
    if failed:
        yield f"mend the cause of the {plural(failed, 'failed cell')}, and run again. The others are kept.", {}
    elif missing:
        yield f"finish the study, which lacks {plural(missing, 'cell')}.", {}
    elif outcome == "inconclusive" and manifest.design.seeds_draw:
        rivals = [entry for entry in reduction.cells.measured if entry != manifest.baseline]
        gains = {entry: reduction.overall.gain(entry, manifest.baseline, manifest.metric) for entry in rivals}
        if more := seeds_to_settle(gains, len(manifest.seeds)):
            yield "add seeds, which may settle it. Only the new ones run.", {"seeds": len(manifest.seeds) + more}


def _of_launch(study: "Study", inputs: tuple[str, ...]) -> dict[str, Any]:
    """A study file may pin the defaults of `run`, as one that `check` saved does."""
    from coldray.report.formats import launch_flags

    usual = [donor.model_dump(exclude_defaults=True) for donor in study.donors] == [{"name": "als"}]
    return launch_flags(seeds=len(study.seeds), with_donors=usual) if len(inputs) == 1 else {}


def _refusal(words: list[str], reduction: "Reduction") -> str:
    """Why a scenario's command would be refused, if it would. Only its plan can tell, so the data is read again.

    Large data is spared that wait, and seldom has too little for a scenario.
    """
    if any(reduction.manifest.counts[rows] > most for rows, most in _MOST_READ_AGAIN.items()):
        return ""
    from coldray.api.studies import read_study
    from coldray.study.plan import make_plan, read_external_files

    scenario, *arguments = words
    options = dict(main.commands[scenario].make_context(scenario, arguments).params)
    inputs = options.pop("inputs")
    for key in (*_OF_ONE_RUN, "address", "cpus", "serial"):
        del options[key]
    try:
        with warnings.catch_warnings(action="ignore"):
            study = read_study(as_study(inputs), scenario=scenario, **as_settings(options))
            read_external_files(make_plan(study, audited=False))
    except InputError as error:
        return str(error)
    return ""


def _best_to_fit(reduction: "Reduction", out: str) -> Step:
    """A launch is the best guide, and then a run. A warm-up judges popular items alone."""
    from coldray.analysis.reduction import Reduction
    from coldray.storage.folder import Folder

    if not reduction.warming and not reduction.manifest.design.moments:
        return _fitting(out)
    launch = _study_beside(reduction, out, "launch") if reduction.warming else out
    run = _study_beside(reduction, out, "run")
    if launch and run:
        with suppress(InputError):
            if doubt := _doubt(Reduction(Folder.at(launch)) if reduction.warming else reduction, run):
                return _fitting(run, f" The launch {doubt}.")
    return _fitting(launch or run or out)


def _doubt(launch: "Reduction", run: str) -> str:
    """Why the choice in the folder `run` is better than the launch's, if it is."""
    from coldray.analysis.reduction import Reduction
    from coldray.storage.folder import Folder

    is_open = launch.verdict.outcome not in ("better", "worse")
    if not is_open and not launch.manifest.has_thin_windows:
        return ""
    of_run = Reduction(Folder.at(run)).verdict
    if of_run.outcome != "better" or of_run.best == launch.verdict.best:
        return ""
    return "named no winner" if is_open else "chose another method, but on thin windows"


def _study_beside(reduction: "Reduction", out: str, command: str) -> str | None:
    """A command's folder beside this one, if it holds a study of the same data."""
    from coldray.results.resume import read_manifest
    from coldray.storage.folder import Folder

    folder = _folder_beside(out, command) or FOLDERS[command]
    with suppress(InputError):
        if read_manifest(Folder.at(folder)).counts.items() >= _size(reduction).items():
            return folder
    return None


def _size(reduction: "Reduction") -> dict[str, int]:
    return {key: reduction.manifest.counts[key] for key in ("interaction rows", "item rows", "users")}


def _fitting(folder: str, reason: str = "") -> Step:
    why = f"refit the choice of {folder} on all the data, and save it as a model.{reason}"
    return Step(why, ["fit", folder, "--out", _model_of(folder)])


def _given_inputs() -> tuple[str, ...]:
    return click.get_current_context().params["inputs"]


def _table(reduction: "Reduction", key: str) -> str | None:
    """The path of a stored study's table. One that was a DataFrame has none."""
    from coldray.study.config.file import parse_study

    with suppress(InputError, LookupError, TypeError):
        table = parse_study(reduction.study.encode(), "study.yaml")["data"][key]
        path = table if isinstance(table, str) else table["path"]
        return str(path).removeprefix(os.getcwd() + os.sep)
    return None


def _study_file(folder: str) -> str:
    from coldray.storage.locations import inside

    return inside(folder, "study.yaml")


def _folder_beside(out: str, command: str) -> str | None:
    """None where a command's own default will do."""
    return None if out in FOLDERS.values() else _renamed(out, "" if command == "run" else command)


def _model_of(folder: str) -> str:
    return "coldray-model" if folder in FOLDERS.values() else _renamed(folder, "model")


def _renamed(folder: str, ending: str) -> str:
    """A folder beside this one: `films` leads to `films-launch`, and that to `films-warmup`."""
    from coldray.storage.locations import split_query

    place, query = split_query(folder)
    place = place.rstrip("/")
    place = os.path.abspath(place) if os.path.basename(place) in (".", "..") else place
    for earlier in ("launch", "warmup", "model"):
        place = place.removesuffix(f"-{earlier}")
    return "-".join(filter(None, [place, ending])) + query
