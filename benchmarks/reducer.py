"""The peak memory of `coldray report` on many seeds of real cells, and the same for another checkout.

python benchmarks/reducer.py RESULTS [SEEDS [CHECKOUT]]

RESULTS is a finished study. Its first seed's cells are stored again under each of SEEDS seeds, with a little noise.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness import stored_cells

from coldray.results.manifest_file import MANIFEST, read_manifest
from coldray.results.shards import CELLS, write_shard
from coldray.storage.folder import Folder


def multiply(source, folder, seeds):
    manifest, rng = read_manifest(source), np.random.default_rng(0)
    cells = [cell for cell in stored_cells(source) if cell.key.seed == manifest.seeds[0]]
    folder.create(CELLS)
    folder.write(MANIFEST, manifest.model_copy(update={"seeds": list(range(seeds))}).model_dump_json())

    def noisy(cell, seed):
        factor = rng.uniform(0.99, 1)
        counted = ("size", "count")
        measures = {h: v if h.statistic.endswith(counted) else v * factor for h, v in cell.measures.items()}
        return replace(cell, key=cell.key._replace(seed=seed), measures=measures)

    for seed in range(seeds):
        write_shard(folder, [noisy(cell, seed) for cell in cells], manifest.origin)
    size = np.mean([sum(values.nbytes for values in cell.measures.values()) for cell in cells])
    print(f"{seeds * len(cells):,} cells of {size / 2**10:.0f} KiB: {seeds * len(cells) * size / 2**30:.2f} GiB")


def report(out, checkout):
    start, command = time.perf_counter(), [sys.executable, "-m", "coldray", "report", out]
    process = subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {time.perf_counter() - start:.0f} s in all"
    print(f"{checkout}: a peak of {usage.ru_maxrss / 2**20:.2f} GiB, {seconds}", flush=True)
    return {file.name: pd.read_csv(file) for file in Path(out).glob("*.csv")}


with tempfile.TemporaryDirectory() as out:
    multiply(Folder.at(sys.argv[1]), Folder.at(out), int(sys.argv[2]) if sys.argv[2:] else 1_000)
    tables = report(out, Path(__file__).parents[1])
    for checkout in sys.argv[3:]:
        others = report(out, checkout)
        for name, table in others.items():
            pd.testing.assert_frame_equal(tables[name], table, rtol=1e-9, atol=1e-12, obj=name)
        gaps = [(tables[n].select_dtypes(float) - t.select_dtypes(float)).abs().max().max() for n, t in others.items()]
        print(f"The {len(others)} tables differ by at most {np.nanmax(gaps):.1g}")
