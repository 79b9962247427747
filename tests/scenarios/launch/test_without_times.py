"""The launch of data without times."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from coldray.trials.partition import SnapshotKey
from coldray.trials.roles import Role
from tests.scenarios.launch import loops
from tests.scenarios.launch.spies import notes, spies
from tests.scenarios.launch.support import NUMBERED, awkward_log, run, table
from tests.support import plan_of

SPLIT = {"folds": 3, "validation": 0.2}


@pytest.fixture(scope="module")
def log():
    events, items = awkward_log()
    return events.query("rating > 0").drop(columns="timestamp"), items.drop(columns="released")


def drawn(log, fold, **settings):
    """The pairs that are labels, and the test items. Those draws are all that is taken from coldray."""
    plan = plan_of(log, scenario="launch", **NUMBERED, **settings)
    users, items = plan.dataset.user_ids.astype(int), plan.dataset.item_ids.astype(int)
    rows, columns = plan.scenario.period(0, SnapshotKey(fold)).interactions.test.nonzero()
    return set(zip(users[rows], items[columns], strict=True)), set(items[plan.scenario.roles(0, fold) == Role.TEST])


def pairs_of(events):
    return set(zip(events["user_id"], events["item_id"], strict=True))


def by_user(pairs):
    found = defaultdict(set)
    for user, item in pairs:
        found[user].add(item)
    return found


def test_a_fifth_of_every_items_pairs_are_the_labels(log):
    labels, pairs = drawn(log, 0, **SPLIT)[0], pairs_of(log[0])
    labelled = Counter(item for _, item in labels)
    assert labels < pairs
    assert all(abs(labelled[item] - users / 5) < 1 for item, users in Counter(item for _, item in pairs).items())


def test_the_whole_list_masks_the_rest_of_a_test_items_pairs_and_has_a_ceiling_and_a_warning(log, capsys):
    results, rows = run(log, quiet=False, **SPLIT), []
    for fold in range(3):
        labels, new = drawn(log, fold, **SPLIT)
        rest = pairs_of(log[0]) - labels
        warm, users = {item for _, item in rest} - new, {user for user, item in rest if item not in new}
        own = by_user((user, item) for user, item in labels if user in users and item in warm | new)
        visits = [loops.Visit(user, None, (warm | new) - by_user(rest)[user], taken) for user, taken in own.items()]
        one, old, young = loops.Window(users, warm, warm, new, visits), *(loops.from_table(table(n, 4)) for n in (0, 1))
        found = [*loops.whole_list(one, old, young, ["none", "slots=1", "slots=2", "raw"], 10)]
        found += loops.whole_list(one, old, old, ["ceiling"], 10)
        rows += [row | {"donor": "old", "method": "new", "window": fold} for row in found]
    expected = loops.with_gains(rows).groupby(["policy", "scope", "metric"])[["value", "gain", "new_share"]].mean()
    found = results.launch().query("method == 'new'").set_index(expected.index.names).loc[expected.index]
    np.testing.assert_allclose(found[["mean", "gain", "new_share"]], expected, atol=1e-6)
    assert "flatters" in results.verdict.sentence and "The data has no times" in " ".join(
        capsys.readouterr().err.split()
    )


def test_no_label_reaches_a_fit_and_only_the_ceiling_sees_a_test_item(log, tmp_path):
    split = {"split": {"kind": "holdout", "test": 0.3, "validation": 0.2}}
    events = log[0].assign(rating=1 + 100 * log[0]["user_id"] + log[0]["item_id"])
    run((events, log[1]), **split, **spies(tmp_path / "notes"), tune_donors=False)
    labels, test = drawn(log, 0, **split)
    rest = pairs_of(events) - labels
    given = [
        (one["by"], {divmod(int(weight) - 1, 100) for weight in one["weights"]}) for one in notes(tmp_path / "notes")
    ]
    final = {(user, item) for user, item in rest if item not in test}
    assert [by for by, pairs in given if not pairs <= final] == ["donor"]
    assert all(one in given for one in [("donor", rest), ("donor", final), ("method", final)])

    plan = plan_of(log, scenario="launch", **NUMBERED, **split)
    known, axes = plan.scenario.trial(0, 0).known, plan.scenario.period(0, plan.scenario.before(0)).axes
    rows, columns = known.validation.labels.nonzero()
    users, items = plan.dataset.user_ids.astype(int), plan.dataset.item_ids.astype(int)
    assert set() < set(zip(users[known.users[rows]], items[axes.test[columns]], strict=True)) <= final
