"""Opens verified TLS connections to endpoints, directly or through SSH, and keeps a pool for each."""

import functools
import socket
import ssl
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.model.inventory import Endpoint
from orchestrator.s3.errors import ENDED, ProbeError, socket_error
from orchestrator.s3.pool import Pool
from orchestrator.s3.sockets import TIMEOUT, handshake, open_socket, tls_context

Dial = Callable[[str, str, int], socket.socket]

_TIMEOUT_BEFORE_TUNNEL = 2.0
_SILENCE_RECHECK = 30.0
# Idle connections to a thousand tenants would use up the usual limit of 1,024 open files.
_POOLS_KEPT = 64
_IDLE_PER_POOL = 4


class Presented(NamedTuple):
    when: float  # the connection was begun
    leaf: bytes  # DER


class Router:
    """Chooses afresh for each connection, so that a server's bad moment does not decide its route."""

    def __init__(self, dial: Dial | None, prefer_tunnel: Callable[[str], bool]) -> None:
        self._dial = dial
        self._prefer_tunnel = prefer_tunnel
        self._silent_since: dict[str, float] = {}  # addresses that dropped our packets
        self.presented: dict[Endpoint, Presented] = {}  # the latest of each
        self.tunnelled: dict[Endpoint, bool] = {}  # how each endpoint was last reached
        self._pools: dict[tuple[Endpoint, str | None], Pool] = {}  # the last used comes last
        self._lock = threading.Lock()
        self._closed = False

    def pool(self, endpoint: Endpoint, trust: str | None) -> Pool:
        with self._lock:
            kept = self._pools.pop((endpoint, trust), None)
            connect = functools.partial(self.connect, endpoint, trust)
            pool = self._pools[endpoint, trust] = kept or Pool(host_header(endpoint), connect, _IDLE_PER_POOL)
            if len(self._pools) > _POOLS_KEPT:
                oldest = self._pools.pop(next(iter(self._pools)))
                oldest.most_idle = 0  # its requests may finish
                oldest.drop_idle()
            return pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for pool in self._pools.values():
                pool.close()

    def connect(self, endpoint: Endpoint, trust: str | None) -> ssl.SSLSocket:
        if self._closed:
            raise ProbeError(ENDED)
        began, secured = time.monotonic(), self._connect(endpoint, tls_context(trust))
        self.presented[endpoint] = Presented(began, secured.getpeercert(binary_form=True) or b"")
        return secured

    def _connect(self, endpoint: Endpoint, context: ssl.SSLContext) -> ssl.SSLSocket:
        if self._dial is None or not endpoint.host:
            return self._direct(endpoint, context, TIMEOUT)
        if endpoint.address in self._silent_since or self._prefer_tunnel(endpoint.host):
            return self._tunnel_first(self._dial, endpoint, context)
        return self._direct_first(self._dial, endpoint, context)

    def _direct_first(self, dial: Dial, endpoint: Endpoint, context: ssl.SSLContext) -> ssl.SSLSocket:
        try:
            return self._direct(endpoint, context, _TIMEOUT_BEFORE_TUNNEL)
        except ProbeError as error:
            direct_error = error
        try:
            tunnel = self._tunnel(dial, endpoint, context)
        except ProbeError as error:
            raise _both_failed(endpoint, direct_error, error) from None
        if endpoint.address in self._silent_since or direct_error.kind == "tls":
            return tunnel
        try:  # the server may have begun to listen between the two tries
            direct = self._direct(endpoint, context, _TIMEOUT_BEFORE_TUNNEL)
        except ProbeError:
            return tunnel
        tunnel.close()
        return direct

    def _tunnel_first(self, dial: Dial, endpoint: Endpoint, context: ssl.SSLContext) -> ssl.SSLSocket:
        try:
            return self._tunnel(dial, endpoint, context)
        except ProbeError as error:
            tunnel_error = error
        # The host may only have been rebooting, and its sshd may forbid forwarding.
        since = self._silent_since.get(endpoint.address)
        if since is not None and time.monotonic() - since < _SILENCE_RECHECK:
            raise ProbeError(f"through {_tunnel_name(endpoint)}: {tunnel_error}", tunnel_error.kind)
        try:
            return self._direct(endpoint, context, _TIMEOUT_BEFORE_TUNNEL)
        except ProbeError as error:
            raise _both_failed(endpoint, error, tunnel_error) from None

    def _direct(self, endpoint: Endpoint, context: ssl.SSLContext, timeout: float) -> ssl.SSLSocket:
        try:
            plain = open_socket(endpoint.address, endpoint.port, timeout)
        except OSError as error:
            if isinstance(error, TimeoutError | socket.gaierror):
                self._silent_since[endpoint.address] = time.monotonic()
            raise socket_error(error) from None
        secured = handshake(plain, endpoint.name or endpoint.address, context)
        self._silent_since.pop(endpoint.address, None)
        self.tunnelled[endpoint] = False
        return secured

    def _tunnel(self, dial: Dial, endpoint: Endpoint, context: ssl.SSLContext) -> ssl.SSLSocket:
        try:
            plain = dial(endpoint.host, endpoint.address, endpoint.port)
        except OSError as error:
            raise socket_error(error) from None
        secured = handshake(plain, endpoint.name or endpoint.address, context)
        self.tunnelled[endpoint] = True
        return secured


def host_header(endpoint: Endpoint) -> str:
    return endpoint.url.removeprefix("https://").removesuffix(":443")


def _tunnel_name(endpoint: Endpoint) -> str:
    return "a port-forward" if "/" in endpoint.host else "SSH"  # a pod is TENANT/POD


def _both_failed(endpoint: Endpoint, direct: ProbeError, tunnel: ProbeError) -> ProbeError:
    if str(direct) == str(tunnel):
        return direct
    kind = tunnel.kind if tunnel.kind == "tls" else direct.kind
    return ProbeError(f"{direct}; through {_tunnel_name(endpoint)}: {tunnel}", kind)
