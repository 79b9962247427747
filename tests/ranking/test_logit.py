"""The conditional logit against a general optimiser."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from coldray.ranking import logit
from coldray.ranking.logit import Choices, fit_logit

VISITS, LISTED, SIGNALS = 400, 12, 3


def optimum(signals, taken, context, penalties):
    def loss(weights):
        scores = np.einsum("vis,vc,cs->vi", signals, context, weights.reshape(2, SIGNALS))
        return penalties @ weights**2 / 2 - (taken * log_softmax(scores, axis=1)).sum()

    return minimize(loss, np.zeros(2 * SIGNALS)).x.reshape(2, SIGNALS)


def test_the_weights_and_the_scores_of_unseen_visits_are_those_of_the_penalised_likelihood(monkeypatch):
    monkeypatch.setattr(logit, "_CONVERGED", 1e-4)
    rng, planted = np.random.default_rng(0), np.array([[1.5, -1, 0], [0, 0.5, 1]])
    signals, context = rng.normal(size=(VISITS, LISTED, SIGNALS)), np.c_[np.ones(VISITS), rng.normal(size=VISITS)]
    utility = np.einsum("vis,vc,cs->vi", signals, context, planted) + rng.gumbel(size=(VISITS, LISTED))
    taken = (utility == utility.max(axis=1, keepdims=True)) * (np.arange(VISITS) % 10 > 0)[:, None]
    flat = signals.reshape(-1, SIGNALS).astype(np.float32), taken.ravel().astype(np.float32)
    choices = Choices(*flat, np.arange(VISITS + 1) * LISTED, context.astype(np.float32))
    weights, unseen = fit_logit(choices)
    np.testing.assert_allclose(weights, optimum(signals, taken, context, choices.penalties), atol=2e-3)
    assert np.abs(weights - planted).max() < 0.3
    without = optimum(signals[80:], taken[80:], context[80:], choices.penalties)
    expected = np.einsum("vis,vc,cs->vi", signals[:80], context[:80], without)
    np.testing.assert_allclose(unseen[: 80 * LISTED], expected.ravel(), atol=0.03)
