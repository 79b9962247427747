"""Studies on one Ray that the caller has started: equal results, needs, and workers that die or hang."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import pytest
import ray

import coldray
from coldray import Needs
from coldray.execution.ray import cluster, dispatch
from coldray.execution.ray.dispatch import Dispatcher
from coldray.study.calls import Call
from coldray.study.cell import Cell
from coldray.study.running_calls import RunningCalls
from coldray.trials.discovery import SCENARIOS
from tests.execution.stuck import assert_stuck_calls_fail_once
from tests.execution.watching import assert_undisturbed, wait_for
from tests.support import CONTENT_METHODS, NEURAL, plan_of, quick

pytestmark = pytest.mark.usefixtures("shared_ray", "no_outputs")


def reasons(tables, **settings):
    return " ".join(quick(tables, serial=False, split={"kind": "holdout"}, **settings).cells()["reason"])


class Scribble:
    def fit(self, train, rng):
        train.factors[0][:] = 0


def test_ray_equals_serial_and_a_ray_that_the_caller_started_is_used_and_left_running(tables):
    settings = {"folds": 2, "tune": True, "donors": [{"name": "als", "params": {"factors": 8}}, "ease"]}
    methods = ["linmap", "random", "dropoutnet", "ensemble", "logreg_calib"]
    serial = quick(tables, methods=methods, **settings).per_split()
    on_ray = quick(tables, methods=[Scribble(), *methods[::-1]], serial=False, **settings)
    keys = list(serial.columns[:-1])
    assert serial.set_index(keys).sort_index().equals(on_ray.per_split().set_index(keys).sort_index())
    assert "read-only" in on_ray.cells().query("method == 'Scribble'")["reason"].iloc[0]
    assert ray.is_initialized()
    assert on_ray.cells()["node"].str.endswith(f"/{ray.get_runtime_context().get_node_id()[:8]}").all()


def test_an_ablation_on_ray_equals_the_serial_one(tables):
    settings = {"folds": 2, "ablate": True, "weigh_features": True, "features": {"genres": "tags", "price": "number"}}
    serial, on_ray = (quick(tables, serial=serial, **settings).ablation() for serial in (True, False))
    assert serial["gain"].notna().all() and serial.equals(on_ray)


@pytest.mark.parametrize("scenario", list(SCENARIOS))
def test_every_method_gives_on_ray_what_it_gives_serially(tables, scenario):
    methods = (
        [name for name in CONTENT_METHODS if name not in NEURAL] if scenario == "cold" else ["linmap", "content_knn"]
    )
    settings = {"scenario": scenario, "split": {"kind": "holdout"}, "methods": methods, "tune": True}
    serial, on_ray = (quick(tables, serial=serial, **settings).per_split() for serial in (True, False))
    assert set(serial["method"]) >= set(methods) and serial.equals(on_ray)


def test_a_killed_worker_changes_nothing(study, undisturbed, gate, tmp_path):
    def kill_a_waiting_worker():
        try:
            os.kill(int(wait_for(lambda: list(gate.glob("waiting-*")))[0].name.split("-")[1]), signal.SIGKILL)
        finally:
            (gate / "hold").unlink()

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_a_waiting_worker)
        coldray.run(study, out=tmp_path / "out", quiet=True)
    killing.result()
    assert_undisturbed(tmp_path / "out", undisturbed)


class Reports:
    def __init__(self, **needs):
        self.needs = Needs(**needs)

    def fit(self, given, rng):
        has = ray.get_runtime_context().get_assigned_resources()
        raise ValueError(f"cpus {has['CPU']:g}, gpus {has.get('GPU', 0):g}, GiB {has['memory'] // 2**30:g}")


def test_the_needs_of_a_method_and_of_a_donor_reach_ray(tables):
    assert "ValueError: cpus 2, gpus 0.5, GiB 1" in reasons(tables, methods=[Reports(cpus=2, gpus=0.5, memory=2**30)])
    assert "the donor failed: ValueError: cpus 1, gpus 1, GiB 0" in reasons(tables, donors=[Reports(gpus=1)])


def test_needs_that_ray_cannot_meet_are_refused_before_anything_is_written(tables, tmp_path):
    with pytest.raises(coldray.InputError, match=r"Reports needs .* 2 GPU\(s\) .* gives it 2 CPU\(s\), 1 GPU"):
        reasons(tables, methods=[Reports(gpus=2)], out=tmp_path)
    assert not (tmp_path / "manifest.json").exists()
    with pytest.raises(coldray.InputError, match=r"Reports needs 2 CPU\(s\) .* a Ray node gives it 1 CPU"):
        reasons(tables, methods=[Reports(cpus=2)], cpus=1)


def test_a_cluster_without_a_node_is_waited_for_and_then_given_up_on(tables, monkeypatch):
    monkeypatch.setattr(ray, "nodes", list)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(cluster, "_REFRESH_SECONDS", 0)
    with (
        pytest.warns(UserWarning, match="has no node with a CPU for tasks. Waiting up to 1 s"),
        pytest.raises(coldray.InputError, match="No node came in 1 s"),
    ):
        # The node that is there in truth cannot place this, so it stays in Ray's queue.
        reasons(tables, methods=[Reports(gpus=2)])


def test_a_queue_of_cells_for_the_gpu_holds_up_no_cell_for_a_cpu(tables):
    plan = plan_of(tables)
    key = next(iter(plan.keys(0, 0, 0)))[1]
    for_gpu = [Call(lambda: time.sleep(600), (), Needs(gpus=1), key=key._replace(fold=fold)) for fold in range(20)]
    for_cpu = Call(lambda done: done, (Cell(key, "ok"),), Needs(), key=key)
    with closing(Dispatcher(plan, [[*for_gpu, for_cpu]], None, RunningCalls()).run()) as run:
        assert [cell.status for cell in wait_for(lambda: next(run))] == ["ok"]


def test_a_stuck_cell_or_donor_fails_once_and_waiting_counts_against_no_other(tables, tmp_path):
    assert_stuck_calls_fail_once(tables, tmp_path, serial=False)


class Crash:
    def fit(self, train, rng):
        os._exit(1)


def test_a_cell_that_always_kills_its_worker_fails_alone(tables):
    cells = quick(tables, methods=[Crash()], serial=False, split={"kind": "holdout"}).cells()
    assert cells["status"].tolist() == ["ok", "failed"] and cells["reason"].iloc[1].startswith("WorkerCrashedError")


def test_cpus_caps_every_call_on_a_larger_ray_and_those_that_prepare_splits_too(tables, monkeypatch):
    in_flight, wait = [], ray.wait
    monkeypatch.setattr(
        Dispatcher, "_wait", lambda self: in_flight.append(len(self._in_flight)) or wait(list(self._in_flight))[0]
    )
    quick(tables, serial=False, cpus=1, folds=3)
    # Each split is prepared, and has a donor and two cells.
    assert in_flight == [1] * 3 * 4


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_node_with_another_coldray_stops_the_run_and_none_of_its_cells_is_kept(
    tables, tmp_path, monkeypatch, joins_late
):
    theirs, refuse, calls = cluster.installed(), cluster.Cluster.refuse_other_installs, count()
    driver = os.getpid()
    for module in (cluster, dispatch):
        # It travels to the workers with their tasks.
        monkeypatch.setattr(module, "installed", lambda: "coldray 9.9" if os.getpid() == driver else theirs)
    if joins_late:
        monkeypatch.setattr(cluster.Cluster, "refuse_other_installs", lambda self: next(calls) and refuse(self))
    with pytest.raises(coldray.InputError, match=re.escape(f"has {theirs}, and this driver has coldray 9.9")):
        reasons(tables, out=tmp_path)
    assert (tmp_path / "manifest.json").exists() == joins_late and not list(tmp_path.glob("cells/*"))


@pytest.fixture
def sent(monkeypatch):
    """Takes this Ray for a large one, and lists the functions of the calls that have ended."""
    names, collect = [], Dispatcher._collect
    monkeypatch.setattr(dispatch, "_CPUS_FOR_BUNDLES", 2)

    def noting(self, reference):
        names.append(self._in_flight[reference].call.function.__name__)
        return collect(self, reference)

    monkeypatch.setattr(Dispatcher, "_collect", noting)
    return names


def test_a_large_cluster_gets_whole_trials_which_equal_serial(study, undisturbed, tmp_path, sent):
    coldray.run(study, out=tmp_path / "out", quiet=True)
    assert sent == ["run_bundle"] * 10
    assert_undisturbed(tmp_path / "out", undisturbed)


class CrashesOnce:
    def __init__(self, file):
        self.file = file

    def fit(self, train, rng):
        try:
            os.remove(self.file)
        except FileNotFoundError:
            return lambda cold: np.zeros((train.warm.users, len(cold)))
        os._exit(1)


def test_a_whole_trial_whose_worker_dies_is_sent_again_call_by_call(tables, tmp_path, sent):
    (tmp_path / "once").touch()
    cells = quick(tables, methods=[CrashesOnce(str(tmp_path / "once"))], folds=2, serial=False).cells()
    assert cells["status"].tolist() == ["ok"] * 4
    assert (sent.count("run_bundle"), sent.count("evaluate_cell")) == (2, 2)


def test_progress_names_a_slow_whole_trial(tables, sent):
    plan, running = plan_of(tables), RunningCalls()
    key = next(iter(plan.keys(0, 0, 0)))[1]
    calls = [Call(lambda: Cell(key, "ok"), (), Needs(), "quick", key), Call(time.sleep, (600,), Needs(), "slow", key)]
    with closing(Dispatcher(plan, [calls], None, running).run()) as run:
        wait_for(lambda: not next(run) and [call.name for call in running.longer_than(0)] == ["seed 0, fold 0"])
    assert not sent
