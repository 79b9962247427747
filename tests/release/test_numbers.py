"""Release 0.1.0's numbers, for every method and every kind of split."""

import pandas as pd
import pytest

from tests.release import studies
from tests.release.recorded import (
    RELEASED_TUNING,
    as_released,
    assert_same_numbers,
    recorded_table,
    with_possible_gains,
)


@pytest.mark.parametrize("kind", studies.SPLITS)
def test_every_method_gives_the_releases_numbers(kind):
    results = studies.every_method(kind, as_released(kind), serial=True, **RELEASED_TUNING)
    assert_same_numbers(results.per_split(), recorded_table("cells", kind))
    if kind == "file":
        assert_same_numbers(studies.predictions(results), pd.read_parquet(studies.RECORDED / "predictions.parquet"))


@pytest.mark.parametrize("kind", studies.SPLITS)
def test_the_reducer_gives_the_releases_tables(kind):
    tables = studies.every_table(kind, as_released(kind))
    assert_same_numbers(tables, with_possible_gains(recorded_table("tables", kind)))
