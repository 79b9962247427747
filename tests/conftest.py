import gc
import os
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

import coldray
from coldray.execution.ray.embedded import embedded_ray

# With torch, Ray and numba loaded, each full collection walks millions of objects.
gc.set_threshold(50_000, 20, 20)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COLDRAY_DATA"):
        pytest.skip("set COLDRAY_DATA to a folder with ml-latest-small, movietweetings-100k and online-retail")
    return Path(os.environ["COLDRAY_DATA"]).resolve()


@pytest.fixture(scope="session")
def tables():
    """Small interactions and items tables, with planted structure. Tests must not change them."""
    return coldray.synthetic(300, 240, 6_000, signal=0.9)


@pytest.fixture(scope="session")
def files(tables, tmp_path_factory):
    """The same tables as CSV files."""
    folder = tmp_path_factory.mktemp("tables")
    paths = folder / "interactions.csv", folder / "items.csv"
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    return tuple(map(str, paths))


@pytest.fixture(autouse=True)
def no_outside_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture
def no_outputs(monkeypatch):
    """For a test that reads no table and no report from its folders: writing them takes longer than its studies."""
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Drawing a report's figures takes longer than a small study, so only tests marked `figures` do it."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("figures"):
            patch.setattr("coldray.report.export.outputs.drawn_figures", lambda standings: {})
        return (yield)


@pytest.fixture(scope="module")
def shared_ray():
    """One Ray for a module's tests, with two CPUs and a GPU in name. Each start costs tens of seconds."""
    import ray

    with patch.object(ray, "init", partial(ray.init, num_gpus=1)), embedded_ray(2):
        yield
