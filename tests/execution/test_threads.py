"""Limits on CPUs and threads, which hold for the driver and for plug-ins."""

import ctypes
import os
import shutil
from dataclasses import dataclass

import joblib
import numba
import pyarrow as pa
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info

import coldray
from coldray.api import studies
from coldray.utils.threads import THREAD_VARIABLES, threads, usable_cpus
from tests.execution.test_needs import CountsThreads
from tests.support import quick

pytestmark = pytest.mark.skipif(usable_cpus() < 2, reason="one CPU is no more than any limit")


@pytest.fixture(autouse=True)
def unlimited(monkeypatch):
    with threads(2):
        for name in THREAD_VARIABLES:
            monkeypatch.delenv(name)
        yield
        monkeypatch.undo()


def counts():
    pools = {pool["num_threads"] for pool in threadpool_info()}
    return pools | {pa.cpu_count(), numba.get_num_threads(), joblib.effective_n_jobs(-1)}


@dataclass(frozen=True)
class LoadsItsOwnBlas:
    library: str
    needs_donor = False

    def fit(self, train, rng):
        ctypes.CDLL(self.library)
        assert ThreadpoolController().select(filepath=self.library).info()
        raise coldray.Unsupported(f"{counts()} {os.environ['VECLIB_MAXIMUM_THREADS']}")


def test_a_plug_in_is_held_to_one_thread_even_in_a_blas_that_it_loads(tables, tmp_path):
    blas = ThreadpoolController().select(internal_api="openblas").info()
    if not blas:
        pytest.skip("needs an OpenBLAS to copy")
    cells = quick(tables, methods=[LoadsItsOwnBlas(shutil.copy(blas[0]["filepath"], tmp_path))], folds=2).cells()
    assert cells["reason"].tolist()[2:] == ["{1} 1"] * 2
    assert "VECLIB_MAXIMUM_THREADS" not in os.environ and pa.cpu_count() == numba.get_num_threads() == 2


def test_cpus_also_holds_the_driver_while_it_plans_and_reduces(tables, tmp_path, monkeypatch):
    seen, make_plan = [], studies.make_plan
    monkeypatch.setattr(studies, "make_plan", lambda *arguments: seen.append(counts()) or make_plan(*arguments))
    monkeypatch.setattr(studies, "write_outputs", lambda *arguments: seen.append(counts()))
    quick(tables, methods=["random"], folds=2, cpus=1, out=tmp_path)
    assert seen == [{1}, {1}] and max(counts()) > 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs an affinity mask")
def test_the_affinity_mask_says_how_many_cpus_this_machine_has(tables):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with pytest.raises(coldray.InputError, match=r"needs 2 CPU.*, and this machine gives it 1 CPU"):
            quick(tables, methods=[CountsThreads(2)])
    finally:
        os.sched_setaffinity(0, allowed)
