"""Runs each page's sh, python and yaml blocks in order, on small tables in the layout of MovieLens.

To keep that cheap, studies run serially in this process, and what a page leaves to the defaults is cut down.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import MagicMock

import pandas as pd
import pytest
import uvicorn
from threadpoolctl import threadpool_limits

import coldray
import coldray.testing
from coldray.api import studies
from coldray.cli import main
from coldray.donors import DONORS
from coldray.execution.runner import Runner
from coldray.limits import LIMITS
from coldray.methods import METHODS
from coldray.metrics import METRICS
from coldray.report.export.outputs import OUTPUTS
from coldray.study.config.model import Study
from docs import build_api
from docs.refresh_outputs import ADDRESS
from tests.support import cli

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
WITH_OWN_TESTS = [DOCS / "own-models.md", DOCS / "howto-production.md"]
# These install the project, run this very suite, or need a cloud.
NOT_HERE = re.compile(r"(make|pip|ray) ")
PLAIN = re.compile(r"(coldray|python \S+\.py)( [^|&;<>*(`]*)?(#.*)?")


def blocks(page, languages="sh|python|yaml"):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", page.read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    interactions, items = coldray.synthetic(250, 160, 5_000, signal=0.9)
    # The log ends in 2018, as that of MovieLens does.
    interactions["timestamp"] -= interactions["timestamp"].max() - int(pd.Timestamp("2018-09-24").timestamp())
    items = items.assign(title=items["title"] + " (" + items["released"].dt.year.astype(str) + ")")
    numbers = {item: number for number, item in enumerate(items["item_id"], 1)}
    ratings = interactions.assign(
        userId=pd.factorize(interactions["user_id"])[0] + 1, movieId=interactions["item_id"].map(numbers)
    )
    movies = items.assign(movieId=numbers.values())[["movieId", "title", "genres"]]
    ratings[["userId", "movieId", "rating", "timestamp"]].to_csv(tmp_path / "ratings.csv", index=False)
    movies.to_csv(tmp_path / "movies.csv", index=False)
    movies.head(3).assign(movieId=["a", "b", "c"]).to_csv(tmp_path / "new_movies.csv", index=False)
    (tmp_path / "movies.dat").write_text("".join("::".join(map(str, row)) + "\n" for row in movies.to_numpy()))
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATA", str(tmp_path))
    monkeypatch.setenv("COLDRAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(studies, "Runner", lambda address, cpus, serial: Runner(address, cpus, serial=True))
    monkeypatch.setattr(studies, "build_study", cut_down(studies.build_study))
    return tmp_path


def cut_down(build_study):
    def build(given, options):
        cheap = {"seeds": 1, "tune": False, "methods": ["linmap"]}
        if {**given, **options}.get("scenario") == "launch":
            cheap |= {"methods": ["linmap", "live"], "donors": ["als"], "launch": {"windows": 2, "visits": 100}}
        return build_study({**cheap, **given}, options)

    return build


@pytest.fixture
def reader(folder, monkeypatch):
    with ExitStack() as servers:
        yield Reader(folder, monkeypatch, servers)


class Reader:
    """Follows pages. Plain calls of coldray or of a script run in this process: another would take seconds to start."""

    def __init__(self, folder, patch, servers):
        self.folder, self.patch, self.servers = folder, patch, servers
        self.address, self.names, self.printed = "", {"__name__": "__main__"}, ""

    def follow(self, page):
        """A block that starts with a file's name in a comment is saved as that file. Any other is run."""
        for language, code in blocks(page):
            if named := re.match(r"# (\w+\.(?:py|yaml))\n", code):
                (self.folder / named[1]).write_text(code)
            elif language == "yaml":
                (self.folder / "shown.yaml").write_text(code)
                self.command("coldray run shown.yaml")
            elif language == "python":
                with threadpool_limits(1):
                    exec(code, self.names)
            else:
                for line in filter(None, code.replace("\\\n", " ").splitlines()):
                    self.command(line.replace(ADDRESS, self.address))

    def command(self, line):
        if NOT_HERE.match(line):
            return
        if assigned := re.match(r"(\w+)=", line):
            self.patch.setenv(assigned[1], self.bash(f'{line}; printf %s "${assigned[1]}"'))
        elif not PLAIN.fullmatch(line):
            self.printed += self.bash(line.replace("curl ", "curl --fail "))
        else:
            match shlex.split(os.path.expandvars(line), comments=True):
                case ["python", *arguments]:
                    self.script(*arguments)
                case ["coldray", "serve", *arguments]:
                    self.serve(*arguments)
                case ["coldray", *arguments]:
                    done = cli(*arguments)
                    assert done.exit_code == 0, f"{line}\n{done.output}"

    def bash(self, line):
        for program in re.findall(r"\b(curl|jq) ", line):
            if not shutil.which(program):
                pytest.skip(f"{program} is not on PATH")
        return subprocess.run(["bash", "-ec", line], check=True, stdout=subprocess.PIPE, text=True).stdout

    def script(self, path, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", [path, *arguments])
            patch.syspath_prepend(Path(path).absolute().parent)
            try:
                runpy.run_path(path, run_name="__main__")
            except SystemExit as ended:
                assert not ended.code, path

    def serve(self, *arguments):
        """On a free port and in a thread, as if in another terminal."""
        run = uvicorn.Server.run

        def run_aside(server, sockets):
            (thread := threading.Thread(target=run, args=(server, sockets))).start()
            self.servers.callback(thread.join)
            self.servers.callback(setattr, server, "should_exit", True)

        self.patch.setattr(uvicorn.Server, "run", run_aside)
        self.address = re.search(r"http://127\.0\.0\.1:\d+", cli("serve", *arguments, "--port", 0).output)[0]


def test_the_command_is_installed():
    assert "Usage: coldray" in subprocess.check_output([Path(sys.executable).with_name("coldray"), "--help"], text=True)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p) and p not in WITH_OWN_TESTS], ids=lambda p: p.name)
def test_a_pages_snippets_run(page, reader, request):
    if not any(name in code for name in OUTPUTS for _, code in blocks(page)):
        request.getfixturevalue("no_outputs")
    reader.follow(page)


def test_the_way_to_production_feeds_a_server_and_passes_the_nightly_gate(reader, monkeypatch):
    mlflow, serve = MagicMock(), MagicMock()
    monkeypatch.setitem(sys.modules, "mlflow", mlflow)
    monkeypatch.setattr("ray.serve", serve, raising=False)
    reader.follow(DOCS / "howto-production.md")
    assert '"interactions":1' in reader.printed and '"known_user":true' in reader.printed
    assert mlflow.log_metrics.call_args.args[0].keys() == {"candidate", "newest", "trending"}
    assert Path(*mlflow.log_artifact.call_args.args).exists()
    assert "/recommend" in serve.ingress.call_args.args[0]().openapi()["paths"]


def test_a_model_trained_outside_gives_the_built_in_donors_result_within_the_noise_of_its_seed(reader, no_outputs):
    reader.follow(DOCS / "own-models.md")
    assert len(pd.read_csv("audiences.csv")) == 3 * 100
    ours = coldray.load("ours").summary("auc").set_index("donor").loc["ours", "mean"]
    again = coldray.run("ours.yaml", donors=["als"], repeats=8, quiet=True)
    by_training_seed = again.per_split("auc").query("donor == 'als'").groupby("repeat")["value"].mean()
    assert abs(ours - by_training_seed.mean()) < 4 * by_training_seed.std() < 0.02


def test_no_command_stands_in_a_block_that_is_not_run():
    texts = {page.name: "".join(code for _, code in blocks(page, "text")) for page in PAGES}
    assert [name for name, text in texts.items() if re.search(r"(?m)^(coldray|python|curl) ", text)] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("notebooks/*.ipynb")]:
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text())):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_every_page_that_the_source_names_exists():
    files = [*ROOT.glob("coldray/**/*.py"), *ROOT.glob("coldray/**/*.html"), ROOT / "cluster.yaml"]
    named = {name for file in files for name in re.findall(r"docs/([\w-]+\.md)", file.read_text())}
    assert named <= {page.name for page in PAGES}


def test_the_manual_has_at_most_twenty_thousand_words():
    assert sum(len(page.read_text().split()) for page in PAGES if page != build_api.PAGE) <= 20_000


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("study.md", [*Study.model_fields, *main.commands]),
        ("methods.md", [*METHODS, *DONORS]),
        ("protocol.md", METRICS),
    ],
)
def test_a_page_has_every_name_of_its_kind(page, names):
    assert [name for name in names if f"`{name}`" not in (DOCS / page).read_text()] == []


def test_the_docs_state_every_limit():
    study = (DOCS / "study.md").read_text()
    assert [what for what, most in LIMITS.items() if f"| {what[0].upper()}{what[1:]} | {most:,} |" not in study] == []


def test_the_architecture_names_every_package():
    packages = [path.stem for path in ROOT.glob("coldray/[!_]*") if path.is_dir() or path.suffix == ".py"]
    assert [name for name in packages if f"`{name}`" not in (DOCS / "architecture.md").read_text()] == []


def test_the_api_reference_has_every_public_name():
    listed = {build_api.name_of(entry) for entries in build_api.SECTIONS.values() for entry in entries}
    assert {*coldray.__all__, *coldray.testing.__all__} <= listed, "Add it to SECTIONS in docs/build_api.py"


def test_the_api_reference_is_that_of_todays_docstrings():
    is_current = build_api.PAGE.read_text(encoding="utf-8") == build_api.page()
    assert is_current, "docs/api.md is stale. Rebuild it: python docs/build_api.py"
