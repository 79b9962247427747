from datetime import UTC, date, datetime

import pandas as pd
import pytest

from coldray.data.dataset import NO_TIME
from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.table.times import parse_moment

MOMENT = 1_700_000_000 * 10**6
MIDNIGHT = int(datetime(2023, 11, 14, tzinfo=UTC).timestamp()) * 10**6


def times(cells, time_format=None):
    return read_table(pd.DataFrame({"when": cells}), "interactions").times("when", time_format).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *(kind(1_700_000_000 * scale) for scale in (1, 10**3, 10**6, 10**9) for kind in (int, str)),
        1.7e9,
        "1700000000.0",
        20231114221320,
        "2023-11-14 22:13:20",
        "2023-11-14T22:13:20Z",
        "2023-11-15T00:13:20+02:00",
        "2023-11-14 17:13:20.000 -0500",
        "2023-11-14 22:13:20 UTC",
        "2023/11/14 22:13:20",
        "14/11/2023 22:13:20",
        "14.11.2023, 22:13:20",
        "11/14/2023 10:13:20 PM",
        "11/14/23 22:13:20",
        "14 Nov 2023 22:13:20",
        "Tue, 14 Nov 2023 22:13:20 GMT",
        datetime(2023, 11, 14, 22, 13, 20),
        pd.Timestamp("2023-11-14 23:13:20", tz="Europe/Paris"),
    ],
)
def test_every_spelling_of_a_moment_gives_the_same_time(cell):
    assert parse_moment(cell) == MOMENT
    assert times([cell, cell]) == [MOMENT, MOMENT]
    assert times([cell, None]) == [MOMENT, NO_TIME]


@pytest.mark.parametrize("cell", [20231114, "2023-11-14", "November 14, 2023", "14-Nov-23", date(2023, 11, 14)])
def test_a_date_is_its_midnight_in_utc(cell):
    assert times([cell]) == [parse_moment(cell)] == [MIDNIGHT]


def test_an_offset_applies_to_its_own_cell_alone():
    assert times(["2023-11-15T00:13:20+02:00", "2023-11-14T22:13:20"]) == [MOMENT, MOMENT]


def test_a_bare_year_is_its_first_day():
    expected = [parse_moment("1955-01-01"), parse_moment("2011-01-01")]
    assert times([1955, 2011]) == times(["1955", "2011-01-01"]) == expected


def test_small_counters_are_seconds():
    assert times([1, 2, 3]) == [10**6, 2 * 10**6, 3 * 10**6]


def test_one_clear_date_settles_the_order_of_day_and_month():
    assert times(["03/04/2011", "25/04/2011"])[0] == parse_moment("2011-04-03")
    assert times(["03/04/2011", "04/25/2011"])[0] == parse_moment("2011-03-04")


@pytest.mark.parametrize(
    "cells",
    [
        ["01/01/2011", "03/04/2011"],
        ["25/04/2011", "04/25/2011"],
        ["2011-03-04", "banana"],
        ["2011-03-04", "now"],
        ["2011-03-04", "2011-13-04"],
        ["2011-03-04", "2011-02-30"],
        ["2011-03-04", "10:30"],
        ["1700000000", "banana"],
        ["20110304", "20111304"],
        [1_700_000_000_000, 1_700_000_000],
        [45_001, 45_000],
        [2011, 0, 2012],
    ],
)
def test_an_unclear_time_names_the_cell_and_the_setting(cells):
    with pytest.raises(InputError, match=f"column 'when', data row 2: '{cells[1]}' .*`time_format`"):
        times(cells)


@pytest.mark.parametrize(
    ("cell", "time_format", "meant"),
    [
        ("03/04/2011", "%d/%m/%Y", "2011-04-03"),
        ("03/04/2011", "%m/%d/%Y", "2011-03-04"),
        ("03/04/2011", "%d/%m/%Y %H:%M", "2011-04-03"),
        ("2011 day 32", "%Y day %j", "2011-02-01"),
        ("40544.5", "excel", "2011-01-01 12:00"),
        (86_400_000, "ms", "1970-01-02"),
    ],
)
def test_time_format_settles_an_unclear_time(cell, time_format, meant):
    assert times([cell], time_format) == [parse_moment(meant)]


def test_a_cell_that_does_not_fit_time_format_is_named():
    with pytest.raises(InputError, match="'4 March' does not fit"):
        times(["03/04/2011", "4 March"], "%d/%m/%Y")


@pytest.mark.parametrize("value", ["banana", "03/04/2011", "", float("inf")])
def test_an_unclear_moment_is_refused(value):
    with pytest.raises(InputError, match="2011-06-01"):
        parse_moment(value)
