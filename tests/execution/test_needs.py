"""What a donor or method says that it needs."""

from dataclasses import dataclass

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import coldray
from coldray import Needs
from coldray.study.demands import Capacity, unmet_need
from tests.support import plan_of, quick


@dataclass(frozen=True)
class CountsThreads:
    cpus: int = 1
    needs_donor = False

    def needs(self, size):
        return Needs(cpus=self.cpus, memory=size.warm)

    def fit(self, train, rng):
        raise coldray.Unsupported(str(max(pool["num_threads"] for pool in threadpool_info())))


def test_a_method_gets_a_thread_for_each_cpu_that_it_needs(tables):
    methods = [{"name": CountsThreads(cpus), "label": f"on {cpus}"} for cpus in (1, 2)]
    cells = quick(tables, methods=methods, folds=2, cpus=2).cells().query("status == 'skipped'")
    assert dict(zip(cells["method"], cells["reason"], strict=True)) == {"on 1": "1", "on 2": "2"}


def test_more_cpus_than_this_machine_has_are_refused_before_anything_is_written(tables, tmp_path):
    with pytest.raises(coldray.InputError, match=r"needs 9,999 CPU.*, and this machine gives it"):
        quick(tables, methods=[CountsThreads(9_999)], out=tmp_path / "out", serial=False)
    assert not (tmp_path / "out").exists()


@dataclass(frozen=True)
class NeedsTwoCpus:
    needs = Needs(cpus=2)
    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def test_a_resumed_study_is_refused_only_for_the_needs_of_the_cells_that_are_left(tables, tmp_path, no_outputs):
    quick(tables, methods=[NeedsTwoCpus()], folds=2, cpus=2, out=tmp_path)
    resumed = {"methods": [NeedsTwoCpus(), "random"], "folds": 2, "cpus": 1, "out": tmp_path}
    assert quick(tables, **resumed).cells()["status"].tolist() == ["ok"] * 6
    with pytest.raises(coldray.InputError, match="NeedsTwoCpus needs 2 CPU"):
        quick(tables, **resumed, seeds=2)


class NeedsBoth:
    needs = Needs(cpus=8, gpus=1)

    def fit(self, train, rng):
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def test_one_machine_must_meet_all_of_a_need(tables):
    plan, apart = plan_of(tables, methods=[NeedsBoth()]), [Capacity(8, 0, 2**32), Capacity(2, 1, 2**32)]
    assert "gives it 8 CPU(s) and 4 GiB or 2 CPU(s), 1 GPU(s) and 4 GiB" in unmet_need(plan, apart, "the largest node")
    assert unmet_need(plan, [*apart, Capacity(8, 1, 2**32)], "the largest node") is None


@pytest.mark.parametrize("bad", [{"cpus": 0}, {"cpus": 1.5}, {"gpus": 1.5}, {"gpus": -1}, {"memory": "4 GB"}])
def test_an_impossible_need_is_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        Needs(**bad)
