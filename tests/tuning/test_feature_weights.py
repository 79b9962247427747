from dataclasses import dataclass

import numpy as np
import pytest

import coldray
from coldray.tuning.feature_weights import Weighing, learn_feature_weights
from coldray.utils.seeds import stream
from tests.support import plan_of, quick

USEFUL = {"genres": "tags", "price": "number"}
NOISE = {"label": "category", "noise": "vector"}
STUDY = {"methods": ["kernel_ridge"], "folds": 2, "validation": 0.2, "weigh_features": True}


@pytest.fixture(scope="module")
def noisy():
    events, items = coldray.synthetic(400, 300, 14_000, signal=1, tail=0.5)
    rng = np.random.default_rng(0)
    labels = [f"c{one}" for one in rng.integers(12, size=len(items))]
    return events, items.assign(label=labels, noise=list(rng.normal(size=(len(items), 16))))


def ndcg(results, method="kernel_ridge"):
    return results.summary("ndcg@10").set_index("method")["mean"][method]


def test_two_features_of_noise_get_little_weight_and_cost_nothing(noisy):
    clean, learnt = quick(noisy, features=USEFUL, **STUDY), quick(noisy, features=USEFUL | NOISE, **STUDY)
    alike = quick(noisy, features=USEFUL | NOISE, **STUDY | {"weigh_features": False})
    assert ndcg(learnt) > 0.98 * ndcg(clean) > 1.05 * ndcg(alike)
    weights = learnt.feature_weights().set_index("feature")
    assert weights.index[0] == "genres" and weights["weight"].sum() == pytest.approx(1)
    assert weights.loc[list(NOISE), "weight"].max() < 0.06 and (weights.loc[list(NOISE), "left_out"] > 0).all()
    assert "Weights" in str(learnt) and alike.feature_weights().empty
    assert ndcg(learnt, "grouped_most_popular_pers") == ndcg(alike, "grouped_most_popular_pers")


def test_a_feature_on_a_huge_scale_drowns_no_other(noisy):
    events, items = noisy
    loud = events, items.assign(noise=list(1_000 * np.stack(items["noise"])))
    features = USEFUL | {"noise": {"kind": "vector", "normalize": False}}
    assert ndcg(quick(loud, features=features, **STUDY)) > 0.98 * ndcg(quick(noisy, features=USEFUL, **STUDY))


def test_the_shares_are_those_of_the_weighted_contents_length(noisy):
    known = plan_of(noisy, features=USEFUL).scenario.trial(0, 0).known
    weights = learn_feature_weights(known, stream("test"))
    squares = np.array([np.square(block.values).sum() for block in Weighing(weights)(known.warm.content).blocks])
    np.testing.assert_allclose(squares / squares.sum(), weights.shares[weights.shares > 0])


@dataclass(frozen=True)
class CountsFeatures:
    """Fails with the number of features that it is given."""

    weigh_features: bool = False
    needs_donor = False

    def fit(self, train, rng):
        raise coldray.Unsupported(str(len(train.warm.content.blocks)))


def test_a_plug_in_gets_the_content_as_it_is_unless_it_asks(noisy):
    methods = [{"name": CountsFeatures(asks), "label": str(asks)} for asks in (False, True)]
    cells = quick(noisy, features={"genres": "tags"} | NOISE, **STUDY | {"methods": methods}).cells()
    assert cells.groupby("method")["reason"].min()[["False", "True"]].tolist() == ["3", "1"]


def test_predict_ignores_a_feature_that_the_weights_leave_out(noisy, tmp_path):
    results = quick(noisy, features=USEFUL | NOISE, **STUDY, out=tmp_path)
    new = noisy[1].head(3).assign(item_id=["a", "b", "c"])
    one, other = (results.predict(items, method="kernel_ridge", top=5) for items in (new, new.assign(label="c3")))
    assert one.equals(other)
    assert (tmp_path / "feature_weights.csv").read_text().startswith("feature,weight,")
    assert "Which features matter?" in (tmp_path / "report.html").read_text()
