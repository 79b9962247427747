from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn.metrics import roc_auc_score

from benchmarks.shop import sparse_shop
from coldray.core.content import Block, Content
from coldray.core.scores import Scores
from coldray.core.training import Training, Validation, Warm
from coldray.donors import DONORS
from coldray.errors import Unsupported
from coldray.linalg.adam import adam
from coldray.methods.ensemble import listwise as ranker
from coldray.methods.ensemble.method import Ensemble
from coldray.methods.kernel import feature_kernel
from coldray.utils.seeds import stream
from tests.support import plan_of, quick, split_of


def planted(items=300, users=200, kinds=("category",), seed=0):
    """Users who each like one of four groups of items, content that shows the group, and `noise` that does not."""
    rng = np.random.default_rng(seed)
    group, taste = np.arange(items) % 4, rng.integers(4, size=users)
    values = {
        "category": np.eye(4)[group],
        "vector": 5 + rng.normal(size=(4, 8))[group] + 0.3 * rng.normal(size=(items, 8)),
        "text": sparse.csr_array(np.eye(400)[group] + np.eye(400)[rng.integers(4, 400, items)]),
        "noise": np.eye(6)[rng.integers(6, size=items)],
    }
    content = Content(tuple(Block(kind, kind.replace("noise", "tags"), values[kind]) for kind in kinds))
    likes = taste[:, None] == group
    return sparse.csr_array(rng.random(likes.shape) < np.where(likes, 0.4, 0.02), dtype=np.float32), content, likes


def training(weights, content, warm, validation, donor="als"):
    known = Warm(weights[:, warm], content.take(warm))
    model = DONORS[donor]() if donor == "ease" else DONORS[donor](factors=4)
    labels = weights[:, validation]
    held = Validation(content.take(validation), labels, np.flatnonzero(np.diff(labels.indptr)))
    return Training(known, model.fit(known, np.random.default_rng(0)), held)


def scores_of(train, cold, **params):
    return Ensemble(**params).fit(train, np.random.default_rng(0))(cold).block(slice(None))


def mean_auc(likes, scores):
    return roc_auc_score(likes, scores, average="samples")


WARM, VALIDATION, TEST = slice(200), slice(200, 260), slice(260, 300)


@pytest.mark.parametrize(
    ("kind", "donor", "landmarks"),
    [
        ("category", "als", 500),
        ("vector", "bpr", 500),
        ("text", "ease", 500),
        ("text", "als", 20),
        ("vector", "ease", 20),
    ],
)
def test_it_finds_planted_tastes(kind, donor, landmarks):
    weights, content, likes = planted(kinds=(kind, "noise"))
    scores = scores_of(training(weights, content, WARM, VALIDATION, donor), content.take(TEST), landmarks=landmarks)
    assert mean_auc(likes[:, TEST], scores) > 0.97


def test_thirty_items_and_users_without_history_are_enough():
    weights, content, likes = planted(items=30)
    scores = scores_of(train := training(weights, content, slice(20), slice(20, 24)), content.take(slice(24, 30)))
    assert (np.diff(train.warm.weights.indptr) == 0).any()
    assert np.isfinite(scores).all()
    assert mean_auc(likes[:, 24:], scores) > 0.8


@pytest.mark.parametrize("values", [np.ones((300, 1)), np.zeros((300, 3)), np.empty((300, 0))])
def test_content_that_says_nothing_and_one_validation_item_give_finite_ties(values):
    content = Content((Block("same", "tags", values),))
    scores = scores_of(training(planted()[0], content, WARM, slice(200, 201)), content.take(TEST))
    assert np.isfinite(scores).all()
    assert (scores == scores[:, :1]).all()


def test_the_scale_of_a_donors_scores_does_not_matter():
    weights, content, _ = planted(kinds=("vector",))
    train = training(weights, content, WARM, VALIDATION)
    users, items = train.factors
    rescaled = replace(train, _scores=Scores.product(users * 2.0 ** (np.arange(len(users)) % 9)[:, None], items.T))
    np.testing.assert_allclose(scores_of(rescaled, content.take(TEST)), scores_of(train, content.take(TEST)), atol=1e-4)


def test_a_score_does_not_depend_on_the_other_cold_items_or_users():
    weights, content, _ = planted(kinds=("vector", "text"))
    transfer = Ensemble(landmarks=20).fit(training(weights, content, WARM, VALIDATION), np.random.default_rng(0))
    whole, part = transfer(content.take(TEST)), transfer(content.take(slice(260, 263)))
    np.testing.assert_allclose(part.block(np.array([7, 3])), whole.block(slice(None))[[7, 3], :3], atol=1e-3)


def test_predicting_draws_on_the_final_data():
    weights, content, likes = planted()
    # The final data has the users in reverse, so only members that were refitted on it know their tastes.
    final = training(weights[::-1], content, slice(260), VALIDATION).with_validation(None)
    scores = scores_of(replace(training(weights, content, WARM, VALIDATION), final=final), content.take(TEST))
    assert mean_auc(likes[::-1, TEST], scores) > 0.97


def test_it_asks_for_validation_before_anything_else():
    weights, content, _ = planted()
    train = Training(Warm(weights, content))
    with pytest.raises(Unsupported, match="needs validation items"):
        Ensemble().fit(train, np.random.default_rng(0))
    assert train.asked_for_validation


def test_the_kernel_learns_to_ignore_a_feature_of_noise():
    weights, content, _ = planted(kinds=("category", "noise"))
    shares = feature_kernel.learn_kernel(Warm(weights, content), np.random.default_rng(0)).shares
    assert (shares[:, 0] > 5 * shares[:, 1]).all()


def test_the_network_learns_a_curve_that_the_prior_lacks(monkeypatch):
    monkeypatch.setattr(ranker, "_ROUNDS", 0)
    signals = np.random.default_rng(1).standard_normal((2, 400, 100), np.float32)
    likes = np.abs(signals[1]) < 0.2
    validation = Validation(planted(100)[1], sparse.csr_array(likes[:300], dtype=np.float32), np.arange(300))

    def auc(caution):
        rng = np.random.default_rng(0)
        model = ranker.learn_ranker(lambda users: signals[:, users], validation, np.array([0.1, 0.0]), caution, rng)
        return mean_auc(likes[300:], model(signals[:, 300:]))

    assert auc(caution=0) > 0.9
    assert auc(caution=1e9) == pytest.approx(mean_auc(likes[300:], signals[0, 300:]), abs=1e-3)


def assert_gradients(loss, gradients, point):
    cuts = np.cumsum([part.size for part in point])[:-1]

    def of_vector(vector):
        return loss(*(flat.reshape(part.shape) for flat, part in zip(np.split(vector, cuts), point, strict=True)))

    numerical = optimize.approx_fprime(np.concatenate([part.ravel() for part in point]), of_vector)
    np.testing.assert_allclose(np.concatenate([part.ravel() for part in gradients]), numerical, atol=1e-4)


def test_the_kernels_gradients_match_finite_differences():
    rng = np.random.default_rng(2)
    points, targets = rng.normal(size=(2, 15, 4)) / 2, rng.normal(size=(15, 6))
    cosines = points @ points.transpose(0, 2, 1)

    def loss(log_scales, logits):
        covariance = np.eye(15)
        for log_scale, logit, power in zip(log_scales, logits, feature_kernel.POWERS, strict=True):
            a, b, rest = special.softmax(logit)
            covariance += np.exp(log_scale) * (a * cosines[0] + b * cosines[1] + rest) ** power
        fit = np.trace(targets.T @ np.linalg.solve(covariance, targets))
        return np.linalg.slogdet(covariance)[1] / 15 + np.log(fit)

    point = [rng.normal(size=2), rng.normal(size=(2, 3))]
    assert_gradients(loss, feature_kernel.likelihood_gradients(cosines, targets, *point), point)


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(3)
    x, labels = rng.normal(size=(3, 5, 20)), rng.dirichlet(np.ones(20), 5)

    def loss(direct, inner, bias, outer):
        pairs = np.moveaxis(x, 0, -1)
        p = special.softmax(pairs @ direct + np.maximum(pairs @ inner.T + bias.T, 0) @ outer, axis=1)
        decay = ranker._DECAY / 2 * (np.sum(inner**2) + np.sum(outer**2))
        return decay - np.sum(labels * np.log(p + ranker._LIFT / 20)) / 5

    point = [rng.normal(size=shape) for shape in (3, (4, 3), (4, 1), 4)]
    assert_gradients(loss, ranker.loss_gradients(x, labels, *point), point)


def test_adam_finds_the_bottom_of_a_bowl():
    (found,) = adam([np.zeros(2)], lambda x: [np.array([1, 100]) * (x - [3, -2])], steps=300, rate=0.1)
    np.testing.assert_allclose(found, [3, -2], atol=1e-2)


@pytest.mark.parametrize("donor", [DONORS["als"](factors=8), DONORS["ease"]()], ids=["factors", "scores"])
def test_a_large_catalogues_form_gives_the_same_scores(tables, donor, monkeypatch):
    known = split_of(plan_of(tables))[0]
    cold = known.validation.content

    def scores():
        train = Training(known.warm, donor.fit(known.warm, np.random.default_rng(0)), known.validation)
        return Ensemble(landmarks=20).fit(train, np.random.default_rng(0))(cold).block(slice(None))

    stored = scores()
    monkeypatch.setattr("coldray.methods.kernel.features.MOST_BYTES", 0)
    np.testing.assert_allclose(scores(), stored, atol=1e-3)


def test_the_blend_climbs_to_the_signal_that_ranks_the_labels():
    signals = np.random.default_rng(4).standard_normal((3, 200, 150), np.float32)
    signals[1] = signals[1, :, :1]
    weights = ranker.forward_selection(signals, np.ones(3), signals[2] > 1.8, np.array([1.0, 0, 0]))
    assert weights[2] > 0.7 and weights[1] == 0 and weights.sum() == pytest.approx(1)


def test_on_a_sparse_shop_log_with_only_tags_it_keeps_up_with_the_best_single_method():
    tables = sparse_shop(users=4_000, items=1_500, brands=300, kinds=40, seed=1)
    methods = ["content_knn", "kernel_ridge", {"name": "ensemble", "params": {"landmarks": 200}}]
    results = quick(tables, methods=methods, split={"kind": "holdout"}, tune=True, tune_donors=False)
    means = results.summary("ndcg@10").set_index("method")["mean"]
    assert means["ensemble"] > 0.98 * means.drop("ensemble").max()


def test_the_learnt_kernel_of_some_pairs_is_that_of_the_whole_matrix(tables):
    known, task = split_of(plan_of(tables))
    warm, cold, kernel = known.warm.content, task.query.content, feature_kernel.learn_kernel(known.warm, stream(0))
    pairs = sparse.random_array((len(cold), len(warm)), density=0.05, rng=0, format="csr")
    np.testing.assert_allclose(kernel.of_pairs(cold, warm, pairs), kernel(cold, warm)[pairs.nonzero()], rtol=1e-4)


def test_a_network_that_ranks_its_own_labels_worse_than_the_blend_is_not_trusted(tables, monkeypatch):
    def ndcg():
        return (
            quick(tables, methods=["ensemble"], folds=2).summary("ndcg@10").query("method == 'ensemble'")["mean"].item()
        )

    honest, gradients = ndcg(), ranker.loss_gradients
    monkeypatch.setattr(ranker, "loss_gradients", lambda *given: [-one for one in gradients(*given)])
    assert ndcg() > 0.9 * honest
