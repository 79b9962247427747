"""The verdict on small studies whose truth is known: its false claims, its loss, its power and its chances.

    python benchmarks/verdicts.py [--datasets 100] [--cache DIR] [cold warmup launch]

Each study has two or three folds or windows, one seed and 150 users. An entry's true NDCG@10 is its mean over all the
datasets of one synthetic world. The same noise is then set around other truths: all equal, or drawn at random with a
spread of half to four standard errors. "Before" is the rule of release 0.2.0: Holm's correction, and the baseline
unless a gain is proven.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import coldray
from coldray.analysis.stats.decision import against_baseline
from coldray.analysis.stats.intervals import Series, estimate
from coldray.analysis.stats.significance import ALPHA, holm, tied_with

METHODS = [
    *("grouped_most_popular_pers", "random", "grouped_most_popular", "content_knn", "knn_score_avg", "attention_knn"),
    *("embedding_avg", "linmap", "ease_prior"),
]
STUDY = {
    "methods": METHODS,
    "baseline": METHODS[0],
    "features": {"genres": "tags", "price": "number"},
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 4}}],
    "ks": [10],
    "tune": False,
}
SCENARIOS = {
    "cold": lambda splits: {"folds": splits},
    "warmup": lambda splits: {"scenario": "warmup", "folds": splits, "reveal": [0, 2]},
    "launch": lambda splits: {"scenario": "launch", "windows": splits, "slots": [1]},
}
SPREADS, DRAWS = (0.5, 1, 2, 4), 3


def study(scenario, seed, is_shuffled, cache):
    """One dataset's design, and the series of METHODS. Shuffled content is set against `random`, which comes first."""
    file = cache and cache / f"{scenario}-{is_shuffled}-{seed}.pickle"
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    events, items = coldray.synthetic(150, 240, 3_500, seed=seed)
    if is_shuffled:
        items[["genres", "price"]] = items[["genres", "price"]].sample(frac=1, random_state=seed).set_axis(items.index)
    settings = STUDY | SCENARIOS[scenario](2 + seed % 2)
    overall = coldray.evaluate(events, items, **settings, seeds=[seed], serial=True, quiet=True)._reduction.overall
    names = sorted(METHODS, key=lambda name: is_shuffled and name != "random")
    found = overall.design, [overall.series(overall.cells.find(name), "ndcg@10") for name in names]
    if file:
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(found))
    return found


def judged(design, series, truth):
    """What both rules make of one study, whose first entry is the baseline."""
    gains = {entry: estimate(own - series[0], design) for entry, own in enumerate(series) if entry}
    decision, p = against_baseline(gains, design), holm(np.array([gain.p for gain in gains.values()]))
    proven = [entry for entry, own in zip(gains, p, strict=True) if own < ALPHA and gains[entry].mean > 0]
    before, best = max(proven, key=lambda entry: gains[entry].mean, default=0), decision.leader * decision.wins
    return {
        "better before": bool(proven),
        "better": decision.outcome == "better",
        "loss before": truth.max() - truth[before],
        "loss": truth.max() - truth[best],
        "named or tied": truth.argmax() in [best, *tied_with(best, dict(enumerate(series)), design)],
        "chance": decision.bet.chance if best else np.nan,
        "holds": truth[best] > truth[0],
    }


def cases(studies, rng):
    """Rows for studies of one size, under each kind of truth."""
    means = np.array([[np.nanmean(own.values) for own in series] for _, series in studies])
    truth, error = means.mean(axis=0), (means[:, 1:] - means[:, :1]).std(axis=0).mean()
    for design, series in studies:
        drawn = [("drawn", spread * error * rng.normal(size=len(truth))) for spread in SPREADS * DRAWS]
        for case, other in [("as they are", truth), ("all equal", 0 * truth), *drawn]:
            moved = [Series(own.values + lift, own.shifts) for own, lift in zip(series, other - truth, strict=True)]
            yield {"case": case} | judged(design, moved, other)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the series; empty it when the cells change")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    for scenario in options.scenarios:
        real, shuffled = (
            [study(scenario, seed, is_shuffled, options.cache) for seed in range(options.datasets)]
            for is_shuffled in (False, True)
        )
        rows = [*cases(real[::2], rng), *cases(real[1::2], rng)]
        rows += [{"case": "shuffled"} | judged(*one, np.zeros(len(METHODS))) for one in shuffled]
        table = pd.DataFrame(rows)
        print(scenario, table.drop(columns=["chance", "holds"]).groupby("case").mean().round(4).to_string(), sep="\n")
        bets = table.query("case in ('drawn', 'as they are')")
        bands = bets.groupby(pd.cut(bets["chance"], [0.5, 0.7, 0.8, 0.9, 0.97, 1]), observed=True)
        print(bands.agg(bets=("holds", "size"), said=("chance", "mean"), held=("holds", "mean")).round(3), flush=True)


if __name__ == "__main__":
    main()
