"""The socket at which a playbook gets its environment, and each host's task reports for work.

Whatever goes through ansible-runner lands on disk, so nothing secret does. A client starts with one line
of JSON. One that names no host is sent the environment, and ends its own process when this end closes.
"""

import contextlib
import json
import socket
import threading
from collections.abc import Collection, Mapping
from concurrent.futures import Future, InvalidStateError
from pathlib import Path
from typing import Any


def send_line(peer: socket.socket, message: Mapping[str, Any]) -> None:
    peer.sendall(json.dumps(message).encode() + b"\n")


def read_line(peer: socket.socket) -> dict[str, Any]:
    """Never reads ahead, since a session may follow. Raises ValueError at the end of input."""
    line = bytearray()
    while not line.endswith(b"\n") and (waiting := peer.recv(65536, socket.MSG_PEEK)):
        line += peer.recv(waiting.find(b"\n") + 1 or len(waiting))
    return dict(json.loads(line))


class Exchange:
    def __init__(self, hosts: Collection[str]) -> None:
        # For each host, the socket of its task, or why there will be none.
        self.arrivals: dict[str, Future[socket.socket | str]] = {host: Future() for host in hosts}
        self._lock = threading.Lock()
        self._closed = False
        self._path: Path | None = None
        self._clients: list[socket.socket] = []

    def open(self, path: Path, environment: Mapping[str, str]) -> bool:
        """False if it has been closed already."""
        with self._lock:
            if not self._closed:
                listener = socket.socket(socket.AF_UNIX)
                listener.bind(str(path))
                listener.listen(socket.SOMAXCONN)
                self._path = path
                threading.Thread(target=self._accept, args=(listener, environment), daemon=True).start()
            return not self._closed

    def close(self, reason: str) -> None:
        with self._lock:
            self._closed = True
        if self._path:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
                waker.connect(str(self._path))  # the portable way to end a blocked accept
        for client in self._clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            client.close()
        for host in self.arrivals:
            self._arrive(host, reason)

    def _arrive(self, host: str, outcome: socket.socket | str) -> None:
        with contextlib.suppress(InvalidStateError):
            self.arrivals[host].set_result(outcome)

    def _accept(self, listener: socket.socket, environment: Mapping[str, str]) -> None:
        with listener:
            while True:
                client, _ = listener.accept()
                with self._lock:
                    if self._closed:
                        client.close()
                        return
                    self._clients.append(client)
                threading.Thread(target=self._greet, args=(client, environment), daemon=True).start()

    def _greet(self, client: socket.socket, environment: Mapping[str, str]) -> None:
        with contextlib.suppress(OSError, ValueError):
            hello = read_line(client)
            if "host" not in hello:
                send_line(client, environment)
                client.recv(1)
            elif "failure" in hello and hello["host"] in self.arrivals:
                self._arrive(hello["host"], hello["failure"])
            elif hello["host"] in self.arrivals:
                for host in self.arrivals.keys() - hello["play"]:
                    self._arrive(host, "the inventory no longer lists it")
                self._arrive(hello["host"], client)
                return
        client.close()
