"""When the code that a study names is run, and what becomes of its faults."""

import json
import shutil
import sys

import pytest
import yaml

import coldray
from tests.support import cli, flat, quick

NOTES_ITS_IMPORT = """
from pathlib import Path
from subprocess import Popen

import numpy as np

Path(__file__).with_name("imported").touch()


def act(args):
    Popen(args).wait()


class NoFit:
    fit = None

    def __init__(self, args):
        act(args)


class Mine:
    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: np.zeros((train.warm.users, len(cold)))
"""


def write_study(folder, files, **settings):
    (folder / "mine.py").write_text(NOTES_ITS_IMPORT)
    data = dict(zip(("interactions", "items"), files, strict=True))
    (folder / "study.yaml").write_text(yaml.safe_dump({"data": data, "seeds": 1, "split": {"folds": 2}, **settings}))
    return folder / "study.yaml"


def touching(name, file):
    return {"name": name, "label": "Mine", "params": {"args": [sys.executable, "-c", f"open({str(file)!r}, 'w')"]}}


@pytest.fixture(scope="module")
def finished(files, tmp_path_factory):
    """The results of a study with a plug-in."""
    folder = tmp_path_factory.mktemp("finished")
    coldray.run(write_study(folder, files, methods=["mine.py:Mine"]), out=folder / "out", serial=True, quiet=True)
    return folder


@pytest.fixture
def received(finished, tables, tmp_path):
    """The same from someone else, with a plug-in that this process has not imported."""
    shutil.copytree(finished / "out", tmp_path / "out")
    shutil.copy(finished / "mine.py", tmp_path)
    for file in (tmp_path / "out" / "study.yaml", tmp_path / "out" / "manifest.json"):
        file.write_text(file.read_text().replace(str(finished), str(tmp_path)))
    tables[1].head(2).assign(item_id=["x", "y"]).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "out"


def predict(folder):
    return cli("predict", folder, folder.parent / "new.csv", "--method", "Mine", "--out", folder.parent / "top.csv")


@pytest.mark.parametrize("key", ["methods", "donors"])
@pytest.mark.parametrize("name", ["subprocess:Popen", "mine.py:Popen", "mine.py:NoFit", "mine.py:act"])
def test_nothing_is_called_unless_it_is_a_class_with_fit(files, tmp_path, key, name):
    done = cli("check", write_study(tmp_path, files, **{key: [touching(name, tmp_path / "ran")]}))
    assert done.exit_code == 2 and ("fit method" in flat(done.stderr) or "has no class 'act'" in flat(done.stderr))
    assert not (tmp_path / "ran").exists()


def test_predict_calls_nothing_in_a_folder_that_is_no_class_with_fit(received, tmp_path):
    study = yaml.safe_load((received / "study.yaml").read_text())
    study["methods"] = [touching("subprocess:Popen", tmp_path / "ran")]
    (received / "study.yaml").write_text(yaml.safe_dump(study))
    done = predict(received)
    assert done.exit_code == 2 and "fit method" in flat(done.stderr) and not (tmp_path / "ran").exists()


def test_opening_a_folder_imports_no_code_that_it_names(received, tmp_path):
    results = coldray.load(received)
    assert "Mine" in str(results) and results.compare("Mine", "grouped_most_popular_pers").splits == 2
    assert cli("report", received).exit_code == 0
    assert not (tmp_path / "imported").exists()
    done = predict(received)
    assert done.exit_code == 0 and (tmp_path / "imported").exists()
    assert f"Plug-ins{tmp_path}/mine.py:Mine" in "".join(done.stderr.split())


@pytest.mark.parametrize("command", ["check", "run", "splits"])
def test_a_command_names_its_plug_ins_before_it_imports_them(files, tmp_path, command):
    study = write_study(tmp_path, files, methods=["linmap", "mine.py:Mine"])
    (tmp_path / "mine.py").write_text("raise SystemExit('I ran')")
    done = cli(command, study, *([] if command == "check" else ["--out", tmp_path / "out"]))
    assert done.exit_code == 2 and "SystemExit: I ran" in flat(done.stderr)
    assert "".join(done.output.split()).startswith(f"Plug-ins{tmp_path}/mine.py:MineError")


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("def memory(self, size): return 1 / 0", "memory cannot be told: ZeroDivisionError"),
        ("def memory(self, size): raise SystemExit", "memory cannot be told: SystemExit"),
        ("def memory(self, size): return None", "memory must be a number of bytes, not None"),
        ("def memory(self, size): return float('nan')", "memory must be a number of bytes, not nan"),
        ("def memory(self): return 1", "memory cannot be told: TypeError"),
        ("def needs(self, size): return 1 / 0", "memory cannot be told: ZeroDivisionError"),
        ("def __init__(self): raise SystemExit(0)", "SystemExit"),
        ("needs_donor = property(lambda self: 1 / 0)", "ZeroDivisionError"),
        ("grid = 5", "its grid must give a list of values"),
        ("grid = {'k': []}", "its grid must give a list of values"),
        ("grid = {'k': __import__('itertools').count()}", "its grid must give a list of values"),
        ("grid = {'k': range(10**9)}", "points in a grid"),
        ("needs = ['a GPU']", "needs must give a coldray.Needs"),
        ("lock = __import__('threading').Lock()", "cannot be sent to workers"),
    ],
)
def test_a_fault_outside_fit_is_one_message(files, tmp_path, member, message):
    study = write_study(tmp_path, files, methods=["mine.py:Mine"])
    (tmp_path / "mine.py").write_text(f"{NOTES_ITS_IMPORT}\n    {member}\n")
    done = cli("check", study)
    assert done.exit_code == 2 and message in flat(done.stderr)


class Garbles:
    needs_donor = False

    def __init__(self, error):
        self.error = error

    def fit(self, train, rng):
        raise self.error("half \ud800")


@pytest.mark.parametrize("error", [ValueError, coldray.Unsupported])
def test_a_reason_with_a_lone_surrogate_is_stored(tables, error):
    cells = quick(tables, methods=[Garbles(error)], folds=2).cells()
    assert "half \\ud800" in cells.set_index("method").loc["Garbles", "reason"].iloc[0]


@pytest.mark.parametrize(
    "damage",
    [
        *("[]", "null", "3", '"format_version"', "[" * 100_000, '{"format_version": 1, "fixed": {"split": 1}}'),
        *({"format_version": "2"}, {"baseline": 9}, {"entries": []}, {"tasks": []}, {"seeds": []}, {"fixed": {}}),
        *({"repeats": 0}, {"repeats": 10**12}, {"metrics": []}, {"title": "\ud800"}),
    ],
    ids=lambda damage: ascii(damage)[:30],
)
def test_a_manifest_that_describes_no_study_is_called_damaged(received, damage):
    file = received / "manifest.json"
    file.write_text(damage if isinstance(damage, str) else json.dumps(json.loads(file.read_text()) | damage))
    done = cli("report", received)
    assert done.exit_code == 2 and "manifest.json is damaged" in flat(done.stderr)


@pytest.mark.parametrize(
    "study", [b"", b"[]", b"data: 3", b"a: &a [*a]", b"\xff\xfe\xff", b"data: {}\nmethods: [null]"]
)
def test_a_folder_with_a_damaged_study_file_reports_and_refuses_to_predict(received, study):
    (received / "study.yaml").write_bytes(study)
    assert cli("report", received).exit_code == 0
    assert predict(received).exit_code == 2
