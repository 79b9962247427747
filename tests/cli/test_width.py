"""No line is wider than 80 columns, but for a word that is, and what is broken to fit still means the same."""

import io
import re
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from coldray.cli import main
from coldray.ingest.messages import paste
from coldray.report.terminal import console as terminal
from coldray.results.study_copy import as_yaml
from coldray.study.config.file import parse_study
from coldray.utils.text_layout import command_lines, wrapped
from tests.support import cli, flat

LABEL = "a_method_whose_name_goes_on_" * 4
COLUMN = "Which of these words would you use to describe this product to a friend of yours, 長い名前?"


def too_wide(printed, folder="/"):
    lines = re.sub(r"\x1b\[[\d;]*m", "", printed).splitlines()
    whole = rf"\S*({re.escape(str(folder))}|{LABEL}|x{{90}})\S*|{re.escape(COLUMN)}"
    return [line for line in lines if cell_len(re.sub(whole, "", line)) > 80]


@pytest.mark.parametrize("in_terminal", [False, True])
def test_no_command_prints_a_wider_line(tables, tmp_path, monkeypatch, in_terminal):
    monkeypatch.setenv("COLUMNS", "80" if in_terminal else "200")
    monkeypatch.setenv("FORCE_COLOR", "1") if in_terminal else monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
    tables[0].to_csv("log.csv", index=False)
    tables[1][["item_id", "title", "genres"]].rename(columns={"title": COLUMN}).to_csv("items.csv", index=False)
    (tmp_path / "bad.py").write_text("class Bad:\n    def fit(self, train, rng):\n        raise OSError('no ' * 60)\n")
    study = {
        "data": {"interactions": "log.csv", "items": "items.csv"},
        "donors": [{"name": "ease", "label": LABEL[:45]}],
        "methods": [{"name": "knn_score_avg", "label": LABEL}, "bad.py:Bad"],
        "split": {"folds": 2},
        "seeds": 1,
        "tune": False,
        "ks": 10,
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    runs = [(1, "run", "--ablate"), (1, "launch", "--windows", 2), (1, "warmup", "--reveal", "0,2")]
    commands = [
        (status, name, "study.yaml", "--serial", *more) for status, name, *more in runs[: 1 if in_terminal else 3]
    ]
    if not in_terminal:
        commands.append((0, "compare", "coldray-out", "coldray-launch", "coldray-warmup", "--names", f"{LABEL},b,c"))
    for status, *command in (
        *commands,
        (2, "run", "study.yaml", "--methods", "x" * 90),
        (2, "compare", "a", "b", "--format", "a format that there is not"),
        (0, "check", "study.yaml", "--full", "--save", "saved.yaml"),
    ):
        done = cli(*command)
        assert done.exit_code == status, done.output
        assert too_wide(done.output, tmp_path) == [] and "…" not in done.output
    saved = (tmp_path / "saved.yaml").read_text()
    assert done.stdout.endswith(saved)
    read = parse_study(saved.encode(), "saved")
    assert read["methods"][1]["label"] == LABEL and read["data"]["features"][COLUMN]["column"] == COLUMN


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_fits_and_cuts_no_summary(command):
    context = main.make_context("coldray", [command or "run"], resilient_parsing=True)
    own = main.commands[command].make_context(command, [], context, resilient_parsing=True) if command else context
    shown = own.get_help()
    assert max(map(len, shown.splitlines())) <= 80 and not re.search(r"(?m)[a-z]\.\.\.$", shown)


@pytest.mark.parametrize("width", [20, 45, 80])
def test_a_table_cuts_no_number_however_narrow_the_terminal(width):
    numbers = ["+123,456,789.1234", "-0.123 to +0.456", "<0.001"]
    table, out = terminal.table("entry", "a", "b", "c"), Console(file=io.StringIO(), width=width)
    table.add_row(LABEL, *numbers)
    terminal.show(out, table)
    assert all(number in out.file.getvalue() for number in numbers)


def test_prose_keeps_paths_and_long_words_whole():
    path, word = "/a/" + "long/" * 30 + "path", "x" * 76 + "=-0.123456"
    lines = wrapped(f"See {path} for {word} now.")
    assert lines == ["See", path, "for", word, "now."]


def test_the_lines_that_a_message_offers_can_still_be_pasted():
    keys = {"features": {f"name {n}": {"kind": "tags", "separator": ", "} for n in range(9)}}
    out = Console(file=io.StringIO(), width=80)
    terminal.facts(out, [("Warning", f"To go on, {paste(**keys)}")])
    sentence, _, offered = out.file.getvalue().partition("\n")
    assert flat(sentence).endswith("study file:") and too_wide(offered, "\0") == []
    assert yaml.safe_load(f"data:\n  items: a.csv\n{offered}")["data"] == {"items": "a.csv", **keys}


WORDS = st.lists(st.sampled_from([*"a ,:'\"\\#{]-$長", "0.5", "word" * 5, ", "]), max_size=50).map("".join)


@given(st.dictionaries(WORDS, WORDS | st.lists(WORDS) | st.dictionaries(WORDS, WORDS, max_size=3), max_size=3))
def test_yaml_means_the_same_once_it_fits(content):
    written = as_yaml({"data": content, "methods": [content]})
    assert yaml.safe_load(written) == {"data": content, "methods": [content]}


def test_a_long_list_in_yaml_goes_on_in_further_lines():
    written = as_yaml({"seeds": list(range(100)), "methods": [{"name": "a", "grid": {"k": list(range(100))}}]})
    assert too_wide(written) == [] and len(written.splitlines()) < 20


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_reads_a_broken_command_as_its_words(shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    words = [
        "--methods",
        ",".join(["knn_score_avg"] * 12 + [LABEL]),
        "--time",
        f"it's $({COLUMN})",
        "--serial",
        "",
        "a b",
    ]
    command = "\n".join(command_lines(["printf", "%s|", *words]))
    assert too_wide(command, "\0") == []
    assert subprocess.check_output([shell, "-c", command], text=True).split("|")[:-1] == words
