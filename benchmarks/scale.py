"""Time and memory at 2 and at 20 million interactions, as whole processes.

python benchmarks/scale.py
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from harness import donor_seconds, watch, write_study, write_synthetic

from coldray.study.compilation import compile_scoring

SHAPES = ((13_800, 27_000, 2_000_000), (138_000, 27_000, 20_000_000))

compile_scoring()
usages = []
for users, items, interactions in SHAPES:
    with tempfile.TemporaryDirectory() as temporary:
        folder, start = Path(temporary), time.perf_counter()
        tables = write_synthetic(folder, users, items, interactions)
        made = time.perf_counter() - start
        study = write_study(folder, tables, seeds=1, methods=["knn_score_avg", "linmap", "stacking_plus"])
        usages.append(watch(sys.executable, "-m", "coldray", "run", study, "--out", folder / "out", memory=True))
        donors = donor_seconds(folder / "out") / os.cpu_count()
        print(
            f"{interactions:,} interactions (generated in {made:.0f} s): {usages[-1].seconds:.0f} s, "
            f"{usages[-1].seconds / donors:.2f} times the donors alone ({donors:.0f} s); {usages[-1].peak_gib:.2f} GiB",
            flush=True,
        )
small, large = usages
print(f"10 times the interactions and scores: {large.seconds / small.seconds:.1f} times the time, ", end="")
print(f"{large.peak_gib / small.peak_gib:.1f} times the memory")
