"""Each plug-in file gets the modules that lie beside it."""

import pickle
import sys
from types import ModuleType

import pytest

import coldray
from tests.support import quick, two_teams

TELLS = """
{top}

class Tells:
    needs_donor = False

    def fit(self, train, rng):
        raise ValueError({value})
"""


def reasons(tables, methods):
    cells = quick(tables, methods=methods, folds=2).cells().query("status == 'failed'")
    return cells.groupby("method")["reason"].first().str.extract(r"ValueError: (\w+)")[0].to_dict()


def write(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source)
    return {"name": f"{folder}/mine.py:Tells", "label": folder.name}


def test_plug_ins_in_two_folders_each_get_their_own_helper(tables, tmp_path):
    methods, expected = two_teams(tmp_path)
    assert (
        quick(tables, methods=methods, folds=2).per_split().equals(quick(tables, methods=expected, folds=2).per_split())
    )


@pytest.mark.parametrize(
    ("top", "value", "home", "others"),
    [
        ("import helper", "helper.NAME", "helper.py", {}),
        ("from middle import NAME", "NAME", "helper.py", {"middle.py": "from helper import NAME"}),
        ("import lib.helper", "lib.helper.NAME", "lib/helper.py", {}),
        ("from lib import NAME", "NAME", "lib/helper.py", {"lib/__init__.py": "from .helper import NAME"}),
        ("import one", "one.two.NAME", "two.py", {"one.py": "import two"}),
        ("import sys\nsys.path.insert(0, __file__[:-7] + 'src')\nimport helper", "helper.NAME", "src/helper.py", {}),
    ],
)
def test_every_way_to_import_a_neighbour_gives_the_plug_ins_own(
    tables, tmp_path, monkeypatch, top, value, home, others
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    circle = "import one\n" if home == "two.py" else ""
    files = {"mine.py": TELLS.format(top=top, value=value), **others}
    methods = [write(tmp_path / name, {**files, home: f"{circle}NAME = {name!r}"}) for name in "ab"]
    assert reasons(tables, methods) == {"a": "a", "b": "b"}


def test_the_callers_own_helper_is_neither_used_nor_replaced(tables, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", callers := ModuleType("helper"))
    files = {"mine.py": TELLS.format(top="from helper import NAME", value="NAME"), "helper.py": "NAME = 'own'"}
    assert reasons(tables, [write(tmp_path / "a", files)]) == {"a": "own"}
    assert sys.modules["helper"] is callers


def test_a_neighbour_does_not_stand_in_for_a_library(tables, tmp_path):
    files = dict.fromkeys(["numpy.py", "random.py"], "raise SystemExit")
    files["mine.py"] = TELLS.format(top="import numpy, random", value="numpy.add.__name__")
    assert reasons(tables, [write(tmp_path / "a", files)]) == {"a": "add"}


def test_a_class_can_unpickle_its_neighbours_objects_while_it_is_built(tables, tmp_path):
    saved = pickle.GLOBAL + b"helper\nModel\n" + pickle.EMPTY_TUPLE + pickle.REDUCE + pickle.STOP
    source = TELLS.format(top="import pickle, helper", value="self.model.name")
    source += f"\n    def __init__(self):\n        self.model = pickle.loads({saved!r})\n"
    method = write(tmp_path / "a", {"mine.py": source, "helper.py": "class Model:\n    name = 'saved'"})
    assert reasons(tables, [method]) == {"a": "saved"}


def test_a_folder_that_a_file_puts_on_the_path_costs_the_caller_no_module(tables, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", callers := ModuleType("helper"))
    source = TELLS.format(top="import sys\nsys.path.insert(0, __file__[:-7] + 'src')", value="'ran'")
    assert reasons(tables, [write(tmp_path / "a", {"mine.py": source, "src/helper.py": ""})]) == {"a": "ran"}
    assert sys.modules["helper"] is callers and callers.__name__ == "helper"


def test_an_import_in_a_function_that_would_get_another_folders_helper_is_refused(tables, tmp_path, monkeypatch):
    files = {"mine.py": TELLS.format(top="def late():\n    import helper", value="late()"), "helper.py": ""}
    write(tmp_path / "a", files)
    monkeypatch.chdir(tmp_path / "a")
    with pytest.raises(coldray.InputError, match=r"imports helper inside a function, which would get .*a/helper\.py"):
        quick(tables, methods=[write(tmp_path / "b", files)])
