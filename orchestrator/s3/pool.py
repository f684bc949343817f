"""HTTP over kept connections to one endpoint. Probes, admin calls, boto3 and the copier all go through here.

It stands on http.client: urllib3's pool takes half as much CPU again for a small request, which limits
a copy of small objects, and it logs URLs, which hold access keys.
"""

from __future__ import annotations

import http.client
import json
import re
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Union
from xml.etree import ElementTree

from orchestrator.s3.errors import ENDED, ProbeError, reply_error

Body = Union[bytes, Iterable[bytes]]

_CHUNK = 256 * 1024
_STATUS = re.compile(r"HTTP/1\.([01]) ([1-5]\d\d)\b")
_LONGEST_LINE = 65_536
_MOST_LINES = 2000


class Unreachable(ProbeError):
    """No connection opened, so the body is still unread."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # by name in lower case
    spelt: Sequence[tuple[str, str]] = field(default=(), repr=False)  # each header, as it came

    def error(self, hidden: Iterable[str] = ()) -> ProbeError:
        """The error that the body describes, in S3's XML or the admin API's JSON."""
        try:
            if self.body.lstrip().startswith(b"{"):
                fields = json.loads(self.body)
            else:
                fields = {child.tag: child.text for child in ElementTree.fromstring(self.body)}
        except (ValueError, ElementTree.ParseError):
            fields = {}
        code, message = (str(fields.get(name) or "") for name in ("Code", "Message"))
        return reply_error(self.status, code, message, hidden)


class _RawResponse(http.client.HTTPResponse):
    """Reads the head without the e-mail parser, which stops at 100 headers. Metadata can exceed that."""

    def begin(self) -> None:
        while True:
            first, *lines = self._head()
            if not (match := _STATUS.match(first)):
                raise http.client.BadStatusLine("")
            self.status = int(match[2])
            if self.status >= 200:
                break
        parts = (line.partition(":") for line in lines)
        self.spelt = [(name, value.strip(" \t\r\n")) for name, _, value in parts]
        self.fields: dict[str, str] = {}
        fields = self.fields
        for spelt, value in self.spelt:
            name = spelt.lower()
            fields[name] = f"{fields[name]},{value}" if name in fields else value
        length = fields.get("content-length")
        if length is not None and not (length.isascii() and length.isdigit()):
            raise http.client.HTTPException
        empty = self.status in (204, 304) or vars(self)["_method"] == "HEAD"
        self.chunked = not empty and fields.get("transfer-encoding", "").lower() == "chunked"
        self.chunk_left = None
        self.length = 0 if empty else None if self.chunked or length is None else int(length)
        endless = self.length is None and not self.chunked
        self.will_close = endless or match[1] == "0" or "close" in fields.get("connection", "").lower()

    def _head(self) -> list[str]:
        lines: list[str] = []
        while (line := self.fp.readline(_LONGEST_LINE)) not in (b"\r\n", b"\n") or not lines:
            if not (line or lines):
                raise http.client.RemoteDisconnected("no reply")
            if not line.endswith(b"\n") or len(lines) == _MOST_LINES:
                raise http.client.HTTPException
            lines.append(line.decode("latin-1"))
        return lines


class _Connection(http.client.HTTPConnection):
    response_class = _RawResponse
    default_port = 443
    auto_open = 0  # it is handed a socket, and must never open one that is not verified


class Response:
    """Close it once. Its connection is kept if the body was read to its end, and `reusable` still holds."""

    def __init__(self, pool: Pool, connection: _Connection, reusable: bool = True) -> None:
        raw = connection.getresponse()
        assert isinstance(raw, _RawResponse)
        self._pool, self._connection, self._raw = pool, connection, raw
        self.status, self.reusable = raw.status, reusable and not raw.will_close
        self.headers = raw.fields  # names in lower case, and values as Latin-1
        self.spelt = raw.spelt  # each header, as it came
        self._finished = raw.length == 0

    def chunks(self) -> Iterator[bytes]:
        read = self._raw.read1 if self._raw.chunked else self._raw.read  # events must not wait for more
        try:
            while chunk := read(_CHUNK):
                self._pool.check_open()
                yield chunk
            if self._raw.length:
                raise http.client.IncompleteRead(b"")
        except (OSError, http.client.HTTPException) as error:
            raise _broken(error).during(self._pool.name) from None
        self._finished = True

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def close(self) -> None:
        self._raw.close()
        if self._finished and self.reusable:
            self._pool.keep(self._connection)
        else:
            self._connection.close()


def _broken(error: Exception) -> ProbeError:
    if isinstance(error, socket.timeout):
        return ProbeError("no reply in time", "connection")
    if isinstance(error, OSError):
        return ProbeError("connection lost", "connection")
    return ProbeError("the reply was cut short, or was not HTTP", "connection")


class Pool:
    """Thread-safe; fails only with ProbeError. `name` begins its messages."""

    def __init__(
        self, host: str, connect: Callable[[], socket.socket], most_idle: int, name: str = ""
    ) -> None:
        self.host, self.most_idle, self.name = host, most_idle, name
        self._connect = connect
        self._idle: deque[_Connection] = deque()
        self._closed = False

    def request(
        self, method: str, target: str, headers: Mapping[str, str], body: Body, timeout: float
    ) -> Response:
        """One request, with no redirect. Any HTTP status is a reply, not an error."""
        while True:
            connection, was_kept = self._take()
            # It encodes chunks only where the headers announce them.
            send = partial(connection.request, method, target, body or None, headers, encode_chunked=True)
            try:
                return self._exchange(connection, send, timeout)
            except BaseException as error:
                connection.close()
                if isinstance(error, ValueError):
                    raise ProbeError("a header cannot be sent over HTTP").during(self.name) from None
                if not isinstance(error, (OSError, http.client.HTTPException)):
                    raise
                self.drop_idle()  # they are as old
                # MinIO hangs up unannounced after some replies, such as refusing an anonymous GET.
                # A request that meets such a kept connection is sent again; on a new one it has failed.
                hung_up = isinstance(error, OSError) and not isinstance(error, socket.timeout)
                if not (was_kept and hung_up and isinstance(body, bytes)):
                    raise _broken(error).during(self.name) from None

    def _exchange(self, connection: _Connection, send: Callable[[], None], timeout: float) -> Response:
        connection.sock.settimeout(timeout)
        try:
            send()
        except OSError as error:
            if not isinstance(error, socket.timeout):
                with suppress(OSError, http.client.HTTPException):
                    return Response(self, connection, reusable=False)  # it may have said why it hung up
            raise
        return Response(self, connection)

    def _take(self) -> tuple[_Connection, bool]:
        self.check_open()
        with suppress(IndexError):
            return self._idle.pop(), True
        try:
            opened = self._connect()
        except ProbeError as error:
            raise Unreachable(str(error.during(self.name)), error.kind) from None
        connection = _Connection(self.host)
        connection.sock = opened
        return connection, False

    def keep(self, connection: _Connection) -> None:
        self._idle.append(connection)
        self.drop_idle(but=self.most_idle)

    def drop_idle(self, but: int = 0) -> None:
        with suppress(IndexError):
            while len(self._idle) > but:
                self._idle.popleft().close()

    def check_open(self) -> None:
        if self._closed:
            raise ProbeError(ENDED)

    def close(self) -> None:
        """Requests fail from now on, and replies on their way break off."""
        self._closed, self.most_idle = True, 0
        self.drop_idle()
