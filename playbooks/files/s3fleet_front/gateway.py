"""Decides which nodes a gateway's Caddy calls. Caddy reads that from files, so steering needs no reload."""

from __future__ import annotations

import http.client
import itertools
import json
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .proxy import put

_NOWHERE = "unix/nowhere"  # Caddy cannot connect, so it keeps the request and tries again
_INTERVAL, _INTERVAL_WHILE_FAILING = 1, 0.25
_LIVENESS_TIMEOUT = 2
_QUORUM_TIMEOUT = 15  # a healthy MinIO node waits 10 s for a frozen peer before it answers
_FIRST_ANSWER_SECONDS = 2


class _Node:
    """Whether it answers at all, and whether it has quorum, are asked apart: the second may be slow."""

    def __init__(self, name: str, address: str, title: str) -> None:
        """Until it is watched, it counts as up."""
        self.name, self.address, self._title, self.watched = name, address, title, False
        self._questions, self._faults = 0, dict[str, str]()

    def watch(self, settings: dict[str, Any], trust: str | None, changed: Callable[[], None]) -> None:
        self._changed, self._context = changed, ssl.create_default_context(cadata=trust)
        self._context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as lenient as Caddy
        timeouts = {settings["quorum_path"]: _QUORUM_TIMEOUT, settings["liveness_path"]: _LIVENESS_TIMEOUT}
        self._questions, self.watched = len(timeouts), True
        for question in timeouts.items():
            threading.Thread(target=self._watch, args=question, daemon=True).start()

    @property
    def known(self) -> bool:
        return len(self._faults) == self._questions

    @property
    def up(self) -> bool:
        return self.known and not any(self._faults.values())

    def _watch(self, path: str, timeout: float) -> None:
        connection = http.client.HTTPSConnection(self.address, timeout=timeout, context=self._context)

        def ask() -> str:
            try:
                connection.request("GET", path)
                reply = connection.getresponse()
                reply.read()
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                return str(error) or type(error).__name__
            return "" if reply.status == 200 else f"{path} answers {reply.status}"

        while self.watched:
            fault = ask() and ask()  # twice, since a kept connection may have been closed
            if self._faults.get(path) != fault:
                was_down = any(self._faults.values())
                self._faults = {**self._faults, path: fault}
                if was_down != any(self._faults.values()):
                    print(f"s3fleet: {self._title} is {'down: ' + fault if fault else 'up'}", file=sys.stderr)
                self._changed()
            time.sleep(_INTERVAL_WHILE_FAILING if fault else _INTERVAL)
        connection.close()


class Gateway:
    """One tenant's nodes. At the edge, each tenant has one of these in a folder of its name."""

    def __init__(self, folder: Path = Path()) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        self._nodes: list[_Node] = []
        self._slots = 0
        self._drained: Sequence[str] = ()
        self._hold_until = 0.0
        self._published: object = None

    def configure(self, settings: dict[str, Any], trust: str | None, watching: bool = True) -> None:
        """The nodes that were known go on serving until the new ones have been asked."""
        whose = f" of {self._folder.name}" if self._folder.name else ""
        nodes = [_Node(name, address, name + whose) for name, address in settings["nodes"].items()]
        for node in nodes if watching else ():
            node.watch(settings, trust, self.publish)
        deadline = time.monotonic() + _FIRST_ANSWER_SECONDS
        while self._nodes and not all(node.known for node in nodes) and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            for node in self._nodes:
                node.watched = False
            self._nodes = nodes
            self._slots = max(self._slots, settings["slots"])  # an earlier Caddy may read more of them
            self.publish()

    def _serves(self, node: _Node) -> bool:
        return node.up and node.name not in self._drained

    def publish(self) -> None:
        with self._lock:
            holding = time.monotonic() < self._hold_until
            usable = [node.address for node in self._nodes if self._serves(node) and not holding]
            waiting = holding or not all(node.known for node in self._nodes)
            state = "open" if usable or waiting else "closed"
            if (usable, state, self._slots) != self._published:
                for slot, address in zip(range(self._slots), itertools.cycle(usable or [_NOWHERE])):
                    put(self._folder / f"slot-{slot}", address)
                put(self._folder / "state", state)
                self._published = usable, state, self._slots

    def steer(self, request: dict[str, Any], in_flight: Callable[[], Mapping[str, int]]) -> dict[str, Any]:
        with self._lock:
            # A time, not a flag, so that the hold ends by itself if the controller dies.
            self._drained, self._hold_until = request["drain"], time.monotonic() + request["hold"]
            self.publish()
        requests = in_flight()
        return {n.name: {"up": self._serves(n), "requests": requests[n.address]} for n in self._nodes}


def take_orders(answer: Callable[[dict[str, Any]], object], now_and_then: Callable[[], None]) -> None:
    """A line of JSON in, and one out."""

    def serve(connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError):
            connection.settimeout(5)
            connection.sendall(json.dumps(answer(json.loads(connection.makefile("rb").readline()))).encode())

    Path("steer.sock").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("steer.sock")
        listener.listen()
        listener.settimeout(_INTERVAL)
        while True:
            with suppress(OSError):
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
            now_and_then()
