"""What a study of 1,000 seeds × 5 folds × 4 methods costs the driver.

python benchmarks/seeds.py [SEEDS]
"""

import sys
import tempfile
import time

import numpy as np
import psutil
import ray
from ray._private.internal_api import get_memory_info_reply, get_state_from_address

import coldray
from coldray.results.cell_writer import CellWriter

seeds, samples, arrived, add = int(sys.argv[1]) if sys.argv[1:] else 1_000, [], 0, CellWriter.add


def add_and_sample(writer, cells):
    """Every two seconds: cells so far, the driver's CPU time and memory, and the bytes in the object store."""
    global arrived, sampled_at, state
    add(writer, cells)
    arrived += len(cells)
    if arrived and (not samples or time.monotonic() - sampled_at > 2):
        state = state if samples else get_state_from_address(ray.get_runtime_context().gcs_address)
        store = get_memory_info_reply(state).store_stats.object_store_bytes_used
        samples.append((arrived, time.process_time(), psutil.Process().memory_info().rss / 2**20, store / 2**20))
        sampled_at = time.monotonic()


CellWriter.add = add_and_sample
with tempfile.TemporaryDirectory() as out:
    start = time.perf_counter()
    coldray.evaluate(
        *coldray.synthetic(300, 400, 6_000),
        donors=[{"name": "als", "params": {"factors": 8, "iterations": 4}}],
        methods=["random", "knn_score_avg", "linmap"],
        features={"genres": "tags", "price": "number"},
        seeds=seeds,
        tune=False,
        out=out,
        quiet=True,
    )
    ran, start = time.perf_counter() - start, time.perf_counter()
    results = coldray.load(out)
    tables = results.verdict, results.summary(), results.per_split(), results.buckets(), results.variance()
    reduced = time.perf_counter() - start

cells, cpu, driver, store = np.array(samples).T
per_cell = (cpu[-1] - cpu[0]) / (cells[-1] - cells[0])
print(f"{len(results.cells()):,} cells in {ran:.0f} s; reloaded and reduced in {reduced:.1f} s")
for name, values in (("driver", driver), ("object store", store)):
    print(f"{name}, peak MiB by fifth of the run:", *(f"{part.max():.1f}" for part in np.array_split(values, 5)))
print(
    f"driver CPU per cell: {1e3 * per_cell:.2f} ms, so one driver feeds {1 / per_cell:,.0f} cores of one-second cells"
)
