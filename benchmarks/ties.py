"""How often the truly best of nine entries is named or tied, and how many are tied, now and in release 0.1.0.

    python benchmarks/ties.py [--datasets 80] [--seeds 1 2 3] [--world 0] [--kind kfold] [--cache DIR]

The truly best entry has the highest mean over all datasets. Only the verdict `better` names an entry. The hardest case
is one where no rival can be ruled out, so the same series are judged again with every entry but the baseline shifted
to the best one's mean. Each of them then counts as the truly best in turn.
"""

import itertools

import numpy as np
import pandas as pd
from simulation import METRICS, read_options, released_estimate, simulate, studies

from coldray.analysis.stats.intervals import Series, estimate, holm
from coldray.analysis.stats.significance import ALPHA, against_baseline, tied_with

DATA = {"users": 300, "items": 300, "interactions": 6_000}
STUDY = {
    "baseline": "random",
    "methods": [
        *("random", "grouped_most_popular", "grouped_most_popular_pers", "content_knn", "knn_score_avg"),
        *("attention_knn", "embedding_avg", "linmap", "ease_prior"),
    ],
}


def released_tied_with(best, series, design):
    """Two-sided tests of all pairs, with Holm's correction."""
    pairs = list(itertools.combinations(series, 2))
    p = holm(np.array([released_estimate(series[one] - series[other], design).p for one, other in pairs]))
    return [sum(pair) - best for pair, value in zip(pairs, p, strict=True) if best in pair and not value < ALPHA]


RULES = {"0.1.0": (released_estimate, released_tied_with), "now": (estimate, tied_with)}


def judge(rule, manifest, series, truly_best):
    """What one rule makes of one study's series by entry."""
    (estimated, tied), baseline, design = RULES[rule], manifest.baseline, manifest.design
    gains = {entry: estimated(own - series[baseline], design) for entry, own in series.items() if entry != baseline}
    ruling = against_baseline(gains)
    if ruling.outcome != "better":
        return {"better": 0}
    rivals = set(tied(ruling.leader, series, design)) - {baseline}
    return {
        "better": 1,
        "named": np.mean(truly_best == ruling.leader),
        "named or tied": np.isin(truly_best, [ruling.leader, *rivals]).mean(),
        "tied": len(rivals),
    }


def cases(datasets, metric):
    """Each case's name, what it adds to each entry, and its truly best entries."""
    means = np.mean([[np.nanmean(own.values) for own in series[metric]] for _, series in datasets], axis=0)
    is_rival = np.arange(len(means)) != datasets[0][0].baseline
    yield "as they are", np.zeros(len(means)), np.array([means.argmax()])
    yield "all equal", np.where(is_rival, means.max() - means, 0), np.flatnonzero(is_rival)


def rows_of(datasets, metric, all_seeds):
    for (case, lifts, truly_best), seeds in itertools.product(cases(datasets, metric), all_seeds):
        for dataset, (manifest, series) in enumerate(datasets):
            lifted = [Series(own.values + lift, own.shifts) for own, lift in zip(series[metric], lifts, strict=True)]
            by_study = zip(*(studies(own, manifest.design, seeds) for own in lifted), strict=True)
            for study, rule in itertools.product(by_study, RULES):
                labels = {"case": case, "metric": metric, "seeds": seeds, "rule": rule, "dataset": dataset}
                yield labels | judge(rule, manifest, dict(enumerate(study)), truly_best)


def main():
    options = read_options(__doc__.splitlines()[0], datasets=80)
    datasets = simulate(DATA, STUDY, options)
    rows = pd.DataFrame([row for metric in METRICS for row in rows_of(datasets, metric, options.seeds)])
    # Studies of one dataset are not independent, so standard errors are over datasets.
    keys = ["case", "metric", "seeds", "rule"]
    print(rows.groupby([*keys, "dataset"]).mean().groupby(keys).agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main()
