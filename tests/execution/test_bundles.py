"""Which trials can go to a worker whole."""

import pytest

from coldray import Needs
from coldray.execution.ray.bundles import bundle, has_independent_trials
from coldray.study.calls import Call
from coldray.study.cell import CellKey
from tests.support import plan_of


@pytest.mark.parametrize(
    ("settings", "independent"), [({"seeds": 1, "folds": 2}, True), ({"scenario": "launch", "windows": 2}, False)]
)
def test_windows_that_share_a_fit_are_not_sent_whole(tables, settings, independent):
    assert has_independent_trials(plan_of(tables, methods=["linmap"], **settings)) == independent


def test_a_whole_trial_needs_its_largest_call_and_its_artifacts_and_no_more_than_one_cpu():
    key = CellKey(0, 0, 0, "als", "linmap", "")
    small, large = (Call(print, (), Needs(memory=memory), key=key) for memory in (10, 50))
    assert bundle([small, large], 7).needs == Needs(memory=57)
    for needs in (Needs(cpus=2), Needs(gpus=0.5), Needs(optional_gpus=1)):
        assert bundle([small, Call(print, (), needs)], 7) is None
