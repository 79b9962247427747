"""The first screen, and the examples."""

import html
import re
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.analysis.tables.examples import examples_of
from coldray.report.html.page import report_page
from coldray.report.views.standings import Standings
from coldray.trials.partition import SnapshotKey
from tests.report.hostile import SCRIPT, Broken
from tests.report.outcomes import strong, weak
from tests.report.test_caveats import Flat
from tests.support import SMALL_ALS, cli, flat, plan_of, planted_genres, quick


def briefing(results):
    """The words of a first screen, by their question. The headline and what follows it are under "verdict"."""
    header = report_page(Standings(results._reduction), {}, {}).partition("</header>")[0]
    parts = [
        ("verdict", re.search("<h1>.*?</p>", header, re.S)[0]),
        *re.findall("<dt>(.*?)</dt>(.*?)</dd>", header, re.S),
    ]
    return {question: flat(html.unescape(re.sub("<[^>]*>", "", text))) for question, text in parts}


RISK = "What could make this wrong"


def test_a_clear_winner_is_named_with_its_gain_in_per_cent_and_its_main_caveat(decided):
    told, means = briefing(decided), decided.summary("ndcg@10").set_index("method")["mean"]
    gain, baseline = means["linmap"] / means["grouped_most_popular_pers"] - 1, "grouped_most_popular_pers"
    assert told["verdict"].startswith(f"Ship als/linmap: it beats {baseline}.")
    assert f"which is {gain:+.0%} (+" in decided.verdict.sentence
    assert told["How much better"].startswith(f"als/linmap is {gain:.0%} better than {baseline} (likely +")
    assert told[RISK].startswith("With 30 candidates in a split") and "hidden at random" in told[RISK]
    assert told["The whole list"].endswith("coldray.evaluate(..., scenario='launch')")


def test_the_baseline_is_described_by_categories_only_if_it_had_them(decided):
    with_them, without = (briefing(one)["verdict"] for one in (decided, quick(weak(), category=None)))
    assert "whose categories the user" in with_them
    assert "whose features the user" in without and "categor" not in without


def test_a_warning_about_an_entry_that_lost_is_left_to_the_audit():
    told = briefing(quick(planted_genres(), category="aisle", methods=["linmap", Flat()]))
    assert "Flat" not in told[RISK] and told[RISK].endswith("The audit has 1 more warning.")


@pytest.mark.parametrize(
    ("method", "last", "expected"),
    [
        ("most_popular", 5, "Hand an item to als from 2 interactions on. Its lead is proven from 2 on."),
        ("content_knn", 15, "Hand an item to als from 15 interactions on. That is the best bet, but not proven."),
        ("content_knn", 5, "Stay with content_knn for at least 5 interactions. The donor, als, is not ahead"),
    ],
)
def test_the_hand_over_is_as_sure_as_the_verdict(method, last, expected):
    settings = {"reveal": [0, 2, last], "folds": 4, "baseline": method, "methods": [method], "ks": [10]}
    results = quick(strong(), scenario="warmup", **settings)
    assert briefing(results)["When to hand over"].startswith(expected)
    assert ("never" in results.verdict.sentence) == (results.verdict.proven_takeover is None)


def test_the_gravest_fault_comes_first(hostile):
    risk = briefing(hostile[0])[RISK]
    assert risk.startswith("Synthetic") and "Tainted (contaminated) saw the test items" in risk


@pytest.mark.parametrize(
    "settings",
    [
        {"folds": 2},
        {"scenario": "warmup", "reveal": [0, 2], "folds": 2},
        {"split": {"kind": "temporal", "cutoff": 0.2}},
    ],
)
def test_the_command_that_it_gives_answers_what_the_study_could_not(tmp_path, monkeypatch, settings):
    question, files = "The whole list", [tmp_path / name for name in ("events.csv", "items.csv")]
    for table, file in zip(weak(), files, strict=True):
        table.to_csv(file, index=False)
    command = briefing(quick(files, out=tmp_path / "out", ks=[10], **settings))[question].partition("results folder: ")[
        2
    ]
    monkeypatch.chdir(tmp_path / "out")
    words = shlex.split(command)[1:]
    done = cli(*words, "--serial", "--windows", 2, "--visits", 100)
    assert done.exit_code == 0, done.output
    answers = briefing(coldray.load(words[words.index("--out") + 1]))
    assert question not in answers and "For a list of new items only" in answers


def test_a_study_without_results_says_so(tables):
    told = briefing(quick(tables, folds=2, methods=[Broken()], baseline="Broken"))
    assert "not enough data" in told["verdict"] and told["How much better"].startswith("Not known")


@dataclass(frozen=True)
class Rounded:
    """Coarse scores, so that many tie."""

    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: (train.warm.interactions @ train.warm.content.cosine(cold)).round()


@pytest.mark.parametrize("scenario", [{"folds": 2}, {"scenario": "launch", "time": None, "folds": 2}])
def test_examples_agree_with_plain_loops_over_the_tables(tables, tmp_path, scenario):
    events, items = tables[0], tables[1].assign(name=lambda items: "Name " + items["item_id"].astype(str))
    study = {"features": {"genres": "tags", "price": "number"}, "methods": [Rounded()], **scenario}
    tables = events, items.drop(columns="title")
    reduction = quick(tables, out=tmp_path, examples="user_ids", **study)._reduction
    shown = examples_of(reduction.cells, reduction.cells.find("Rounded"), reduction.names)

    plan = plan_of(tables, donors=[SMALL_ALS], **study)
    trial, axes = plan.scenario.trial(0, plan.scenario.first_fold), plan.scenario.snapshot(0, SnapshotKey(0)).axes
    task, warm = trial.tasks[0], trial.known.final or trial.known.warm
    names, users = "Name " + plan.dataset.item_ids, plan.dataset.user_ids[axes.users[task.query.users]]
    cosines = warm.content.cosine(task.query.content)
    scores = pd.DataFrame((warm.interactions @ cosines).round()[task.query.users], users, names[axes.test])
    scores = scores.mask(task.query.masked.toarray() > 0) if task.query.masked is not None else scores
    took = pd.DataFrame(task.truth.labels.toarray() > 0, users, names[axes.test])
    places, taken = (
        scores.rank(axis=1, ascending=False),
        set(zip(events["user_id"].astype(str), "Name " + events["item_id"].astype(str), strict=True)),
    )
    assert len(shown) > 5 and any(one.hit and one.miss for one in shown)
    for one in shown:
        title, takers = one.item.title, took.index[took[one.item.title]]
        first, last = (scores.rank(axis=1, ascending=False, method=end).loc[takers, title] for end in ("min", "max"))
        hits = sum(np.mean(np.arange(low, high + 1) <= 10) for low, high in zip(first, last, strict=True))
        assert (one.takers, one.hits, one.place) == (
            len(takers),
            pytest.approx(hits),
            places.loc[takers, title].median(),
        )
        likeness = pd.Series(cosines[:, scores.columns.get_loc(title)], names[axes.warm])
        np.testing.assert_allclose(likeness[[near.title for near in one.nearest]], likeness.nlargest(3))
        for taker, is_hit in ((one.hit, True), (one.miss, False)):
            if taker:
                assert places.loc[taker.user, title] == taker.place and (taker.place <= 10) == is_hit
                assert scores.loc[taker.user, taker.first.title] == scores.loc[taker.user].max()
                assert all((taker.user, item.title) in taken for item in (one.item, *taker.had))


def test_users_ids_stay_out_unless_asked_for_and_titles_stay_text(tables, tmp_path):
    events = tables[0].assign(user_id="secret-" + tables[0]["user_id"].astype(str))
    items = tables[1].assign(title=SCRIPT + tables[1]["title"])

    def written(**settings):
        quick((events, items), out=tmp_path, folds=2, **settings)
        assert cli("report", tmp_path).exit_code == 0
        return (tmp_path / "report.html").read_text() + "".join(one.read_text() for one in tmp_path.glob("*.csv"))

    assert html.escape(SCRIPT) in (page := written()) and "secret-" not in page and SCRIPT not in page
    assert "secret-" not in (tmp_path / "examples.json").read_text()
    assert "User secret-" in written(examples="user_ids")
    assert html.escape(SCRIPT) not in written(examples="none")
