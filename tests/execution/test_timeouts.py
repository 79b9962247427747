"""Plug-ins that never return."""

import io
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from rich.console import Console

import coldray
from coldray.report import progress, terminal
from tests.support import quick

HOLDOUT = {"seeds": 1, "split": {"kind": "holdout"}}
TIMED_OUT = "it ran for longer than cell_timeout, 3 s"

STUCK = """
import ctypes, json, os, sys, time
from pathlib import Path
import numpy as np
import coldray

class Noted:
    needs_donor = False
    def __init__(self, folder):
        self.folder = folder
    def fit(self, train, rng):
        Path(self.folder, f"{type(self).__name__}-{time.time_ns()}").touch()
        self.work(len(list(Path(self.folder).glob(f"{type(self).__name__}-*"))))
        return lambda cold: np.zeros((train.warm.users, len(cold)))

class Deaf(Noted):
    def work(self, attempt):
        while True:
            try:
                # C code that keeps the interpreter's lock.
                ctypes.PyDLL(None).sleep(600)
            except BaseException:
                pass

class Queued(Noted):
    def work(self, attempt):
        pass

class Crashes(Noted):
    def work(self, attempt):
        if attempt == 1:
            time.sleep(1)
            os._exit(1)

class Scribbles:
    needs_donor = False
    def fit(self, train, rng):
        train.warm.weights.data[:] = 0

folder, serial = sys.argv[3], sys.argv[4] == "serial"
if not serial:
    from coldray.execution.embedded import embedded_ray
    # With one CPU, calls wait in Ray's own queue behind the one that is stuck.
    started = embedded_ray(1)
    started.__enter__()
methods = [Crashes(folder), Deaf(folder), Queued(folder), Scribbles(), "linmap"]
donors = [{"name": type("Donor", (Deaf,), {})(folder), "label": "stuck"}]
settings = {"seeds": 1, "split": {"kind": "holdout"}, "cell_timeout": 3, "tune": False, "serial": serial}
cells = coldray.evaluate(*sys.argv[1:3], methods=methods, donors=donors, quiet=True, **settings).cells()
print(json.dumps(dict(zip(cells["method"], cells["reason"]))))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library's sleep")
@pytest.mark.parametrize("runner", ["serial", "ray"])
def test_a_stuck_cell_or_donor_fails_once_and_waiting_counts_against_no_other(files, tmp_path, start, runner):
    output = start(sys.executable, "-c", STUCK, *files, tmp_path, runner).communicate(timeout=300)[0]
    reasons = json.loads(next((line for line in output.splitlines() if line.startswith("{")), "null"))
    assert reasons, output
    assert "read-only" in reasons.pop("Scribbles")
    assert reasons == {
        "grouped_most_popular_pers": "",
        "Crashes": "" if runner == "ray" else "its process died",
        "Deaf": TIMED_OUT,
        "Queued": "",
        "linmap": f"the donor failed: {TIMED_OUT}",
    }
    assert len(list(tmp_path.glob("Deaf-*"))) == len(list(tmp_path.glob("Donor-*"))) == 1


def test_a_time_limit_changes_no_number_and_is_no_fixed_setting(tables, tmp_path, monkeypatch):
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
    quick(tables, out=tmp_path, folds=2, cell_timeout=600)
    assert quick(tables, out=tmp_path, folds=2, seeds=2).per_split().equals(quick(tables, folds=2, seeds=2).per_split())


@pytest.mark.parametrize("seconds", [0, -1, float("inf"), 1e300, "soon", True])
def test_an_impossible_time_limit_is_refused(tables, seconds):
    with pytest.raises(coldray.InputError, match="cell_timeout: must be"):
        quick(tables, cell_timeout=seconds)


@dataclass(frozen=True)
class WaitsFor:
    """Runs until a file that matches `pattern` holds `text`."""

    folder: str
    pattern: str
    text: bytes = b""
    needs_donor = False

    def fit(self, train, rng):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if any(self.text in file.read_bytes() for file in Path(self.folder).glob(self.pattern)):
                raise coldray.Unsupported("it came")
            time.sleep(0.02)
        raise TimeoutError


def test_a_finished_cell_is_saved_while_the_next_one_runs(tables, tmp_path, monkeypatch):
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
    cells = quick(tables, out=tmp_path, methods=[WaitsFor(str(tmp_path), "cells/*.parquet")], **HOLDOUT).cells()
    assert cells["reason"].tolist() == ["", "it came"]


@pytest.mark.parametrize("in_terminal", [False, True])
def test_progress_names_a_slow_cell_while_it_runs(tables, tmp_path, monkeypatch, in_terminal):
    class Log(io.TextIOWrapper):
        def isatty(self):
            return in_terminal

    for name in ("_SLOW_SECONDS", "_LINE_SECONDS", "_BAR_SECONDS"):
        monkeypatch.setattr(progress, name, 0.05)
    monkeypatch.setenv("TERM", "xterm")
    waits = WaitsFor(str(tmp_path), "log", b"Still running: [b]slow (seed 0, fold 0) for")
    with Log((tmp_path / "log").open("wb"), encoding="utf-8") as log:
        monkeypatch.setattr(terminal, "console", lambda stderr: Console(file=log, width=200))
        cells = quick(tables, methods=[{"name": waits, "label": "[b]slow"}], quiet=False, **HOLDOUT).cells()
    assert cells["reason"].tolist() == ["", "it came"]
