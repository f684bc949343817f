"""HTTP over the router's connections. boto3, the admin SDK and plain requests all go through here."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from ssl import SSLEOFError, SSLSocket
from typing import Any

from urllib3 import BaseHTTPResponse, HTTPSConnectionPool, Timeout, exceptions
from urllib3.connection import HTTPSConnection

from orchestrator.model.inventory import Endpoint
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.routes import TIMEOUT, Router

# Idle connections to a thousand tenants would use up the usual limit of 1,024 open files.
_POOLS_KEPT = 64
_IDLE_PER_POOL = 4


class _RoutedConnection(HTTPSConnection):
    def __init__(self, *, open_socket: Callable[[], SSLSocket], **options: Any) -> None:
        super().__init__(**options)
        self._open_socket = open_socket

    def connect(self) -> None:
        self.sock = self._open_socket()
        self.is_verified = True


class _RoutedPool(HTTPSConnectionPool):
    ConnectionCls = _RoutedConnection


def http_error(error: exceptions.HTTPError) -> ProbeError:
    if isinstance(error, exceptions.TimeoutError):
        return ProbeError("no reply in time", "connection")
    return ProbeError("connection lost", "connection")


class Connections:
    def __init__(self, router: Router) -> None:
        self.router = router
        self._pools: OrderedDict[tuple[Endpoint, str | None], _RoutedPool] = OrderedDict()
        self._lock = threading.Lock()
        self._this_thread = threading.local()

    def send(
        self,
        endpoint: Endpoint,
        trust: str | None,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: Any,
        *,
        timeout: float,
        stream: bool = False,
    ) -> BaseHTTPResponse:
        """One request, with no redirect. Any HTTP status is a reply, not an error."""
        position = body.tell() if hasattr(body, "seek") else None
        self._this_thread.connected = False
        while True:
            try:
                return self._pool(endpoint, trust).urlopen(
                    method,
                    target,
                    body=body,
                    body_pos=position,
                    headers=headers,
                    retries=False,
                    redirect=False,
                    timeout=Timeout(connect=max(TIMEOUT, timeout), read=timeout),
                    preload_content=not stream,
                    decode_content=False,
                )
            except exceptions.HTTPError as error:
                # MinIO hangs up unannounced after some replies, such as refusing an anonymous GET.
                # A request that meets such a kept connection is sent again; on a new one it has failed.
                hung_up = any(isinstance(cause, ConnectionError | SSLEOFError) for cause in error.args)
                repeatable = position is not None or isinstance(body, bytes | None)
                if self._this_thread.connected or not (hung_up and repeatable):
                    raise http_error(error) from None

    def close(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def _connect(self, endpoint: Endpoint, trust: str | None) -> SSLSocket:
        self._this_thread.connected = True
        return self.router.connect(endpoint, trust)

    def _pool(self, endpoint: Endpoint, trust: str | None) -> _RoutedPool:
        with self._lock:
            pool = self._pools.pop((endpoint, trust), None) or _RoutedPool(
                endpoint.address,
                endpoint.port,
                maxsize=_IDLE_PER_POOL,
                open_socket=lambda: self._connect(endpoint, trust),
            )
            self._pools[endpoint, trust] = pool
            if len(self._pools) > _POOLS_KEPT:
                self._pools.popitem(last=False)  # it closes itself once its last request ends
            return pool
