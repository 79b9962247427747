import os
from pathlib import Path

import pytest
from hypothesis import settings

import coldray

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
