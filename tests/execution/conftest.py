import os
import secrets
import subprocess
import sys

import pytest
import yaml

import coldray
from tests.support import SMALL_ALS

GATED = '''
import os, time
from pathlib import Path

import coldray
from helper import NEIGHBOURS


class Gated:
    """Notes each fit in a folder. While the file `hold` is there, fits after the third wait."""

    def __init__(self, folder):
        self.folder = folder

    def fit(self, train, rng):
        folder = Path(self.folder)
        (folder / f"fit-{time.time_ns()}-{os.getpid()}-{os.environ.get('NODE_NAME')}").touch()
        while (folder / "hold").exists() and len(list(folder.glob("fit-*"))) > 3:
            (folder / f"waiting-{os.getpid()}-{os.environ.get('NODE_NAME')}").touch()
            time.sleep(0.05)
        return lambda cold: train.scores.mix(coldray.nearest(train.warm.content, cold, NEIGHBOURS))
'''


def write_study(files, tmp_path):
    """A study of 30 cells, with a plug-in that no worker can import."""
    (folder := tmp_path / "study").mkdir()
    (tmp_path / "gate").mkdir()
    (folder / "gated.py").write_text(GATED)
    (folder / "helper.py").write_text("NEIGHBOURS = 7\n")
    given = {
        "data": dict(zip(("interactions", "items"), files, strict=True)),
        "methods": ["stacking_plus", {"name": "gated.py:Gated", "params": {"folder": str(tmp_path / "gate")}}],
        "donors": [SMALL_ALS],
        "seeds": 2,
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(given))
    return folder / "study.yaml"


@pytest.fixture
def study(files, tmp_path):
    return write_study(files, tmp_path)


@pytest.fixture(scope="session")
def undisturbed(files, tmp_path_factory):
    """That study's results from a serial run."""
    return coldray.run(write_study(files, tmp_path_factory.mktemp("undisturbed")), serial=True, quiet=True)


@pytest.fixture
def gate(tmp_path, study):
    (tmp_path / "gate" / "hold").touch()
    return tmp_path / "gate"


@pytest.fixture
def loopback(tmp_path, monkeypatch):
    """The environment in which a Ray with a dashboard talks to loopback only."""
    (home := tmp_path / "home").mkdir()
    # With this file in its home, the dashboard does not ask cloud metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        **{name: value for name, value in os.environ.items() if name != "KUBERNETES_SERVICE_HOST"},
        "HOME": str(home),
        "PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "file:///dev/null",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@pytest.fixture
def start():
    """Starts processes, and ends those that a failed test leaves running."""
    started = []

    def popen(*command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(list(map(str, command)), **{**pipes, **options}))
        return started[-1]

    yield popen
    for process in reversed(started):
        if process.poll() is None:
            process.terminate()
            process.communicate(timeout=60)
