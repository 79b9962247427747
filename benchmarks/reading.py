"""Time `load_dataset` against pyarrow's own CSV reader, on a file made for the purpose.

With --growth, time JSON lines and the two `long` shapes at one size and at ten times that.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset

# The shape of MovieLens 20M, but with the rows in random order, which is the slower case.
USERS, ITEMS = 138_000, 27_000
SHAPES = {"JSON lines": None, "long: true": True, "long: {key, value}": {"key": "key", "value": "tag"}}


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


def write_shape(folder, shape, rows):
    """Tables of which one has `rows` rows in this shape."""
    rng, items = np.random.default_rng(0), rows // 10
    log = pd.DataFrame({"user": rng.integers(rows // 20, size=rows), "item": rng.integers(items, size=rows)})
    tags = pd.DataFrame({"item": rng.permutation(rows) % items, "tag": rng.integers(500, size=rows)})
    tags["tag"] = "tag" + tags["tag"].astype(str)
    if shape == "JSON lines":
        log.assign(rating=4.5, text="A few words of a review.").to_json(folder / "log", orient="records", lines=True)
        tags = tags.drop_duplicates("item")
    else:
        log[:1000].to_csv(folder / "log", index=False)
    if shape == "long: {key, value}":
        # Fewer values, or in the tiny table they would be unique codes, which are no features.
        tags["key"] = "key" + tags.groupby("item").cumcount().astype(str)
        tags["tag"] = tags["tag"].str[:4]
    tags.to_csv(folder / "items.csv", index=False)


def read_shape(folder, shape):
    items = {"path": str(folder / "items.csv"), "long": SHAPES[shape]}
    load_dataset(DataSettings(interactions=folder / "log", items=items), need_time=False)


def growth(rows):
    """CPU time, and memory above that of a tiny table, at ten times the size."""
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as name:
            found = []
            for size in (2_000, rows, 10 * rows):
                in_new_process(write_shape, Path(name), shape, size)
                found.append(in_new_process(read_shape, Path(name), shape)[1:])
        small, large = np.array(found[1:]) - found[0]
        print(
            f"{shape:20} {10 * rows:,} rows: {large[1]:5.1f} s of CPU, {large[1] / small[1]:4.1f} times a tenth's; "
            f"{large[0]:.2f} GiB, {large[0] / small[0]:4.1f} times"
        )


def measure(work, *arguments):
    """Seconds, the peak memory of this process in GiB, and seconds of CPU."""
    start, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20), cpu


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, work, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--text-ids", action="store_true", help="ids such as u17 instead of 17")
    parser.add_argument("--growth", type=int, nargs="?", const=200_000, metavar="ROWS")
    options = parser.parse_args()
    if options.growth:
        growth(options.growth)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_tables, folder, options.rows, options.text_ids)
        reference, reference_peak, reference_cpu = in_new_process(read_with_pyarrow, folder)
        seconds, peak, cpu = in_new_process(read_with_coldray, folder)
    print(f"{options.rows:,} rows, {pa.cpu_count()} cores")
    print(f"pyarrow.csv.read_csv  {reference:5.2f} s, peak {reference_peak:.2f} GiB")
    print(f"load_dataset          {seconds:5.2f} s, peak {peak:.2f} GiB")
    print(f"ratio                 {seconds / reference:5.2f}, and {cpu / reference_cpu:.2f} in CPU time")


if __name__ == "__main__":
    main()
