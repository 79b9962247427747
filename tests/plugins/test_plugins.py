import sys
import textwrap
import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import yaml

import coldray
from coldray import Scores, Size
from coldray.plugins.loader import fingerprint
from coldray.testing import check_donor, check_method
from tests.support import SHARP_NEIGHBOURS, SMALL_ALS, quick


@dataclass(frozen=True)
class Faulty:
    fault: str

    def fit(self, train, rng):
        shape = lambda cold: (train.warm.users, len(cold))  # noqa: E731
        match self.fault:
            case "raises":
                raise KeyError("no such thing")
            case "exits":
                sys.exit(3)
            case "writes factors":
                train.factors[1][:] = 0
            case "writes content":
                train.warm.content.blocks[0].values[:] = 0
            case "writes weights":
                train.warm.weights.data[:] = 0
            case "writes interactions":
                train.warm.interactions.data[:] = 0
            case "writes labels":
                train.validation.labels.data[:] = 0
        return {
            "nan": lambda cold: np.full(shape(cold), np.nan),
            "infinity": lambda cold: np.full(shape(cold), np.inf),
            "shape": lambda cold: np.zeros(shape(cold)[::-1]),
            "block shape": lambda cold: Scores.blockwise(shape(cold), lambda users: np.zeros((len(users), 1))),
            "nothing": lambda cold: None,
        }[self.fault]


FAULTS = {
    "nan": "NaN or infinity",
    "infinity": "NaN or infinity",
    "shape": "not (users, items)",
    "block shape": "not (users, items)",
    "nothing": "returned NoneType",
    "raises": "KeyError: 'no such thing' (in fit, line",
    "exits": "SystemExit",
    **{f"writes {what}": "read-only" for what in ("factors", "content", "weights", "interactions", "labels")},
}


def test_a_faulty_method_fails_visibly_and_harms_no_other(tables):
    faulty = [{"name": Faulty(fault), "label": fault} for fault in FAULTS]
    results = quick(tables, methods=[*faulty, "stacking_plus"], folds=2)
    cells = results.cells().set_index("method")
    for fault, reason in FAULTS.items():
        assert set(cells.loc[fault, "status"]) == {"failed"}
        assert reason in cells.loc[fault, "reason"].iloc[0]
    assert results.per_split().equals(quick(tables, methods=["stacking_plus"], folds=2).per_split())
    assert "24 of 28 cells failed" in results.verdict.sentence


@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - {"exits"}))
def test_check_method_names_the_fault(fault):
    with pytest.raises(AssertionError) as caught:
        check_method(Faulty(fault))
    assert FAULTS[fault] in str(caught.value)


class Unseeded:
    def fit(self, given, rng):
        if isinstance(given, coldray.Warm):
            return np.random.default_rng().random(given.weights.shape)
        return lambda cold: np.random.default_rng().random((given.warm.users, len(cold)))


class Relative:
    def fit(self, train, rng):
        return lambda cold: (
            np.tile(cold.narrow[:, -3] - cold.narrow.mean(), (train.warm.users, 1)) + cold.narrow[0].argmax()
        )


def test_the_checks_catch_unseeded_randomness_and_items_that_affect_each_other():
    for check in (check_method, check_donor):
        with pytest.raises(AssertionError, match="Draw all randomness from rng"):
            check(Unseeded())
    with pytest.raises(AssertionError, match="changed the scores of others"):
        check_method(Relative())


@dataclass(frozen=True)
class Unstable:
    """A donor whose factors are NaN on about half of the splits."""

    def fit(self, warm, rng):
        left = np.full((warm.users, 2), np.nan if rng.random() < 0.5 else 1.0)
        return Scores.product(left, rng.random((2, len(warm.content))))


def test_nan_factors_are_a_clear_donor_failure_and_no_silent_mean(tables):
    results = quick(tables, donors=[Unstable(), SMALL_ALS], seeds=2)
    failed = results.cells().query("status == 'failed'")
    assert 0 < len(failed) < 10 and set(failed["donor"]) == {"Unstable"}
    assert set(failed["reason"]) == {"the donor failed: ValueError: its factors or scores hold NaN or infinity"}
    assert f"Unstable/linmap, {len(failed)} of 10 cells: the donor failed" in str(results)
    assert results.summary("auc").set_index("donor").loc["Unstable", "splits"] == 10 - len(failed)
    assert results.compare("Unstable/linmap", "als/linmap").splits == 10 - len(failed)


class Greedy:
    def fit(self, train, rng):
        raise AssertionError("should never run")

    def memory(self, size: Size):
        return 10**12 * size.warm


def test_a_task_that_fits_no_memory_is_refused_before_anything_is_written(tables, tmp_path):
    with pytest.raises(coldray.InputError, match=r"The method Greedy needs .* GiB"):
        quick(tables, methods=[Greedy()], out=tmp_path / "out", serial=False)
    assert not (tmp_path / "out").exists()


def test_ease_on_a_huge_catalogue_is_refused():
    items = np.arange(500_000)
    tables = pd.DataFrame({"user": items % 999, "item": items}), pd.DataFrame({"item": items, "price": items % 7})
    with pytest.raises(coldray.InputError, match=r"The donor ease needs .* GiB"):
        quick(tables, donors=["ease"])


@pytest.fixture
def study(files, tmp_path):
    (tmp_path / "mine.py").write_text(SHARP_NEIGHBOURS)
    given = {
        "data": dict(zip(("interactions", "items"), files, strict=True)),
        "methods": ["linmap", {"name": "mine.py:SharpNeighbours", "params": {"k": 5}}],
        "donors": [SMALL_ALS],
        "seeds": 1,
        "tune": False,
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(given))
    return lambda: coldray.run(tmp_path / "study.yaml", out=tmp_path / "out", serial=True, quiet=True)


def test_editing_a_plug_in_runs_its_cells_again_and_no_others(study, tmp_path):
    def seconds(results):
        return results.cells().groupby("method")["fit_seconds"].sum()

    first = study()
    assert seconds(study()).equals(seconds(first))
    (tmp_path / "mine.py").write_text(SHARP_NEIGHBOURS.replace("power: float = 2.0", "power: float = 9.0"))
    edited = study()
    assert (seconds(edited) != seconds(first)).to_dict() == {
        "SharpNeighbours": True,
        "grouped_most_popular_pers": False,
        "linmap": False,
    }
    assert not edited.per_split().equals(first.per_split())
    assert len(coldray.load(tmp_path / "out").cells()) == 15


def test_a_plug_in_can_be_named_by_its_module(tables, tmp_path, monkeypatch):
    (tmp_path / "team").mkdir()
    (tmp_path / "team" / "cold.py").write_text(SHARP_NEIGHBOURS)
    monkeypatch.syspath_prepend(tmp_path)
    results = quick(tables, methods=["team.cold:SharpNeighbours"])
    assert results.summary("auc").set_index("method").loc["SharpNeighbours", "mean"] > 0.53


NOTEBOOK = """
import numpy as np
SCALE, UNRELATED = 2, 1
def helper(x):
    return x * SCALE + 1
class Mine:
    def __init__(self):
        self.table = np.arange(3)
    def fit(self, train, rng):
        return [helper(x) for x in self.table]
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("2, 1", "3, 1", True),
        ("SCALE + 1", "SCALE - 1", True),
        ("arange(3)", "arange(4)", True),
        ("2, 1", "2, 5", False),
        ("import numpy", "# A comment.\n\nimport numpy", False),
    ],
)
def test_a_class_without_a_file_is_fingerprinted_by_the_code_that_it_reaches(old, new, matters):
    def of(source):
        namespace = {"__name__": "__main__"}
        exec(textwrap.dedent(source), namespace)
        return fingerprint(namespace["Mine"]())

    assert (of(NOTEBOOK) != of(NOTEBOOK.replace(old, new))) == matters


class Plain:
    def __init__(self, k=1, layers=(1,)):
        self.k, self.layers, self.twice = k, layers, 2 * k

    def fit(self, train, rng):
        return lambda cold: train.scores.mix(coldray.nearest(train.warm.content, cold, self.twice))


class Forgetful(Plain):
    def __init__(self, half=1):
        super().__init__(half)


def test_a_grid_reaches_what_a_plain_class_derives_from_its_arguments(tables, tmp_path):
    grid = {"k": [20], "layers": [(5,), (20, 3)]}
    methods = [{"name": Plain, "grid": grid}, {"name": "knn_score_avg", "params": {"k": 40}}]
    results = quick(tables, methods=methods, tune=True, weigh_features=False, out=tmp_path)
    assert results.compare("Plain", "knn_score_avg", "auc").gain == pytest.approx(0, abs=1e-4)
    assert "[5]" in (tmp_path / "tuning.csv").read_text()


def test_a_class_that_cannot_be_built_again_is_neither_tuned_nor_refitted_from_its_name(tables, files, tmp_path):
    with pytest.raises(coldray.InputError, match="cannot be tuned"):
        quick(tables, methods=[{"name": Forgetful(20), "grid": {"half": [3, 4]}}], tune=True)
    quick(files, methods=[Forgetful(20)], out=tmp_path)
    with pytest.raises(coldray.InputError, match="ran as a Python object"):
        coldray.load(tmp_path).predict(tables[1], method="Forgetful")


def test_arguments_whose_digits_run_together_have_different_fingerprints():
    assert fingerprint(Plain(layers=(1, 16))) != fingerprint(Plain(layers=(11, 6)))


class HoldsALock:
    def fit(self, warm, rng):
        lock = threading.Lock()
        return Scores.blockwise(warm.weights.shape, lambda users: lock and warm.weights[users])


def test_a_donor_whose_scores_cannot_be_shared_fails_only_its_own_cells(tables):
    cells = quick(tables, donors=[HoldsALock(), SMALL_ALS]).cells()
    assert set(cells.query("status == 'failed'")["donor"]) == {"HoldsALock"} and (cells["status"] == "ok").sum() == 10
