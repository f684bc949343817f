"""What all SSH connections of one run share: a private folder, trusted keys, and the pace of logins."""

import codecs
import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.connectors.ssh.outages import Outages
from orchestrator.connectors.ssh.route import Route
from orchestrator.threads import results, start_each

if TYPE_CHECKING:
    from orchestrator.connectors.ssh.native import Connector

LOGINS_AT_ONCE = 8  # sshd starts to drop connections at ten (MaxStartups)
_LONGEST_TEMP = 50  # a socket's whole path must fit in about 100 bytes


class SshNetwork:
    def __init__(
        self, known_hosts: Path | None, forks: int, outages: Outages, log: Callable[[str], None]
    ) -> None:
        self.log = log
        self.outages = outages
        self._logins = min(forks, LOGINS_AT_ONCE)
        self._lock = threading.RLock()
        self._folder: Path | None = None
        self._connector: Connector | None = None
        self._gates: dict[tuple[str, int], threading.Semaphore] = {}
        self.known_hosts = known_hosts and self._without_byte_order_mark(known_hosts)

    @property
    def folder(self) -> Path:
        """Mode 0700, and made only if something needs it. No secret is ever put there."""
        with self._lock:
            if self._folder is None:
                temp = tempfile.gettempdir()
                plain = len(os.fsencode(temp)) <= _LONGEST_TEMP and not set(temp) & set(' "%$,')
                self._folder = Path(tempfile.mkdtemp(prefix="s3fleet-", dir=temp if plain else "/tmp"))
            return self._folder

    @property
    def connector(self) -> "Connector":
        with self._lock:
            if self._connector is None:
                # Half of paramiko's import time is a library for reading ssh_config, which ssh does here.
                with _hidden("invoke"):
                    from orchestrator.connectors.ssh.native import Connector

                self._connector = Connector(self.known_hosts)
            return self._connector

    def path(self, host: str, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(host.encode()).hexdigest()[:12]}.{suffix}"

    def sharing(self, host: str) -> list[str]:
        """The ssh settings by which uploads and Ansible make do with one login between them."""
        return ["ControlMaster=auto", "ControlPersist=60s", f"ControlPath={self.path(host, 'ctl')}"]

    def gate(self, route: Route) -> threading.Semaphore:
        """Held while the ssh program logs in."""
        return self.gate_at(route.first_hop)

    def gate_at(self, route: Route) -> threading.Semaphore:
        """Held during a login to the route's last sshd, which several names may share."""
        return self._gates.setdefault((route.hostname, route.port), threading.Semaphore(self._logins))

    def close(self) -> None:
        if self._connector:
            self._connector.close()
        if self._folder:
            masters = {str(path): partial(_stop_master, path) for path in self._folder.glob("*.ctl")}
            results(start_each(masters, LOGINS_AT_ONCE))
            shutil.rmtree(self._folder, ignore_errors=True)

    def _without_byte_order_mark(self, file: Path) -> Path:
        """ssh would take one for part of the first host's name."""
        with contextlib.suppress(OSError):
            if (content := file.read_bytes()).startswith(codecs.BOM_UTF8):
                file = self.folder / "known_hosts"
                file.write_bytes(content.removeprefix(codecs.BOM_UTF8))
        return file


@contextlib.contextmanager
def _hidden(module: str) -> Iterator[None]:
    """Makes an optional import fail."""
    modules: dict[str, object] = sys.modules  # type: ignore[assignment]
    modules.setdefault(module, None)
    try:
        yield
    finally:
        if modules[module] is None:
            del modules[module]


def _stop_master(socket: Path) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        stop = ["ssh", "-F", os.devnull, "-S", str(socket), "-O", "exit", "unused"]
        subprocess.run(stop, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
