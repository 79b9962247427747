"""Runs warm-transfer 0.1.0's own benchmark on two tables. benchmarks/speed.py calls it in the peer's environment.

python peer_run.py RATINGS MOVIES SPLITS METHOD...
"""

import sys

import pandas as pd
from warmtransfer.bench.config import BenchConfig
from warmtransfer.bench.datasets.base import DatasetLoader, register_dataset
from warmtransfer.bench.runner import BenchmarkRunner
from warmtransfer.types import Dataset, ItemFeatures

ratings, movies = (pd.read_csv(path) for path in sys.argv[1:3])
splits, methods = int(sys.argv[3]), sys.argv[4:]


@register_dataset("given")
class Given(DatasetLoader):
    def load(self):
        names = {"userId": "user_id", "movieId": "item_id", "rating": "weight", "timestamp": "datetime"}
        genres = movies["genres"].str.get_dummies().to_numpy("float32")
        return Dataset(ratings.rename(columns=names), ItemFeatures(movies["movieId"].to_numpy(), genres))


config = BenchConfig(
    datasets=["given"],
    donors=[{"name": "als"}],
    methods=[{"name": name} for name in methods],
    splitter={"params": {"min_item_interactions": 5}},
    seeds=list(range(splits)),
    max_eval_users=None,
)
if len(BenchmarkRunner(config).run()) != splits * len(methods):
    raise SystemExit("warm-transfer skipped a method")
