"""Plug-ins that never return."""

import io
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from rich.console import Console

import coldray
from coldray.report.terminal import console as terminal
from coldray.report.terminal import progress
from tests.execution.stuck import assert_stuck_calls_fail_once
from tests.support import quick

HOLDOUT = {"seeds": 1, "split": {"kind": "holdout"}}


def test_a_stuck_cell_or_donor_fails_once(tables, tmp_path):
    assert_stuck_calls_fail_once(tables, tmp_path, serial=True)


def test_a_time_limit_changes_no_number_and_is_no_fixed_setting(tables, tmp_path, no_outputs):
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


def test_a_finished_cell_is_saved_while_the_next_one_runs(tables, tmp_path, no_outputs):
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
        monkeypatch.setattr(terminal, "open_console", lambda stderr: Console(file=log, width=200))
        cells = quick(tables, methods=[{"name": waits, "label": "[b]slow"}], quiet=False, **HOLDOUT).cells()
    assert cells["reason"].tolist() == ["", "it came"]
