"""Writes the folder 0.1.0. Run it from the project's root, with a checkout of commit 8e89b0f in RELEASE:

PYTHONPATH=RELEASE:. python -P tests/release/record.py
"""

import ast
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner
from scipy import sparse

import coldray
from coldray.cli import main
from tests.release import studies, surface
from tests.release.studies import RECORDED

FACTORS = {side: f"splits/seed-{{seed}}-fold-{{fold}}/{side}.csv" for side in ("users", "items")}
SCORES = "splits/seed-{seed}-fold-{fold}/scores.parquet"
STUDY = {
    "data": {"interactions": "interactions.csv", "items": "items.csv", "category": "genres"},
    "split": {"folds": 2, "buckets": 3},
    "seeds": 1,
    "donors": [studies.ALS],
    "methods": ["random", "linmap", "stacking_plus"],
    "calibration": ["platt"],
}
OUTSIDE_STUDY = STUDY | {
    "donors": [
        {"name": "factors_file", "label": "factors", "params": FACTORS},
        {"name": "scores_file", "label": "scores", "params": {"path": SCORES}},
    ],
    "methods": [
        "linmap",
        {"name": "scores_file", "label": "rival", "params": {"path": SCORES.replace("scores", "rival")}},
    ],
    "ks": [10],
}


def command(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_tables():
    interactions, items = coldray.synthetic(150, 143, 2_500, signal=0.9)
    interactions[interactions["item_id"] < 140].to_csv(studies.TABLES[0], index=False)
    items.head(140).to_csv(studies.TABLES[1], index=False)
    items.tail(3).to_csv(RECORDED / "new_items.csv", index=False)
    roles = np.array(["test", "validation", "warm", "warm", "warm"])[np.arange(140) % 5]
    pd.DataFrame({"item_id": range(140), "role": roles}).to_csv(RECORDED / "roles.csv", index=False)


def write_models(folder):
    """A rank-3 model of an exported split, as factors and as top scores, and a rival's scores of its test items."""
    warm, roles = (pd.read_parquet(folder / f"{name}.parquet") for name in ("warm", "roles"))
    (rows, users), (columns, items) = (pd.factorize(warm[name]) for name in ("user_id", "item_id"))
    u, s, vt = np.linalg.svd(sparse.coo_array((warm["weight"], (rows, columns))).toarray(), full_matrices=False)
    left = pd.DataFrame((u * s)[:, :3], pd.Index(users, name="user_id")).round(3)
    right = pd.DataFrame(vt[:3].T, pd.Index(items, name="item_id")).round(3)
    left.add_prefix("f").to_csv(folder / "users.csv")
    right.add_prefix("f").to_csv(folder / "items.csv")
    scores = (left @ right.T).round(2).stack().rename("score").reset_index()
    scores.sort_values("score").groupby("user_id").tail(8).to_parquet(folder / "scores.parquet", index=False)
    if len(test := roles.query("role == 'test'")["item_id"]):
        pairs = pd.MultiIndex.from_product([users, test], names=["user_id", "item_id"]).to_frame(index=False)
        pairs.assign(score=pairs["item_id"].astype(int) % 7).to_parquet(folder / "rival.parquet")


def write_folder(name, study):
    (RECORDED / f"{name}.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    printed = command("run", RECORDED / f"{name}.yaml", "--serial", "--out", RECORDED / name)
    (RECORDED / f"{name}.txt").write_text(printed)
    for left_out in ("report.html", ".lock"):
        (RECORDED / name / left_out).unlink(missing_ok=True)
    # The release writes absolute paths, which would tie the folder to one machine.
    copy = RECORDED / name / "study.yaml"
    copy.write_text(copy.read_text().replace(f"{RECORDED.resolve()}/", "RECORDED/"))


def defined_names():
    """Every class and function without a leading underscore, by module."""
    root, found = Path(coldray.__file__).parent, {}
    for file in sorted(root.rglob("*.py")):
        module = ".".join(["coldray", *file.relative_to(root).with_suffix("").parts]).removesuffix(".__init__")
        tree = ast.parse(file.read_text())
        names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        found[module] = " ".join(name for name in names if not name.startswith("_"))
    return {module: names for module, names in found.items() if module != "coldray.__main__"}


def write_surface():
    found = {
        "exported": coldray.__all__,
        "signatures": {f"{one.__module__}:{one.__name__}": surface.members(one) for one in surface.public_objects()},
        "defined": defined_names(),
        "flags": surface.flags(),
        "study keys": surface.study_keys(),
        "columns": surface.columns(RECORDED / "results"),
        "rounding": {"sample": studies.rounding()},
    }
    sections = [
        f" {json.dumps(section)}: "
        + (
            "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items()) + "\n }"
            if isinstance(rows, dict)
            else json.dumps(rows)
        )
        for section, rows in found.items()
    ]
    (RECORDED / "surface.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


def write_numbers():
    ran = {kind: studies.every_method(kind, serial=True) for kind in studies.SPLITS}
    tables = {
        "cells": pd.concat([results.per_split().assign(kind=kind) for kind, results in ran.items()]),
        "tables": pd.concat([studies.every_table(kind).assign(kind=kind) for kind in studies.SPLITS]),
        "predictions": studies.predictions(ran["file"]),
    }
    for name, table in tables.items():
        table.to_parquet(RECORDED / f"{name}.parquet", index=False, compression="zstd")


if __name__ == "__main__":
    assert Path(coldray.__file__).with_name("splitting").is_dir(), "this is not release 0.1.0"
    shutil.rmtree(RECORDED, ignore_errors=True)
    RECORDED.mkdir()
    write_tables()
    write_folder("results", STUDY)
    command("splits", RECORDED / "results.yaml", "--final", "--out", RECORDED / "splits")
    for split in sorted((RECORDED / "splits").glob("seed-*")):
        write_models(split)
    write_folder("outside", OUTSIDE_STUDY)
    write_surface()
    write_numbers()
