"""A default launch of a million items and of a tenth of that, and a list from each one's saved model.

python benchmarks/launch_scale.py [--items 100000 1000000] [--windows 6] [--serial]

A log has 20 events to an item, and half as many users as items. The launch is a whole process, with its Ray unless it
is serial. Fewer windows are the last of the usual six.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import watch, write_study, write_synthetic
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

import coldray
from coldray.ranking.live_ranker import LearntWeights
from coldray.ranking.signals import CONTEXT, SIGNALS
from coldray.scenarios.launch.settings import LaunchSettings
from coldray.scenarios.launch.trials import VISITS_PER_SHARD
from coldray.scenarios.launch.windows import window_bounds
from coldray.utils.threads import one_thread

COLDRAY, CALLS = (sys.executable, "-m", "coldray"), 60
WINDOWS, SAMPLED = 6, LaunchSettings().visits


def busy_cores(results, windows):
    """The cells' work over their longest chain: as run, and if every visit were scored."""
    cells, every = results.cells(), results._reduction.manifest.counts["visits in the tested windows"] / windows
    fitting, scoring = cells["fit_seconds"], cells["score_seconds"] / SAMPLED
    for visits in (SAMPLED, every):
        chain = cells["donor_seconds"].max() + 2 * (fitting.max() + scoring.max() * min(visits, VISITS_PER_SHARD))
        work = WINDOWS / windows * (fitting.sum() + scoring.sum() * visits)
        calls = WINDOWS / windows * len(cells) * np.ceil(visits / VISITS_PER_SHARD)
        print(
            f"{WINDOWS} × {visits:,.0f} visits: {calls:,.0f} calls of {work / calls:.0f} s, {work / chain:,.0f} cores"
        )


def list_times(folder):
    """The median milliseconds of a list from the model, and from implicit with as many items and factors."""
    model = coldray.load_model(folder)
    if not (ranker := model._parts.rankers.whole.ranker).weights:
        # On made-up data it may have fallen back on a rule, which is quicker.
        ones = np.ones((1 + len(CONTEXT), len(SIGNALS)))
        object.__setattr__(ranker, "weights", LearntWeights(ones, ones[0], ones[1:, 0], ones[1:, 0]))
    pairs, rng = model._parts.state.pairs, np.random.default_rng(0)
    items = len(model._parts.state.times.released)
    matrix = sparse.csr_matrix((pairs.weight, (pairs.user, pairs.item)), (len(model.user_ids), items))
    peer = AlternatingLeastSquares(64, num_threads=1)
    peer.user_factors, peer.item_factors = (rng.standard_normal((count, 64), np.float32) for count in matrix.shape)
    spent = []
    for user in rng.choice(pairs.user, CALLS):
        history, start = matrix[user], time.thread_time()
        model.recommend(model.user_ids[user])
        between = time.thread_time()
        peer.recommend(user, history, recalculate_user=True)
        spent.append((between - start, time.thread_time() - between))
    return 1e3 * np.median(spent, axis=0)


def measure(folder, items, windows, *options):
    tables = write_synthetic(folder, items // 2, items, 20 * items, tail=1.0)
    times = pd.read_parquet(tables[0], columns=["timestamp"])["timestamp"].to_numpy()
    cutoffs = window_bounds(times, LaunchSettings(), None)[-windows - 2 :]
    study = write_study(folder, tables, launch={"cutoffs": cutoffs})
    usage = watch(*COLDRAY, "launch", study, "--out", folder / "out", *options, memory=True)
    print(f"{items:,} items: {usage.seconds:.0f} s, {usage.cpu_seconds:.0f} CPU s, {usage.peak_gib:.1f} GiB")
    results = coldray.load(folder / "out")
    print(results.cells()[["method", "status", "donor_seconds", "fit_seconds", "score_seconds"]].round(), flush=True)
    busy_cores(results, windows)
    fit = watch(*COLDRAY, "fit", folder / "out", "--method", "live", "--out", folder / "model", memory=True)
    with one_thread():
        ours, peer = list_times(folder / "model")
    print(
        f"fit: {fit.seconds:.0f} s, {fit.peak_gib:.1f} GiB. A list: {ours:.1f} ms, {ours / peer:.1f} times implicit's"
    )
    return usage


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--windows", type=int, default=WINDOWS)
    parser.add_argument("--serial", action="store_true")
    sys.stdout.reconfigure(line_buffering=True)
    options, usages = parser.parse_args(), []
    for items in options.items:
        with tempfile.TemporaryDirectory() as temporary:
            usages.append(measure(Path(temporary), items, options.windows, *["--serial"] * options.serial))
    if len(usages) > 1:
        print(f"{usages[-1].seconds / usages[0].seconds:.1f} times the time")


if __name__ == "__main__":
    main()
