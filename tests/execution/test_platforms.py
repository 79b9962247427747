"""Installs that are not a developer's: read-only, or beside a cluster of another version."""

import os
import runpy

import numba.core.caching
import pytest
import ray
from ray._private.utils import check_version_info

from coldray.metrics import kernel
from coldray.utils.jit import njit
from tests.support import cli, flat


def double(x):
    return 2 * x


def test_kernels_run_where_no_folder_can_hold_their_cache(monkeypatch):
    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", read_only)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(double)
    assert njit(cache=True)(double)(21) == 42
    runpy.run_path(kernel.__file__)


def test_a_cluster_on_another_ray_gets_a_message_and_the_driver_sets_the_retries(files, tmp_path, monkeypatch):
    def join(**options):
        assert os.environ["RAY_task_oom_retries"] == "2"  # noqa: SIM112
        check_version_info({"ray_version": "2.9.3", "python_version": "3.11.0"}, "this node")

    monkeypatch.setattr(ray, "init", join)
    result = cli("run", *files, "--methods", "random", "--address", "127.0.0.1:6379", "--out", tmp_path)
    assert result.exit_code == 2 and "RAY_task_oom_retries" not in os.environ
    assert all(words in flat(result.output) for words in ("Ray: 2.9.3", f"Ray: {ray.__version__}"))
