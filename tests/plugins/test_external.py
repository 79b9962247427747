"""A team's own model: exported splits, and factors and scores that come back."""

import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.metrics import ndcg_score, roc_auc_score

import coldray
from coldray.cli import main
from tests.support import quick


@pytest.fixture(scope="module")
def exported(files, tmp_path_factory):
    """Two folds and the final split, each with a rank-6 model of its warm data, as factors and as scores."""
    root = tmp_path_factory.mktemp("splits")
    done = CliRunner().invoke(main, ["splits", *files, "--seeds", "1", "--folds", "2", "--final", "--out", str(root)])
    assert done.exit_code == 0, done.output
    for folder in root.glob("seed-*"):
        warm = pd.read_parquet(folder / "warm.parquet")
        (rows, users), (columns, items) = (pd.factorize(warm[name]) for name in ("user_id", "item_id"))
        u, s, vt = np.linalg.svd(sparse.coo_array((warm["weight"], (rows, columns))).toarray(), full_matrices=False)
        left, right = (u * s)[:, :6], vt[:6].T
        pd.DataFrame({"user_id": users, "factors": list(left)}).to_parquet(folder / "users.parquet")
        pd.DataFrame(right, index=pd.Index(items, name="item_id")).add_prefix("f").to_csv(folder / "items.csv")
        scores = pd.DataFrame(left @ right.T, pd.Index(users, name="user_id"), pd.Index(items, name="item_id"))
        scores.stack().rename("score").reset_index().to_parquet(folder / "scores.parquet")
    return root


@pytest.fixture
def root(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "splits")


def factors(root, folder="seed-{seed}-fold-{fold}", **params):
    paths = {"users": f"{root}/{folder}/users.parquet", "items": f"{root}/{folder}/items.csv"}
    return {"name": "factors_file", "label": "ours", "params": {**paths, **params}}


def donor_scores(root, name="scores.parquet", label="scored"):
    return {"name": "scores_file", "label": label, "params": {"path": f"{root}/seed-{{seed}}-fold-{{fold}}/{name}"}}


def test_an_exported_split_holds_the_warm_items_interactions_and_no_others(exported, tables):
    roles = pd.read_parquet(exported / "seed-0-fold-1" / "roles.parquet").astype({"item_id": int})
    warm = pd.read_parquet(exported / "seed-0-fold-1" / "warm.parquet").astype(int)
    expected = tables[0].merge(roles.query("role == 'warm'"))[["user_id", "item_id", "rating"]]
    assert set(map(tuple, warm.to_numpy())) == set(map(tuple, expected.to_numpy()))
    assert pd.read_csv(exported / "splits.csv")["fingerprint"].nunique() == 3


def test_factors_and_full_scores_of_one_model_give_one_result(files, exported):
    results = quick(
        files, folds=2, donors=[factors(exported), donor_scores(exported)], methods=["linmap", "linmap_emb"]
    )
    assert abs(results.compare("ours/linmap", "scored/linmap", "auc").gain) < 1e-4
    assert results.summary("auc").query("method == 'linmap'")["mean"].min() > 0.54
    assert set(results.cells().query("status == 'skipped'")["donor"]) == {"scored"}


def test_an_ablation_keeps_an_outside_donor_and_says_that_it_skips_outside_scores(
    files, exported, production, tmp_path
):
    production.to_csv(tmp_path / "theirs.csv", index=False)
    theirs = {"name": "scores_file", "label": "theirs", "params": {"path": tmp_path / "theirs.csv"}}
    results = quick(files, folds=2, donors=[factors(exported)], methods=["linmap", theirs], ablate=True)
    rows = results.ablation("auc")
    assert set(rows["method"]) == {"linmap", "grouped_most_popular_pers"} and (rows["splits"] == 2).all()
    assert "theirs is not ablated" in " ".join(results._reduction.manifest.warnings)


def test_a_donors_top_scores_give_one_result_wherever_their_scale_starts(files, root):
    for folder in root.glob("seed-0-*"):
        top = pd.read_parquet(folder / "scores.parquet").sort_values("score").groupby("user_id").tail(20)
        top.to_csv(folder / "top.csv")
        top.assign(score=top["score"].astype(float) - 10).to_csv(folder / "lower.csv")
    results = quick(files, folds=2, donors=[donor_scores(root, f"{name}.csv", name) for name in ("top", "lower")])
    assert abs(results.compare("top/linmap", "lower/linmap", "auc").gain) < 1e-5


def test_a_donor_that_holds_a_cold_item_is_refused_as_a_leak(files, root):
    folder = root / "seed-0-fold-1"
    cold = pd.read_parquet(folder / "roles.parquet").query("role == 'validation'")["item_id"].iloc[0]
    scores = pd.read_parquet(folder / "scores.parquet")
    pd.concat([scores, scores.head(1).assign(item_id=cold)]).to_parquet(folder / "scores.parquet")
    with pytest.raises(coldray.InputError, match=rf"not warm in seed 0, fold 1, such as \['{cold}'\]. That is a leak"):
        quick(files, folds=2, donors=[donor_scores(root)])


def test_another_splits_fingerprint_or_none_is_refused(files, root):
    shutil.copy(root / "seed-0-fold-0" / "fingerprint.txt", root / "seed-0-fold-1")
    with pytest.raises(coldray.InputError, match="made for another split"):
        quick(files, folds=2, donors=[factors(root)])
    (root / "seed-0-fold-1" / "fingerprint.txt").unlink()
    with pytest.raises(coldray.InputError, match="has no fingerprint"):
        quick(files, folds=2, donors=[factors(root)])


def test_a_model_of_everything_is_accepted_only_on_request_and_is_called_contaminated(files, exported, tmp_path):
    with pytest.raises(coldray.InputError, match="contaminated: true"):
        quick(files, donors=[factors(exported, "seed-all-fold-all")])
    results = quick(files, donors=[factors(exported, "seed-all-fold-all", contaminated=True)], out=tmp_path)
    for name in ("summary.csv", "per_split.csv", "buckets.csv", "verdict.json", "manifest.json", "report.html"):
        assert "contaminated" in (tmp_path / name).read_text(), name
    assert "contaminated" in str(results)
    new = pd.read_csv(files[1]).head(1).assign(item_id="new")
    assert "contaminated" in coldray.load(tmp_path).predict(new, method="ours/linmap")["donor"][0]


def test_predict_takes_an_outside_donor_from_the_final_split(files, exported):
    results = quick(files, folds=2, donors=[factors(exported)], methods=["stacking_plus"])
    new = pd.read_csv(files[1]).head(2).assign(item_id=["a", "b"])
    assert len(results.predict(new, method="stacking_plus", top=4)) == 8


@pytest.fixture(scope="module")
def production(tables):
    """Scores of every pair that know something, with ties, and too close together for float32."""
    liked = tables[0].assign(liked=1).pivot(index="user_id", columns="item_id", values="liked").fillna(0)
    noisy = 1e9 + (liked + np.random.default_rng(0).normal(size=liked.shape)).round(1)
    return noisy.stack().rename("score").reset_index()


def with_scores(tables, tmp_path, **scores):
    for name, table in scores.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    methods = [{"name": "scores_file", "label": name, "params": {"path": tmp_path / f"{name}.csv"}} for name in scores]
    return quick(tables, folds=2, methods=methods, calibration=["platt"], out=tmp_path / "out")


def test_a_scores_file_is_measured_as_scikit_learn_measures_it(tables, exported, production, tmp_path):
    found = with_scores(tables, tmp_path, ours=production).per_split().query("method == 'ours' and fold == 1")
    test = pd.read_parquet(exported / "seed-0-fold-1" / "roles.parquet").query("role == 'test'")["item_id"].astype(int)
    users = pd.read_parquet(exported / "seed-0-fold-1" / "warm.parquet")["user_id"].astype(int).unique()
    labels = pd.crosstab(tables[0]["user_id"], tables[0]["item_id"]).loc[users, test]
    labels = labels[labels.any(axis=1)]
    scores = production.pivot(index="user_id", columns="item_id", values="score").loc[labels.index, test]
    found = found.set_index("metric")["value"]
    assert found["ndcg@10"] == pytest.approx(ndcg_score(labels, scores, k=10), abs=1e-9)
    assert found["auc"] == pytest.approx(np.mean(list(map(roc_auc_score, labels.values, scores.values))), abs=1e-9)


def test_missing_pairs_tie_below_all_given_ones(tables, production, tmp_path):
    top = production.assign(score=production["score"] - 1e9).sort_values("score").groupby("user_id").tail(20)
    results = with_scores(tables, tmp_path, top=top, lower=top.assign(score=top["score"] - 10))
    assert results.compare("top", "lower", "auc").ties == 2
    assert results.compare("top", "grouped_most_popular_pers").wins == 2


def test_a_changed_scores_file_is_measured_again(tables, production, tmp_path):
    before = with_scores(tables, tmp_path, ours=production).summary("auc")["mean"].iloc[-1]
    after = with_scores(tables, tmp_path, ours=production.assign(score=-production["score"])).summary("auc")["mean"]
    assert after.iloc[-1] == pytest.approx(1 - before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(user_id="u" + t["user_id"].astype(str)), r"It has \['u0', .* the data has \['0', "),
        (lambda t: pd.concat([t, t.head(1).assign(score=0)]), "have two scores"),
        (lambda t: t.assign(score=t["score"].where(t.index != 5)), "is no score"),
        (lambda t: t.drop(columns="score"), "score"),
        (lambda t: t.assign(fingerprint="warm-0"), "made for another split"),
    ],
)
def test_a_bad_scores_file_is_refused(tables, production, tmp_path, spoil, message):
    with pytest.raises(coldray.InputError, match=message):
        with_scores(tables, tmp_path, ours=spoil(production))


def test_a_competitor_that_lacks_users_is_warned_of(tables, tmp_path, capsys):
    tables[0].query("user_id < 10").assign(score=1.0)[["user_id", "item_id", "score"]].to_csv(tmp_path / "few.csv")
    quick(tables, methods=[{"name": "scores_file", "params": {"path": str(tmp_path / "few.csv")}}], quiet=False)
    assert "has no score for 2" in " ".join(capsys.readouterr().err.split())


def test_factor_columns_pair_up_by_name_and_an_index_is_no_factor(files, root):
    expected = quick(files, donors=[factors(root)], folds=2).per_split()
    for folder in root.glob("seed-*"):
        users, items = pd.read_parquet(folder / "users.parquet"), pd.read_csv(folder / "items.csv")
        wide = pd.DataFrame(list(users["factors"]), users["user_id"]).add_prefix("f").reset_index()
        wide.assign(user_idx=wide.index).to_parquet(folder / "users.parquet")
        items.iloc[:, ::-1].assign(item_idx=items.index).to_csv(folder / "items.csv", index=False)
    pd.testing.assert_frame_equal(quick(files, donors=[factors(root)], folds=2).per_split(), expected)
