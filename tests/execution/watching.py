"""Waiting for a run, and checking what it has saved."""

import time

import pandas as pd

import coldray


def wait_for(condition, process=None):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def finished(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output


def saved(out):
    shards = sorted((out / "cells").glob("*.parquet"))
    return pd.concat(map(pd.read_parquet, shards)) if shards else pd.DataFrame({"method": []})


def assert_undisturbed(out, expected):
    """Every cell is stored once, with the bits that a serial run gives."""
    assert len(saved(out)) == 30 and set(saved(out)["status"]) == {"ok"}
    found = coldray.load(out)
    for table in ("per_split", "buckets", "variance", "tuning"):
        pd.testing.assert_frame_equal(getattr(found, table)(), getattr(expected, table)(), check_exact=True)
