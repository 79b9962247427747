"""Release 0.1.0's numbers, for every method and every kind of split."""

import pickle
import subprocess
import sys

import pandas as pd
import pytest

from tests.release import studies
from tests.release.recorded import as_released, assert_same_numbers, recorded_table, with_possible_gains

ON_RAY = """
import pickle, sys
from coldray.execution.embedded import embedded_ray
from tests.release import studies
from tests.release.recorded import as_released

with embedded_ray(2):
    found = {kind: studies.every_method(kind, as_released(kind)).per_split() for kind in studies.SPLITS}
with open(sys.argv[1], "wb") as file:
    pickle.dump(found, file)
"""


@pytest.mark.parametrize("kind", studies.SPLITS)
def test_every_method_gives_the_releases_numbers(kind):
    results = studies.every_method(kind, as_released(kind), serial=True)
    assert_same_numbers(results.per_split(), recorded_table("cells", kind))
    if kind == "file":
        assert_same_numbers(studies.predictions(results), pd.read_parquet(studies.RECORDED / "predictions.parquet"))


def test_every_method_gives_the_releases_numbers_on_ray(tmp_path):
    subprocess.run([sys.executable, "-c", ON_RAY, tmp_path / "found"], cwd=studies.RECORDED.parents[2], check=True)
    for kind, found in pickle.loads((tmp_path / "found").read_bytes()).items():
        assert_same_numbers(found, recorded_table("cells", kind))


@pytest.mark.parametrize("kind", studies.SPLITS)
def test_the_reducer_gives_the_releases_tables(kind):
    tables = studies.every_table(kind, as_released(kind))
    assert_same_numbers(tables, with_possible_gains(recorded_table("tables", kind)))
