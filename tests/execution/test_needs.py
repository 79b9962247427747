"""What a donor or method says that it needs."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import coldray
from coldray import Needs
from coldray.study.demands import Capacity, unmet_need
from tests.support import plan_of, quick

ON_RAY = """
import os, sys, warnings
import numpy as np
import ray
import coldray
from coldray.execution import cluster
from coldray.execution.embedded import embedded_ray

class Reports:
    def __init__(self, **needs):
        self.needs = coldray.Needs(**needs)
    def fit(self, given, rng):
        has = ray.get_runtime_context().get_assigned_resources()
        raise ValueError(f"cpus {has['CPU']:g}, gpus {has.get('GPU', 0):g}, GiB {has['memory'] // 2**30:g}")

def run(**settings):
    try:
        given = {"seeds": 1, "split": {"kind": "holdout"}, "quiet": True, "methods": ["linmap"], **settings}
        print(*coldray.evaluate(*sys.argv[1:3], **given).cells()["reason"])
    except coldray.InputError as error:
        print(error)

honest = ray.init
ray.init = lambda **options: honest(**options, num_gpus=1)
with embedded_ray(2):
    run(methods=[Reports(cpus=2, gpus=0.5, memory=2**30)])
    run(donors=[Reports(gpus=1)])
    run(methods=[Reports(gpus=2)], out=sys.argv[3])
    run(methods=[Reports(cpus=2)], cpus=1)
cluster.PATIENCE_SECONDS, cluster._REFRESH_SECONDS = 1, 0
with embedded_ray(0), warnings.catch_warnings(record=True) as caught:
    run()
    print(*(one.message for one in caught))
"""


def test_needs_reach_ray_and_those_that_it_cannot_meet_end_in_a_message(files, tmp_path, start):
    process = start(sys.executable, "-c", ON_RAY, *files, tmp_path / "out")
    output = process.communicate(timeout=300)[0]
    for expected in (
        "ValueError: cpus 2, gpus 0.5, GiB 1",
        "the donor failed: ValueError: cpus 1, gpus 1, GiB 0",
        "The method Reports needs 2 GPU(s), and the largest Ray node has 1.",
        "The method Reports needs 2 CPUs, and the largest Ray node gives it 1.",
        "has no node with a CPU for tasks. Waiting up to 1 s",
        "No node came in 1 s.",
    ):
        assert expected in output
    assert not (tmp_path / "out" / "manifest.json").exists()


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
    with pytest.raises(coldray.InputError, match="needs 9999 CPUs, and this machine gives it"):
        quick(tables, methods=[CountsThreads(9_999)], out=tmp_path / "out", serial=False)
    assert not (tmp_path / "out").exists()


class NeedsBoth:
    needs = Needs(cpus=8, gpus=1)

    def fit(self, train, rng):
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def test_one_machine_must_meet_all_of_a_need(tables):
    plan, apart = plan_of(tables, methods=[NeedsBoth()]), [Capacity(8, 0, 2**32), Capacity(2, 1, 2**32)]
    assert "no one machine has all three" in unmet_need(plan, apart, "the largest node")
    assert unmet_need(plan, [*apart, Capacity(8, 1, 2**32)], "the largest node") is None


@pytest.mark.parametrize("bad", [{"cpus": 0}, {"cpus": 1.5}, {"gpus": 1.5}, {"gpus": -1}, {"memory": "4 GB"}])
def test_an_impossible_need_is_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        Needs(**bad)
