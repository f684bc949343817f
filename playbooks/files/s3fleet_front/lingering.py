"""Stands between Caddy and Garage for uploads, so that Garage's reply always arrives.

Garage hangs up once it has answered, with the rest of a body unread. If Caddy's next write fails before it
has read that answer, it reports an error for an upload that was stored, or hides why one was refused.
"""

from __future__ import annotations

import socket
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

_CHUNK = 256 * 1024


def _copy(source: socket.socket, target: socket.socket) -> None:
    """To the source's end, whether or not the target still listens."""
    with suppress(OSError):
        while chunk := source.recv(_CHUNK):
            with suppress(OSError):
                target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def relay(path: str, upstream: str) -> None:
    """Both are Unix sockets. It serves from threads of its own."""

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.socket(socket.AF_UNIX) as server:
                if server.connect_ex(upstream) == 0:
                    reply = threading.Thread(target=_copy, args=(server, self.request), daemon=True)
                    reply.start()
                    _copy(self.request, server)
                    reply.join()

    class Relay(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = socket.SOMAXCONN

    Path(path).unlink(missing_ok=True)
    threading.Thread(target=Relay(path, Connection).serve_forever, args=(3600,), daemon=True).start()
