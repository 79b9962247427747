import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.methods.regression import Linmap
from tests.support import cli, flat, quick


def test_the_commands_fit_predict_and_export_what_python_gives(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table, name in zip(shop, ("events.csv", "items.csv", "new.csv"), strict=True):
        table.to_csv(name, index=False)
    study = quick(("events.csv", "items.csv"), out="out", folds=2)
    assert pd.read_csv("out/serving.csv")["size_bytes"].tolist() == study.serving()["size_bytes"].tolist()
    assert "What serving costs" in (tmp_path / "out" / "report.html").read_text()
    assert "Quality" in cli("fit", "out", "--method", "linmap", "--out", "model").output

    predict = ["predict", "model", "new.csv", "--out", "f.csv"]
    assert cli(*predict, "--by", "user", "--top", 5, "--method", "linmap", "--user", 7, "--user", 3).exit_code == 0
    expected = study.predict("new.csv", method="linmap", by="user", top=5).query("user_id in ('3', '7')")
    written = pd.read_csv("f.csv", dtype={"item_id": str, "user_id": str})
    pd.testing.assert_frame_equal(written, expected.reset_index(drop=True), check_dtype=False)
    assert cli("vectors", "model", "new.csv", "--out", "index").exit_code == 0
    for arguments, cause in [
        ([*predict, "--method", "random"], "fitted already"),
        ([*predict, "--items", "items.csv"], "Give --items to `coldray fit`"),
        ([*predict, "--whole-list"], "from a launch"),
        ([*predict[:-1], "new.csv"], "one of the tables that are read"),
        (["vectors", "out", "new.csv", "--out", "index"], "`coldray fit` makes a model"),
        (["fit", "out", "--policy", "raw", "--out", "model"], "tests no policy"),
    ]:
        done = cli(*arguments)
        assert done.exit_code == 2 and cause in flat(done.output)


@pytest.mark.parametrize("method", ["linmap", "kernel_ridge", "random"])
def test_many_items_are_scored_a_part_at_a_time_to_the_same_end(results, shop, monkeypatch, method):
    model, new = results.fit(method), pd.concat([shop[2], shop[2].assign(item_id="copy " + shop[2]["item_id"])])
    whole = model.scores(new)
    monkeypatch.setattr("coldray.serving.parts.ITEMS_AT_ONCE", 7)
    for by, axis in (("item", 0), ("user", 1)):
        top = model.predict(new, by=by, top=6)
        listed = whole.stack().loc[list(zip(top["user_id"], top["item_id"], strict=True))]
        highest = np.moveaxis(-np.sort(-whole.to_numpy(), axis), axis, 1)[:, :6]
        np.testing.assert_allclose([top["score"], listed], [highest.ravel()] * 2, atol=1e-5)
    if method != "random":
        ranked = model.predict(new, by="user", top=40)["score"].to_numpy()
        assert (ranked[::2] == ranked[1::2]).all()


@pytest.mark.parametrize("call", ["predict", "scores"])
def test_an_item_of_which_nothing_is_known_is_named(model, shop, call):
    blank = shop[2].head(1).assign(item_id="blank", title="Zzyzx", genres="", price=np.nan, released=pd.NaT)
    with pytest.warns(UserWarning, match="knows nothing of 1 new item, such as 'blank'"):
        getattr(model, call)(pd.concat([shop[2], blank]))


def test_odd_new_items_get_the_right_scores_or_the_cause(model, shop):
    new = shop[2]
    with pytest.raises(coldray.InputError, match="no column 'price'"):
        model.predict(new.drop(columns="price"))
    with pytest.warns(UserWarning, match="'genres' has 1 label that no warm item had, such as 'polka'"):
        assert model.scores(new.assign(genres=new["genres"] + "|Polka")).equals(model.scores(new))
    assert model.predict(pd.concat([new, new.head(3)])[::-1]).equals(model.predict(new))
    with pytest.raises(coldray.InputError, match="'000' more than once, with different 'price'"):
        model.predict(pd.concat([new, new.head(1).assign(price=1e6)]))
    np.testing.assert_allclose(model.scores(new.iloc[[4]]), model.scores(new)[["004"]], atol=1e-6)


def test_users_are_chosen_by_id_and_an_unknown_one_is_named(model, shop):
    np.testing.assert_allclose(model.scores(shop[2], users=[7, 12]), model.scores(shop[2]).loc[["7", "12"]], atol=1e-6)
    assert set(model.predict(shop[2], users="7")["user_id"]) == {"7"}
    with pytest.warns(UserWarning, match="not fitted on 1 user, such as 'nobody'"):
        scores = model.scores(shop[2], users=["7", "nobody"])
    np.testing.assert_allclose(scores.loc["nobody"], model.scores(shop[2]).mean(), atol=1e-5)


@pytest.mark.parametrize("method", ["linmap", "scale_shift", "magnitude_scaling", "stacking_plus"])
def test_exported_vectors_give_the_top_ten_by_a_matrix_product(shop, tmp_path, method):
    new = pd.concat([shop[2], shop[2].head(1).assign(item_id="a copy")])
    model = quick(shop[:2], methods=[method], split={"kind": "holdout"}, category="genres").fit(method)
    model.vectors(new, out=tmp_path)
    users, items, user_ids, item_ids = (
        np.load(tmp_path / f"{n}.npy") for n in ("users", "items", "user_ids", "item_ids")
    )
    product, top = users @ items.T, model.predict(new, by="user", top=10)
    found = item_ids[np.argsort(-product, axis=1)[:, :10]].ravel()
    assert top["user_id"].tolist() == user_ids.repeat(10).tolist()
    # The copy ties with its original.
    assert top["item_id"].replace("a copy", "000").tolist() == np.where(found == "a copy", "000", found).tolist()
    for side, ids, values in (("user", user_ids, users), ("item", item_ids, items)):
        table = pd.read_parquet(tmp_path / f"{side}s.parquet")
        assert table[f"{side}_id"].tolist() == ids.tolist() and (np.stack(table["vector"]) == values).all()


def test_without_vectors_the_best_entry_that_has_them_is_named_with_its_loss(results, shop):
    change = results.compare("linmap", "kernel_ridge")
    with pytest.raises(coldray.InputError) as refusal:
        results.fit("kernel_ridge").vectors(shop[2])
    verb = "loses" if change.gain < 0 else "gains"
    assert f"als/linmap, which {verb} {abs(change.gain):.4f} of ndcg@10" in str(refusal.value)
    assert f"{change.gain_low:+.4f} to {change.gain_high:+.4f}" in str(refusal.value)


def test_vectors_replace_only_earlier_vectors(model, shop, tmp_path):
    for count in (5, 2):
        model.vectors(shop[2].head(count), out=tmp_path / "index")
    assert len(np.load(tmp_path / "index" / "items.npy")) == 2
    (tmp_path / "items.parquet").write_text("mine")
    with pytest.raises(coldray.InputError, match=r"items\.parquet would be overwritten"):
        model.vectors(shop[2], out=tmp_path)


def test_costs_stand_beside_quality(results, model):
    costs = results.serving().set_index("method")
    assert costs["mean"].equals(results.summary("ndcg@10").set_index("method")["mean"])
    assert costs["vector_width"].to_dict() == {"random": 0, "linmap": 8, "linmap_emb": 8, "kernel_ridge": 0}
    assert (costs[["fit_seconds", "item_seconds"]] > 0).all(axis=None)
    assert costs.loc["random", "size_bytes"] == pytest.approx(8 * len(model.user_ids), rel=0.05)


class Padded:
    """`linmap`, made slower or larger."""

    weigh_features = True

    def __init__(self, seconds=0.0, extra=0):
        self.seconds, self.extra = seconds, extra

    def fit(self, train, rng):
        time.sleep(self.seconds)
        return Carrying(Linmap().fit(train, rng), np.zeros(self.extra))


@dataclass
class Carrying:
    transfer: object
    load: np.ndarray

    def __call__(self, cold):
        return self.transfer(cold)


def test_among_tied_entries_the_verdict_names_the_cheapest(tables):
    ways = {"slow": Padded(seconds=1.0), "large": Padded(extra=10_000), "lean": Padded(extra=10)}
    methods = [{"name": method, "label": label} for label, method in ways.items()]
    verdict = quick(tables, methods=methods, baseline="random", folds=3, features={"genres": "tags"}).verdict
    assert (verdict.best, verdict.tied, verdict.cheapest) == ("als/slow", ["als/large", "als/lean"], "als/lean")
    assert "Of these, als/lean is the cheapest to serve." in verdict.sentence
