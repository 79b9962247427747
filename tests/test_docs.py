"""Runs each page's sh, python and yaml blocks in order, on synthetic tables.

To keep that cheap, studies run serially, and write their tables and report only if the page's code names one of them.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import coldray
import coldray.testing
from coldray.execution.runner import Runner
from coldray.limits import LIMITS
from coldray.methods import METHODS
from coldray.metrics import METRICS
from coldray.report.export.outputs import OUTPUTS
from coldray.study.config.model import Study
from docs import build_api
from tests.support import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OWN_MODEL = ROOT / "docs" / "howto-own-model.md"
# These install the project, run this very suite, or take many minutes.
NOT_HERE = re.compile(r"^(make|pip|git|cd) |benchmarks/")
PLAIN = re.compile(r"(coldray|python \S+\.py)( [^|&;<>*(`]*)?(#.*)?")


def blocks(page):
    return re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    interactions, items = coldray.synthetic(250, 160, 5_000, signal=0.9)
    items = items.assign(title=items["title"] + " (" + items["released"].dt.year.astype(str) + ")")
    items = items[["item_id", "title", "genres"]]
    interactions.to_csv(tmp_path / "ratings.csv", index=False)
    items.to_csv(tmp_path / "movies.csv", index=False)
    items.head(3).assign(item_id=["a", "b", "c"]).to_csv(tmp_path / "new_movies.csv", index=False)
    (tmp_path / "movies.dat").write_text("".join("::".join(map(str, row)) + "\n" for row in items.to_numpy()))
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATA", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr("coldray.api.studies.Runner", lambda address, cpus, serial: Runner(address, cpus, serial=True))
    return tmp_path


def run_script(path, *arguments):
    # A script may limit the threads of the process that it runs in.
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(None):
        patch.setattr(sys, "argv", [path, *arguments])
        patch.syspath_prepend(Path(path).absolute().parent)
        try:
            runpy.run_path(path, run_name="__main__")
        except SystemExit as ended:
            assert not ended.code, path


def run_shell(code):
    """Plain calls of coldray or of a script run in this process: another would take many seconds to start."""
    lines = [line for line in code.replace("\\\n", " ").splitlines() if line and not NOT_HERE.search(line)]
    if not all(map(PLAIN.fullmatch, lines)):
        subprocess.run(["bash", "-ec", "\n".join(lines)], check=True)
        return
    for program, *arguments in (shlex.split(os.path.expandvars(line), comments=True) for line in lines):
        if program == "python":
            run_script(*arguments)
        else:
            done = cli(*arguments)
            assert done.exit_code == 0, f"{arguments}\n{done.output}"


def follow(page, folder):
    """A block that starts with a file's name in a comment is saved as that file. Any other is run."""
    python = []
    for language, code in blocks(page):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", code):
            (folder / named[1]).write_text(code)
        elif language == "yaml":
            (folder / "shown.yaml").write_text(code)
            run_shell("coldray run shown.yaml --seeds 1 --no-tune")
        elif language == "python":
            python.append(code)
        else:
            run_shell(code)
    (folder / "shown.py").write_text("\n".join(python))
    run_script("shown.py")


def test_the_command_is_installed():
    assert "Usage: coldray" in subprocess.check_output([Path(sys.executable).with_name("coldray"), "--help"], text=True)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p) and p != OWN_MODEL], ids=lambda p: p.name)
def test_a_pages_snippets_run(page, folder, request):
    if not any(name in code for name in OUTPUTS for _, code in blocks(page)):
        request.getfixturevalue("no_outputs")
    follow(page, folder)


def test_a_model_trained_outside_gives_the_built_in_donors_result_within_the_noise_of_its_seed(folder, no_outputs):
    follow(OWN_MODEL, folder)
    assert len(pd.read_csv(folder / "audiences.csv")) == 3 * 20
    ours = coldray.load(folder / "ours").summary("auc").set_index("donor").loc["ours", "mean"]
    again = coldray.run(folder / "ours.yaml", donors=["als"], repeats=8, quiet=True)
    by_training_seed = again.per_split("auc").query("donor == 'als'").groupby("repeat")["value"].mean()
    assert abs(ours - by_training_seed.mean()) < 4 * by_training_seed.std() < 0.02


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text())):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_the_docs_name_every_key_method_and_limit():
    study, methods = ((ROOT / "docs" / f"{name}.md").read_text() for name in ("study", "methods"))
    assert [key for key in Study.model_fields if f"`{key}`" not in study] == []
    assert [name for name in METHODS if f"`{name}`" not in methods] == []
    assert [what for what, most in LIMITS.items() if f"| {what.capitalize()} | {most:,} |" not in study] == []


def test_the_glossary_explains_every_metric():
    glossary = (ROOT / "docs" / "glossary.md").read_text()
    assert [name for name in METRICS if f"`{name}`" not in glossary] == []


def test_the_api_reference_has_every_public_name():
    listed = {build_api.name_of(entry) for entries in build_api.SECTIONS.values() for entry in entries}
    assert {*coldray.__all__, *coldray.testing.__all__} <= listed, "Add it to SECTIONS in docs/build_api.py"


def test_the_api_reference_is_that_of_todays_docstrings():
    is_current = build_api.PAGE.read_text(encoding="utf-8") == build_api.page()
    assert is_current, "docs/api.md is stale. Rebuild it: python docs/build_api.py"
