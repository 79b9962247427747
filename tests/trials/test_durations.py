from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from coldray.trials.split_settings import SplitSettings

HOUR = 3_600_000_000


def split(horizon):
    return SplitSettings(kind="temporal", cutoff=0.2, horizon=horizon)


@pytest.mark.parametrize(
    "horizon",
    [
        *(1.5, "1.5", " 01.50 ", "1.5 days", "1.5d", "36 Hours", "1d12h", "1 day, 12 hours", "2160min", "36:00:00"),
        *("P1DT12H", "PT36H", "P1.5D", "PT2160M", timedelta(hours=36), pd.Timedelta(hours=36), np.timedelta64(36, "h")),
    ],
)
def test_every_spelling_of_a_day_and_a_half_is_36_hours(horizon):
    assert split(horizon).horizon_microseconds == 36 * HOUR
    assert split(split(horizon).horizon).horizon_microseconds == 36 * HOUR


def test_a_bare_number_is_days_and_is_stored_one_way():
    assert {split(horizon).horizon for horizon in (30, "30", "030")} == {"30 days"}
    assert split("2 weeks").horizon_microseconds == split("P2W").horizon_microseconds == 14 * 24 * HOUR


@pytest.mark.parametrize(
    ("horizon", "advice"),
    [
        *((text, "two readings") for text in ("1,5 days", "1,000", "1,5")),
        *((text, "differ in length") for text in ("P1M", "P1Y", "P1M2D", "3M", "2 months")),
        *((text, "30 days or 12 hours") for text in ("1 5 days", "1-2 days", "12:00", "1d 5", "P", "", "soon")),
        *((number, "30 days or 12 hours") for number in (0, -3, True, 1e300, "9" * 40 + " days")),
    ],
)
def test_a_length_with_two_readings_or_none_is_refused_with_advice(horizon, advice):
    with pytest.raises(ValueError, match=f"is no length of time.*{advice}"):
        split(horizon)
