"""A study file is read as it was meant, or refused at once."""

import pytest

import coldray
from coldray.api.studies import read_study
from coldray.results.study_copy import study_text
from tests.support import cli, flat, plan_of, quick

DATA = "data: {interactions: a.csv, items: b.csv}\n"


@pytest.fixture
def read(tmp_path):
    def study(text):
        (tmp_path / "study.yaml").write_text(text if text.startswith("data") else DATA + text)
        return read_study(tmp_path / "study.yaml")

    return study


@pytest.mark.parametrize(("written", "hours"), [("12:00:00", 12), ("030", 30 * 24), ("1.5", 36), ("36:30:00", 36.5)])
def test_a_horizon_is_what_was_written(read, written, hours):
    split = read(f"split:\n  kind: temporal\n  cutoff: 0.2\n  horizon: {written}").split
    assert split.horizon_microseconds == hours * 3_600e6


@pytest.mark.parametrize("word", ["1.10", "007", "no", "On", "1e3", "12:30", "2024-01-31", "2024-13-45", "0x1F", "="])
def test_what_stands_where_text_is_expected_is_that_text(read, word):
    study = read(
        f"data:\n  interactions: {word}\n  items: {{path: b.csv, columns: [{word}]}}\n  category: {word}\n"
        f"  features:\n    {word}: text\n    other: {{kind: text, column: {word}}}\n"
        f"methods:\n- {{name: linmap, label: {word}}}\nbaseline: {word}\ntarget:\n  {word}: 1\n"
    )
    data = study.data
    assert data.interactions.path.endswith(f"/{word}") and data.items.columns == [word]
    assert [data.category, data.features["other"].column, study.methods[0].label, study.baseline] == [word] * 4
    assert list(data.features) == [word, "other"] and study.target == {word: 1}


def test_digits_are_decimal_and_a_clock_time_is_no_number(read):
    study = read("seeds: [010, 08]\nks: 010\nmethods:\n- {name: a, params: {k: 020, at: 1:30, rate: -1e-3, on: yes}}")
    assert (study.seeds, study.ks) == ([8, 10], [10])
    assert study.methods[0].params == {"k": 20, "at": "1:30", "rate": -0.001, "on": True}
    with pytest.raises(coldray.InputError, match="repeats"):
        read("repeats: 1:30")


def test_anchors_merges_null_and_json_escapes_keep_their_meaning(read):
    study = read(
        "methods:\n- &one {name: linmap, label: 1.10, params: {alpha: &n 010}}\n- {<<: *one, label: *n}\n"
        '- {name: random, label: "\\ud83d\\ude00"}\n- {name: random, label: ~}\ntune: no'
    )
    assert [method.label for method in study.methods] == ["1.10", "010", "\N{GRINNING FACE}", None]
    assert study.methods[1].params == {"alpha": 10} and study.tune is False


class Takes:
    def __init__(self, values):
        self.values = values

    def fit(self, train, rng):
        raise NotImplementedError


def test_a_saved_study_is_read_back_with_the_same_values(read, files):
    values = ["089", "1e3", "1.10", "12:00:00", "no", "-.5", 89, 1e-9, 1e30, True, None]
    plan = plan_of(files, methods=[{"name": Takes, "label": "1e3", "params": {"values": values}}])
    again = next(method for method in read(study_text(plan)).methods if method.label == "1e3")
    assert repr(again.params["values"]) == repr(values)


def doubling(line):
    return "a0: &a0 {x: y}\n" + "".join(line.format(n=n, last=f"*a{n - 1}") + "\n" for n in range(1, 400))


REFUSED = {
    "alias bomb": (doubling("a{n}: &a{n} [{last}, {last}, {last}]"), "with its aliases written out"),
    "merge bomb": (doubling("a{n}: &a{n} {{<<: [{last}, {last}, {last}]}}"), "with its aliases written out"),
    "deep by aliases": (
        "methods:\n- &a0 x\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(400)),
        "levels in a study file",
    ),
    "deep": ("methods: " + "[" * 100_000, "levels in a study file"),
    "recursive list": ("methods: &m [*m]", "levels in a study file"),
    "recursive mapping": ("split: &s {<<: *s}", "levels in a study file"),
    "duplicate key": ("seeds: 1\nseeds: 2", "line 3: this is not valid YAML: 'seeds' is given twice"),
    "syntax": ("seeds: 1\n  ks: 2", "line 3: this is not valid YAML"),
    "null method": ("methods: [null]", "methods: None is no method"),
    "null name": ("donors: [{name: }]", "donors: None is no donor"),
    "number": ("methods: [3]", "methods: 3 is no method"),
    "nested list": ("methods: [[linmap]]", "['linmap'] is no method"),
    "surrogate": ('methods: [{name: linmap, label: "a\\ud800"}]', "'a\\ud800' holds a lone surrogate"),
    "surrogate key": ('target: {"\\udc00": 1}', "lone surrogate"),
    "no character": ('baseline: "\\UFFFFFFFF"', "not valid YAML"),
    "control code": ("baseline: a\x1b", "unacceptable character #x001b"),
    "NUL in a path": ('split: {kind: file, path: "C:\\0.csv"}', "holds a NUL"),
    "list as a key": ("? [a]\n: b", "a key must be a word or a number"),
    "no date": ("split: {cutoff: 2024-13-45}", "'2024-13-45' is no timestamp"),
    "wrong tag": ("tune: !!bool maybe", "'maybe' is no bool"),
    "unknown tag": ("baseline: !env NAME", "!env"),
    "long number": ("repeats: " + "9" * 5_000, "is no int"),
    "long hex number": ("repeats: 0x" + "f" * 5_000, "is no int"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_holds_no_study_gets_one_short_message(files, tmp_path, case):
    text, message = REFUSED[case]
    (tmp_path / "study.yaml").write_text(f"data: {{interactions: {files[0]}, items: {files[1]}}}\n{text}")
    done = cli("check", tmp_path / "study.yaml")
    assert done.exit_code == 2 and message in flat(done.stderr) and len(done.stderr) < 400


def test_a_lone_surrogate_or_a_circle_from_python_is_refused(tables):
    with pytest.raises(coldray.InputError, match="lone surrogate"):
        quick(tables, methods=[{"name": "linmap", "label": "a\udcff"}])
    (circle := []).append(circle)
    with pytest.raises(coldray.InputError, match="levels in a study file"):
        quick(tables, methods=[{"name": "linmap", "params": {"alpha": circle}}])
