"""Real Ray, in child processes: signals, jobs on a cluster, and the network."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
import psutil
import pytest

import coldray
from coldray.utils.threads import THREAD_VARIABLES
from tests.execution.watching import assert_undisturbed, finished, saved, wait_for
from tests.support import flat, quick

ROOT = Path(__file__).parents[2]
COLDRAY = (sys.executable, "-m", "coldray")
# The same command, less the seconds that it takes to write a report.
NO_OUTPUTS = "import coldray.api.studies, coldray.cli; coldray.api.studies.write_outputs = print; coldray.cli.main()"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_driver_resumes_without_computing_a_saved_cell_again(
    study, undisturbed, gate, tmp_path, start, how, no_outputs
):
    out = tmp_path / "out"
    # Tests that run as a shell's background job would pass on its ignoring of Ctrl-C.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    run = start(*COLDRAY, "run", study, "--out", out, "--cpus", 1, preexec_fn=hear)
    wait_for(lambda: list(gate.glob("waiting-*")) and (saved(out)["method"] == "Gated").sum() == 3, run)
    children = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(how)
    if how == signal.SIGINT:
        output = finished(run, 130)
        assert "To resume, run again: coldray run" in flat(output) and "Traceback" not in output
        assert psutil.wait_procs(children, timeout=30)[1] == []
    # Ray's agents outlive a killed driver by about a minute.
    for child in psutil.wait_procs(children, timeout=2)[1]:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    run.wait()
    for file in gate.iterdir():
        file.unlink()
    coldray.run(study, out=out, serial=True, quiet=True)
    assert len(list(gate.glob("fit-*"))) == 10 - 3
    assert_undisturbed(out, undisturbed)


def test_a_job_runs_on_two_nodes_and_a_study_survives_the_loss_of_one(study, undisturbed, tmp_path, start, loopback):
    cluster = start(sys.executable, Path(__file__).with_name("two_nodes.py"), env=loopback, stderr=None)
    addresses = json.loads(cluster.stdout.readline())
    submit = ("ray", "job", "submit", "--address", addresses["jobs"], "--working-dir", ROOT / "jobs", "--")
    gate = tmp_path / "gate"

    # Holding the gate until both nodes wait at it makes sure that each runs the plug-in.
    (gate / "hold").touch()
    job = start(*submit, "python", "study.py", study, "--out", tmp_path / "job", env=loopback)
    wait_for(lambda: job.poll() is not None or len({f.name.split("-")[2] for f in gate.glob("waiting-*")}) == 2)
    (gate / "hold").unlink()
    assert "30/30 cells" in finished(job)
    assert saved(tmp_path / "job").query("method == 'Gated'")["node"].nunique() == 2
    assert_undisturbed(tmp_path / "job", undisturbed)

    refused = start(*submit, "python", "study.py", study, "--out", "results", env=loopback)
    assert "The output path results is relative" in flat(finished(refused, 1))

    (tmp_path / "big.py").write_text("class Big:\n    fit = print\n    def memory(self, size): return 3 * 2**30\n")
    on_cluster = (sys.executable, "-c", NO_OUTPUTS, "run", study, "--address", addresses["ray"])
    big = start(*on_cluster, "--methods", f"{tmp_path}/big.py:Big", "--out", tmp_path / "big", env=loopback)
    assert "a Ray node gives it 1 CPU(s) and 2 GiB" in flat(finished(big, 2))

    for file in gate.iterdir():
        file.unlink()
    (gate / "hold").touch()
    run = start(*on_cluster, "--out", tmp_path / "lost", env=loopback)
    wait_for(lambda: list(gate.glob("waiting-*-second")), run)
    print(file=cluster.stdin, flush=True)
    assert cluster.stdout.readline() == "killed\n"
    (gate / "hold").unlink()
    finished(run)
    assert_undisturbed(tmp_path / "lost", undisturbed)
    finished(cluster)


def test_an_embedded_ray_has_all_the_cpus_that_this_process_may_use(start):
    script = """
import ray
from coldray.execution.ray.embedded import embedded_ray
with embedded_ray(None):
    print("CPUs:", int(ray.cluster_resources()["CPU"]))
"""
    free = {name: value for name, value in os.environ.items() if name not in THREAD_VARIABLES}
    assert f"CPUs: {joblib.cpu_count()}" in finished(start(sys.executable, "-c", script, env=free))


def can_isolate():
    tools = all(map(shutil.which, ("unshare", "strace", "ip")))
    return tools and subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0


@pytest.mark.skipif(not can_isolate(), reason="needs unshare, strace, ip and the right to make a network namespace")
def test_the_demo_tries_no_address_but_loopback_and_writes_no_token(tmp_path, start):
    (home := tmp_path / "home").mkdir()
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {"HOME": str(home)}
    # Too long for a socket's path.
    (scratch := tmp_path / ("long" * 25)).mkdir()
    bare |= {"TMPDIR": str(scratch)}
    trace = (
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,bind,sendto,sendmmsg",
        "-o",
        tmp_path / "trace",
    )
    isolated = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
    output = finished(start(*isolated, *trace, *COLDRAY, "demo", "--no-tune", "--out", tmp_path / "out", env=bare))
    assert "Verdict: Ship" in output and "synthetic" in output
    calls = pd.Series((tmp_path / "trace").read_text().splitlines())
    tried = set(calls.str.extractall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')[0])
    assert "127.0.0.1" in {address.removeprefix("::ffff:") for address in tried}
    assert tried <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not (home / ".ray").exists()
    assert list(scratch.glob("ray/session_*/logs"))


def test_the_order_of_methods_and_rows_changes_nothing(tables):
    methods, keys = ["random", "stacking", "linmap"], ["method", "fold", "metric"]
    shuffled = [table.sample(frac=1, random_state=0) for table in tables]
    one, other = quick(tables, methods=methods).per_split(), quick(shuffled, methods=methods[::-1]).per_split()
    assert one.set_index(keys).sort_index().equals(other.set_index(keys).sort_index())


SIGNALLED = """
import os, signal, sys
from ray._private import worker
from coldray.api import studies
from coldray.cli import main

def after_sigterm(function):
    def signalled(*args, **kwargs):
        os.kill(os.getpid(), signal.SIGTERM)
        return function(*args, **kwargs)
    return signalled

if sys.argv[1] == "while Ray starts":
    worker.connect = after_sigterm(worker.connect)
else:
    studies.write_outputs = after_sigterm(studies.write_outputs)
before = dict(os.environ)
try:
    main(sys.argv[2:])
finally:
    print("left behind:", {"RAY_AUTH_TOKEN", "OPENBLAS_NUM_THREADS"} & (os.environ.keys() - before.keys()))
"""


@pytest.mark.parametrize("when", ["while Ray starts", "after Ray has stopped"])
def test_sigterm_ends_a_run_as_ctrl_c_does_and_leaves_the_environment_as_it_was(files, tmp_path, start, when):
    study = ("--seeds", 1, "--folds", 2, "--methods", "random", "--baseline", "random", "--cpus", 1)
    output = finished(start(sys.executable, "-c", SIGNALLED, when, "run", *files, *study, "--out", tmp_path), 130)
    assert "To resume, run again" in output and "Traceback" not in output and "SIGTERM" not in output
    assert "left behind: set()" in output
