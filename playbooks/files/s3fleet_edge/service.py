"""Runs one Caddy for all published tenants, from the generation's config and each tenant's route."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from s3fleet_front import checker, proxy
from s3fleet_front.gateway import take_orders
from s3fleet_front.proxy import Proxies, Proxy
from s3fleet_front.service import supervise

from .access_log import read_request
from .ledger import Ledger
from .names import Names
from .tenants import Tenants

_LISTENING = "0A"
_FLUSH_SECONDS = 5


def _has_clients(process: int, port: int) -> bool:
    with suppress(OSError):  # it has exited, or closed a connection meanwhile
        held = {os.readlink(path) for path in Path(f"/proc/{process}/fd").iterdir()}
        rows = (
            line.split()
            for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()
        )
        return any(
            row[1].endswith(f":{port:04X}") and row[3] != _LISTENING and f"socket:[{row[9]}]" in held
            for row in rows
        )
    return True


class _Edge(Proxies):
    """An earlier Caddy stays until its clients have left, so a reload drops not even an idle connection."""

    def __init__(self, settings: dict[str, Any]) -> None:
        state = Path(settings["state"])
        state.mkdir(0o700, parents=True, exist_ok=True)
        self.tenants = Tenants(Path(settings["routes"]))
        self.names, self.ledger = Names(state / "caddy"), Ledger(state / "ledger.db")
        self.readers: list[threading.Thread] = []
        self._ports: dict[str, int] = {}
        self._running, self._wanted = "", self._read()
        super().__init__({}, keep_streams=True)
        self._running = self._wanted

    def _read(self) -> str:
        self.tenants.load()
        routes = self.tenants.routes()
        self.ledger.enrol({route["id"]: name for name, route in routes.items()})
        config = proxy.stored_config()
        server = config["apps"]["http"]["servers"]["edge"]
        server["routes"][-1:-1] = [route["caddy"] for route in routes.values()]  # before the refusal
        self.names.add_to(config["apps"]["tls"], routes)
        # Caddy reads these files only as it starts.
        files = [path.read_text() for path in sorted(proxy.CONFIG.glob("*.pem*"))]
        return json.dumps([config, proxy.settings(), files])

    def start(self, name: str) -> Proxy:
        config, settings, _ = json.loads(self._wanted)
        started = Proxy(name, {}, config, stdout=subprocess.PIPE)
        self._ports[name] = settings["port"]
        reader = threading.Thread(target=self._follow, args=(started.process.stdout,), daemon=True)
        self.readers = [*filter(threading.Thread.is_alive, self.readers), reader]
        reader.start()
        return started

    def is_idle(self, proxy: Proxy) -> bool:
        return not _has_clients(proxy.process.pid, self._ports[proxy.name])

    def reload(self) -> bool:
        """Only for what Caddy cannot read from files, or to ask at once for a certificate that failed."""
        self._wanted = self._read()
        if not self.names.forget_failures() and self._wanted == self._running:
            return True
        if reloaded := super().reload():
            self._running = self._wanted
            self.tenants.settle()
        return reloaded

    def _follow(self, log: Iterable[bytes]) -> None:
        """The log has requests' secrets, which is why it comes through a pipe and is never stored."""
        for line in log:
            try:
                entry = json.loads(line)
                if "request" not in entry:
                    self.names.note(entry)
                elif request := read_request(entry, self.tenants.used):
                    self.ledger.add(request)
            except Exception as error:  # Caddy would stop serving if nobody read on
                print(f"s3fleet: a log entry was not understood: {type(error).__name__}", file=sys.stderr)

    def answer(self, order: dict[str, Any]) -> object:
        if "drain" in order:
            return self.tenants.steer(order, self.requests)
        return self.names.report(self.tenants.routes(), order["tenants"])

    def metrics(self, head: bytes) -> bytes:
        body = self.names.metrics(self.tenants.routes()).encode()
        return b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%b" % (
            len(body),
            body,
        )


def run(settings: dict[str, Any]) -> bool:
    edge = _Edge(settings)
    checker.listen("metrics.sock", edge.metrics)
    threading.Thread(target=edge.tenants.look_after, daemon=True).start()
    threading.Thread(target=take_orders, args=(edge.answer, lambda: None), daemon=True).start()
    asked = supervise(edge, lambda: True, edge.reload)
    edge.stop(settings["finish_seconds"])
    for reader in edge.readers:
        reader.join(_FLUSH_SECONDS)
    # A Caddy that crashed or had to be killed took the counts of its open requests with it.
    edge.ledger.close(whole=all(each.process.returncode == 0 for each in (*edge.earlier, edge.current)))
    return asked
