"""A running command whose standard input and output are one socket."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from orchestrator.connectors import errors


class Pipe(Protocol):
    socket: socket.socket

    def close(self) -> str:
        """Ends the command, and returns what it wrote to standard error."""


class ProcessPipe:
    def __init__(self, argv: Sequence[str], folder: Path) -> None:
        self.socket, theirs = socket.socketpair()
        self._closing = threading.Lock()
        # A file, since a pipe that nobody reads would fill, and a daemon could hold it open.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        with theirs:
            try:
                # In its own session, Ctrl-C leaves it to be closed in good order.
                self._process = subprocess.Popen(
                    argv,
                    cwd=folder,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=self._errors,
                    start_new_session=True,
                )
            except OSError:
                self.socket.close()
                self._errors.close()
                raise

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> str:
        with self._closing:
            self.socket.close()
            try:
                self._process.wait(0.5)
            except subprocess.TimeoutExpired:
                with contextlib.suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)  # with the ssh of a jump host
                self._process.wait()
            if self._errors.closed:
                return ""
            with self._errors as said:
                said.seek(max(0, said.seek(0, os.SEEK_END) - 8192))
                return said.read().decode(errors="replace")


def spawn(host: str, argv: Sequence[str], folder: Path) -> ProcessPipe:
    try:
        return ProcessPipe(argv, folder)
    except OSError as error:
        raise errors.NoReply(errors.failed(host, f"cannot start {argv[0]}: {error.strerror}")) from None
