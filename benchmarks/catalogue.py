"""Large catalogues with text and a vector: one split's time and memory, and what approximate search changes.

    python benchmarks/catalogue.py [--items 100000 1000000] [--users 5000] [--both] [OPTION ...]

A catalogue has a tenth as many users as items, and ten interactions to an item. Methods are measured on `--users`
sampled users, and other options go to `coldray run`. With `--both`, the two neighbour methods run instead, untuned,
with exact and with approximate search.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import watch, write_study

import coldray

WIDTH, PER_TOPIC, WORDS = 384, 200, 6


def write_catalogue(folder, items):
    """Items gather in topics, and topics in families. A user takes items of three topics."""
    rng, topics, users = np.random.default_rng(0), items // PER_TOPIC, items // 10
    topic = np.arange(items) % topics
    centres = (
        rng.standard_normal((topics, WIDTH), np.float32)
        + rng.standard_normal((50, WIDTH), np.float32)[np.arange(topics) % 50]
    )
    vectors = np.lib.format.open_memmap(folder / "vectors.npy", "w+", np.float32, (items, WIDTH))
    for start in range(0, items, 50_000):
        own = centres[topic[start : start + 50_000]]
        vectors[start : start + len(own)] = own + 1.5 * rng.standard_normal(own.shape, np.float32)
    vectors.flush()
    common, own = (
        np.minimum(rng.zipf(1.2, (items, WORDS)), 50_000),
        50_001 + 8 * topic[:, None] + rng.integers(8, size=(items, WORDS)),
    )
    words = pd.DataFrame(np.where(rng.random((items, WORDS)) < 0.3, own, common)).astype(str).radd("w")
    titles = words[0].str.cat([words[column] for column in words.columns[1:]], sep=" ")
    pd.DataFrame({"item_id": np.arange(items), "title": titles}).to_parquet(folder / "items.parquet")

    user = rng.integers(users, size=10 * items)
    liked = rng.integers(topics, size=(users, 3))[user, rng.integers(3, size=len(user))]
    item = liked + topics * (PER_TOPIC * rng.random(len(user)) ** 1.5).astype(int)
    pd.DataFrame({"user_id": user, "item_id": item}).to_parquet(folder / "events.parquet")
    return folder / "events.parquet", folder / "items.parquet"


def run(folder, tables, name, *options, **settings):
    features = {"title": "text", "vector": {"kind": "vector", "path": str(folder / "vectors.npy")}}
    study = write_study(folder, tables, features, split={"kind": "holdout"}, seeds=1, **settings)
    usage = watch(sys.executable, "-m", "coldray", "run", study, "--out", folder / name, *options, memory=True)
    results = coldray.load(folder / name)
    cells = results.cells().set_index("method")[["status", "donor_seconds", "fit_seconds", "score_seconds"]]
    ndcg = results.summary("ndcg@10").set_index("method")["mean"]
    print(cells.assign(ndcg=ndcg).round(4).to_string(), *results._reduction.warnings, sep="\n")
    print(f"{name}: {usage.seconds:.0f} s, {usage.cpu_seconds:.0f} s of CPU time, {usage.peak_gib:.1f} GiB", flush=True)
    return usage, ndcg


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--users", type=int, default=5_000)
    parser.add_argument("--both", action="store_true")
    (options, others), usages = parser.parse_known_args(), []
    for items in options.items:
        with tempfile.TemporaryDirectory() as temporary:
            tables = write_catalogue(folder := Path(temporary), items)
            if not options.both:
                usages.append(run(folder, tables, f"{items}-items", *others, max_users=options.users)[0])
                continue
            # Without a k, content_knn searches for no neighbours.
            methods = ["knn_score_avg", {"name": "content_knn", "params": {"k": 20}}]
            study = {"methods": methods, "tune": False, "max_users": options.users}
            exact, near = (
                run(folder, tables, f"exact-up-to-{n}", **study, exact_search_up_to=n)[1] for n in (items, 0)
            )
            print("Approximate over exact:", (near / exact).filter(like="knn").round(4).to_dict())
    if len(usages) > 1:
        first, last = usages[0], usages[-1]
        time, memory = last.cpu_seconds / first.cpu_seconds, last.peak_gib / first.peak_gib
        print(f"{time:.1f} times the CPU time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
