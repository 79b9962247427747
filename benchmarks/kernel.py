"""Ranking a block of scores with all metrics, beside one `max` over that block, on one core.

python benchmarks/kernel.py

The block has the shape of a fold of MovieLens 1M, with its skew of positives among users.
"""

import time
import timeit
from functools import partial

import numpy as np
from scipy import sparse

from coldray import Scores
from coldray.metrics.names import study_metrics
from coldray.metrics.spec import MetricSpec
from coldray.metrics.statistics import measure, stratified_truth
from coldray.utils.threads import one_thread

USERS, CANDIDATES, BUCKETS, CATEGORIES = 6_040, 700, 5, 12

rng, strata = np.random.default_rng(0), BUCKETS * CATEGORIES
is_label = rng.random((USERS, CANDIDATES)) < np.minimum(rng.lognormal(-3.6, 1, (USERS, 1)), 0.6)
distinct = (rng.normal(size=is_label.shape) + 0.8 * is_label).astype(np.float32)
bucket, category = np.divmod(np.arange(strata), CATEGORIES)
names = (tuple(map(str, range(count))) for count in (BUCKETS, CATEGORIES))
spec = MetricSpec(study_metrics((1, 5, 10)), *names, bucket, category, np.full(strata, 60), np.ones(strata))
stratum, labels = np.arange(CANDIDATES) % strata, sparse.csr_array(is_label.astype(np.float32))
truth = stratified_truth(labels, np.arange(USERS) % 32, rng.permutation(CANDIDATES) % 8, stratum, spec)

with one_thread():
    for name, block in {"no ties": distinct, "some ties": np.round(2 * distinct), "all tied": 0 * distinct}.items():
        ranking = partial(measure, Scores.blockwise(block.shape, block.__getitem__), truth, stratum, spec)
        whole, bare = (
            min(timeit.repeat(one, timer=time.process_time, number=1, repeat=15)) for one in (ranking, block.max)
        )
        print(f"{name}: {1e3 * whole:.0f} ms, {whole / bare:.0f} times one max")
