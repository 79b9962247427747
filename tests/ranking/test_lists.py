"""Top places and lists against every order in which ties can fall."""

from itertools import permutations
from math import log2

import numpy as np
import pytest
from scipy import sparse

from coldray.ranking import lists
from coldray.ranking.top_places import TopPlaces

USERS = 30


def drawn_side(rng, items):
    """Scores, labels and masked pairs."""
    masked = rng.random((USERS, items)) < 0.25
    scores = rng.integers(-1, rng.integers(0, 3), (USERS, items)).astype(np.float32)
    return scores, (rng.random((USERS, items)) < 0.5) & ~masked, masked


def top_places_of(scores, labels, masked, k):
    return TopPlaces.of_block(np.where(masked, -np.inf, scores), sparse.csr_array(labels), k)


def candidates(sides, user):
    """(score, is new, is a label)."""
    return [
        (score, is_new, bool(label))
        for is_new, side in enumerate(sides)
        for score, label, masked in zip(*(part[user] for part in side), strict=True)
        if not masked
    ]


def enumerated(own, serve):
    """Hits and gains of each side, new places, and reach: means over all orders."""
    rankings = [tuple(sorted(order, key=lambda one: -one[0])) for order in permutations(own)]
    outcomes = {}
    for ranking in set(rankings):
        hits, gains, shown = [0, 0], [0, 0], serve(ranking)
        for rank, (_, is_new, label) in enumerate(shown):
            hits[is_new] += label
            gains[is_new] += label / log2(rank + 2)
        outcomes[ranking] = [*hits, *gains, sum(one[1] for one in shown), hits[1] > 0]
    return np.mean([outcomes[ranking] for ranking in rankings], axis=0)


def apart(ranking):
    return ([one for one in ranking if one[1] == is_new] for is_new in (0, 1))


@pytest.mark.parametrize(("old", "new", "k"), [(3, 2, 3), (2, 3, 4), (1, 4, 2), (4, 1, 1), (2, 3, 6)])
def test_every_policy_earns_its_mean_over_all_orders_of_ties(old, new, k):
    rng = np.random.default_rng([old, new, k])
    sides = drawn_side(rng, old), drawn_side(rng, new)
    tops = [top_places_of(*side, k) for side in sides]

    def slots(places):
        def serve(ranking):
            warm, fresh = apart(ranking)
            return (warm[: k - places] + fresh[:places] + warm[k - places :])[:k]

        return lists.expected_lists(*tops, f"slots={places}"), serve

    def by_side(of_labels):
        parts = np.split(of_labels, [len(tops[0].label_visits)])
        return [np.bincount(top.label_visits, part, USERS) for top, part in zip(tops, parts, strict=True)]

    by_score = lists.expected_lists(*tops, "raw"), lambda ranking: ranking[:k]
    for served, serve in [by_score, *map(slots, range(k + 1))]:
        found = np.column_stack([*by_side(served.hits), *by_side(served.gains), served.new_places, served.reached])
        expected = [enumerated(candidates(sides, user), serve) for user in range(USERS)]
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("items", "levels", "k"), [(40, 3, 10), (40, 30, 10), (25, 8, 1), (6, 4, 10)])
def test_top_places_count_every_tied_candidate_in_and_beyond_the_list(items, levels, k):
    rng = np.random.default_rng([items, levels, k])
    _, labels, masked = drawn_side(rng, items)
    scores = rng.integers(levels, size=(USERS, items)).astype(np.float32)
    scores[:5].sort(axis=1)
    found = top_places_of(scores, labels, masked, k)
    for user in range(USERS):
        own = scores[user][~masked[user]]
        top = [*sorted(own, reverse=True), *[-np.inf] * k][:k]
        assert found.scores[user].tolist() == top
        assert found.tied[user].tolist() == [(own == score).sum() for score in top]
        listed = found.items[user][: len(own)]
        assert scores[user][listed].tolist() == top[: len(own)] and len(set(listed)) == len(listed)
        assert found.label_scores[found.label_visits == user].tolist() == scores[user][labels[user]].tolist()
