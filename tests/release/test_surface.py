"""A program that was written against release 0.1.0 finds all that it named."""

import pickle
from importlib import import_module
from pkgutil import resolve_name

import pytest

import coldray
from tests.release import surface
from tests.release.recorded import SURFACE
from tests.release.studies import RECORDED
from tests.support import quick

# Parts that the release's docs called internal, and whose job is now divided otherwise.
REPLACED = {
    "coldray.metrics.expectation": "add_metrics",
    "coldray.metrics.names": "user_metrics item_metrics all_metrics",
    "coldray.metrics.ranking": "counts means",
    "coldray.results.shards": "read_shards",
    "coldray.results.store": "begin",
    "coldray.splitting.audit": "check_independence",
    "coldray.splitting.kinds": "draw_roles",
    "coldray.splitting.partition": "Hidden partition",
    "coldray.splitting.population": "Population populate",
    "coldray.study.measuring": "Layout Exam set_exam",
    "coldray.study.splitter": "Splitter",
    "coldray.study.tasks": "CellTask DonorTask SplitTask split_tasks split_memory donor_memory cell_memory "
    "largest_task check_memory",
    "coldray.study.work": "prepare_split",
}


def accepts_the_same_calls(now, then):
    """Every old parameter is there, in its place and with its default, and no new one is required."""
    if then is None or now is None:
        return then is None
    by_position = [one for one in then if one[1].startswith("POSITIONAL")]
    added = [one for one in now if one not in then]
    required = [name for name, kind, default in added if default is None and not kind.startswith("VAR")]
    return now[: len(by_position)] == by_position and all(one in now for one in then) and not required


def test_a_changed_signature_is_noticed():
    then = surface.parameters(lambda a, b=1: None)
    assert accepts_the_same_calls(surface.parameters(lambda a, b=1, c=2: None), then)
    for changed in (lambda a, b=2: None, lambda a, c=2, b=1: None, lambda a, b=1, *, c: None, lambda a: None):
        assert not accepts_the_same_calls(surface.parameters(changed), then)


def test_every_exported_name_is_exported():
    assert set(SURFACE["exported"]) <= set(coldray.__all__)


@pytest.mark.parametrize("home", SURFACE["signatures"])
def test_a_public_class_or_function_takes_the_same_calls_at_the_same_path(home):
    now = surface.members(resolve_name(home))
    changed = [
        name
        for name, then in SURFACE["signatures"][home].items()
        if name not in now or not accepts_the_same_calls(now[name], then)
    ]
    assert changed == []


@pytest.mark.parametrize("module", SURFACE["defined"])
def test_what_a_module_defined_can_be_imported_from_it(module):
    names = set(SURFACE["defined"][module].split())
    if kept := names - set(REPLACED.get(module, "").split()):
        assert {name for name in names if hasattr(import_module(module), name)} == kept


def test_an_old_path_gives_the_very_object_that_the_new_one_does():
    from coldray.data.settings import TableFile

    from coldray.methods import Linmap

    assert TableFile is resolve_name("coldray.ingest.settings:TableFile")
    assert pickle.loads(pickle.dumps(Linmap(3.0))) == resolve_name("coldray.methods.regression:Linmap")(3.0)
    with pytest.raises(ImportError):
        from coldray.data.settings import NeverThere  # noqa: F401


@pytest.mark.parametrize(("section", "today"), [("flags", surface.flags), ("study keys", surface.study_keys)])
def test_every_flag_and_study_key_is_there_with_its_default(section, today):
    now = today()
    for where, then in SURFACE[section].items():
        assert then.items() <= now[where].items(), where


def test_every_output_starts_with_the_columns_that_it_had(tmp_path):
    quick((RECORDED / "interactions.csv", RECORDED / "items.csv"), folds=2, out=tmp_path)
    now = surface.columns(tmp_path)
    assert {name: now[name][: len(then)] for name, then in SURFACE["columns"].items()} == SURFACE["columns"]
