"""Runs rclone, which encrypts files and carries them to a store.

One process serves a whole run, over restic's REST protocol: the plainest of rclone's, and it streams.
"""

from __future__ import annotations

import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from orchestrator.model.backup import Remote
from orchestrator.s3.errors import ProbeError, printable, socket_error
from orchestrator.s3.pool import Pool

REMOTE = "backup:"
CA_FILE, KNOWN_HOSTS_FILE = "ca.pem", "known_hosts"
# Ends rclone and removes its folder when our end of the pipe closes, as it does when we are killed.
_WATCHED = 'exec 3<&0; { read _ <&3; kill $$; rm -rf "$0"; } >/dev/null 2>&1 & exec "$@"'
_QUIET = (
    "--config=/dev/null",
    "--log-level=ERROR",
    "--retries=1",
    "--low-level-retries=3",
    "--contimeout=15s",
)
_LONGEST_START = 120
_SILENT_MINUTES = 5.0


class StoreError(ProbeError):
    """It ends a run, where a fault of one object does not."""


def sections(remote: Remote) -> dict[str, dict[str, str]]:
    """rclone's configuration. Names are digests already, and the key stands as an obscured password."""
    store = {
        **remote.options,
        **({"known_hosts_file": KNOWN_HOSTS_FILE} if remote.known_hosts is not None else {}),
    }
    crypt = {"type": "crypt", "remote": f"store:{remote.path}", "filename_encryption": "off"}
    return {"store": store, "backup": {**crypt, "password": remote.key}}


class Rclone:
    def __init__(self, program: str, remote: Remote, options: dict[str, str], tick: Callable[[], object]):
        self.name, self._open = f"store {remote.store}", ExitStack()
        self._hidden = [
            remote.key,
            *(remote.options.get(k, "") for k in ("access_key_id", "secret_access_key")),
        ]
        self._said: deque[str] = deque(maxlen=1)
        self._waiting: set[object] = set()
        self._heard = time.monotonic()
        self.gave_up: StoreError | None = None
        self.folder = Path(tempfile.mkdtemp(prefix="s3fleet-rclone-"))
        (self.folder / CA_FILE).write_text(remote.ca or "")
        (self.folder / KNOWN_HOSTS_FILE).write_text(remote.known_hosts or "")
        self._command = [program, *_QUIET, *[f"--ca-cert={CA_FILE}"] * bool(remote.ca)]
        config = sections(remote)
        config["store"].update(options)
        self._env = {"PATH": os.defpath, "HOME": str(self.folder), "GOMEMLIMIT": "150MiB"} | {
            f"RCLONE_CONFIG_{section}_{name}".upper(): value
            for section, values in config.items()
            for name, value in values.items()
        }
        self.pool = Pool("rclone", self._connect, 1024, self.name)
        try:
            self._serve(tick)
        except BaseException:
            self.close()
            raise

    def _serve(self, tick: Callable[[], object]) -> None:
        # The socket is named from its folder, since its full path may be too long.
        self._descriptor = os.open(self.folder, os.O_RDONLY)
        self._open.callback(os.close, self._descriptor)
        serve = ("serve", "restic", REMOTE, "--addr=unix://socket", "--cache-objects=false")
        patient = ("--server-read-timeout=7d", "--server-write-timeout=7d")
        server = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, self.folder, *self._command, *serve, *patient],
            cwd=self.folder,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        assert server.stdin
        self._open.enter_context(server)
        listener = threading.Thread(target=self._listen, args=(server,), daemon=True)
        listener.start()
        threading.Thread(target=self._watch, args=(server,), daemon=True).start()
        self._open.callback(listener.join)
        self._open.callback(server.kill)
        self._open.callback(self.pool.close)
        deadline = time.monotonic() + _LONGEST_START
        while not self._is_serving():
            if not listener.is_alive() or time.monotonic() > deadline:
                raise self.error("it does not answer")
            tick()
            time.sleep(0.01)

    def _is_serving(self) -> bool:
        """The socket's file appears a moment before it takes connections."""
        try:
            self._connect().close()
        except ProbeError:
            return False
        return True

    def _listen(self, server: subprocess.Popen[str]) -> None:
        for line in server.stderr or ():
            if line.strip() and "directory not found" not in line:  # which is only an empty listing
                self._said.append(line)

    def _watch(self, server: subprocess.Popen[str]) -> None:
        """rclone's time-outs and retries add up for each request. One may also just be waiting its turn."""
        while server.poll() is None:
            time.sleep(0.5)
            if self._waiting and time.monotonic() - self._heard > 60 * _SILENT_MINUTES:
                self.gave_up = StoreError(f"{self.name}: nothing has moved for {_SILENT_MINUTES:g} minutes")
                server.kill()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For a request. The run is given up once none of those under way has moved for long."""
        if not self._waiting:
            self._heard = time.monotonic()
        self._waiting.add(request := object())
        try:
            yield
            self._heard = time.monotonic()
        finally:
            self._waiting.remove(request)

    def sending(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            yield chunk
            self._heard = time.monotonic()

    def receiving(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The time that its caller takes is no wait for the store."""
        while True:
            with self.waiting():
                chunk = next(chunks, None)
            if chunk is None:
                return
            yield chunk

    def _connect(self) -> socket.socket:
        link = socket.socket(socket.AF_UNIX)
        try:
            link.connect(f"/proc/self/fd/{self._descriptor}/socket")
        except OSError as error:
            link.close()
            raise socket_error(error) from None
        return link

    def last_words(self) -> str:
        time.sleep(0.02)  # its reply may outrun its log
        # The cause comes last, after a time, a level and a file's name.
        said = re.sub(
            r"^[\d/: ]*[A-Z]+ ?: |\S*[0-9a-f]{16}\S*|(Request|Host)ID: \S*", "", "".join(self._said)
        )
        said = said.rpartition("NewFs: ")[2]
        if "error receiving version packet" in said:  # the key's own command ends where the folder is missing
            return (
                "its host ended the SFTP session at once, as it does while the store's drive is not mounted"
            )
        return printable(said.strip()[-190:], self._hidden).lstrip(": ")

    def error(self, otherwise: str) -> StoreError:
        return StoreError(f"{self.name}: {self.last_words() or otherwise}", status=500)

    def run(self, *arguments: str) -> None:
        done = subprocess.run(
            [*self._command, *arguments],
            cwd=self.folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            self._said.extend(done.stderr.strip().splitlines())
            raise self.error(f"rclone {arguments[0]} failed")

    def close(self) -> None:
        self._open.close()
