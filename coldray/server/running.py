"""The app on a socket of its own."""

import logging
import os
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from coldray.errors import InputError
from coldray.server.app import create_app
from coldray.server.guard import TOKEN, is_loopback
from coldray.server.keeper import log
from coldray.utils.threads import one_thread


def run_server(folder: str, host: str, port: int, store: str | None, plugins: Any, tell: Callable[[str], None]) -> None:
    """Serve until the process is stopped."""
    if not is_loopback(host) and not os.environ.get(TOKEN):
        raise InputError(f"--host {host} can be reached by others, so it needs a token. Put a secret in {TOKEN}.")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # The products of one visit are too small for threads to pay.
    with one_thread():
        app = create_app(folder, store=store, plugins=plugins)
        try:
            listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Name another --port.") from None
        # Connections inherit this. Without it, each reply waits 40 ms between its head and its body.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}"
        tell(f"Serving {folder} at {address}\nIts routes are described at {address}/docs")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listening])
