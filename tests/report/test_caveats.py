"""What must be said beside a figure is said wherever the figure is shown."""

import html
import re
from dataclasses import dataclass

import numpy as np
import pytest

import coldray
from coldray.analysis.tables.runs import _edges
from coldray.methods import METHODS
from tests.support import plan_of, quick


@dataclass(frozen=True)
class Picky:
    """`content_knn`, which skips about half of the splits."""

    needs_donor = False

    def fit(self, train, rng):
        if rng.integers(2):
            raise coldray.Unsupported("not this split")
        return METHODS["content_knn"]().fit(train, rng)


@dataclass(frozen=True)
class Flat:
    """Each user has a score of their own, which is the same for all items."""

    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: np.outer(np.arange(train.warm.users), np.ones(len(cold)))


@dataclass(frozen=True)
class Seesaw:
    """`content_knn`, turned upside down where the number of candidates is odd."""

    needs_donor = False

    def fit(self, train, rng):
        transfer = METHODS["content_knn"]().fit(train, rng)
        return lambda cold: (-1) ** len(cold) * transfer(cold).block(slice(None))


def words(text):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", text)).split())


def everywhere(results, out):
    """The words of the terminal, the report, a notebook and a paper's two tables."""
    page = (out / "report.html").read_text(encoding="utf-8")
    papers = results.to_latex().replace("\\", ""), results.to_markdown()
    return [words(text) for text in (str(results), page, results._repr_html_(), *papers)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Two folds of 12 candidates."""
    out, tables = tmp_path_factory.mktemp("tiny"), coldray.synthetic(40, 24, 200, tail=0.3)
    methods = ["linmap", "most_popular", Flat()]
    return quick(tables, out=out, folds=2, methods=methods, metric="ndcg@5", category=None), out


def test_two_folds_that_disagree_give_only_possible_bounds_and_show_them_as_ranges(tmp_path):
    tables = coldray.synthetic(300, 121, 4_000, signal=1, world=1, tail=0.3)
    results = quick(tables, out=tmp_path, folds=2, methods=[Seesaw()], baseline="random", metric="auc")
    for table in (results.summary(), results.buckets(), results.categories()):
        assert (table["gain_low"].min(), table["gain_high"].max()) == (-1, 1)
    comparison = results.compare("Seesaw", "random")
    assert (comparison.gain_low, comparison.gain_high) == (-1, 1)
    assert "(95% interval -1.0000 to +1.0000)" in results.verdict.sentence
    page = everywhere(results, tmp_path)[1]
    assert "0.0000 to 1.0000" in page and "±" not in page


def test_every_headline_says_among_how_many_candidates(tiny):
    assert "ndcg@5 among 12 candidates" in tiny[0].verdict.sentence
    assert "among 12 candidates" in str(tiny[0].compare("linmap", "Flat"))
    assert all(re.search("(among|a split has) 12 candidates", text) for text in everywhere(*tiny))
    assert "Ranked among 12 candidates" in tiny[0].plot().get_supxlabel()


def test_a_k_near_the_number_of_candidates_is_warned_of_after_a_run(tiny, ordinary):
    assert all("With 12 candidates in a split, the top 5 holds 42%" in text for text in everywhere(*tiny))
    assert not any("candidates in a split" in text for text in everywhere(*ordinary))


@pytest.mark.parametrize(("metric", "warned"), [("ndcg@10", True), ("ndcg@3", False), ("auc", False)])
def test_a_k_near_the_number_of_candidates_is_warned_of_before_a_run(tables, metric, warned):
    warnings = plan_of(tables, split={"folds": 20}, metric=metric).warnings
    assert any("candidates in a split, the top" in warning for warning in warnings) == warned


def test_constant_scores_are_flagged_unless_they_are_so_by_design(tiny):
    for text in everywhere(*tiny):
        assert set(re.findall(r"The scores of (\S+) are constant in 2 of 2 cells", text)) == {"Flat"}
    assert "constant" not in tiny[0].verdict.sentence


def test_the_verdict_says_that_its_baseline_is_constant(tables):
    verdict = quick(tables, methods=["linmap", Flat()], baseline="Flat").verdict
    assert "The scores of Flat are constant in 5 of 5 cells" in verdict.sentence


def test_the_verdict_says_that_cells_of_the_best_were_skipped():
    tables = coldray.synthetic(500, 400, 14_000, signal=1, world=1, tail=0.5)
    results = quick(tables, methods=[Picky()], baseline="random", seeds=3)
    skipped = (results.cells()["status"] == "skipped").sum()
    assert results.verdict.best == "none/Picky"
    assert f"{skipped} of 30 cells were skipped" in results.verdict.sentence
    assert f"{skipped} of 15 for Picky" in results.verdict.sentence


def test_the_verdict_says_how_many_more_seeds_would_settle_it():
    tables = coldray.synthetic(500, 400, 14_000, signal=1, world=1, tail=0.5)
    results = quick(
        tables, methods=["content_knn"], baseline="random", split={"kind": "holdout", "test": 0.05}, seeds=2
    )
    assert re.search(r"If the gains hold, about \d+ more seeds? would settle it", results.verdict.sentence)


def test_the_terminal_names_a_choice_at_its_grids_edge(ordinary):
    assert re.search(r"Tuning chose a grid's edge.*k = 30 for als/knn_score_avg", words(str(ordinary[0])))


@pytest.mark.parametrize(
    ("grid", "edges"),
    [
        ([1, 2, 3], [3]),
        ([0.0, 0.5, 2.0], [2.0]),
        ([1.0, 3.0, 10.0], [1.0, 10.0]),
        ([2, 5, None], [2]),
        ([1, 5, None], []),
    ],
)
def test_a_natural_bound_is_no_edge(grid, edges):
    assert _edges(grid) == edges
