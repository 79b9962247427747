"""Time `load_dataset` against pyarrow's own CSV reader, on a file made for the purpose."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from coldray.ingest.load import load_dataset
from coldray.ingest.settings import DataSettings

# The shape of MovieLens 20M, but with the rows in random order, which is the slower case.
USERS, ITEMS = 138_000, 27_000


def write_tables(folder, rows, text_ids):
    rng = np.random.default_rng(0)
    users, items = (
        pa.array([f"{prefix}{at}" for at in range(count)] if text_ids else range(count))
        for prefix, count in (("u", USERS), ("i", ITEMS))
    )
    options = csv.WriteOptions(quoting_style="none")
    ratings = {
        "user": users.take(rng.integers(USERS, size=rows)),
        "item": items.take((ITEMS * rng.random(rows) ** 3).astype(int)),
        "rating": rng.integers(1, 11, rows) / 2,
        "timestamp": rng.integers(900_000_000, 1_700_000_000, rows),
    }
    csv.write_csv(pa.table(ratings), folder / "ratings.csv", options)
    genres = [f"genre{at % 19}|genre{at % 7}" for at in range(ITEMS)]
    csv.write_csv(pa.table({"item": items, "genres": genres}), folder / "items.csv", options)


def read_with_pyarrow(folder):
    csv.read_csv(folder / "ratings.csv")


def read_with_coldray(folder):
    settings = DataSettings(interactions=folder / "ratings.csv", items=folder / "items.csv")
    load_dataset(settings, need_time=True)


def measure(work, *arguments):
    """Seconds, and the peak memory of this process in GiB."""
    start = time.perf_counter()
    work(*arguments)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20)


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, work, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--text-ids", action="store_true", help="ids such as u17 instead of 17")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_tables, folder, options.rows, options.text_ids)
        reference, reference_peak = in_new_process(read_with_pyarrow, folder)
        seconds, peak = in_new_process(read_with_coldray, folder)
    print(f"{options.rows:,} rows, {pa.cpu_count()} cores")
    print(f"pyarrow.csv.read_csv  {reference:5.2f} s, peak {reference_peak:.2f} GiB")
    print(f"load_dataset          {seconds:5.2f} s, peak {peak:.2f} GiB")
    print(f"ratio                 {seconds / reference:5.2f}")


if __name__ == "__main__":
    main()
