import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import ndcg_score, roc_auc_score

from coldray.core.scores import Gathered, Scores
from coldray.linalg.top_k import top_items, top_users
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import names_of, study_metrics
from coldray.metrics.split_metrics import gini, pooled_auc

KS = (1, 2, 5, 10)
METRICS = study_metrics(KS)
OF_USERS, OF_ITEMS = (names_of(one for one in METRICS if one.unit == unit) for unit in ("user", "item"))
SEEDS = st.integers(0, 2**32)


def lazy(matrix):
    matrix = np.asarray(matrix, np.float32)
    return Scores.blockwise(matrix.shape, matrix.__getitem__)


def ranked(scores, labels, masked=None, **truth):
    truth = Truth(sparse.csr_array(np.asarray(labels, np.float32)), **truth)
    return rank_candidates(lazy(scores), truth, METRICS, masked=masked, exposed=KS)


def named(values):
    return dict(zip(OF_USERS, values, strict=True))


def orders(scores):
    """Every order of the items, best first, that the scores allow."""
    levels = [np.flatnonzero(scores == level) for level in sorted(set(scores), reverse=True)]
    return [np.concatenate(parts) for parts in itertools.product(*map(itertools.permutations, levels))]


def by_definition(order, counted, relevant):
    hits = counted[order]
    ranks = np.flatnonzero(hits) + 1
    found = {"mrr": 1 / ranks[0]}
    for k in KS:
        top = ranks[ranks <= k]
        ideal = min(k, len(ranks))
        found[f"precision@{k}"] = len(top) / k
        found[f"recall@{k}"] = len(top) / len(ranks)
        found[f"map@{k}"] = sum((i + 1) / r for i, r in enumerate(top)) / ideal
        found[f"ndcg@{k}"] = sum(1 / np.log2(1 + top)) / sum(1 / np.log2(2 + np.arange(ideal)))
        found[f"mrr@{k}"] = 1 / top[0] if len(top) else 0
    others = np.flatnonzero(~relevant[order]) + 1
    found["auc"] = np.mean(ranks[:, None] < others) if len(others) else np.nan
    return [found[name] for name in OF_USERS]


def case(seed, users=4, items=6, levels=3):
    rng = np.random.default_rng(seed)
    labels = rng.random((users, items)) < 0.4
    labels[0, rng.integers(items)] = True
    return rng.integers(levels, size=(users, items)), labels, rng


@pytest.mark.parametrize("reference", json.loads((Path(__file__).parent / "reference.json").read_text()))
def test_reference_values_are_met(reference):
    labels = np.isin(np.arange(len(reference["scores"])), reference["relevant"])
    found = named(ranked([reference["scores"]], [labels]).whole.user_means())
    for name, expected in reference["expected"].items():
        assert found[name] == pytest.approx(np.nan if expected is None else expected, abs=1e-9, nan_ok=True), name


@given(SEEDS)
def test_each_metric_of_each_part_is_its_mean_over_all_orders_of_ties(seed):
    scores, labels, rng = case(seed)
    parts = rng.permutation(np.arange(6) % 2)
    ranking = ranked(scores, labels, partitions=(parts,), user_groups=np.arange(4))
    found = np.concatenate([ranking.whole.users.means, ranking.partitions[0].users.means])
    for place, within in enumerate([parts >= 0, parts == 0, parts == 1]):
        for user, (row, relevant) in enumerate(zip(scores, labels, strict=True)):
            expected = np.nan
            if (relevant & within).any():
                expected = np.mean([by_definition(o, relevant & within, relevant) for o in orders(row)], axis=0)
            np.testing.assert_allclose(found[place, user], expected, atol=1e-12)


@given(SEEDS, st.sampled_from([3, 40, 10**6]))
def test_auc_and_ndcg_equal_scikit_learn(seed, levels):
    scores, labels, _ = case(seed, users=5, items=300, levels=levels)
    found = named(ranked(scores, labels).whole.user_means())
    assert found["auc"] == pytest.approx(np.mean(list(map(roc_auc_score, labels, scores))))
    assert found["ndcg@10"] == pytest.approx(ndcg_score(labels, scores, k=10))
    pooled = pooled_auc(lazy(scores), sparse.csr_array(labels))
    assert pooled == pytest.approx(roc_auc_score(labels.ravel(), scores.ravel()))


@pytest.mark.parametrize("above", [0, 3, 60, 4_000])
@pytest.mark.parametrize(("tied", "relevant"), [(5_000, 1), (5_000, 40), (900, 700), (50, 3), (50, 50)])
def test_mrr_of_a_large_tie_is_exact(above, tied, relevant):
    scores = np.r_[np.ones(above), np.zeros(tied)]
    labels = np.r_[np.zeros(above), np.arange(tied) < relevant]
    chances = [math.comb(tied - i, relevant - 1) / math.comb(tied, relevant) for i in range(1, tied + 1)]
    expected = sum(chance / (above + i) for i, chance in enumerate(chances, 1))
    assert named(ranked([scores], [labels]).whole.user_means())["mrr"] == pytest.approx(expected, abs=1e-11)


@given(SEEDS)
def test_item_metrics_and_exposure_are_means_over_all_orders_of_ties(seed):
    scores, labels, rng = case(seed)
    weights = rng.uniform(1, 5, 6)
    ranking = ranked(scores, labels, negative_weights=weights, item_groups=np.arange(6) % 3)
    places = [np.argsort(orders(row), axis=1) + 1 for row in scores]
    shown = np.array([[(place <= k).mean(axis=0) for place in places] for k in KS])
    gains = np.array([[((place <= k) / np.log2(1 + place)).mean(axis=0) for place in places] for k in KS])
    np.testing.assert_allclose([*ranking.exposure.values()], shown.sum(axis=1))
    np.testing.assert_allclose([*ranking.unseen.values()], (1 - shown).prod(axis=1), atol=1e-12)
    for item in np.flatnonzero(labels.any(axis=0)):
        fans = np.flatnonzero(labels[:, item])
        beats = [
            np.average((np.sign(scores[u, item] - scores[u, ~labels[u]]) + 1) / 2, weights=weights[~labels[u]])
            for u in fans
            if not labels[u].all()
        ]
        expected = [*shown[:, fans, item].mean(axis=1), *gains[:, fans, item].mean(axis=1)]
        expected.append(np.mean(beats) if beats else np.nan)
        assert len(expected) == len(OF_ITEMS)
        np.testing.assert_allclose(ranking.whole.item_means()[item], expected, atol=1e-12)


@given(SEEDS)
def test_dropping_an_item_group_equals_ranking_without_it(seed):
    scores, labels, rng = case(seed, users=8, items=70, levels=9)
    groups, weights = rng.permutation(np.arange(70) % 4), rng.uniform(1, 3, 70)
    ranking = ranked(scores, labels, item_groups=groups, negative_weights=weights)
    for group, dropped in enumerate(ranking.without):
        kept = groups != group
        alone = ranked(scores[:, kept], labels[:, kept], negative_weights=weights[kept]).whole
        np.testing.assert_allclose(dropped.user_means(), alone.user_means(), atol=1e-12)
        np.testing.assert_allclose(dropped.item_means()[kept], alone.item_means(), atol=1e-12)


@given(SEEDS)
def test_masking_a_pair_equals_leaving_that_candidate_out_for_that_user(seed):
    scores, labels, rng = case(seed, users=5, items=14)
    masked = (rng.random(labels.shape) < rng.random()) & ~labels
    ranking = ranked(scores, labels, sparse.csr_array(masked), user_groups=np.arange(5))
    exposure = np.zeros(14)
    for user, kept in enumerate(~masked):
        if kept.any():
            alone = ranked([scores[user, kept]], [labels[user, kept]])
            np.testing.assert_allclose(ranking.whole.users.means[0, user], alone.whole.user_means(), atol=1e-12)
            exposure[kept] += alone.exposure[5]
    np.testing.assert_allclose(ranking.exposure[5], exposure, atol=1e-12)
    if not labels[~masked].all():
        pooled = pooled_auc(lazy(scores), sparse.csr_array(labels), sparse.csr_array(masked))
        assert pooled == pytest.approx(roc_auc_score(labels[~masked], scores[~masked]))


def test_blocks_and_gathered_columns_change_nothing():
    rng = np.random.default_rng(0)
    distinct, columns = rng.integers(50, size=(1_500, 300)), rng.integers(300, size=4_000)
    truth = Truth(sparse.csr_array(rng.random((1_500, 4_000)) < 0.002))
    one = rank_candidates(Gathered(lazy(distinct), columns), truth, METRICS).whole
    several = rank_candidates(lazy(distinct[:, columns]), truth, METRICS).whole
    np.testing.assert_array_equal(one.users.totals, several.users.totals)


def test_gini_is_half_the_relative_mean_difference():
    amounts = np.random.default_rng(0).exponential(size=30)
    assert gini(amounts) == pytest.approx(np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))


@pytest.mark.parametrize("top", [1, 7, 5_000])
def test_top_lists_hold_the_highest_scores_in_order(top):
    scores = np.random.default_rng(0).normal(size=(1_300, 1_100)).round(2).astype(np.float32)
    reindex_users = top_items([(np.arange(scores.shape[1]), lazy(scores))], scores.shape, min(top, scores.shape[1]))
    for found, matrix in ((reindex_users, scores), (top_users(lazy(scores), min(top, len(scores))), scores.T)):
        rows, best, values = map(np.concatenate, zip(*found, strict=True))
        np.testing.assert_array_equal(rows, np.arange(len(matrix)))
        np.testing.assert_array_equal(values, -np.sort(-matrix, axis=1)[:, :top])
        np.testing.assert_array_equal(values, np.take_along_axis(matrix, best, axis=1))


def test_ties_in_a_top_list_do_not_follow_the_ids():
    best = top_users(lazy(np.zeros((1_000, 1))), 100).best()[0]
    assert 400 < best.mean() < 600


@given(SEEDS, st.sampled_from([2, 6, 1_000]))
def test_a_top_k_metric_asked_for_alone_is_what_it_is_among_all(seed, levels):
    scores, labels, rng = case(seed, users=9, items=40, levels=levels)
    masked = sparse.csr_array((rng.random(labels.shape) < 0.2) & ~labels)
    parts = rng.permutation(40) % 3
    together = ranked(scores, labels, masked, partitions=(parts,))
    truth = Truth(sparse.csr_array(labels.astype(np.float32)), partitions=(parts,))
    for metric in (one for one in METRICS if one.k and one.unit == "user"):
        alone, place = rank_candidates(lazy(scores), truth, [metric], masked=masked), OF_USERS.index(metric.name)
        for found, expected in ((alone.whole, together.whole), (alone.partitions[0], together.partitions[0])):
            np.testing.assert_allclose(found.users.totals[..., 0], expected.users.totals[..., place])
