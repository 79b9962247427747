"""Stores what a release writes, so that every later one is tested on it. Run it once for each release.

python -m tests.stored.record [folders] [models] [launch_models]
"""

import os
import shutil
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from click.testing import CliRunner

import coldray
from coldray.cli import main
from coldray.core.scores import Gathered, same_for_all
from tests.support import NEURAL

STORED = Path(__file__).parent
TABLES = "interactions.csv", "items.csv"
ALS = {"name": "als", "params": {"factors": 8}}
_USUAL = {"donors": [ALS], "methods": ["linmap", "content_knn"], "seeds": 1, "ks": [10], "folds": 2, "buckets": 2}
STUDIES = {
    "cold": _USUAL | {"ablate": True, "methods": ["linmap"]},
    "untuned": _USUAL | {"tune": False, "seeds": 2},
    "launch": {**_USUAL, "scenario": "launch", "windows": 3, "donors": [ALS, "trending"], "folds": 5},
    "launch_without_times": _USUAL | {"scenario": "launch", "time": None, "methods": ["linmap"]},
    "warmup": _USUAL | {"scenario": "warmup", "reveal": [0, 1, 3]},
}
_LOW_RANK = {"params": {"landmarks": 10}}
_MODELS = [
    *("random", "most_popular", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "attention_knn"),
    *("debiased_knn", "scale_shift", "linmap", "linmap_emb", "embedding_avg", "attention_emb", "magnitude_scaling"),
    *("dropoutnet", "logreg_calib", "stacking", "stacking_plus", "content_knn", "kernel_ridge", "ease_prior"),
    *("ensemble", *({"name": name, "params": NEURAL[name]} for name in NEURAL if name != "lightgcn")),
    {"name": "kernel_ridge", "label": "low_rank_kernel", **_LOW_RANK},
    {"name": "ensemble", "label": "low_rank_ensemble", **_LOW_RANK},
    {"name": "content_knn", "label": "all_neighbours", "params": {"k": None}},
]


def record_folders():
    """A results folder of each scenario, with what its report prints and what it predicts, and exported splits."""
    for name, settings in STUDIES.items():
        coldray.evaluate(*TABLES, out=name, serial=True, quiet=True, **settings)
        coldray.load(name).predict("new_items.csv", method="als/linmap", top=5, out=f"{name}.csv")
        for unneeded in ("report.html", ".lock"):
            Path(name, unneeded).unlink(missing_ok=True)
    CliRunner().invoke(main, ["splits", "launch/study.yaml", "--out", "launch_splits", "--final"])
    for study in Path().glob("*/study.yaml"):
        study.write_text(study.read_text().replace(os.getcwd(), "RECORDED"))


def _study_of_models():
    """What runs a study of a small log. Its new items go to new.csv."""
    events, items = coldray.synthetic(60, 60, 1200, signal=0.9)
    # Words with combining marks, and enough others to make the titles a sparse block.
    marked = pd.Series(["किताब कहानी", "किताबें कविता", "புத்தகம் கதை"] * 20)
    more = [" ".join(f"w{(7 * row + step) % 150}" for step in range(8)) for row in range(60)]
    items = items[["item_id", "genres", "price"]].assign(title=items["title"] + " " + marked + " " + more)
    items.head(3).assign(item_id=["a", "b", "c"]).to_csv("new.csv", index=False)

    def study(methods, **settings):
        settings = {"donors": [ALS], "seeds": 1, "folds": 2, "serial": True, "quiet": True} | settings
        return coldray.evaluate(events, items, methods=methods, **settings)

    return study


def _save(models):
    for name, model in models.items():
        model.save(name)
    scores = {name: model.scores("new.csv") for name, model in models.items()}
    pd.concat(scores, names=["model"]).to_csv("scores.csv", mode="a", header=not Path("scores.csv").exists())


def record_models():
    """Tuned models that hold every tag of a content method between them, with their scores."""
    study = _study_of_models()
    every = study(_MODELS)
    models = {name: every.fit(name) for name in every.summary()["method"].unique()}
    of_ease = study(["knn_score_avg", "linmap", "scale_shift", "stacking"], donors=["ease"])
    models |= {f"ease_{name}": of_ease.fit(name) for name in ("knn_score_avg", "linmap", "scale_shift", "stacking")}
    models["array_donor"] = study(["linmap"], donors=[Counts()], features={"genres": "tags"}).fit("linmap")
    models["gathered_donor"] = study(["knn_score_avg"], donors=[Popularity()]).fit("knn_score_avg")
    _save(models)


def record_launch_models():
    """Models of a learnt ranker, each rule, each calibrator and a large catalogue, with their scores and lists."""
    launch = _study_of_models()(
        ["live", "content_knn"], scenario="launch", donors=[ALS, "trending"], windows=2, folds=5
    )
    models = {"launch": launch.fit("als/live"), "trending_donor": launch.fit("trending/live")}
    for kind in ("platt", "isotonic"):
        models[kind] = _study_of_models()(["linmap"], calibration=[kind], tune=False).fit("linmap")
    with patch("coldray.methods.kernel.features.MOST_BYTES", 0):
        models["large"] = _study_of_models()([{"name": "ensemble", **_LOW_RANK}], tune=False).fit("ensemble")
    models["launch"].update([{"user_id": "late", "item_id": "to come", "rating": 5, "timestamp": 1_700_000_000}])
    models |= {rule: launch.fit(f"none/{rule}") for rule in ("newest", "trending")}
    _save(models)
    lists = {policy: models["launch"].lists("new.csv", policy=policy) for policy in ("none", "slots=2", "raw", "blend")}
    pd.concat(lists, names=["policy"]).droplevel(1).to_csv("lists.csv")


class Counts:
    """A donor whose scores are one array."""

    def fit(self, warm, rng):
        pairs = warm.interactions.toarray()
        return pairs @ pairs.T @ pairs


class Popularity:
    """A donor whose equally popular items share one column of scores."""

    def fit(self, warm, rng):
        counts, columns = np.unique(warm.popularity, return_inverse=True)
        return Gathered(same_for_all(warm.users, counts), columns)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["folders", "models", "launch_models"]
    (release := STORED / coldray.__version__).joinpath("models").mkdir(parents=True)
    if "folders" in parts:
        for table in (*TABLES, "new_items.csv"):
            shutil.copy(STORED / "0.1.0" / table, release)
        os.chdir(release)
        record_folders()
    os.chdir(release / "models")
    if "models" in parts:
        record_models()
    if "launch_models" in parts:
        record_launch_models()
