"""What all SSH connections of one run share: a private folder, trusted keys, and the pace of logins."""

import codecs
import contextlib
import hashlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.adapters.ssh.route import Route

if TYPE_CHECKING:
    from orchestrator.adapters.ssh.native import Connector

LOGINS_AT_ONCE = 8  # sshd starts to drop connections at ten (MaxStartups)
_LONGEST_TEMP = 50  # a socket's whole path must fit in about 100 bytes


class Network:
    def __init__(self, known_hosts: Path | None, log: Callable[[str], None]) -> None:
        self.log = log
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
                from orchestrator.adapters.ssh.native import Connector

                self._connector = Connector(self.known_hosts)
            return self._connector

    def path(self, host: str, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(host.encode()).hexdigest()[:12]}.{suffix}"

    def gate(self, route: Route) -> threading.Semaphore:
        """Held while the ssh program logs in."""
        first = route.first_hop
        return self._gates.setdefault((first.hostname, first.port), threading.Semaphore(LOGINS_AT_ONCE))

    def close(self) -> None:
        if self._connector:
            self._connector.close()
        if self._folder:
            for master in self._folder.glob("*.ctl"):
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    stop = ["ssh", "-F", os.devnull, "-S", str(master), "-O", "exit", "unused"]
                    subprocess.run(
                        stop, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False
                    )
            shutil.rmtree(self._folder, ignore_errors=True)

    def _without_byte_order_mark(self, file: Path) -> Path:
        """ssh would take one for part of the first host's name."""
        with contextlib.suppress(OSError):
            if (content := file.read_bytes()).startswith(codecs.BOM_UTF8):
                file = self.folder / "known_hosts"
                file.write_bytes(content.removeprefix(codecs.BOM_UTF8))
        return file
