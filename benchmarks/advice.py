"""Does the advice hold? A method is picked early in a log, by `cold` and by `launch`, and judged on the later windows.

    COLDRAY_DATA=... python benchmarks/advice.py [DATASET ...]

One launch of six windows runs the default methods with ALS. `launch` picks by the first three, and `cold` by five folds
of the events before the fourth. Each picks the highest mean NDCG@10. The same launch shows what `blend` does with
random scores, and its time per window is set against one `cold` split of the whole log, both in this process.
"""

import sys
import time

import numpy as np
import pandas as pd
from harness import TIMED, real_frames

import coldray
from coldray.ingest.table.times import parse_moment
from coldray.metrics.evaluation import compile_kernel

STUDY = {"donors": ["als"], "seeds": 1, "serial": True, "quiet": True}
EARLY_WINDOWS = 3


def timed(*tables, **settings):
    start = time.process_time()
    return coldray.evaluate(*tables, **STUDY, **settings), time.process_time() - start


def before(events, column, moment):
    times = events[column]
    stamps = pd.to_datetime(times, unit="s") if pd.api.types.is_numeric_dtype(times) else pd.to_datetime(times)
    return events[stamps < np.datetime64(parse_moment(moment), "us")]


def main():
    compile_kernel()
    for dataset in sys.argv[1:] or TIMED:
        events, items = real_frames(dataset)
        launch, launch_seconds = timed(events, items, scenario="launch")
        split_seconds = timed(events, items, split={"kind": "holdout"})[1]
        start = launch.windows().query("window == @EARLY_WINDOWS")["start"].iloc[0]
        cold = timed(before(events, launch._study.data.time, start), items)[0]

        by_window = launch.per_split("ndcg@10").pivot(index="fold", columns="method", values="value")
        later = by_window.loc[EARLY_WINDOWS:].mean()
        early = by_window.loc[: EARLY_WINDOWS - 1].mean().nlargest(2)
        picks = {
            "cold": cold.summary("ndcg@10").set_index("method")["mean"].idxmax(),
            "launch": early.index[0],
            f"launch's second choice, {1 - early.iloc[1] / early.iloc[0]:.1%} behind,": early.index[1],
        }
        print(f"{dataset}: the best on the later windows is {later.idxmax()}, at {later.max():.4f}")
        for name, pick in picks.items():
            print(f"  {name} picks {pick}, which earns {later[pick]:.4f} and loses {1 - later[pick] / later.max():.1%}")
        blend = launch.launch("ndcg@10").query("scope == 'all' and policy == 'blend'").set_index("method")
        change = blend["gain"] / (blend["mean"] - blend["gain"])
        print(f"  blend: {change['random']:+.2%} with random scores, {change.min():+.1%} to {change.max():+.1%} in all")
        window_seconds = launch_seconds / len(by_window)
        print(f"  a window takes {window_seconds:.1f} s, {window_seconds / split_seconds:.2f} times a cold split")
        print(f"  {launch.verdict}", flush=True)


if __name__ == "__main__":
    main()
