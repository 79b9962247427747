"""What makes a plug-in's cells run again, and what does not."""

import os
import shutil
import subprocess
import sys

import pytest

from coldray.plugins.loader import fingerprint, load_class, ship, unship

MINE = """
import enum
import functools
import re
from dataclasses import dataclass, field

import numba
import numpy as np

import helper
from team.text import clean

CURVE = np.square
WORD = re.compile("a+")
STOP = {"the", "a", "an", "of", "in", "on", ("to", "be")}


class Mode(enum.Enum):
    SOFT = 1


@functools.cache
def table():
    return 5


@numba.njit
def kernel(x):
    return x + 6


@dataclass(frozen=True)
class Mine:
    mode: Mode = Mode.SOFT
    bend: object = np.tanh
    tags: frozenset = frozenset("abcdef")
    sizes: list = field(default_factory=lambda: [7])

    def fit(self, train, rng):
        import late

        return CURVE, WORD, STOP, table, kernel, helper.SCALE, clean, late, "x" in {"p", "q", "r", "s"}
"""
FILES = {
    "mine.py": MINE,
    "helper.py": "SCALE = 2\n",
    "late.py": "LATE = 8\n",
    "unused.py": "UNUSED = 9\n",
    "team/__init__.py": "",
    "team/text.py": "from .deep import DEPTH\n\ndef clean():\n    return DEPTH\n",
    "team/deep.py": "DEPTH = 3\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugin" / "team").mkdir(parents=True)
    for name, source in FILES.items():
        (tmp_path / "plugin" / name).write_text(source)
    return tmp_path / "plugin"


def of(folder):
    return fingerprint(load_class(str(folder / "mine.py"), "Mine")())


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", "np.square", "np.cos"),
        ("mine.py", "np.tanh", "np.sin"),
        ("mine.py", '"a+"', '"b+"'),
        ("mine.py", "return 5", "return 4"),
        ("mine.py", "x + 6", "x - 6"),
        ("helper.py", "2", "3"),
        ("team/deep.py", "3", "4"),
        ("late.py", "8", "9"),
    ],
)
def test_an_edit_to_a_plug_in_or_to_what_it_imports_changes_its_fingerprint(folder, file, old, new):
    before = of(folder)
    (folder / file).write_text(FILES[file].replace(old, new))
    assert of(folder) != before
    (folder / file).write_text(FILES[file])
    assert of(folder) == before


def test_an_edited_helper_is_the_one_that_runs(folder):
    def shipped_clean():
        mine = load_class(str(folder / "mine.py"), "Mine")()
        return unship(ship(mine, mine)).fit.__globals__["clean"]()

    assert shipped_clean() == 3
    (folder / "team" / "deep.py").write_text("DEPTH = 4\n")
    assert shipped_clean() == 4


def test_a_fingerprint_is_the_same_in_another_process_and_folder_and_ignores_other_files(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    (moved / "unused.py").write_text("UNUSED = 0\n")
    code = "from coldray.plugins.loader import *; print(fingerprint(load_class(sys.argv[1], 'Mine')()))"
    command = [sys.executable, "-c", f"import sys; {code}", moved / "mine.py"]
    other = subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": "1"}, capture_output=True, text=True)
    assert other.stdout.strip() == of(folder), other.stderr


NOTEBOOK = """
import re
import numpy as np
CURVE, WORD = np.square, re.compile("a+")
class Mine:
    def fit(self, train, rng):
        return CURVE, WORD
"""


@pytest.mark.parametrize("edit", ["CURVE = np.cos", "WORD = re.compile('b+')", "WORD = re.compile('a+', re.I)"])
def test_a_later_cell_of_a_notebook_changes_the_fingerprint_of_a_class_that_has_run(edit):
    names = {"__name__": "__main__"}
    exec(NOTEBOOK, names)
    mine = names["Mine"]()
    before = fingerprint(mine)
    unship(ship(mine, mine))
    assert fingerprint(mine) == before
    exec(edit, names)
    assert fingerprint(mine) != before
    assert unship(ship(mine, mine)).fit(None, None) == (names["CURVE"], names["WORD"])
