"""Caddy's processes. A reload starts a new one, since Caddy's own drops requests that are just arriving."""

from __future__ import annotations

import itertools
import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import children, listeners

CONFIG = Path("config")  # in the working directory, a link to the generation
# For handshakes that are under way, and for busy clients to be told to reconnect.
_HANDOVER_SECONDS = 1
_START_SECONDS = 20


def settings() -> dict[str, Any]:
    return dict(json.loads((CONFIG / "front.json").read_text()))


def stored_config() -> dict[str, Any]:
    return dict(json.loads((CONFIG / "caddy.json").read_text()))


def put(path: Path, text: str) -> None:
    """For a file that Caddy reads with each request."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(text)
    draft.replace(path)


def _command(action: str) -> list[str]:
    return [settings()["caddy"], action, "--config", "-"]


def _environment(variables: Mapping[str, str], name: str) -> dict[str, str]:
    """Without the tenant's own variables, which hold its root keys."""
    return {**variables, "HOME": os.getcwd(), "S3FLEET_PROXY": name}


def validate(variables: Mapping[str, str]) -> int:
    with (CONFIG / "caddy.json").open() as config:
        return subprocess.call(_command("validate"), stdin=config, env=_environment(variables, "check"))


class Proxy:
    def __init__(self, name: str, variables: Mapping[str, str], config: Any, **options: Any) -> None:
        self.name = name
        self.listeners: list[socket.socket] = []
        Path(f"{name}.retired").unlink(missing_ok=True)
        interface = settings().get("interface")
        for server in config["apps"]["http"]["servers"].values():
            opened = [
                each for address in server["listen"] for each in listeners.listening(address, interface)
            ]
            server["listen"] = [f"fd/{each.fileno()}" for each in opened]
            self.listeners += opened
        self.process = children.start(
            _command("run"),
            env=_environment(variables, name),
            stdin=subprocess.PIPE,
            pass_fds=[each.fileno() for each in self.listeners],
            **options,
        )
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin as stream:  # its exit is noticed later
            stream.write(json.dumps(config).encode())

    def _ask(self, path: str) -> Any:
        """None if its admin socket does not answer."""
        try:
            with socket.socket(socket.AF_UNIX) as admin:
                admin.settimeout(2)
                admin.connect(f"{self.name}.sock")
                admin.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
                return json.loads(admin.makefile("rb").read().partition(b"\r\n\r\n")[2])
        except (OSError, ValueError):
            return None

    def requests(self) -> Counter[str] | None:
        """Those in flight, by upstream address."""
        rows = self._ask("/reverse_proxy/upstreams")
        return None if rows is None else Counter({row["address"]: row["num_requests"] for row in rows})

    def comes_up(self) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while children.is_starting(self.process) and time.monotonic() < deadline:
            if "logs" in (self._ask("/config/logging") or ()):  # not until that config runs
                return True
            time.sleep(0.02)
        return False

    def take_connections(self, index: int) -> None:
        for listener in self.listeners:
            listeners.send_connections_to(listener, index)

    def retire(self) -> None:
        """From now on it closes each connection after its reply."""
        Path(f"{self.name}.retired").touch()

    def stop_listening(self) -> None:
        while self.listeners:
            listeners.close(self.listeners.pop())

    def clear_away(self) -> None:
        for suffix in ("retired", "sock"):
            Path(f"{self.name}.{suffix}").unlink(missing_ok=True)


class Proxies:
    """The one that takes connections, and earlier ones that are finishing their requests."""

    def __init__(self, variables: Mapping[str, str], keep_streams: bool) -> None:
        self._variables, self._keep_streams = variables, keep_streams
        self._names = (f"caddy-{number}" for number in itertools.count(1))
        self.earlier: list[Proxy] = []
        self.current = self.start(next(self._names))
        self.current.take_connections(0)

    def start(self, name: str) -> Proxy:
        return Proxy(name, self._variables, stored_config())

    def is_idle(self, proxy: Proxy) -> bool:
        requests = proxy.requests()
        return requests is not None and not any(requests.values())

    def reload(self) -> bool:
        """If the new one does not come up, the current one goes on."""
        try:
            new = self.start(next(self._names))
        except listeners.CannotListen as error:
            print(error, file=sys.stderr)
            return False
        if not new.comes_up():
            new.stop_listening()
            new.process.kill()
            self.earlier = [*self.earlier, new]
            return False
        new.take_connections(1)
        old, self.current = self.current, new
        self.earlier = [*self.earlier, old]
        old.retire()
        time.sleep(_HANDOVER_SECONDS)
        old.stop_listening()
        new.take_connections(0)
        if not self._keep_streams:
            old.process.terminate()
        return True

    def tidy(self) -> None:
        """Caddy finishes its requests when it is stopped, but cuts WebSockets, which nodes keep open."""
        for proxy in self.earlier:
            if proxy.process.poll() is not None:
                proxy.clear_away()
            elif self._keep_streams and self.is_idle(proxy):
                proxy.process.terminate()
        self.earlier = [proxy for proxy in self.earlier if proxy.process.returncode is None]

    def requests(self) -> Counter[str]:
        return sum((proxy.requests() or Counter() for proxy in (*self.earlier, self.current)), Counter())

    def stop(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.current.stop_listening()
        for proxy in (*self.earlier, self.current):
            proxy.process.terminate()
        for proxy in (*self.earlier, self.current):
            children.await_exit(proxy.process, max(0, deadline - time.monotonic()))
