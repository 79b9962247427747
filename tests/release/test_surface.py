"""A program that was written against release 0.1.0 finds all that it named."""

import pickle
from importlib import import_module
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import sparse

import coldray
from coldray._moved import REPLACED
from tests.release import surface
from tests.release.recorded import SURFACE
from tests.release.studies import RECORDED
from tests.support import quick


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
    gone = REPLACED.get(module.removeprefix("coldray."), [""])[0].split()
    for name in SURFACE["defined"][module].split():
        if name in gone:
            with pytest.raises(ImportError, match="replaced by coldray"):
                getattr(import_module(module), name)
        else:
            assert hasattr(import_module(module), name), name


def test_functions_whose_successors_take_other_arguments_take_the_old_ones():
    from coldray.analysis.intervals import Design, Series, estimate
    from coldray.metrics.names import all_metrics, parse_objective, user_metrics
    from coldray.metrics.ranking import Truth, rank

    assert (parse_objective("NDCG@5"), parse_objective("auc")) == (("ndcg@5", 5), ("auc", None))
    assert all_metrics([1])[-3:] == ["coverage@1", "gini@1", "auc_pooled"]
    scores = coldray.Scores.product(np.ones((1, 1)), np.array([[3.0, 2, 1]]))
    means = rank(scores, Truth(sparse.csr_array([[0, 1, 0]])), (1, 2), expose=True).whole.user_means()
    assert means[user_metrics((1, 2)).index("mrr@2")] == 0.5
    assert estimate(Series(np.array([1.0, 3.0])), Design("kfold", 2, 0.5)).mean == 2


def test_the_tables_of_built_ins_work_as_dicts():
    from coldray.methods import METHODS, Linmap

    mine = METHODS.copy() | {"one": Linmap}
    mine["two"] = Linmap
    assert (mine["one"], mine["two"], "one" in METHODS) == (Linmap, Linmap, False)
    assert {"METHODS", "Linmap"} <= set(import_module("coldray.methods").__all__)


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
