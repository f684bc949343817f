"""The socket over which a playbook gets its environment and requests, and returns the results.

Whatever goes through ansible-runner lands on disk, so nothing secret does. A client sends one line of
JSON, its host's name or null for the playbook itself, and ends its own process when this end closes.
"""

import contextlib
import json
import socket
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class Exchange:
    def __init__(self, path: Path, jobs: Mapping[str | None, Mapping[str, Any]]) -> None:
        self.results: dict[str, dict[str, Any]] = {}
        self._path = path
        self._jobs = jobs
        self._lock = threading.Lock()
        self._closed = False
        self._clients: list[tuple[socket.socket, threading.Thread]] = []
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen(socket.SOMAXCONN)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Results that were already sent are still read."""
        with self._lock:
            self._closed = True
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.connect(str(self._path))  # the portable way to end a blocked accept
        for client, _ in self._clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_WR)
        for _, thread in self._clients:
            thread.join(5)

    def _accept(self) -> None:
        with self._listener:
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    if self._closed:
                        client.close()
                        return
                    thread = threading.Thread(target=self._serve, args=(client,), daemon=True)
                    self._clients.append((client, thread))
                    thread.start()

    def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError, KeyError), client, client.makefile("rb") as lines:
            host = json.loads(lines.readline())
            client.sendall(json.dumps(self._jobs[host]).encode() + b"\n")
            self.results[host] = json.loads(lines.readline())
