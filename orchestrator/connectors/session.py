"""The controller's end of a session with the host code. The other end is s3fleet_host/session.py."""

import contextlib
import functools
import json
import os
import selectors
import shlex
import socket
import sys
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

from orchestrator.connectors import errors
from orchestrator.connectors.errors import NoReply
from orchestrator.connectors.pipe import Pipe
from orchestrator.resources import PLAYBOOKS

START_SECONDS = 20  # for the login shell, sudo and Python, after connecting
FRESH_SECONDS = 1  # a session that answered this recently is taken to be alive
SILENCE_SECONDS = 15  # a working host sends a frame every two
REQUEST_SECONDS = 900  # for a host that is alive but stuck, as on a dead disk
_CHUNK = 256 * 1024

# Printed as the start gets that far. They tell what went wrong, and where a noisy profile's output ends.
_LOGGED_IN, _FOUND_PYTHON, _READY = "s3fleet-logged-in", "s3fleet-found-python", "s3fleet-ready"
_NO_PYTHON = "s3fleet-no-python"
_BOOTSTRAP = (
    f'import json,os,zlib;print("{_READY}",flush=True);'
    'i=open(os.dup(0),"rb");a=json.loads(zlib.decompress(i.read(int(i.readline()))));'
    'n={"__name__":"session"};exec(a[0]["session.py"],n);n["serve"](i,*a)'
)
_PYTHON_ARGUMENTS = ("-I", "-S", "-B", "-c", _BOOTSTRAP)
_PYTHONS = ("/usr/bin/python3", "python3", *(f"python3.{minor}" for minor in range(15, 8, -1)))
LOCAL_COMMAND = (sys.executable, *_PYTHON_ARGUMENTS)


def remote_command(python: str | None, sudo: Sequence[str]) -> str:
    """One line that any login shell can pass to /bin/sh. With no `sudo`, it runs as the SSH user."""
    check = shlex.quote("import sys;sys.version_info<(3,9) and sys.exit(1);print(sys.executable)")
    run = f'"$p" {shlex.join(_PYTHON_ARGUMENTS)}'
    become = f'[ "$(id -u)" = 0 ] || set -- {shlex.join([*sudo, "-n", "-u", "root"])}; ' if sudo else ""
    script = (
        f"echo {_LOGGED_IN}; for c in {shlex.join([python] if python else _PYTHONS)}; "
        f"do p=$($c -E -S -c {check} 2>/dev/null) && break; done; "
        f'[ -x "$p" ] || {{ echo {_NO_PYTHON}; exit 1; }}; '
        f'echo {_FOUND_PYTHON}; cd /; {become}exec "$@" {run}'
    )
    return f"/bin/sh -c {shlex.quote(script)}"


@functools.cache
def host_code() -> dict[str, str]:
    package = PLAYBOOKS / "module_utils" / "s3fleet_host"
    return {path.name: path.read_text("utf-8") for path in package.glob("*.py")}


@functools.cache
def _opening(persistent: bool) -> bytes:
    """Compressed, since a new TCP connection takes a round trip for each doubling of what it has sent."""
    packed = zlib.compress(json.dumps([host_code(), persistent]).encode())
    return b"%d\n%b" % (len(packed), packed)


class Session:
    """Carries one request at a time. After a NoReply it is closed."""

    def __init__(self, host: str, pipe: Pipe) -> None:
        self.host = host
        self.timed_out = False
        self.closed = False
        self._pipe = pipe
        self.heard = 0.0
        self.socket = pipe.socket

    def start(self, seconds: float, python: str | None, persistent: bool, sends_code: bool = True) -> None:
        """Only a persistent session gives up the run's lease when it ends."""
        seen = b""
        try:
            self.socket.settimeout(seconds)
            deadline = time.monotonic() + seconds
            while f"{_READY}\n".encode() not in seen:
                if time.monotonic() > deadline:
                    raise TimeoutError
                seen += self._receive_some(_CHUNK)
        except (OSError, EOFError) as error:
            said = self._abandon(error)
            if self.timed_out:
                raise NoReply(errors.unreachable(self.host, f"no answer in {seconds:.0f} s")) from None
            if _NO_PYTHON.encode() in seen:
                raise NoReply(errors.no_python(self.host, python)) from None
            if _FOUND_PYTHON.encode() in seen and said.strip() and not errors.CONNECTION_LOST.search(said):
                raise NoReply(errors.no_privilege(self.host, said)) from None
            if _LOGGED_IN.encode() in seen:
                raise NoReply(errors.unreachable(self.host, "the connection was lost")) from None
            raise NoReply(errors.ssh_failure(self.host, said or seen.decode(errors="replace"))) from None
        if sends_code:
            with self._talking():
                self._send(_opening(persistent))

    def is_alive(self) -> bool:
        """Asked first, because a request that fails halfway cannot safely be sent again."""
        if self.closed:
            return False
        try:
            if time.monotonic() - self.heard > FRESH_SECONDS or self._has_input():
                self.ask({})
        except NoReply:
            if self.timed_out:
                raise
        return not self.closed

    def _has_input(self) -> bool:
        """Between requests, that can only be its end."""
        with self._talking(), selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            return bool(selector.select(0))

    def ask(self, message: Mapping[str, Any], seconds: float = REQUEST_SECONDS) -> dict[str, Any]:
        with self._talking():
            self._send_frame(message)
            return self._reply(seconds)

    def upload(self, request: Mapping[str, Any], file: BinaryIO) -> dict[str, Any]:
        """The session's last request: the host ends it if some of the file is left unread."""
        size = left = os.fstat(file.fileno()).st_size
        with self._talking(), selectors.DefaultSelector() as selector:
            self._send_frame({"request": request, "size": left})
            selector.register(self.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while left:
                ready = selector.select(SILENCE_SECONDS)
                if not ready:
                    raise TimeoutError
                if ready[0][1] & selectors.EVENT_READ:
                    if (early := self._frame()) is not None:
                        return early
                    continue
                try:
                    sent = os.sendfile(self.socket.fileno(), file.fileno(), size - left, left)
                except BlockingIOError:
                    continue
                except ConnectionError:
                    break  # the handler stopped reading, and its reply is waiting
                if not sent:
                    raise EOFError
                left -= sent
            return self._reply()

    def close(self) -> None:
        """Waits a moment for the host to finish, so that the next run finds the lease free."""
        if self.closed:
            return
        self.closed = True
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            self.socket.settimeout(1.5)
            while self.socket.recv(_CHUNK):
                pass
        self.abort()

    def abort(self) -> None:
        """Ends it now, and with it any request that another thread is waiting on."""
        self.closed = True
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._pipe.close()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            self.socket.settimeout(SILENCE_SECONDS)
            yield
        except (OSError, EOFError, ValueError) as error:
            said = self._abandon(error)
            if self.timed_out:
                raise NoReply(errors.unreachable(self.host, "it stopped answering")) from None
            if "Traceback (most recent call last)" in said:
                # Only the exception's name: its text could quote the request.
                name = errors.last_line(said).partition(":")[0]
                raise NoReply(errors.failed(self.host, f"the host code stopped with {name}")) from None
            raise NoReply(errors.unreachable(self.host, "the connection was lost")) from None
        except BaseException as error:
            self._abandon(error)  # half an exchange is in the pipe
            raise

    def _abandon(self, error: BaseException) -> str:
        self.timed_out = isinstance(error, TimeoutError)
        self.closed = True
        return self._pipe.close()

    def _send(self, data: bytes) -> None:
        # Not sendall, whose time-out covers the whole transfer.
        view = memoryview(data)
        while view:
            view = view[self.socket.send(view) :]

    def _send_frame(self, message: Mapping[str, Any]) -> None:
        body = json.dumps(message).encode()
        self._send(len(body).to_bytes(4, "big") + body)

    def _reply(self, seconds: float = REQUEST_SECONDS) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        while (reply := self._frame()) is None:
            if time.monotonic() > deadline:
                raise TimeoutError
        return reply

    def _frame(self) -> dict[str, Any] | None:
        body = self._receive(int.from_bytes(self._receive(4), "big"))
        return dict(json.loads(body)) if body else None

    def _receive(self, size: int) -> bytearray:
        """Never reads ahead: after a dial, what follows belongs to the caller."""
        data = bytearray()
        while len(data) < size:
            data += self._receive_some(min(size - len(data), _CHUNK))
        return data

    def _receive_some(self, most: int) -> bytes:
        if data := self.socket.recv(most):
            self.heard = time.monotonic()
            return data
        raise EOFError
