"""Signed, streamed requests for bulk copies: much less CPU than boto3, and headers left as they are."""

import http.client
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar
from urllib.parse import quote

from orchestrator.copier.response import BareConnection, BareResponse
from orchestrator.model.migration import Headers
from orchestrator.model.secrets import Access
from orchestrator.s3.client import Reply
from orchestrator.s3.errors import ProbeError, socket_error
from orchestrator.s3.signing import SPACINGS, signed, spacing_matters

Result = TypeVar("Result")
Endpoint = tuple[str, Callable[[], socket.socket]]  # a Host header, and how to connect there

_CHUNK = 256 * 1024
_SILENCE = 120.0
_PAUSES = (0, 0, 0.5, 2, 8)
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


class _Resign(ProbeError):
    """The next attempt signs blanks in another way."""


def with_retries(attempt: Callable[[], Result]) -> Result:
    """Tries again after failures that may pass."""
    for pause in _PAUSES:
        try:
            return attempt()
        except ProbeError as error:
            busy = error.status in (408, 429, 500, 502, 503, 504)
            if not (busy or error.kind == "connection" or isinstance(error, _Resign)):
                raise
        time.sleep(pause)
    return attempt()


def as_xml(body: bytes) -> bytes:
    """Some servers echo a key's control characters, which no XML parser accepts."""
    return _NOT_XML.sub(b"?", body).lstrip()


class Response:
    def __init__(self, raw: BareResponse, name: str) -> None:
        self._raw, self._name = raw, name
        self.headers = raw.fields

    def chunks(self) -> Iterator[bytes]:
        try:
            while chunk := self._raw.read(_CHUNK):
                yield chunk
        except (OSError, http.client.HTTPException) as error:
            raise _broken(error).during(self._name) from None
        if self._raw.length:
            raise ProbeError(f"{self._name}: the reply was cut short", "connection")

    def read(self) -> bytes:
        return b"".join(self.chunks())


def _broken(error: Exception) -> ProbeError:
    if isinstance(error, OSError):
        return ProbeError(str(socket_error(error)), "connection")
    return ProbeError("the reply was cut short, or was not HTTP", "connection")


class Wire:
    """One server, through the first of its endpoints that opens. Thread-safe; fails only with ProbeError."""

    def __init__(
        self, name: str, endpoints: Sequence[Endpoint], access: Access, *, writable: bool, token: str = ""
    ) -> None:
        self.name, self.access = name, access
        self.hidden = (access.keys.access_key, access.keys.secret_key, token)
        self._endpoints, self._writable = list(endpoints), writable
        self._always = {"x-amz-security-token": token} if token else {}
        self._idle: deque[tuple[str, BareConnection]] = deque()
        self._this_thread = threading.local()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        headers: Headers | None = None,
        body: Iterable[bytes] = (),
        size: int = 0,
    ) -> Iterator[Response]:
        """One attempt. A status of 300 or more is an error."""
        sent = {**(headers or {}), **self._always}
        if method not in ("GET", "HEAD"):
            if not self._writable:
                raise AssertionError("a write to the source")
            sent["content-length"] = str(size)
        host, connection = self._connection()
        pairs = sorted((query or {}).items())
        path, search = quote(path), "&".join(f"{name}={quote(value, safe='')}" for name, value in pairs)
        spacing = getattr(self._this_thread, "spacing", 0)
        target = f"{path}?{search}" if search else path
        reusable = False
        try:
            try:
                final = signed(self.access, method, path, search, {**sent, "host": host}, spacing)
                raw = self._exchange(connection, method, target, final, body)
                response = Response(raw, self.name)
                if raw.status >= 300:
                    error = Reply(raw.status, as_xml(response.read())).error(self.hidden)
                    reusable = not (size or raw.will_close)
                    raise error.during(self.name)
            except ProbeError as error:
                if error.kind == "connection" or error.status >= 500:
                    self._pass_over(host)
                    reusable = False
                # A refusal of a long body may arrive as a broken connection.
                if error.kind in ("denied", "connection") and spacing_matters(sent):
                    self._this_thread.spacing = (spacing + 1) % len(SPACINGS)
                    raise _Resign(str(error), error.kind, code=error.code, status=error.status) from None
                raise
            yield response
            if raw.length == 0:
                raw.close()
            reusable = raw.isclosed() and not raw.will_close
        finally:
            if reusable:
                self._idle.append((host, connection))
            else:
                connection.close()

    def _pass_over(self, host: str) -> None:
        """A node may accept connections and serve nothing."""
        endpoints = self._endpoints
        if len(endpoints) > 1 and endpoints[0][0] == host:
            self._endpoints = endpoints[1:] + endpoints[:1]
            self.close()

    def _exchange(
        self,
        connection: BareConnection,
        method: str,
        target: str,
        headers: Headers,
        body: Iterable[bytes],
    ) -> BareResponse:
        try:
            try:
                connection.request(method, target, body or None, headers)
            except OSError as error:
                if not isinstance(error, TimeoutError):
                    with suppress(OSError, http.client.HTTPException):
                        return connection.getresponse()  # the server may have said why it hung up
                raise
            return connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            self.close()  # the other kept connections are as old
            raise _broken(error).during(self.name) from None
        except ValueError:
            raise ProbeError(f"{self.name}: a header cannot be sent over HTTP") from None

    def _connection(self) -> tuple[str, BareConnection]:
        with suppress(IndexError):
            return self._idle.pop()
        endpoints, failures = self._endpoints, []
        for index, (host, connect) in enumerate(endpoints):
            try:
                opened = connect()
            except ProbeError as error:
                failures.append(error)
                continue
            self._endpoints = endpoints[index:] + endpoints[:index]
            opened.settimeout(_SILENCE)
            connection = BareConnection("unused")
            connection.sock = opened
            return host, connection
        raise failures[0].during(self.name)


def connect_unencrypted(address: str, port: int) -> socket.socket:
    try:
        opened = socket.create_connection((address, port), 10)
    except UnicodeError:
        raise ProbeError("the address is not a valid host name", "connection") from None
    except OSError as error:
        raise socket_error(error) from None
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened
