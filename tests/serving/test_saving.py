import json
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.data.encoders import Encoders, encode, raw_content
from coldray.serving.serialization import deserialize
from coldray.storage.folder import Folder
from coldray.utils.seeds import digest
from tests.support import CONTENT_METHODS, SHARP_NEIGHBOURS, SMALL_ALS, cli, plan_of, quick, runnable

pytestmark = pytest.mark.usefixtures("no_outputs")

SERVE = """
import pathlib, sys
import coldray

for folder in pathlib.Path("models").iterdir():
    coldray.load_model(folder).predict("new.csv", top=1000, out=f"served/{folder.name}.parquet")
assert not {"ray", "torch", "implicit"} & set(sys.modules)
"""
OTHER_FORMS = [
    {"name": "kernel_ridge", "label": "low_rank", "params": {"landmarks": 20}},
    {"name": "content_knn", "label": "all_neighbours", "params": {"k": None}},
]


def test_every_built_in_scores_as_its_study_predicts_in_a_new_process_with_the_data_gone(shop, tmp_path):
    (data := tmp_path / "data").mkdir()
    paths = data / "events.csv", data / "items.csv", tmp_path / "new.csv"
    for table, path in zip(shop, paths, strict=True):
        table.to_csv(path, index=False)
    small = {"split": {"kind": "holdout"}, "max_users": 20}
    studies = [
        quick(paths[:2], methods=[*runnable(CONTENT_METHODS), *OTHER_FORMS], **small),
        quick(paths[:2], methods=["linmap", "scale_shift"], donors=["ease"], **small),
    ]
    expected = {}
    for study in studies:
        for donor, method in study.cells()[["donor", "method"]].to_numpy():
            expected[f"{donor}-{method}"] = study.predict(paths[2], method=method, top=1000)
            study.fit(method, out=tmp_path / "models" / f"{donor}-{method}")
    assert len(expected) == len(runnable(CONTENT_METHODS)) + 4
    shutil.rmtree(data)
    subprocess.run([sys.executable, "-c", SERVE], cwd=tmp_path, check=True)
    for name, rows in expected.items():
        served = pd.read_parquet(tmp_path / "served" / f"{name}.parquet")
        pd.testing.assert_frame_equal(served, rows, check_dtype=False, rtol=0, atol=1e-5, obj=name)
        assert len(rows) == 20 * shop[0]["user_id"].nunique()


def test_kept_encoders_give_what_a_split_is_given(tables):
    dataset = plan_of((tables[0], tables[1].assign(v=list(np.eye(240, 3))))).dataset
    assert {feature.kind for feature in dataset.features} >= {"text", "tags", "number", "vector"}
    warm, cold = np.arange(40, 240), np.arange(40)
    expected = encode(raw_content(dataset.features, dataset.categories), warm, cold)[1]
    found = Encoders.of(dataset, warm)(dataset, cold)
    np.testing.assert_array_equal(found.features.toarray(), expected.features.toarray())
    np.testing.assert_array_equal(found.categories, expected.categories)


def test_the_card_tells_of_the_data_the_settings_the_quality_and_the_versions(results, saved, shop):
    card = json.loads((saved / "model.json").read_text())
    row = results.summary("ndcg@10").set_index("method").loc["linmap"]
    assert (card["entry"], card["donor_params"]["factors"], card["format_version"]) == ("als/linmap", 8, 2)
    assert (card["quality"]["mean"], card["quality"]["gain_low"]) == (row["mean"], row["gain_low"])
    assert (card["data"]["interactions"], card["versions"]["coldray"]) == (len(shop[0]), coldray.__version__)
    assert card["size_bytes"] == (saved / card["arrays"]).stat().st_size
    assert f"ndcg@10 {row['mean']:.4f}" in str(coldray.load_model(saved))
    assert results.fit().card["entry"] == results.verdict.best


def edit_card(folder, **changes):
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | changes))


def edit_arrays(folder, change):
    file = next(folder.glob("*.npz"))
    file.write_bytes(change(file.read_bytes()))


def rewrite_arrays(folder, **changes):
    file = next(folder.glob("*.npz"))
    arrays = dict(np.load(file)) | changes
    edit_card(folder, arrays=(name := f"arrays-{digest(*arrays.values())}.npz"))
    np.savez(folder / name, **arrays)


def as_tree(tree):
    return np.frombuffer(json.dumps(tree).encode(), np.uint8)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: edit_card(folder, format_version=3), "format 3.*Upgrade"),
        (lambda folder: edit_card(folder, quality=3), "model.json is damaged: quality"),
        (lambda folder: edit_card(folder, arrays="../other.npz"), "lacks ../other.npz"),
        (lambda folder: (folder / "model.json").write_text('{"format'), "model.json is damaged"),
        (lambda folder: (folder / "model.json").unlink(), "interrupted"),
        (lambda folder: next(folder.glob("*.npz")).unlink(), "lacks arrays-"),
        (lambda folder: edit_arrays(folder, lambda old: old[: len(old) // 2]), "npz is damaged"),
        (lambda folder: edit_arrays(folder, lambda old: b""), "npz is damaged"),
        (lambda folder: edit_arrays(folder, lambda old: old[:2000] + bytes(8) + old[2008:]), "npz is damaged"),
        (lambda folder: rewrite_arrays(folder, a0=np.array([print], object)), "npz is damaged.*pickle"),
        (lambda folder: rewrite_arrays(folder, tree=as_tree({"class": "later", "fields": {}})), "'later'.*upgrade"),
    ],
)
def test_a_damaged_or_later_model_gets_a_message_that_names_the_cause(saved, harm, cause):
    harm(saved)
    with pytest.raises(coldray.InputError, match=cause):
        coldray.load_model(saved)
    done = cli("predict", saved, "new.csv", "--out", saved / "top.csv")
    assert done.exit_code == 2 and "Error: " in done.output


@pytest.mark.parametrize(
    "tree", [{"function": "builtins:print"}, {"class": "pathlib:Path", "fields": {}}, {"plug-in": "Path", "fields": {}}]
)
def test_nothing_is_built_that_is_not_listed(tree):
    with pytest.raises(LookupError):
        deserialize(tree, {}, {})


def test_an_interrupted_fit_leaves_the_earlier_model_or_none(results, saved, shop, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = coldray.load_model(saved).scores(shop[2])
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", interrupt)
        for out in (saved, tmp_path / "first"):
            with pytest.raises(KeyboardInterrupt):
                results.fit("kernel_ridge", out=out)
    assert coldray.load_model(saved).scores(shop[2]).equals(before)
    with pytest.raises(coldray.InputError, match="interrupted"):
        coldray.load_model(tmp_path / "first")
    results.fit("random", out=saved)
    assert coldray.load_model(saved).card["entry"] == "none/random" and len(list(saved.glob("[!.]*"))) == 2


@pytest.mark.parametrize(("name", "cause"), [("model.json", "did not write it"), ("manifest.json", "of its own")])
def test_a_model_replaces_nothing_but_a_model(results, tmp_path, name, cause):
    (tmp_path / name).write_text('{"mine": 1}')
    for out, message in ((tmp_path, cause), (tmp_path / name, "is a file")):
        with pytest.raises(coldray.InputError, match=message):
            results.fit(out=out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"mine": 1}']


SAVABLE = """
import pathlib
from dataclasses import dataclass

import coldray

pathlib.Path(__file__).with_suffix(".ran").touch()


@dataclass
class Near:
    warm: coldray.Content
    scores: coldray.Scores

    def __call__(self, cold):
        return self.scores.mix(coldray.nearest(self.warm, cold, 5))


class Mine:
    def fit(self, train, rng):
        return Near(train.warm.content, train.scores)
"""


def test_a_plug_in_is_saved_as_a_dataclass_and_its_code_runs_only_when_it_is_named(shop, tmp_path):
    (tmp_path / "mine.py").write_text(SAVABLE)
    (tmp_path / "sharp.py").write_text(SHARP_NEIGHBOURS)
    methods = [f"{tmp_path}/mine.py:Mine", f"{tmp_path}/sharp.py:SharpNeighbours"]
    study, out = quick(shop[:2], methods=methods, folds=2), tmp_path / "model"
    with pytest.raises(coldray.InputError, match=r"holds the function transfer.*dataclass"):
        study.fit("SharpNeighbours", out=out)
    assert not out.exists()

    expected = study.fit("Mine", out=out).predict(shop[2])
    (tmp_path / "mine.ran").unlink()
    (tmp_path / "mine.py").write_text(SAVABLE + "# Edited, so that it is read again.")
    with pytest.raises(coldray.InputError, match=r"--plugin \S+mine.py:Near"):
        coldray.load_model(out)
    assert not (tmp_path / "mine.ran").exists()
    served = coldray.load_model(out, plugins=f"{tmp_path}/mine.py:Near").predict(shop[2])
    assert served.equals(expected) and (tmp_path / "mine.ran").exists()


@dataclass
class ArrayDonor:
    def fit(self, warm, rng):
        return rng.random(warm.weights.shape)


def test_a_donor_that_gives_an_array_is_saved_without_its_code(shop, tmp_path):
    study = quick(shop[:2], methods=["linmap"], donors=[ArrayDonor(), SMALL_ALS], features={"genres": "tags"}, folds=2)
    model = study.fit("ArrayDonor/linmap", out=tmp_path)
    assert coldray.load_model(tmp_path).scores(shop[2]).equals(model.scores(shop[2]))
