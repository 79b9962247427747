"""The plain install, which has no torch."""

import subprocess
import sys

import pytest

from tests.support import cli, flat


@pytest.mark.parametrize("option", [("--methods", "semco"), ("--donors", "lightgcn")])
def test_a_neural_model_is_refused_with_the_line_that_installs_its_extra(files, tmp_path, monkeypatch, option):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = cli("run", *files, *option, "--serial", "--out", tmp_path / "out")
    assert done.exit_code == 2 and not (tmp_path / "out").exists()
    assert f"{option[1]} needs the extra `neural`" in flat(done.output) and 'pip install "coldray[neural]"' in flat(
        done.output
    )


def test_listing_the_models_and_asking_for_their_needs_import_no_torch():
    code = """
import sys, coldray
from coldray.cli import main
from coldray.donors import DONORS
from coldray.methods import METHODS
main(["list"], standalone_mode=False)
for model in METHODS["semco"], DONORS["lightgcn"]:
    model().needs(coldray.Size(10, 10, 10, 10, True))
print("imported:", "torch" in sys.modules)
"""
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "two_tower" in shown and "imported: False" in shown
