"""The driver's CPU time per cell, with as much work in flight as a cluster of 1,000 cores would have.

python benchmarks/driver.py RESULTS [SEEDS]

Ray, the dispatcher and the writer are the real ones. The workers compute nothing: they return a cell of RESULTS, a
finished study, and artifacts large enough to go through the object store.
"""

import os
import pickle
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import stand_ins
from harness import stored_cells

import coldray
from coldray.api import studies
from coldray.execution.ray.cluster import Cluster
from coldray.results.cell_writer import CellWriter
from coldray.storage.folder import Folder

CORES, seeds = 1_000, int(sys.argv[2]) if sys.argv[2:] else 1_000
real = stored_cells(Folder.at(sys.argv[1]))[-1]
calls, measure, add, samples = studies.trial_calls, Cluster._measure, CellWriter.add, []


def instant_calls(*arguments):
    note([])
    for trial in calls(*arguments):
        for call in trial:
            object.__setattr__(call, "function", getattr(stand_ins, call.function.__name__))
        yield trial


def measure_large(cluster):
    measure(cluster)
    cluster.cpus, cluster.store = CORES, CORES * 2**30


def note(cells):
    samples.append((len(cells), time.process_time(), time.thread_time(), time.perf_counter()))


def add_and_sample(writer, cells):
    add(writer, cells)
    note(cells)


studies.trial_calls, Cluster._measure, CellWriter.add = instant_calls, measure_large, add_and_sample
studies.Reduction, studies.names_in, studies.write_outputs = Mock(), Mock(), Mock()
with tempfile.TemporaryDirectory() as out:
    os.environ["STAND_IN_CELL"] = f"{out}/cell.pickle"
    Path(out, "cell.pickle").write_bytes(pickle.dumps(real.measures))
    coldray.evaluate(*coldray.synthetic(300, 400, 6_000), seeds=seeds, tune=False, out=out)

cells, *clocks = np.array(samples).T
process, thread, wall = (1e3 * (clock[-1] - clock[0]) / cells.sum() for clock in clocks)
size = sum(values.nbytes for values in real.measures.values()) / 2**10
print(f"{cells.sum():,.0f} cells of {size:.0f} KiB, one every {wall:.2f} ms")
print(f"driver CPU per cell: {process:.2f} ms in all, and {thread:.2f} ms in its main thread")
print(f"one core of the driver feeds {1e3 / process:,.0f} cores of one-second cells")
