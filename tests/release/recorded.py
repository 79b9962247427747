"""What release 0.1.0 left in its folder, and how today's numbers are held against it."""

import json

import numpy as np
import pandas as pd

from tests.release.studies import RECORDED, rounding

SURFACE = json.loads((RECORDED / "surface.json").read_text())
RELEASED_TUNING = {"tune_donors": False, "weigh_features": False}


def as_released(kind):
    """The settings of `split` that ask for the release's draw."""
    return {} if kind == "file" else {"stratify": "joint"}


def recorded_table(name, kind):
    table = pd.read_parquet(RECORDED / f"{name}.parquet")
    return table[table["kind"] == kind].drop(columns="kind").fillna(np.nan)


def with_possible_gains(table):
    """The release let a gain's interval reach past what a gain can be."""
    return table.assign(**{name: table[name].clip(-1, 1) for name in ("gain_low", "gain_high") if name in table})


def assert_same_numbers(found, expected):
    """Equal to 1e-6, where this machine rounds as the recording one did.

    Elsewhere BLAS gives other last bits, so that a few near ties fall the other way, and with them some tuned
    parameters. There, nine values in ten must be within 0.01. OPENBLAS_CORETYPE=Haswell makes a newer x86 processor
    round as the recording one did.
    """
    found, expected = (table.reset_index(drop=True) for table in (found[expected.columns], expected))
    if rounding() == SURFACE["rounding"]["sample"]:
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)
        return
    numbers = expected.select_dtypes("float").columns
    assert (
        np.isclose(found[numbers].astype(float), expected[numbers], rtol=0.01, atol=0.01, equal_nan=True).mean() > 0.9
    )
