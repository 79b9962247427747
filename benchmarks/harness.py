"""What the whole-process benchmarks share: their data, and a stopwatch that also watches memory."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

import coldray
from coldray.results.cell_store import read_cells
from coldray.results.manifest_file import read_manifest
from coldray.study.cell import Cell

GENRES = {"genres": {"kind": "tags", "normalize": False}}
# All that warm-transfer 0.1.0 runs without torch.
PEER_METHODS = [
    *("random", "most_popular", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "attention_knn"),
    *("debiased_knn", "scale_shift", "linmap", "linmap_emb", "embedding_avg", "attention_emb", "magnitude_scaling"),
    *("logreg_calib", "stacking", "stacking_plus"),
]
_FILES = {
    "ml-latest-small": ("ratings.csv", "movies.csv"),
    "movietweetings-100k": ("ratings.dat", "movies.dat"),
    "online-retail": ("sales.csv.gz", "products.csv"),
    "citeulike-a": ("saves.csv.gz", "articles.csv"),
    "ifdb": ("interactions.csv.gz", "items.csv.gz"),
    "travel-se": ("interactions.csv.gz", "items.csv.gz"),
}
_DAT = {"ratings.dat": ["user", "item", "rating", "timestamp"], "movies.dat": ["item", "title", "genres"]}
DATASETS = list(_FILES)
TIMED = [name for name in _FILES if name != "citeulike-a"]


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_gib: float
    cpu_seconds: float


def watch(*command, memory=False):
    """Run a command. Memory is the proportional set size of all its processes, so shared pages count once.

    Their CPU time is taken along with it.
    """
    start, peak, spent = time.perf_counter(), 0, {}
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while memory and process.poll() is None:
        asked = time.perf_counter()
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_full_info().pss for one in family))
            spent |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
        # Reading the memory of large processes takes a while, and must not slow them down.
        with suppress(psutil.TimeoutExpired):
            process.wait(max(1, 20 * (time.perf_counter() - asked)))
    if process.wait():
        raise SystemExit(f"{command} failed")
    return Usage(time.perf_counter() - start, peak / 2**30, sum(spent.values()))


def write_synthetic(folder, users, items, interactions, tail=1.4):
    """Two Parquet files in MovieLens's columns, and their paths."""
    events, catalogue = coldray.synthetic(users, items, interactions, tail=tail)
    paths = folder / "ratings.parquet", folder / "movies.parquet"
    names = {"user_id": "userId", "item_id": "movieId"}
    for table, path in zip((events, catalogue), paths, strict=True):
        table.rename(columns=names).to_parquet(path)
    return paths


def write_study(folder, tables, features=None, data=(), **settings):
    """`data` is further keys of that section."""
    data = {"interactions": str(tables[0]), "items": str(tables[1]), **dict(data)}
    data |= {"features": features} if features else {}
    (path := folder / "benchmark.yaml").write_text(yaml.safe_dump({"data": data, **settings}))
    return path


def donor_seconds(out):
    """The time that fitting the donors took, summed over a finished study's splits."""
    cells = coldray.load(out).cells().query("donor != 'none'")
    return cells.drop_duplicates(["seed", "fold", "repeat", "donor"])["donor_seconds"].sum()


def real_tables(dataset):
    """The two tables of a public dataset in COLDRAY_DATA, as a study names them."""
    folder = Path(os.environ["COLDRAY_DATA"]).resolve() / dataset
    return [
        {"path": str(folder / name), **({"separator": "::", "columns": _DAT[name]} if name in _DAT else {})}
        for name in _FILES[dataset]
    ]


@cache
def real_frames(dataset):
    """The same as DataFrames."""
    return [
        pd.read_csv(one["path"], sep="::", names=one["columns"], engine="python")
        if "columns" in one
        else pd.read_csv(one["path"])
        for one in real_tables(dataset)
    ]


def stored_cells(folder):
    """The finished cells of a results folder, as a worker returns them."""
    stored = read_cells(folder, read_manifest(folder))
    arrays = {heading: stored.gather(np.arange(len(stored.table)), heading) for heading, _ in stored.arrays}
    return [
        Cell(key, "ok", measures={h: values[row] for h, values in arrays.items() if not np.isnan(values[row]).all()})
        for key, row in stored.rows.items()
    ]
