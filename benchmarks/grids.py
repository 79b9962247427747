"""Whether the default grids hold the best values: far wider ones are searched on validation items.

    COLDRAY_DATA=... python benchmarks/grids.py [--datasets ...] [--methods ...] [--every-point]

No test item is scored. For each method it prints the best point, and what the default grid's best has of its value.
"""

import argparse
import itertools

from harness import DATASETS, real_tables

from coldray.core.fitting import fit_donor, fit_on
from coldray.core.training import SearchSpace, Training
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.metrics.objective import validation_value
from coldray.study.config.file import build_study
from coldray.study.plan import make_plan
from coldray.utils.arguments import with_params
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread

USERS, DONOR = 2_000, DONORS["als"](factors=32, iterations=6)
K, ALPHA = (1, 2, 5, 10, 20, 40, 80, 160, 320, 640), (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
# The other methods with a grid are built on one of these.
WIDE = {
    "content_knn": {"k": (*K, None)},
    "knn_score_avg": {"k": K},
    "embedding_avg": {"k": K},
    "debiased_knn": {"k": K},
    "scale_shift": {"k": K},
    "attention_knn": {"k": K, "temperature": (0.02, 0.05, 0.1, 0.3, 1.0)},
    "linmap": {"alpha": ALPHA},
    "magnitude_scaling": {"alpha": ALPHA, "strength": (0.0, 0.25, 1.0, 4.0, 16.0)},
    "kernel_ridge": {"power": (1, 2, 3, 4), "alpha": (0.3, 1.0, 3.0, 10.0, 30.0)},
    "ease_prior": {"l2": (5.0, 50.0, 500.0, 5e3, 5e4, 5e5)},
    "dropoutnet": {"l2": (0.003, 0.03, 0.3, 3.0, 30.0)},
}


def search(name, known, donor):
    """The validation value of every point of the wide grid."""
    grid, validation = WIDE[name], known.validation
    train = Training(known.warm, donor, search_space=SearchSpace(grid))
    values = {}
    with known.warm.content.cache.grid_scope(), validation.content.cache.grid_scope():
        for point in itertools.product(*grid.values()):
            method = with_params(METHODS[name](), dict(zip(grid, point, strict=True)))
            scores = fit_on(method, train, stream("grids"))(validation.content)
            values[point] = validation_value(scores, validation, "ndcg@10")
    return values


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=DATASETS)
    parser.add_argument("--methods", nargs="+", choices=WIDE, default=list(WIDE))
    parser.add_argument("--every-point", action="store_true", help="also print each point's share of the best value")
    options = parser.parse_args()
    for dataset in options.datasets:
        data = dict(zip(("interactions", "items"), real_tables(dataset), strict=True))
        known = make_plan(build_study({"data": data, "max_users": USERS}, {})).scenario.trial(0, 0).known
        donor = fit_donor(DONOR, known.warm, stream("grids"))
        for name in options.methods:
            grid, values = WIDE[name], search(name, known, donor)
            best = max(values, key=values.get)
            shares = {point: round(value / values[best], 3) for point, value in values.items()}
            usual = max(shares[point] for point in itertools.product(*map(METHODS[name].grid.get, grid)))
            print(f"{dataset:20} {name:18} {dict(zip(grid, best, strict=True))!s:40} {usual:.3f}", flush=True)
            if options.every_point:
                print(f"    {shares}", flush=True)


if __name__ == "__main__":
    with one_thread():
        main()
