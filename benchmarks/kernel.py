"""Scoring and all metrics, beside the bare matrix product, on one core.

python benchmarks/kernel.py
"""

import timeit

import numpy as np
from scipy import sparse

from coldray import Scores
from coldray.core.scores import row_blocks
from coldray.metrics.names import study_metrics
from coldray.metrics.spec import MetricSpec
from coldray.metrics.statistics import measure, stratified_truth
from coldray.utils.threads import one_thread

USERS, CANDIDATES, POSITIVES, FACTORS, BUCKETS, CATEGORIES = 20_000, 5_400, 30, 64, 5, 20

rng = np.random.default_rng(0)
scores = Scores.product(rng.normal(size=(USERS, FACTORS)), rng.normal(size=(FACTORS, CANDIDATES)))
labels = sparse.random_array((USERS, CANDIDATES), density=POSITIVES / CANDIDATES, format="csr", rng=rng)
strata = BUCKETS * CATEGORIES
bucket, category = np.divmod(np.arange(strata), CATEGORIES)
names = (tuple(map(str, range(count))) for count in (BUCKETS, CATEGORIES))
spec = MetricSpec(study_metrics((1, 5, 10)), *names, bucket, category, np.full(strata, 270), np.ones(strata))
users, items = np.arange(USERS), np.arange(CANDIDATES)
truth = stratified_truth(labels, users % 32, rng.permutation(items) % 8, items % strata, spec)


def product():
    for rows in row_blocks(USERS, 4 * CANDIDATES):
        scores.block(rows)


with one_thread():
    bare, whole = (
        min(timeit.repeat(work, number=1, repeat=5)) * 1e9 / (USERS * CANDIDATES)
        for work in (product, lambda: measure(scores, truth, items % strata, spec))
    )
print(f"product {bare:.2f} ns per score; with all metrics {whole:.2f} ns; ratio {whole / bare:.2f}")
