"""Keeps models of the present format, which every later version must load. Run it once for each new format.

python -m tests.serving.record
"""

import json
from pathlib import Path

import pandas as pd

import coldray
from coldray.packing.tags import TAGS
from coldray.packing.trees import saved_fields
from coldray.serving.card import FORMAT_VERSION
from tests.support import quick, runnable

KEPT = Path(__file__).parent / "kept"
METHODS = ["ensemble", "logreg_calib", "stacking_plus", "scale_shift", "ease_prior", "heater", "semco"]


def fields():
    return {tag: saved_fields(home) if isinstance(home, type) else [] for tag, home in TAGS.items()}


def main():
    (folder := KEPT / f"format_{FORMAT_VERSION}").mkdir(parents=True)
    events, items = coldray.synthetic(24, 60, 420, signal=0.9)
    items = items[["item_id", "title", "genres", "price"]]
    items.head(3).assign(item_id=["a", "b", "c"]).to_csv(folder / "new.csv", index=False)
    low_rank = {"name": "kernel_ridge", "params": {"landmarks": 10}}
    study = quick((events, items), methods=[*runnable(METHODS), low_rank], folds=2)
    scores = {}
    for method in [*METHODS, "kernel_ridge"]:
        scores[method] = study.fit(method, out=folder / method).scores(folder / "new.csv")
    pd.concat(scores, names=["model"]).to_csv(folder / "scores.csv")
    launch = quick((events, items), scenario="launch", windows=2).fit("linmap", policy="blend", out=folder / "launch")
    launch.lists(folder / "new.csv", out=folder / "lists.csv")
    (folder / "fields.json").write_text(json.dumps(fields(), indent=1) + "\n")


if __name__ == "__main__":
    main()
