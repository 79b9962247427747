"""coldray's scores beside warm-transfer 0.1.0's, on one split with the same donor factors.

    COLDRAY_DATA=... python benchmarks/parity.py PEER_PYTHON

The content is ml-latest-small's genres with noise added, so that it is dense and has no ties.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PEER_METHODS

from coldray import Scores, Training
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.metrics.evaluation import rank_candidates
from coldray.metrics.names import known_metrics
from coldray.study.config.file import build_study
from coldray.study.plan import make_plan
from coldray.utils.threads import one_thread

META = ("logreg_calib", "stacking", "stacking_plus")
names, rng = [name for name in PEER_METHODS if name != "random"], np.random.default_rng(0)

real = Path(os.environ["COLDRAY_DATA"]) / "ml-latest-small"
movies = pd.read_csv(real / "movies.csv")
genres = movies["genres"].str.get_dummies().to_numpy(float)
data = {
    "interactions": real / "ratings.csv",
    "items": movies[["movieId"]].assign(noisy=list(genres + rng.normal(0, 0.1, genres.shape))),
    "features": {"noisy": {"kind": "vector", "normalize": False}},
}
plan = make_plan(build_study({"data": data}, {"min_interactions": 5}))
trial = plan.scenario.trial(0, 0)
known, (task,) = trial.known, trial.tasks
with one_thread():
    train = Training(known.warm, DONORS["als"]().fit(known.warm, rng), known.validation)

with tempfile.TemporaryDirectory() as folder:
    contents = {"warm": known.warm.content, "validation": known.validation.content, "test": task.query.content}
    np.savez(
        f"{folder}/split.npz",
        **dict(zip("UV", train.factors, strict=True)),
        **{name: content.narrow for name, content in contents.items()},
        R=known.warm.interactions.toarray(),
        labels=known.validation.labels.toarray(),
    )
    script = Path(__file__).with_name("peer_scores.py")
    subprocess.run([sys.argv[1], script, f"{folder}/split.npz", f"{folder}/scores.npz", *names], check=True)
    peer = dict(np.load(f"{folder}/scores.npz"))


def auc(matrix):
    scores = Scores.blockwise(matrix.shape, matrix.__getitem__)
    return rank_candidates(scores, task.truth, known_metrics(["auc"])).whole.user_means()[0]


for name in names:
    ours = METHODS[name]().fit(train, rng)(task.query.content).block(slice(None))
    if name in META:
        print(f"{name:26} AUC {auc(ours):.4f} beside {auc(peer[name]):.4f}")
    else:
        gap = np.abs(ours - peer[name]).max() / (np.abs(peer[name]).max() or 1)
        print(f"{name:26} differs by {gap:.1e} of the largest score")
