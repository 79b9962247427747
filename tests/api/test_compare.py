import io
import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from scipy.stats import rankdata

import coldray
from coldray.analysis.stats.significance import holm
from tests.report.hostile import LABELS, SCRIPT
from tests.stored.record import STORED
from tests.support import cli, flat, quick

FEATURES = {"genres": "tags", "price": "number"}
BASE = "grouped_most_popular_pers"
NUMBERS = ["gain", "gain_low", "gain_high"]


def study(tables, **settings):
    defaults = {"methods": ["random", "content_knn"], "folds": 3, "features": FEATURES}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
        return quick(tables, **defaults | settings)


@pytest.fixture(scope="module")
def root(tables, tmp_path_factory):
    """`a` and `b` share seed 1. `other` and `third` are other catalogues."""
    root = tmp_path_factory.mktemp("compared")
    study(tables, seeds=[0, 1], out=root / "a")
    study(tables, seeds=[1, 2], methods=["content_knn", "linmap"], ks=[5, 10], out=root / "b")
    for world, name in enumerate(("other", "third"), 1):
        study(coldray.synthetic(200, 150, 3_000, signal=world - 1, world=world), out=root / name)
    return root


@pytest.fixture(scope="module")
def on_seed_1(tables):
    return study(tables, seeds=[1], methods=["content_knn", "linmap"], ablate=True)


def test_ranks_and_wins_are_those_of_each_studys_own_summary(root):
    names = ["a", "other", "third"]
    means = pd.DataFrame({one: coldray.load(root / one).summary("auc").set_index("method")["mean"] for one in names})
    found = coldray.compare([root / name for name in names], metric="AUC")
    ranks, table = found.ranks().set_index("method").loc[means.index], found.table()
    np.testing.assert_allclose(ranks["mean_rank"], rankdata(-means, axis=0).mean(axis=1))
    assert list(ranks["wins"]) == list((means == means.max()).sum(axis=1))
    np.testing.assert_array_equal(table.pivot(index="method", columns="study", values="mean").loc[means.index], means)
    assert table["gain"].isna().all()
    for name, rows in table.set_index("method").groupby("study"):
        own, best = coldray.load(root / name), rows["mean"].idxmax()
        # One-sided, at 5% shared between the two rivals.
        tied = {method for method in rows.index.drop(best) if own.compare(best, method, "auc").p / 2 >= 0.05 / 2}
        assert set(rows.index[rows["tied"]]) == tied
        np.testing.assert_allclose(rows["ci_low"], own.summary("auc").set_index("method").loc[rows.index, "ci_low"])
    assert 0 < table["tied"].sum() < 6


def test_an_entry_that_a_study_lacks_is_shown_and_changes_no_rank(root):
    found = coldray.compare(root / "b", root / "other")
    assert set(found.ranks()["method"]) == {"content_knn", BASE} and found.ranks()["mean_rank"].sum() == 3
    assert re.search(r"als/linmap +0\.\d+ +– +– +–", str(found))


@pytest.mark.parametrize("metric", ["ndcg@10", "item_auc"])
def test_paired_gains_are_those_of_one_study_of_both_methods_on_the_shared_seed(root, on_seed_1, metric):
    gains = coldray.compare(root / "a", root / "b", against="content_knn", metric=metric).gains().set_index("method")
    expected = [on_seed_1.compare(method, "content_knn", metric) for method in gains.index]
    np.testing.assert_allclose(gains[NUMBERS], [[one.gain, one.gain_low, one.gain_high] for one in expected], atol=1e-9)
    np.testing.assert_allclose(gains["p_adjusted"], holm(np.array([one.p for one in expected])))
    assert set(gains["paired_splits"]) == {3} and gains.loc["linmap", "gain"] != 0


def test_a_gain_is_over_the_same_entry_or_else_the_highest(root):
    found = coldray.compare(root / "other", root / "a", root / "b")
    gains, best = found.gains().set_index("method"), coldray.load(root / "a").summary("ndcg@10").set_index("method")
    assert set(gains["against_study"]) == {"a"} and (gains.loc[["content_knn", BASE], NUMBERS] == 0).all(axis=None)
    assert gains.loc["linmap", "against_method"] == best["mean"].idxmax()
    assert f"minus {best['mean'].idxmax()}" in str(found) and "even two of one dataset" in " ".join(str(found).split())


def test_studies_with_other_features_are_paired_as_an_ablation_is(tables, on_seed_1):
    fewer = study(tables, seeds=[1], methods=["content_knn", "linmap"], features={"genres": "tags"})
    gains = coldray.compare({"all": on_seed_1, "fewer": fewer}).gains().set_index("method")
    expected = on_seed_1.ablation("ndcg@10").query("feature == 'price'").set_index("method").loc[gains.index]
    np.testing.assert_allclose(gains[NUMBERS], expected[NUMBERS], atol=1e-7)
    assert gains["gain"].abs().max() > 0.001


@pytest.mark.parametrize(
    ("settings", "metric", "reason"),
    [
        ({"seeds": [7]}, None, "no seed in common"),
        ({"folds": 2}, None, r"split.folds \(3 and 2\)"),
        ({"max_users": 50}, None, r"max_users \(None and 50\)"),
        ({"category": None}, None, "categories or testable items differ"),
        ({"target": "macro"}, "item_auc", "weight the items of item_auc otherwise"),
    ],
)
def test_what_is_not_paired_is_refused_with_the_cause(tables, root, settings, metric, reason):
    both = root / "a", study(tables, methods=["random"], **settings)
    with pytest.raises(coldray.InputError, match=reason):
        coldray.compare(*both, metric=metric, paired=True)
    with pytest.raises(coldray.InputError, match=reason):
        coldray.compare(*both, metric=metric).gains()
    assert len(coldray.compare(*both, metric=metric).ranks()) == 2


def test_one_interaction_fewer_is_other_data(tables, root):
    with pytest.raises(coldray.InputError, match="their interactions"):
        coldray.compare(root / "a", study((tables[0].iloc[1:], tables[1]), methods=["random"]), paired=True)


def test_launches_are_paired_by_window_whatever_their_seeds_and_never_with_another_scenario(root):
    tables = coldray.synthetic(120, 120, 1_500, signal=0.9)
    settings = {
        "scenario": "launch",
        "windows": 2,
        "visits": "all",
        "methods": ["content_knn", BASE],
        "donors": ["trending"],
    }
    first, second = study(tables, **settings), study(tables, seeds=[3], slots=[1], **settings)
    gain = coldray.compare(first, second, against=BASE).gains().set_index("method").loc["content_knn"]
    expected = first.compare("content_knn", BASE)
    np.testing.assert_allclose(gain[NUMBERS].astype(float), [expected.gain, expected.gain_low, expected.gain_high])
    warmup = study(tables, scenario="warmup", reveal=[0, 2], methods=["content_knn"], folds=2)
    said = " ".join(str(coldray.compare({"cold": root / "a", "later": first, "warming": warmup})).split())
    assert "of new items among themselves" in said
    assert "later, as their scenarios are cold and launch" in said and "Paired gains" not in said


def test_a_folder_of_format_1_is_paired_with_a_new_one_of_its_splits():
    old, tables = STORED / "0.1.0" / "results", (STORED / "0.1.0" / "interactions.csv", STORED / "0.1.0" / "items.csv")
    settings = {"folds": 2, "buckets": 3, "category": "genres", "stratify": "joint", "methods": ["random"]}
    gains = coldray.compare(old, quick(tables, **settings), paired=True).gains()
    assert len(gains) == 2 and gains[NUMBERS].abs().max(axis=None) < 1e-6
    with pytest.raises(coldray.InputError, match="older folder"):
        coldray.compare(old, quick(tables, features={"genres": "tags"}, **settings), paired=True)


def test_an_entry_that_lacks_splits_is_not_ranked(root, tmp_path):
    shutil.copytree(root / "a", cut := tmp_path / "cut")
    manifest = json.loads((cut / "manifest.json").read_text())
    next(one for one in manifest["entries"] if one["method"] == "random")["by_split"] = {"0/1": "not run"}
    (cut / "manifest.json").write_text(json.dumps(manifest))
    found = coldray.compare(root / "a", cut)
    assert set(found.ranks()["method"]) == {"content_knn", BASE}
    assert found.gains().set_index("method").loc["random", ["paired_splits", "gain"]].tolist() == [5, 0]
    assert "cut: 1 cell did not run" in str(found) and "Some splits lack random" in str(found)


@pytest.fixture(scope="module")
def hostile(tables):
    results = study(tables, methods=[{"name": "random", "label": label} for label in ["=1+1", *LABELS]], folds=2)
    return coldray.compare(dict.fromkeys([SCRIPT, "@x\x1b[2J", *LABELS], results))


def test_the_text_keeps_to_80_columns_and_shows_every_study(hostile):
    text = str(hostile)
    assert max(map(cell_len, text.replace(LABELS[-1], "").splitlines())) <= 80 and "\x1b" not in text
    headings = " ".join(line for line in text.splitlines() if line.startswith("entry"))
    assert re.findall(r"\[(\d)\]", headings) == list("123456")


def test_users_text_stays_text_in_csv_markdown_and_latex(hostile):
    table = pd.read_csv(io.StringIO(hostile.to_csv()))
    assert {"'=1+1", *LABELS} <= set(table["method"]) and "'@x\x1b[2J" in set(table["against_study"]) | set(table.study)
    inline = [token.children for token in MarkdownIt().enable("table").parse(hostile.to_markdown()) if token.children]
    assert {child.type for children in inline for child in children} == {"text", "strong_open", "strong_close"}
    assert {SCRIPT, *LABELS} <= {"".join(child.content for child in children) for children in inline}
    latex = hostile.to_latex()
    assert not re.search(r"(?<!\\)[%_#]|[<†]", latex)
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r"\\")} == {8, 4}


def test_the_page_holds_its_figures_and_users_text_as_text(root, hostile):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for key, value in attributes if key.endswith(("href", "src")))

        def handle_data(self, data):
            texts.append(data)

    tags, links, texts = [], [], []
    Page().feed(coldray.compare({SCRIPT: root / "a", LABELS[0]: root / "b"}).to_html() + hostile._repr_html_())
    assert tags.count("svg") == 3 and not {"script", "img"} & set(tags) and {SCRIPT, LABELS[0]} <= set(texts)
    assert all(link.startswith(("#", "data:")) for link in links)


def test_the_command_prints_and_writes_what_python_gives(root, tmp_path):
    folders, files = (root / "a", root / "b"), [tmp_path / "new" / f"t.{suffix}" for suffix in ("csv", "md", "tex")]
    found, outs = coldray.compare(*folders), [word for file in files for word in ("--out", file)]
    found.save(*files)
    done = cli("compare", *folders, *outs, "--names", "x,y", "--format", "latex")
    assert "y minus x" in done.stdout and files[2].read_text().startswith(done.stdout)
    assert set(pd.read_csv(files[0])["study"]) == {"x", "y"} and files[1].read_text().startswith("| entry | x | y |")
    assert cli("compare", *folders).stdout.split() == str(found).split()


@pytest.mark.parametrize("name", ["t.csv", "t.md", "t.tex", "t.html"])
def test_a_users_file_is_never_overwritten_and_then_nothing_is_written(root, tmp_path, name):
    (mine := tmp_path / name).write_text("mine")
    done = cli("compare", root / "a", root / "b", "--out", tmp_path / "first.md", "--out", mine)
    assert done.exit_code == 2 and mine.read_text() == "mine" and not (tmp_path / "first.md").exists()


def test_nor_is_a_paper_that_quotes_a_table(root, tmp_path):
    (found := coldray.compare(root / "a", root / "b")).save(paper := tmp_path / "paper.tex")
    paper.write_text("\\section{Results}\n" + paper.read_text())
    with pytest.raises(coldray.InputError, match="edited since"):
        found.save(paper)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a", "two results folders or more"),
        ("a nowhere", "nowhere is not a results folder"),
        ("a ./a/", "given twice"),
        ("a b --names x", "a name of its own"),
        ("a b --names x,x", "a name of its own"),
        ("a b --metric ndcg@1", "b did not measure ndcg@1"),
        ("a b --metric gini@10", "not a metric that methods can be judged by"),
        ("a b --against linmap", "against, in a: the study has no 'linmap'"),
        ("a other --paired", "not on the same splits"),
        ("a other --against random", "not on the same splits"),
        ("a b --out t.xlsx", "one of .csv, .md"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(root, monkeypatch, arguments, message):
    monkeypatch.chdir(root)
    done = cli("compare", *arguments.split())
    assert done.exit_code == 2 and message in flat(done.stderr) and not done.stdout
