"""Stands between Caddy and Garage for writes, so that Garage's reply always arrives, and is true.

Garage hangs up once it has answered, with the rest of a body unread. If Caddy's next write fails before it
has read that answer, it reports an error for an upload that was stored, or hides why one was refused.
An upload also needs room: before it begins, while it flows, and before its success is passed on.
Any success also waits until the write is safe from a power cut.
"""

from __future__ import annotations

import re
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .garage_room import GarageRoom, Upload
from .request import Refused

_CHUNK = 256 * 1024
_COPY_CHECK_SECONDS = 0.1
_DRAIN_SECONDS = 10  # a client that is still sending sees a refusal only as a broken connection


def _read_head(source: socket.socket, received: bytes = b"") -> tuple[bytes, bytes]:
    """With its empty line, and what followed it. Both ends limit its length."""
    while (end := received.find(b"\r\n\r\n")) < 0:
        if not (more := source.recv(_CHUNK)):
            raise ConnectionResetError
        received += more
    return received[: end + 4], received[end + 4 :]


class Head:
    """Of a request as Caddy writes it, which is one to a connection."""

    def __init__(self, raw: bytes, domain: str | None) -> None:
        first, *lines = raw.decode("latin-1").split("\r\n")
        headers: dict[str, str] = {}
        for name, _, value in (line.lower().partition(": ") for line in lines):
            headers.setdefault(name, value)
        method, target = first.split(" ")[:2]
        path, _, query = target.partition("?")
        path = unquote(path)
        in_host = domain and headers.get("host", "").partition(":")[0].endswith(f".{domain}")
        key = path[1:] if in_host else path[1:].partition("/")[2]
        is_form = "multipart/" in headers.get("content-type", "")
        begins_parts = bool(re.search("(^|&)uploads($|[=&])", query))
        self.is_upload = bool(key) if method == "PUT" else method == "POST" and (is_form or begins_parts)
        self.is_copy = "x-amz-copy-source" in headers
        self.raw, self.awaits_continue = raw, "expect" in headers
        self.length = None if "transfer-encoding" in headers else int(headers.get("content-length", 0))
        decoded = re.fullmatch("[0-9]{1,19}", headers.get("x-amz-decoded-content-length", ""))
        self.size = None if self.is_copy else int(decoded[0]) if decoded else self.length


def _copy(
    source: socket.socket, target: socket.socket, first: bytes, passes: Callable[[bytes], None]
) -> None:
    """To the source's end, whether or not the target still listens."""
    with suppress(OSError):
        chunk = first or source.recv(_CHUNK)
        while chunk:
            passes(chunk)
            with suppress(OSError):
                target.sendall(chunk)
            chunk = source.recv(_CHUNK)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


class _Exchange:
    def __init__(
        self,
        client: socket.socket,
        server: socket.socket,
        head: Head,
        upload: Upload | None,
        commit: Callable[[], None],
    ) -> None:
        self._client, self._server, self._upload, self._commit = client, server, upload, commit
        self._refused: Refused | None = None
        self._head, self._received = head, 0
        self._answered, self._body_ended = threading.Event(), threading.Event()

    def run(self, rest: bytes) -> None:
        self._check(Upload.begin)
        reply = threading.Thread(target=self._reply, daemon=True)
        reply.start()
        if self._head.is_copy:  # its bytes do not pass here
            threading.Thread(target=self._watch, daemon=True).start()
        with suppress(OSError):
            self._server.sendall(self._head.raw)
        _copy(self._client, self._server, rest, self._passes)
        self._body_ended.set()
        reply.join()

    def _passes(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if not self._answered.is_set():
            self._check(lambda upload: upload.passes(len(chunk)))
        if self._received == self._head.length or chunk.endswith(b"\r\n0\r\n\r\n") or chunk == b"0\r\n\r\n":
            self._body_ended.set()

    def _watch(self) -> None:
        while not self._answered.wait(_COPY_CHECK_SECONDS):
            self._passes(b"")

    def _check(self, step: Callable[[Upload], None]) -> None:
        try:
            if self._upload and not self._refused:
                step(self._upload)
        except Refused as refusal:
            self._refused = refusal
            with suppress(OSError):
                self._server.shutdown(socket.SHUT_RDWR)  # Garage drops an upload that ends early

    def _reply(self) -> None:
        is_sending = self._head.length != 0 and not self._head.awaits_continue
        try:
            head, rest = _read_head(self._server)
            while head[9:10] == b"1":  # Continue
                self._client.sendall(head)
                is_sending = self._head.length != 0
                head, rest = _read_head(self._server, rest)
        except OSError:
            head = rest = b""
        self._answered.set()
        if self._upload:
            self._upload.end()
        if head[9:10] in (b"2", b"3"):  # a form may ask to be redirected
            self._check(Upload.confirm)
            try:
                self._commit()
            except Refused as refusal:
                self._refused = self._refused or refusal
        elif head[9:10] == b"5":
            self._check(Upload.explain_failure)
        if self._refused:
            self._body_ended.wait(_DRAIN_SECONDS if is_sending else 0)
            with suppress(OSError):
                self._client.sendall(self._refused.reply())
                self._client.shutdown(socket.SHUT_WR)
        else:
            _copy(self._server, self._client, head + rest, lambda _: None)


def relay(path: str, upstream: str, room: GarageRoom, domain: str | None, commit: Callable[[], None]) -> None:
    """Both are Unix sockets. It serves from threads of its own."""

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.socket(socket.AF_UNIX) as server, suppress(OSError):
                raw, rest = _read_head(self.request)
                head = Head(raw, domain)
                server.connect(upstream)
                upload = Upload(room, head.size) if head.is_upload else None
                try:
                    _Exchange(self.request, server, head, upload, commit).run(rest)
                finally:
                    if upload:
                        upload.end()

    class Relay(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = socket.SOMAXCONN

    Path(path).unlink(missing_ok=True)
    threading.Thread(target=Relay(path, Connection).serve_forever, args=(3600,), daemon=True).start()
