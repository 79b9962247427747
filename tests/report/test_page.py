import html
import re

import pandas as pd
import pytest

from tests.report.hostile import REASON, Broken
from tests.report.usual import FIGURES, UNTUNED
from tests.support import quick

pytestmark = [
    pytest.mark.figures,
    pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning:coldray.report"),
]


def read(out):
    """The words of a folder's report, and the names of the figures that it draws."""
    page = (out / "report.html").read_text(encoding="utf-8")
    drawn = re.findall(r'id="figure-(\w+)">\s*<figcaption>(?:(?!</figure>).)*<svg', page, re.S)
    words = " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", "", page, flags=re.S)).split())
    assert not re.search(r"\bnan\b|<NA>", words)
    return words, set(drawn)


def test_the_report_starts_with_the_answer_and_holds_every_figure_and_metric(ordinary):
    results, out = ordinary
    words, drawn = read(out)
    assert words.index("How much better") < words.index(results.verdict.sentence) < words.index("Leaderboard")
    assert drawn == set(FIGURES)
    for row in results.summary().query("method == 'linmap'").itertuples():
        assert row.metric in words
        assert f"{abs(row.mean):.4f}" in words


def test_the_report_says_what_was_checked_and_how_to_run_it_again(ordinary):
    words, _ = read(ordinary[1])
    assert "bit for bit" in words
    assert "Every split with a result was checked" in words
    assert "The guarantee is given the split" in words
    assert " ".join((ordinary[1] / "study.yaml").read_text().split()) in words


def test_a_choice_at_its_grids_edge_is_flagged(ordinary):
    results, out = ordinary
    tuning = results.tuning()
    assert tuning.query("parameter == 'k' and value == 30")["share"].item() >= 0.5
    assert "At the grid's edge: k = 30" in read(out)[0]
    assert read(out)[0].count("At the grid's edge") == len(tuning.query("at_edge and share >= 0.5"))


def test_failed_and_skipped_cells_are_listed_with_their_reasons(hostile):
    words, _ = read(hostile[1])
    assert f"Failed: _als/Broken, 3 of 3 cells: ValueError: {REASON}" in words
    assert "Skipped: Tainted (contaminated)/linmap_emb, 3 of 3 cells: needs user and item factors" in words


def test_a_notebook_shows_the_verdict_and_escapes_labels(hostile):
    shown = hostile[0]._repr_html_()
    assert hostile[0].verdict.sentence in html.unescape(shown)
    assert "<img" not in shown and "<script" not in shown


@pytest.mark.parametrize(
    ("settings", "missing", "said"),
    [
        ({"methods": [Broken()], "baseline": "Broken"}, set(UNTUNED), "0 of 2 cells have a result"),
        ({"methods": ["linmap", Broken()], "baseline": "Broken"}, {"gains"}, "the baseline has no result"),
        ({"methods": ["grouped_most_popular_pers"]}, {"gains"}, "no method but the baseline"),
        ({"split": {"kind": "holdout"}}, set(), "at least two splits"),
        ({"category": None, "split": {"folds": 2, "buckets": 1}}, {"categories"}, "and counts, by bucket"),
        ({"metric": "auc_pooled"}, {"buckets", "categories", "variance"}, "cover new items and the noise"),
        ({"metric": "item_auc", "target": {"drama": 2}}, set(), "drama weighs 2."),
    ],
    ids=["all failed", "no baseline", "only the baseline", "one split", "one stratum", "pooled", "weights"],
)
def test_a_thin_study_still_gets_its_report(tables, tmp_path, settings, missing, said):
    results = quick(tables, out=tmp_path, **{"split": {"folds": 2}, **settings})
    words, drawn = read(tmp_path)
    assert drawn == set(UNTUNED) - {"seeds", "calibration"} - missing
    assert said in words
    assert results.verdict.sentence in html.unescape(results._repr_html_())
    assert "nan" not in results.to_latex() + results.to_markdown()


def test_a_fixed_test_set_is_said_not_to_cover_items(tables, tmp_path):
    roles = pd.DataFrame({"item_id": tables[1]["item_id"][::4], "role": "test"})
    roles.to_csv(path := tmp_path / "roles.csv", index=False)
    results = quick(tables, out=tmp_path / "out", seeds=2, split={"kind": "file", "path": path})
    words, drawn = read(tmp_path / "out")
    assert "gains" in drawn
    assert "new users but not new items" in words
    assert "Nothing is tested for significance" in results.to_latex()


def test_the_report_states_its_conventions(ordinary):
    results, out = ordinary
    words = read(out)[0]
    assert f"So each is ranked among about {results.cells()['candidates'].mean():.0f} candidates" in words
    for said in ("Recall@k divides by all", "MAP@k divides by the smaller", "exact expectation", "do not count as 0"):
        assert said in words


def test_counts_of_new_items_that_differ_say_how(studies):
    results, out = studies("launch", "unbeaten")
    in_window, at_visit = re.search(
        r"has (\d+) new items by its end, while .*? (\d+) candidates on", read(out)[0]
    ).groups()
    assert int(in_window) != int(at_visit) == round(results.cells()["candidates"].mean())
    assert "That is a mean over the visits" in read(out)[0]


def test_one_seed_has_no_figure_of_convergence(studies, ordinary):
    assert "Convergence" in read(ordinary[1])[0] and "Convergence" not in read(studies("cold", "proven")[1])[0]
