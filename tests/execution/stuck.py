"""A study whose plug-ins hang, crash and scribble, for each runner."""

import ctypes
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import coldray
from tests.support import quick

TIMED_OUT = "it ran for longer than cell_timeout, 3 s"


class Noted:
    needs_donor = False
    # Each takes both CPUs, so that calls wait in Ray's own queue behind the one that is stuck.
    needs = coldray.Needs(cpus=2)

    def __init__(self, folder):
        self.folder = folder

    def fit(self, train, rng):
        Path(self.folder, f"{type(self).__name__}-{time.time_ns()}").touch()
        self.work(len(list(Path(self.folder).glob(f"{type(self).__name__}-*"))))
        return lambda cold: np.zeros((train.warm.users, len(cold)))


class Deaf(Noted):
    def work(self, prediction):
        while True:
            with suppress(BaseException):
                # C code that keeps the interpreter's lock.
                ctypes.PyDLL(None).sleep(600)


class Donor(Deaf):
    pass


class Queued(Noted):
    def work(self, prediction):
        pass


class Crashes(Noted):
    def work(self, prediction):
        if prediction == 1:
            time.sleep(1)
            os._exit(1)


class Scribbles:
    needs_donor = False

    def fit(self, train, rng):
        train.warm.weights.data[:] = 0


def assert_stuck_calls_fail_once(tables, folder, *, serial):
    if sys.platform == "win32":
        pytest.skip("calls the C library's sleep")
    methods = [Crashes(str(folder)), Deaf(str(folder)), Queued(str(folder)), Scribbles(), "linmap"]
    settings = {"split": {"kind": "holdout"}, "cell_timeout": 3, "serial": serial, "cpus": 2}
    cells = quick(tables, methods=methods, donors=[Donor(str(folder))], **settings).cells()
    reasons = dict(zip(cells["method"], cells["reason"], strict=True))
    assert "read-only" in reasons.pop("Scribbles")
    assert reasons == {
        "grouped_most_popular_pers": "",
        "Crashes": "its process died" if serial else "",
        "Deaf": TIMED_OUT,
        "Queued": "",
        "linmap": f"the donor failed: {TIMED_OUT}",
    }
    assert len(list(folder.glob("Deaf-*"))) == len(list(folder.glob("Donor-*"))) == 1
