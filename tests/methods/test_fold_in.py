"""Scores for the histories of a launch's visits."""

from dataclasses import dataclass

import numpy as np
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

import coldray
from coldray.core.fitting import fit_method
from coldray.core.visits import Visitors
from coldray.donors import DONORS
from coldray.methods import DEFAULT_METHODS, METHODS
from coldray.testing import check_donor, check_method
from coldray.utils.seeds import stream
from tests.support import plan_of, quick, split_of


@pytest.fixture(scope="module")
def split(tables):
    return split_of(plan_of(tables))


def strangers(weights):
    """Visitors whom no fit knows."""
    return Visitors(weights, np.full(weights.shape[0], -1), np.arange(weights.shape[0], dtype=np.uint64))


def whole(scores):
    return scores.block(np.arange(scores.shape[0]))


def test_als_folds_a_history_in_as_implicit_does(split):
    warm = split[0].warm
    scores = DONORS["als"](factors=8, alpha=3.0, regularization=0.5).fit(warm, stream(0))
    oracle = AlternatingLeastSquares(factors=8, alpha=3.0, regularization=0.5)
    oracle.item_factors = scores.items
    weights = sparse.csr_array(warm.weights[:40])
    expected = oracle.recalculate_user(np.arange(40), sparse.csr_matrix(weights, dtype=np.float32))
    np.testing.assert_allclose(whole(scores.for_visitors(strangers(weights))), expected @ scores.items.T, atol=1e-3)


@pytest.mark.parametrize("name", [*(name for name in DEFAULT_METHODS if name != "random"), "low rank"])
def test_a_stranger_with_a_known_users_history_gets_that_users_order(split, name):
    known, task = split
    donor = DONORS["ease"]().fit(known.warm, stream(0))
    method = METHODS["kernel_ridge"](landmarks=20) if name == "low rank" else METHODS[name]()
    scores = fit_method(method, known, lambda warm: donor, stream(0))(task.query.content)
    users = np.arange(30)[::-1]
    folded, own = whole(scores.for_visitors(strangers(known.warm.weights[users]))), scores.block(users)
    if name == "ensemble":
        # A stranger's scores are centred otherwise, which keeps their order.
        folded, own = (np.argsort(np.argsort(one, axis=1), axis=1) for one in (folded, own))
        assert (folded == own).mean() > 0.98
    else:
        np.testing.assert_allclose(folded, own, atol=1e-4 * np.abs(own).max())


@pytest.mark.parametrize("form", ["array", "dense", "sparse"])
def test_scores_that_cannot_fold_give_a_known_user_their_row_and_a_stranger_the_mean(form):
    left, right = np.random.default_rng(0).random((2, 5, 5))
    scores = {
        "array": coldray.Scores.blockwise((5, 5), lambda users: (left @ right)[users]),
        "dense": coldray.Scores.product(left, right),
        "sparse": coldray.Scores.product(sparse.csr_array(left), right),
    }[form]
    visitors = Visitors(sparse.csr_array((4, 5)), np.array([3, -1, 0, 3]), np.zeros(4, np.uint64))
    table = left @ right
    np.testing.assert_allclose(
        whole(scores.for_visitors(visitors)), [table[3], table.mean(0), table[0], table[3]], rtol=1e-5
    )


@dataclass(frozen=True)
class AtVisit:
    """A constant, and at a visit whatever `score` says."""

    score: object
    needs_donor = False

    def fit(self, train, rng):
        ones = np.ones((train.warm.users, 1))
        return lambda cold: coldray.Scores.product(ones, np.ones((1, len(cold)))).by_visit(self.score)


def of_all_that_is_known(visit, scores):
    assert visit.time.dtype.kind == "M" and len(visit.history) == len(visit.history_ages)
    assert (visit.ages > 0).all() and (visit.decayed(7) <= visit.events + 1e-9).all()
    return scores + visit.content.cosine(visit.history) @ np.exp(-visit.history_ages / 99) - np.log(visit.ages)


class Remembering:
    visits = 0

    def __call__(self, visit, scores):
        self.visits += 1
        return visit.ages * self.visits


def test_a_plug_in_written_against_the_visit_gives_the_rule_and_runs_without_visits_too(tables):
    methods = [{"name": AtVisit(lambda visit, scores: -visit.ages), "label": "mine"}]
    means = (
        quick(tables, scenario="launch", windows=2, methods=methods).summary().set_index(["method", "metric"])["mean"]
    )
    assert means["mine"].equals(means["newest"])
    assert set(quick(tables, methods=methods).cells()["status"]) == {"ok"}


def test_the_contract_check_covers_what_a_plug_in_does_at_a_visit():
    check_method(AtVisit(of_all_that_is_known))
    check_donor(DONORS["trending"]())
    faults = {
        "not .candidates,.": lambda visit, scores: scores[:1],
        "NaN": lambda visit, scores: scores * np.nan,
        "randomness": lambda visit, scores: np.random.default_rng().random(len(scores)),
        "which other visits": Remembering(),
    }
    for cause, score in faults.items():
        with pytest.raises(AssertionError, match=cause):
            check_method(AtVisit(score))
