"""Decides which nodes a gateway's Caddy calls. Caddy reads that from files, so steering needs no reload."""

from __future__ import annotations

import http.client
import itertools
import json
import os
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .proxy import CONFIG, Proxies

_TRUST = CONFIG / "ca.crt"
_NOWHERE = "unix/nowhere"  # Caddy cannot connect, so it keeps the request and tries again
_INTERVAL, _INTERVAL_WHILE_FAILING = 1, 0.25
_LIVENESS_TIMEOUT = 2
_QUORUM_TIMEOUT = 15  # a healthy MinIO node waits 10 s for a frozen peer before it answers
_FIRST_ANSWER_SECONDS = 2


def _put(name: str, text: str) -> None:
    Path(f"{name}.new").write_text(text)
    os.replace(f"{name}.new", name)


class _Node:
    """Whether it answers at all, and whether it has quorum, are asked apart: the second may be slow."""

    def __init__(self, name: str, settings: dict[str, Any], changed: Callable[[], None]) -> None:
        self.name, self.address, self.watched = name, settings["nodes"][name], True
        self._changed = changed
        self._context = ssl.create_default_context(cafile=_TRUST if _TRUST.exists() else None)
        self._context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as lenient as Caddy
        timeouts = {settings["quorum_path"]: _QUORUM_TIMEOUT, settings["liveness_path"]: _LIVENESS_TIMEOUT}
        self._questions, self._faults = len(timeouts), dict[str, str]()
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
                    print(f"s3fleet: {self.name} is {'down: ' + fault if fault else 'up'}", file=sys.stderr)
                self._changed()
            time.sleep(_INTERVAL_WHILE_FAILING if fault else _INTERVAL)
        connection.close()


class Gateway:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._nodes: list[_Node] = []
        self._slots = 0
        self._drained: Sequence[str] = ()
        self._hold_until = 0.0
        self._published: object = None

    def configure(self, settings: dict[str, Any]) -> None:
        """The nodes that were known go on serving until the new ones have been asked."""
        nodes = [_Node(name, settings, self._publish) for name in settings["nodes"]]
        deadline = time.monotonic() + _FIRST_ANSWER_SECONDS
        while self._nodes and not all(node.known for node in nodes) and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            for node in self._nodes:
                node.watched = False
            self._nodes = nodes
            self._slots = max(self._slots, settings["slots"])  # an earlier Caddy may read more of them
            self._publish()

    def _serves(self, node: _Node) -> bool:
        return node.up and node.name not in self._drained

    def _publish(self) -> None:
        with self._lock:
            holding = time.monotonic() < self._hold_until
            usable = [node.address for node in self._nodes if self._serves(node) and not holding]
            waiting = holding or not all(node.known for node in self._nodes)
            state = "open" if usable or waiting else "closed"
            if (usable, state, self._slots) != self._published:
                for slot, address in zip(range(self._slots), itertools.cycle(usable or [_NOWHERE])):
                    _put(f"slot-{slot}", address)
                _put("state", state)
                self._published = usable, state, self._slots

    def _steer(self, request: dict[str, Any], proxies: Proxies) -> dict[str, Any]:
        with self._lock:
            # A time, not a flag, so that the hold ends by itself if the controller dies.
            self._drained, self._hold_until = request["drain"], time.monotonic() + request["hold"]
            self._publish()
        requests = proxies.requests()
        return {n.name: {"up": self._serves(n), "requests": requests[n.address]} for n in self._nodes}

    def take_orders(self, proxies: Proxies) -> None:
        """A line of JSON in, and one out."""
        Path("steer.sock").unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind("steer.sock")
            listener.listen()
            listener.settimeout(_INTERVAL)
            while True:
                with suppress(OSError, ValueError), listener.accept()[0] as connection:
                    connection.settimeout(5)
                    request = json.loads(connection.makefile("rb").readline())
                    connection.sendall(json.dumps(self._steer(request, proxies)).encode())
                self._publish()
