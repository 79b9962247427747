import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from coldray.cli import main, word_types
from coldray.ingest.public.recipes import catalogue
from coldray.metrics import METRICS
from coldray.metrics.names import study_metrics
from tests.support import cli


def offered(line):
    *words, typed = line.split(" ")
    return ShellComplete(main, {}, "coldray", "_COLDRAY_COMPLETE").get_completions(words, typed)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("w", ["warmup"]),
        ("run a b --add-m", ["--add-methods"]),
        ("run a b --methods linmap,lin", ["linmap,linmap_emb"]),
        ("launch a b --donors als,T", ["als,trending"]),
        ("fit out --method als/ker", ["als/kernel_ridge"]),
        ("compare a b --metric nd", ["ndcg@10"]),
        ("check a --scenario l", ["launch"]),
        ("fetch ml-latest-", ["ml-latest-small"]),
        ("completion z", ["zsh"]),
    ],
)
def test_names_are_completed(line, expected):
    assert [one.value for one in offered(line)] == expected


@pytest.mark.parametrize(
    ("line", "kind"),
    [("run ", "file"), ("check a.csv ", "file"), ("run a --out ", "dir"), ("predict ", "dir"), ("predict m ", "file")],
)
def test_paths_are_left_to_the_shell(line, kind):
    assert [one.type for one in offered(line)] == [kind]


def test_the_listed_names_are_all_that_there_are():
    assert set(word_types.METRICS) == {metric.name for metric in study_metrics([10], METRICS) if metric.decides}
    assert set(word_types.DATASETS) == {name.removesuffix("CATEGORY") for name in catalogue()}


TAB = {
    "bash": "source ./script; COMP_WORDS=(coldray run --methods ker); COMP_CWORD=3; _coldray_completion coldray; "
    "echo $COMPREPLY",
    "zsh": "compdef() { :; }; compadd() { echo $completions; }; source ./script; words=(coldray run --methods ker); "
    "CURRENT=4; _coldray_completion",
    "fish": "source ./script; complete -C 'coldray run --methods ker'",
}


@pytest.mark.parametrize("shell", TAB)
def test_a_shell_completes_with_its_script_and_nothing_heavy_is_imported(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "script").write_text(cli("completion", shell).stdout)
    for heavy in ("numpy", "pandas", "pydantic", "yaml", "rich"):
        (tmp_path / f"{heavy}.py").write_text("raise SystemExit('too heavy')")
    paths = {
        "PATH": [Path(sys.executable).parent, os.environ["PATH"]],
        "PYTHONPATH": [tmp_path, Path(__file__).parents[2]],
    }
    env = (
        os.environ | {name: os.pathsep.join(map(str, parts)) for name, parts in paths.items()} | {"HOME": str(tmp_path)}
    )
    done = subprocess.run([shell, "-c", TAB[shell]], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["kernel_ridge"], done.stderr
