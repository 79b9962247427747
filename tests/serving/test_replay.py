"""The nightly gate."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coldray
from coldray.analysis.stats.ab_test import ab_test
from coldray.analysis.stats.intervals import estimate
from coldray.api import replays
from tests.support import cli, flat, quick


def test_replay_gives_the_numbers_of_the_launch_and_changes_no_model(window, fresh):
    before = fresh.recommend(7)
    result = coldray.replay(fresh, interactions=window.tables[0], visits="all")
    rows = window.results.windows("ndcg@10").query(
        "scope == 'all' and window == 1 and (donor == 'none' or policy == 'blend')"
    )
    expected = rows.set_index("method").loc[["live", "newest", "trending"], "value"]
    np.testing.assert_allclose(result.table["mean"], expected, atol=1e-4)
    assert result.passed and fresh.recommend(7).equals(before)
    assert coldray.replay(fresh, interactions=window.later, visits="all").table.equals(result.table)


def test_under_a_delay_and_slots_it_gives_the_launchs_numbers_too(window):
    results = quick(window.tables, **window.study | {"methods": ["linmap"], "tune": False, "delay": "1 minute"})
    model = results.fit("linmap", policy="slots=2", until=window.start)
    expected = results.windows("ndcg@10").query(
        "scope == 'all' and window == 1 and method == 'linmap' and policy == 'slots=2'"
    )
    assert coldray.replay(model, interactions=window.tables[0], visits="all").table["mean"][0] == pytest.approx(
        expected["value"].item(), abs=1e-4
    )


def test_the_command_fails_a_model_of_a_scrambled_log_and_tells_that_from_bad_input(window, files, tmp_path):
    log = window.tables[0]
    scrambled = log.assign(item_id=log["item_id"].sample(frac=1, random_state=0).to_numpy())
    window.results.fit("live", until=window.start, interactions=scrambled, force=True, out=tmp_path / "bad")
    options = "--interactions", files[0], "--visits", 500
    failed = cli("replay", tmp_path / "bad", window.folder, *options, "--json", "--out", tmp_path / "visits.csv")
    told, visits = json.loads(failed.stdout), pd.read_csv(tmp_path / "visits.csv")
    assert failed.exit_code == 1 and told["results"][1]["clearly_better"] and len(visits) == told["visits"] == 500
    assert visits[str(window.folder)].mean() == pytest.approx(told["results"][1]["mean"])
    passed = cli("replay", window.folder, tmp_path / "bad", *options, "--out", tmp_path / "visits.csv")
    assert (
        passed.exit_code == 0
        and "Pass:" in passed.output
        and "offline gain is not an online one" in flat(passed.output)
    )
    window.results.fit("live", out=tmp_path / "whole")
    too_few = cli("replay", tmp_path / "whole", *options)
    assert too_few.exit_code == 2 and "Too few visits" in too_few.output
    assert cli("replay", window.folder, "--interactions", files[1]).exit_code == 2


def test_the_size_of_an_ab_test_gives_about_80_per_cent_power():
    """Users differ in their level and in their number of visits, so visits alone would understate it."""
    rng, gain = np.random.default_rng(0), 0.03

    def arm(users, lift):
        visits = rng.geometric(0.25, users)
        return visits, rng.binomial(visits, rng.beta(2, 6, users) * 0.9 + lift)

    def variance(visits, hits):
        user = np.arange(len(visits)).repeat(visits)
        values = np.arange(len(user)) - (visits.cumsum() - visits)[user] < hits[user]
        order = rng.permutation(len(user))
        return estimate(
            replays._series(values[order].astype(float), user[order].astype(str).astype(object)), replays._DESIGN
        ).users

    def detects(users):
        means, errors = [], 0
        for visits, hits in (arm(users, 0), arm(users, gain)):
            means.append(hits.sum() / visits.sum())
            errors += ((hits - means[-1] * visits) ** 2).sum() / visits.sum() ** 2
        return (means[1] - means[0]) / np.sqrt(errors) > stats.norm.isf(0.025)

    tests = [ab_test(gain, variance(*arm(2_000, 0)) + variance(*arm(2_000, gain)), 2_000, 100) for _ in range(20)]
    assert 0.74 < np.mean([detects(test.users_per_arm) for test in tests for _ in range(40)]) < 0.86
    assert tests[0].days == pytest.approx(2 * tests[0].users_per_arm / 100, abs=0.1)
