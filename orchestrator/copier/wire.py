"""Signed, streamed requests for bulk copies: much less CPU than boto3, and headers left as they are."""

from __future__ import annotations

import math
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar
from urllib.parse import quote

from orchestrator.model.keys import Access
from orchestrator.model.migration import Headers
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.pool import Body, Pool, Reply, Response, Unreachable
from orchestrator.s3.signing import SPACINGS, signed, spacing_matters

T = TypeVar("T")
Endpoint = tuple[str, Callable[[], socket.socket]]  # a Host header, and how to connect there

_MOST_IDLE = 1024  # so that every stream finds a connection; `--forks` is the real bound
_SILENCE = 120.0
_PAUSES = (0, 0, 0.5, 2, 8)
_LAST_PAUSE = 25  # only for SlowDown, which a front answers for half a minute after an outage
_PATIENCE = 40.0  # seconds without a connection, after which each request gets only one attempt
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


class _Resign(ProbeError):
    """The next attempt signs blanks in another way."""


class _StillUnreachable(Unreachable):
    """Earlier requests have done the waiting, which each object would otherwise repeat."""


def with_retries(attempt: Callable[[], T]) -> T:
    """Tries again after failures that may pass."""
    for pause in _PAUSES:
        try:
            return attempt()
        except _StillUnreachable:
            raise
        except ProbeError as error:
            busy = error.status in (408, 429, 500, 502, 503, 504)
            if not (busy or error.kind == "connection" or isinstance(error, _Resign)):
                raise
        time.sleep(pause)
    with tolerating("SlowDown"):
        return attempt()
    time.sleep(_LAST_PAUSE)
    return attempt()


def as_xml(body: bytes) -> bytes:
    """Some servers echo a key's control characters, which no XML parser accepts."""
    return _NOT_XML.sub(b"?", body).lstrip()


class Wire:
    """One server, through the first of its endpoints that opens. Thread-safe; fails only with ProbeError."""

    def __init__(
        self, name: str, endpoints: Sequence[Endpoint], access: Access, *, writable: bool, token: str = ""
    ) -> None:
        self.name, self.access = name, access
        self.hidden = (access.keys.access_key, access.keys.secret_key, token)
        self._pools = [Pool(host, connect, _MOST_IDLE, name) for host, connect in endpoints]
        self._writable = writable
        self._always = {"x-amz-security-token": token} if token else {}
        self._this_thread = threading.local()
        self._unreachable_since = math.inf

    def close(self) -> None:
        for pool in self._pools:
            pool.close()

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        headers: Headers | None = None,
        body: Body = b"",
        size: int = 0,
    ) -> Iterator[Response]:
        """One attempt. A status of 300 or more is an error."""
        sent = {**(headers or {}), **self._always}
        if method not in ("GET", "HEAD"):
            if not self._writable:
                raise AssertionError("a write to the source")
            sent["content-length"] = str(size)
        search = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted((query or {}).items()))
        failures = []
        for pool in self._pools:
            try:
                response = self._ask(pool, method, quote(path), search, sent, body)
            except Unreachable as error:
                failures.append(error)
                continue
            with closing(response):
                yield response
            return
        self._unreachable_since = min(self._unreachable_since, time.monotonic())
        if time.monotonic() - self._unreachable_since > _PATIENCE:
            raise _StillUnreachable(str(failures[0]), failures[0].kind)
        raise failures[0]

    def _ask(self, pool: Pool, method: str, path: str, search: str, headers: Headers, body: Body) -> Response:
        spacing = getattr(self._this_thread, "spacing", 0)
        final: Headers = {**headers, "host": pool.host}
        if "authorization" not in headers:  # as an admin API's token is
            final = signed(self.access, method, path, search, final, spacing)
        try:
            response = pool.request(method, f"{path}?{search}" if search else path, final, body, _SILENCE)
            self._unreachable_since = math.inf
            if response.status < 300:
                return response
            with closing(response):
                response.reusable &= not body and response.status < 500
                raise Reply(response.status, as_xml(response.read())).error(self.hidden).during(self.name)
        except ProbeError as error:
            if error.kind == "connection" or error.status >= 500 or isinstance(error, Unreachable):
                self._pass_over(pool)
            # A refusal of a long body may arrive as a broken connection.
            refused = error.kind in ("denied", "connection") and not isinstance(error, Unreachable)
            if refused and spacing_matters(headers):
                self._this_thread.spacing = (spacing + 1) % len(SPACINGS)
                raise _Resign(str(error), error.kind, code=error.code, status=error.status) from None
            raise

    def _pass_over(self, pool: Pool) -> None:
        """A node may accept connections and serve nothing."""
        first, *others = self._pools
        if others and first is pool:
            self._pools = [*others, first]
            pool.drop_idle()
