"""A private Ray on this machine, which talks to loopback only and writes nothing to the home folder."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

OOM_RETRIES = {"RAY_task_oom_retries": "2"}
_QUIET = {
    # Ray's name for "bind to 127.0.0.1".
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working folder and build an environment for its workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Workers then start with one thread per pool, which is all that they use.
    "OPENBLAS_NUM_THREADS": "1",
}


@contextmanager
def embedded_ray(cpus: int | None) -> Iterator[None]:
    """Start Ray, and stop it at the end. The process's environment is left as it was."""
    # Without a token of its own, Ray writes one to the home folder. Its niced workers starve on a busy machine.
    defaults = {**OOM_RETRIES, "RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
    settings = {**defaults, **os.environ, **_QUIET}
    with ExitStack() as stack:
        import ray
        from ray._private import node, ray_constants, utils
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        stack.enter_context(patch.dict(os.environ, settings))
        # Ray read these two when it was imported.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.callback(ray.shutdown)
        with (
            # The dashboard process starts even with include_dashboard=False, and asks cloud metadata addresses
            # which cloud it is on. No public switch stops that.
            patch.object(node.Node, "start_api_server", lambda *args, **kwargs: None),
            # The autoscaler's monitor, and the agent's modules for a dashboard, take seconds to start and have no use.
            patch.object(node.Node, "start_monitor", lambda *args, **kwargs: None),
            patch.object(utils, "get_dashboard_dependency_error", ImportError),
        ):
            ray.init(address="local", num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR)
        yield


@contextmanager
def keeping_signals() -> Iterator[None]:
    """Start Ray inside this, and SIGTERM does what it did before: while Ray starts, runs and stops.

    Ray would exit with status 15, then print a C++ stack, and on stopping leave the signal with no handler.
    """
    from ray._private import ray_constants, utils

    with (
        patch.object(utils, "set_sigterm_handler", lambda handler: None),
        patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield
