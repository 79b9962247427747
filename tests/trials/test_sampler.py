"""The default draw, the joint one, and groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldray
from coldray.trials.roles import Role
from coldray.trials.sampler import StratifiedSampler
from coldray.trials.strata import stratify
from coldray.utils.seeds import stream
from tests.support import plan_of, quick


def unlinked(seed, items=400, categories=8):
    """Items whose category has nothing to do with their popularity, but by chance."""
    rng = np.random.default_rng(seed)
    popularity = np.ceil(rng.lognormal(1.5, 1.1, items)).astype(int)
    return popularity, rng.integers(categories, size=items)


def strata_of(popularity, category):
    return stratify(np.arange(len(popularity)), popularity, np.fromiter(((f"c{c}",) for c in category), object), 5)


def carried_over(seed, joint):
    """The correlation, over categories, of the warm items' mean popularity rank with the test items'."""
    popularity, category = unlinked(seed)
    folds = StratifiedSampler(strata_of(popularity, category), joint).assign_folds(np.arange(400), 5, stream(seed))
    means = pd.Series(popularity).rank().groupby([folds == 0, category]).mean().unstack()
    return np.corrcoef(means)[0, 1]


def test_only_the_joint_draw_hands_a_chance_link_of_category_and_popularity_on_to_the_test_items():
    joint, separate = (np.array([carried_over(seed, joint) for seed in range(300)]) for joint in (True, False))
    assert joint.mean() > 0.5
    assert abs(separate.mean()) < 2.5 * separate.std() / np.sqrt(300)


def test_a_meaningless_category_earns_a_gain_under_the_joint_draw_and_none_under_the_default():
    gains = {"joint": [], None: []}
    for seed in range(12):
        popularity, category = unlinked(seed, categories=20)
        rng = np.random.default_rng(seed)
        pairs = [(user, item) for item, n in enumerate(popularity) for user in rng.permutation(80)[:n]]
        tables = pd.DataFrame(pairs, columns=["user", "item"]), pd.DataFrame({"item": range(400), "genre": category})
        for draw, found in gains.items():
            settings = {"methods": ["grouped_most_popular"], "baseline": "most_popular", "folds": 2, "ks": [10]}
            found.append(quick(tables, stratify=draw, **settings).summary("auc")["gain"].iloc[-1])
    errors = {draw: np.mean(found) / (np.std(found, ddof=1) / np.sqrt(12)) for draw, found in gains.items()}
    assert errors["joint"] > 3 and abs(errors[None]) < 2.2


@given(st.integers(0, 10**6), st.integers(2, 7))
def test_the_default_draw_evens_out_buckets_and_categories_each(seed, hands):
    popularity, category = unlinked(seed)
    strata = strata_of(popularity, category)
    sampler, bucket = StratifiedSampler(strata), strata.bucket[strata.of_item]
    folds = sampler.assign_folds(np.arange(400), hands, stream(seed))
    assert np.ptp(pd.crosstab(folds, bucket), axis=0).max() <= 1
    assert np.ptp(pd.crosstab(folds, category), axis=0).max() <= 2
    drawn = sampler.draw(np.arange(400), 0.2, stream(seed))
    assert np.abs(np.bincount(bucket[drawn]) - 0.2 * np.bincount(bucket)).max() <= 0.5
    assert np.abs(np.bincount(category[drawn], minlength=8) - 0.2 * np.bincount(category)).max() <= 1.5


def test_the_joint_draw_says_what_it_costs_and_an_allocation_that_needs_it_gets_it(tables):
    equal = {"kind": "holdout", "allocation": "equal", "buckets": 2, "test": 0.3}
    for split, draw in (({}, "separate"), ({"stratify": "joint"}, "joint"), (equal, "joint")):
        plan = plan_of(tables, split=split)
        assert plan.study.split.stratify == draw
        assert any("flatters content" in warning for warning in plan.warnings) == (draw == "joint")
    with pytest.raises(coldray.InputError, match="allocation: equal fixes each stratum's count"):
        plan_of(tables, split=equal | {"stratify": "separate"})


def test_without_a_category_the_two_draws_are_one(tables):
    one, other = (plan_of(tables, category=None, stratify=draw) for draw in ("joint", "separate"))
    np.testing.assert_array_equal(one.scenario.roles(3, 1), other.scenario.roles(3, 1))
    assert one.warnings == other.warnings == []


@pytest.fixture(scope="module")
def variants(tables):
    """Each product in one to four colours, which share its users and differ in one word of five."""
    interactions, products = tables
    items = products.loc[products.index.repeat(products["item_id"] % 4 + 1)].rename(columns={"item_id": "product"})
    colour = np.array(["red", "blue", "green", "black"])[items.groupby("product").cumcount()]
    items = items.assign(item_id=items["product"].astype(str) + "-" + colour, title=items["title"] + " " + colour)
    bought = interactions.rename(columns={"item_id": "product"}).merge(items[["product", "item_id"]])
    return bought.sample(frac=0.5, random_state=0).drop(columns="product"), items


FEATURES = {"features": {"title": "text", "genres": "tags"}}


@pytest.mark.parametrize("group", ["product", {"column": "item_id", "extract": r"^\d+"}])
@pytest.mark.parametrize("split", [{}, {"kind": "holdout"}, {"kind": "temporal", "cutoff": 0.3}, {"stratify": "joint"}])
def test_a_group_has_one_role(variants, split, group):
    plan = plan_of(variants, split=split | {"group": group, "min_interactions": 3}, **FEATURES)
    product = pd.Series(plan.dataset.item_ids).str.split("-").str[0]
    roles = np.array([plan.scenario.roles(seed, fold) for seed, fold in plan.splits])
    for row in roles:
        assert pd.Series(row)[row != Role.EXCLUDED].groupby(product).nunique().max() == 1
        assert (row == Role.TEST).sum() / len(plan.scenario.eligible) == pytest.approx(0.2, abs=0.04)
        assert (row == Role.VALIDATION).any()
    if plan.scenario.design.folds > 1:
        assert set((roles[:5, plan.scenario.eligible] == Role.TEST).sum(axis=0)) == {1}


def test_variants_are_warned_of_and_flatter_content_until_they_are_grouped(variants, tmp_path):
    apart, together = (plan_of(variants, group=group, **FEATURES) for group in (None, "product"))
    assert apart.near_duplicates > 0.7 and together.near_duplicates < 0.05
    assert "split.group" in apart.warnings[-1] and together.warnings == []
    flattered, honest = (
        quick(variants, methods=["content_knn"], group=group, out=tmp_path / str(group), **FEATURES)
        for group in (None, "product")
    )
    assert flattered.summary("auc")["mean"].iloc[-1] > honest.summary("auc")["mean"].iloc[-1] + 0.02
    assert (
        f"{apart.near_duplicates:.0%} of the test items have a near" in (tmp_path / "None" / "report.html").read_text()
    )
    with pytest.raises(coldray.InputError, match=r"split\.group was"):
        quick(variants, methods=["content_knn"], out=tmp_path / "product", **FEATURES)


def test_equal_genres_and_one_shared_word_make_no_near_duplicate(tables):
    assert plan_of(tables, features={"genres": "tags"}).near_duplicates is None
    sequels = tables[1].assign(title=[f"name{item} returns" for item in range(240)])
    assert plan_of((tables[0], sequels), features={"title": "text"}).near_duplicates == 0


def test_near_duplicate_vectors_are_found_whatever_mean_they_share(tables):
    rng = np.random.default_rng(0)
    for products, least, most in ((240, 0, 0), (60, 0.9, 1)):
        vectors = 5 + rng.normal(size=(products, 32))[np.arange(240) % products] + rng.normal(0, 0.05, (240, 32))
        plan = plan_of((tables[0], tables[1].assign(look=list(vectors))), features={"look": "vector"})
        assert least <= plan.near_duplicates <= most


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"group": "prodcut"}, "no column 'prodcut', which `split.group` names. Did you mean 'product'"),
        ({"group": {"column": "item_id", "extract": "[a-z]+"}}, "'red' holds 2.* more than one split tests"),
        ({"group": {"column": "item_id", "extract": "#"}}, "is empty for every item"),
        ({"kind": "file", "path": "roles.csv", "group": "product"}, "group has no meaning in a file split"),
    ],
)
def test_a_group_that_cannot_work_is_refused(variants, split, message):
    with pytest.raises(coldray.InputError, match=message):
        plan_of(variants, split=split, **FEATURES)
