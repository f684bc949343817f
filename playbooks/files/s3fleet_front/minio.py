"""Starts MinIO where only its front can call it."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from . import children, listeners
from .proxy import CONFIG

_CONSOLE_PORT = "CONSOLE_PORT"
_REDIAL_SECONDS = 2.05
_reserved: list[socket.socket] = []


def _answers(address: str, port: int) -> bool:
    """It answers only once it has tried every address that it wants."""
    try:
        with socket.create_connection((address, port), timeout=5) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return bool(connection.recv(1))
    except OSError:
        return False


def _let_peers_call(server: children.Child) -> None:
    """Of each pair of nodes only one calls the other, and it tries every 2 s at most.

    MinIO would go on with the first half that it reaches, and do without the others for 15 s. So it is
    paused while their calls queue up at the front.
    """
    server.send_signal(signal.SIGSTOP)
    threading.Timer(_REDIAL_SECONDS, server.send_signal, [signal.SIGCONT]).start()


def start(settings: dict[str, Any], command: Sequence[str]) -> tuple[children.Child, dict[str, str]]:
    """Returns the server, and the variables for Caddy."""
    address, port = settings["checker"]["address"], settings["checker"]["port"]
    variables = {"S3FLEET_ENGINE_NAME": (CONFIG / "engine-name").read_text()}
    if f"{address}:{_CONSOLE_PORT}" in command:
        # Unlike S3, the console cannot share its port with the front's listener on every address.
        _reserved.extend(listeners.bound(f"{address}:0", shared=False))
        variables["S3FLEET_CONSOLE_PORT"] = chosen = str(_reserved[0].getsockname()[1])
        command = [f"{address}:{chosen}" if w == f"{address}:{_CONSOLE_PORT}" else w for w in command]
    print("s3fleet: localhost belongs to the front, so MinIO is `Unable to listen` there", file=sys.stderr)
    with ExitStack() as held:
        # Whatever its address, MinIO takes its port on these too, unless somebody has it.
        for loopback in ("127.0.0.1", "[::1]"):
            for placeholder in listeners.bound(f"{loopback}:{port}", shared=False):
                held.enter_context(placeholder).setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        server = children.start(command)
        from . import checker  # while the server starts

        checker.start(settings["checker"], {**os.environ, **variables})
        while children.is_starting(server) and not _answers(address, port):
            time.sleep(0.02)
    if settings["has_peers"]:
        _let_peers_call(server)
    return server, variables
