"""What all SSH connections of one run share: a private folder, trusted keys, and the pace of logins."""

import codecs
import contextlib
import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.connectors import errors
from orchestrator.connectors.outages import Outages
from orchestrator.connectors.pipe import ProcessPipe, spawn
from orchestrator.connectors.session import START_SECONDS, Session, remote_command
from orchestrator.connectors.ssh.route import Route, dash_o
from orchestrator.threads import in_parallel

if TYPE_CHECKING:
    from orchestrator.connectors.ssh.native import Client

LOGINS_AT_ONCE = 8  # sshd starts to drop connections at ten (MaxStartups)
_LONGEST_TEMP = 50  # a socket's whole path must fit in about 100 bytes


class SshNetwork:
    def __init__(
        self, known_hosts: Path | None, forks: int, outages: Outages, log: Callable[[str], None]
    ) -> None:
        self.log = log
        self.outages = outages
        self.logins_at_once = min(forks, LOGINS_AT_ONCE)
        self._lock = threading.RLock()
        self._folder: Path | None = None
        self._paramiko: Client | None = None
        self._processes: list[ProcessPipe] = []
        self._tunnels: list[ProcessPipe] = []  # those of them that nobody else will close
        self._closed = False
        self._gates: dict[tuple[str, int], threading.Semaphore] = {}
        self.known_hosts = known_hosts and self._without_byte_order_mark(known_hosts)

    @property
    def folder(self) -> Path:
        """Mode 0700, and made only if something needs it. No secret is ever put there."""
        with self._lock:
            self._refuse_if_closed()
            if self._folder is None:
                temp = tempfile.gettempdir()
                plain = len(os.fsencode(temp)) <= _LONGEST_TEMP and not set(temp) & set(' "%$,')
                self._folder = Path(tempfile.mkdtemp(prefix="s3fleet-", dir=temp if plain else "/tmp"))
            return self._folder

    @property
    def paramiko(self) -> "Client":
        from orchestrator.connectors.ssh.native import Client

        with self._lock:
            self._refuse_if_closed()
            self._paramiko = self._paramiko or Client(self.known_hosts)
            return self._paramiko

    def path(self, host: str, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(host.encode()).hexdigest()[:12]}.{suffix}"

    def master(self, host: str) -> Path:
        """The socket of an ssh that stays in the background, until `close` stops it."""
        return self.path(host, "ctl")

    def gate(self, route: Route) -> threading.Semaphore:
        """Held during a login to the route's last sshd, which several names may share."""
        key = route.hostname, route.port
        return self._gates.setdefault(key, threading.Semaphore(self.logins_at_once))

    def ssh(self, host: str, route: Route, settings: Sequence[str], command: str) -> ProcessPipe:
        batch = dash_o("BatchMode=yes")
        options = [*batch, *dash_o(*settings), *route.arguments(self.known_hosts, batch)]
        with self._lock:
            self._refuse_if_closed()
            pipe = spawn(host, [route.program, *options, "--", route.destination, command], route.folder)
            self._processes.append(pipe)
        return pipe

    def tunnel(
        self, host: str, route: Route, python: str | None, master: Path, target: tuple[str, int]
    ) -> socket.socket:
        """Through the host's Python, since `ssh -W` never says that it has connected."""
        with self._lock:
            for ended in [pipe for pipe in self._tunnels if pipe.ended]:
                ended.close()
                self._tunnels.remove(ended)
        with self.gate(route.first_hop), self.outages.watching(host):
            sharing = f"ControlPath={master}", "ControlMaster=no"
            pipe = self.ssh(host, route, sharing, remote_command(python, ()))
            session = Session(host, pipe)
            session.start(route.timeout + START_SECONDS, python, persistent=False)
        if refusal := session.ask({"dial": target}).get("error"):
            session.close()
            raise ConnectionError(f"{host}: cannot connect to {target[0]} port {target[1]}: {refusal}")
        tunnel = socket.socket(fileno=session.socket.detach())
        tunnel.settimeout(None)
        self._tunnels.append(pipe)
        return tunnel

    def close(self) -> None:
        with self._lock:
            self._closed = True
        in_parallel(ProcessPipe.close, self._processes)
        if self._paramiko:
            self._paramiko.close()
        if self._folder:
            in_parallel(_stop_master, self._folder.glob("*.ctl"), LOGINS_AT_ONCE)
            shutil.rmtree(self._folder, ignore_errors=True)

    def _refuse_if_closed(self) -> None:
        """A thread that was waiting on a host may come back after the run has ended."""
        if self._closed:
            raise errors.NoReply(errors.cancelled("ssh"))

    def _without_byte_order_mark(self, file: Path) -> Path:
        """ssh would take one for part of the first host's name."""
        with contextlib.suppress(OSError):
            if (content := file.read_bytes()).startswith(codecs.BOM_UTF8):
                file = self.folder / "known_hosts"
                file.write_bytes(content.removeprefix(codecs.BOM_UTF8))
        return file


def _stop_master(master: Path) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        stop = ["ssh", "-F", os.devnull, "-S", str(master), "-O", "exit", "unused"]
        subprocess.run(stop, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
