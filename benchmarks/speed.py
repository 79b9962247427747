"""coldray beside warm-transfer 0.1.0, and beside fitting the donors alone, as whole processes.

    COLDRAY_DATA=... python benchmarks/speed.py PEER_PYTHON

The peer is timed on fewer splits and scaled up. Its start-up, timed on no split, is counted once.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import GENRES, PEER_METHODS, donor_seconds, watch, write_study, write_synthetic


def ours(name, folder, tables, splits):
    """The seconds of the whole run, and of its donors alone on all cores."""
    settings = {"split": {"min_interactions": 5}, "seeds": splits // 5, "methods": PEER_METHODS, "tune": False}
    study, out = write_study(folder, tables, GENRES, **settings), folder / name
    usage = watch(sys.executable, "-m", "coldray", "run", study, "--out", out)
    return usage.seconds, donor_seconds(out) / os.cpu_count()


def compare(name, folder, tables, splits, peer_splits):
    seconds, donors = ours(name, folder, tables, splits)
    peer_run = (sys.argv[1], Path(__file__).with_name("peer_run.py"), *tables)
    start_up, some = (watch(*peer_run, count, *PEER_METHODS).seconds for count in (0, peer_splits))
    per_split = (some - start_up) / peer_splits
    print(f"{name}, {splits} splits: warm-transfer takes {per_split:.1f} s per split over {peer_splits}")
    print(
        f"  coldray: {seconds:.1f} s, {(start_up + splits * per_split) / seconds:.1f} times faster, "
        f"{seconds / donors:.2f} times the donors alone ({donors:.1f} s)",
        flush=True,
    )


with tempfile.TemporaryDirectory() as temporary:
    folder, real = Path(temporary), Path(os.environ["COLDRAY_DATA"]).resolve() / "ml-latest-small"
    tables = real / "ratings.csv", real / "movies.csv"
    # Fills numba's cache.
    ours("warm-up", folder, tables, 5)
    compare("ml-latest-small", folder, tables, splits=20, peer_splits=1)
    tables = write_synthetic(folder, 6_040, 3_700, 1_000_000)
    for path in tables:
        pd.read_parquet(path).to_csv(path.with_suffix(".csv"), index=False)
    compare("synthetic-1m", folder, [path.with_suffix(".csv") for path in tables], splits=20, peer_splits=1)
