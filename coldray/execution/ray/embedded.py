"""Starting Ray: a cluster's, or a private one that talks to loopback only and writes nothing to the home folder."""

import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from coldray.errors import InputError
from coldray.utils.threads import THREAD_VARIABLES, usable_cpus, variables

_QUIET = {
    # Ray's name for "bind to 127.0.0.1".
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working folder and build an environment for its workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Workers then start with one thread per pool, which is all that most calls use.
    **dict.fromkeys(THREAD_VARIABLES, "1"),
}
# A socket's path has at most 103 bytes on macOS, and Ray adds this to the temporary folder's.
_LONGEST_FOLDER = 103 - len("/ray/session_2000-01-01_00-00-00_000000_4194304/sockets/plasma_store")


@contextmanager
def embedded_ray(cpus: int | None) -> Iterator[None]:
    """Start Ray, and stop it at the end. The process's environment is left as it was."""
    # Counted first, since the variables that are set below would make it one.
    cpus = cpus or usable_cpus()
    # Without a token of its own, Ray writes one to the home folder. Its niced workers starve on a busy machine.
    defaults = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
    with ExitStack() as stack:
        import ray
        from ray._private import node, ray_constants, utils

        folder = stack.enter_context(_short_way_to_temporary_folder())
        stack.enter_context(patch.dict(os.environ, {**defaults, **os.environ, **_QUIET, **folder}))
        # Ray read these two when it was imported.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        # Ray has tokens from 2.52 on.
        if tokens := getattr(ray._raylet, "AuthenticationTokenLoader", None):
            tokens.instance().reset_cache()
            stack.callback(tokens.instance().reset_cache)
        with (
            # The dashboard process starts even with include_dashboard=False, and asks cloud metadata addresses
            # which cloud it is on. No public switch stops that.
            patch.object(node.Node, "start_api_server", lambda *args, **kwargs: None),
            # The autoscaler's monitor, and the agent's modules for a dashboard, take seconds to start and have no use.
            patch.object(node.Node, "start_monitor", lambda *args, **kwargs: None),
            patch.object(utils, "get_dashboard_dependency_error", ImportError),
            # Ray tries ports on every address of the machine.
            patch.object(node.Node, "_get_unused_port", _unused_port),
        ):
            stack.enter_context(connected_ray("local", num_cpus=cpus, include_dashboard=False))
        yield


def _unused_port(node: Any, allocated_ports: Any = None) -> int:
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := int(probe.getsockname()[1])) not in (allocated_ports or ()):
                return port


@contextmanager
def _short_way_to_temporary_folder() -> Iterator[dict[str, str]]:
    """The variable that leads Ray to the temporary folder by a link, if its sockets' paths would be too long."""
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR", "")
    if os.name == "nt" or len(os.fsencode(folder)) <= _LONGEST_FOLDER:
        yield {}
        return
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="coldray-", dir="/tmp") as short:
        (link := Path(short, "tmp")).symlink_to(Path(folder).absolute())
        yield {"RAY_TMPDIR": str(link)}


@contextmanager
def connected_ray(address: str, **options: Any) -> Iterator[None]:
    """Be a driver of the Ray at an address. It is kept from SIGTERM, on which it would print a C++ stack."""
    import ray
    from ray._private import ray_constants, utils

    # The driver reads this, and no node does.
    retries = "RAY_task_oom_retries"
    with variables({retries: os.environ.get(retries, "2")}), ExitStack() as stack:
        stack.callback(_restoring_sigterm()(ray.shutdown))
        try:
            with (
                _restoring_sigterm(),
                patch.object(utils, "set_sigterm_handler", lambda handler: None),
                patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True, create=True),
            ):
                ray.init(address=address, logging_level=logging.ERROR, **options)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"Cannot use the Ray at {address}: {str(error).strip()}") from error
        yield


@contextmanager
def _restoring_sigterm() -> Iterator[None]:
    """Put SIGTERM's handler back. Older versions of Ray set their own as they start, and leave none as they stop."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, before)
