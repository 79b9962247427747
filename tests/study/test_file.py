from coldray.plugins.entries import find_entry
from coldray.study.config.file import build_study, read_study_file
from coldray.study.entry_list import list_entries
from tests.support import plan_of

DATA = {"data": {"interactions": "a.csv", "items": "b.csv"}}


def test_another_kind_of_split_keeps_the_keys_that_it_shares():
    given = {**DATA, "split": {"kind": "holdout", "test": 0.3, "min_interactions": 5}}
    split = build_study(given, {"split": {"kind": "temporal", "cutoff": 0.2}}).split
    assert (split.kind, split.min_interactions) == ("temporal", 5)


def test_choosing_methods_keeps_the_baseline_as_the_file_has_it():
    given = {**DATA, "baseline": "ours", "methods": [{"name": "linmap", "label": "ours", "params": {"alpha": 1}}]}
    for chosen in (["random"], ["ours", "random"]):
        entries, [baseline] = list_entries(build_study(given, {"methods": chosen}))
        assert len(entries) == 2 and baseline.method.instance.alpha == 1


def test_a_number_with_an_exponent_is_a_number(tmp_path):
    (tmp_path / "study.yaml").write_text("rate: 1e-3\nname: 1e-3x")
    assert read_study_file(str(tmp_path / "study.yaml")) == {"rate": 0.001, "name": "1e-3x"}


def test_an_entrys_exact_name_is_never_ambiguous():
    assert find_entry("x/linmap", [("x (contaminated)", "linmap"), ("x", "linmap")], "method") == 1


def test_settings_that_can_have_no_effect_are_warned_of(tables):
    warnings = plan_of(tables, metric="recall@100", validation=0, calibration=["platt"]).warnings
    assert "holds 100% of them, so recall@100" in warnings[0] and "the splits have none" in warnings[1]
