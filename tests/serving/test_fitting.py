"""`fit` learns as the study did, and refuses data that the study says nothing of."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from tests.support import cli, flat, quick

SEEN = []


@dataclass(frozen=True)
class Spy:
    """Notes the numbers of the warm and the validation items of a fit that has a `final`."""

    needs_donor = False
    refits = True

    def fit(self, train, rng):
        from tests.serving.test_fitting import SEEN

        if train.final:
            SEEN.append([set(part.content.narrow[:, 0].astype(int)) for part in (train.warm, train.validation)])
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def held_out(tables, **settings):
    from tests.serving.test_fitting import SEEN

    items = tables[1].assign(
        code=[[float(item), 1.0] for item in tables[1]["item_id"]], family=tables[1]["item_id"] // 3
    )
    features = {"code": {"kind": "vector", "normalize": False}}
    quick((tables[0], items), methods=[Spy()], features=features, **settings).fit("Spy")
    return SEEN[-1]


def test_after_a_study_with_groups_no_held_out_item_has_a_sibling_in_training(tables):
    warm, validation = held_out(tables, split={"group": "family", "folds": 2})
    assert len(validation) > 12 and not {item // 3 for item in warm} & {item // 3 for item in validation}


@pytest.mark.parametrize(
    "settings", [{"split": {"kind": "temporal", "cutoff": 0.3, "folds": 2}}, {"scenario": "launch", "windows": 2}]
)
def test_after_a_study_through_time_the_held_out_items_are_the_latest(tables, settings):
    warm, validation = held_out(tables, released=None, **settings)
    first = tables[0].groupby("item_id")["timestamp"].min()
    assert len(validation) > 5 and first[list(warm)].max() <= first[list(validation)].min()


@pytest.mark.parametrize("kind", ["platt", "isotonic"])
def test_a_model_of_a_calibrated_study_gives_chances_that_come_true(kind, tmp_path):
    events, items = coldray.synthetic(400, 400, 16_000, signal=0.9, tail=0.3)
    new = items.sample(100, random_state=0)
    is_later = events["item_id"].isin(new["item_id"])
    quick((events[~is_later], items.drop(new.index)), calibration=[kind], validation=0.25, folds=2).fit(
        "linmap", out=tmp_path
    )
    rows = coldray.load_model(tmp_path).predict(new, top=400).astype({"user_id": int, "item_id": int})
    rows["taken"] = rows.merge(events, "left")["rating"].notna()
    by_third = rows.groupby(pd.qcut(rows["score"], 3), observed=True)[["chance", "taken"]].mean()
    assert by_third["chance"].is_monotonic_increasing
    np.testing.assert_allclose(by_third["chance"], by_third["taken"], atol=0.02)


@pytest.fixture(scope="module")
def study(files, tmp_path_factory):
    quick(files, folds=2, out=(folder := tmp_path_factory.mktemp("study")))
    return folder


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda log: log.head(299), "has 299 events, and the study had 6,000"),
        (lambda log: log.assign(item_id=log["item_id"].sample(frac=1, random_state=0).to_numpy()), "seems scrambled"),
        (lambda log: log.assign(user_id=log["user_id"] % 10), "has 10 users"),
    ],
)
def test_data_that_has_collapsed_is_refused_unless_forced_and_the_live_model_stays(
    study, tables, tmp_path, damage, cause
):
    damage(tables[0]).to_csv(tmp_path / "tonight.csv", index=False)
    before = coldray.fit(study, out=tmp_path / "model").card
    command = "fit", study, "--interactions", tmp_path / "tonight.csv", "--out", tmp_path / "model"
    done = cli(*command)
    assert done.exit_code == 2 and cause in flat(done.output) and coldray.load_model(tmp_path / "model").card == before
    assert cli(*command, "--force").exit_code == 0
    card = coldray.load_model(tmp_path / "model").card
    assert card["data"]["title"].endswith("tonight.csv") and card["quality"]["measured_on"].endswith("interactions.csv")


def test_another_log_of_the_same_world_is_taken(study):
    assert (
        coldray.fit(
            study,
            **dict(zip(("interactions", "items"), coldray.synthetic(300, 240, 5_000, signal=0.9, seed=5), strict=True)),
        ).card["data"]["interactions"]
        == 5_000
    )
