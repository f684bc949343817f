"""The checker's own requests to the engine beside it, and to the fronts of its peers."""

from __future__ import annotations

import socket
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from .request import Refused, as_bytes

if TYPE_CHECKING:
    from http.client import HTTPConnection

_TIMEOUT = 20.0
_KEPT_CONNECTIONS = 8
_PARTIAL_CHAIN = 0x80000  # trusts a certificate without its CA; Python 3.9 has no name for it
_own_certificates: set[str] = set()


def unavailable() -> Refused:
    """Clients try again after this, where a 403 would tell them that their keys are wrong."""
    return Refused("SlowDown", "The server cannot look up access keys at the moment. Try again.")


def over_tls(address: str, port: int, name: str, certificate: str) -> socket.socket:
    import ssl  # here, since loading it would delay every start

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # only the engine's own certificate is trusted
    context.load_verify_locations(certificate)
    with socket.create_connection((address, port), _TIMEOUT) as plain:
        return context.wrap_socket(plain, server_hostname=name)


def to_peer(address: str, port: int, certificate: str, timeout: float) -> socket.socket:
    """All of a tenant's nodes serve one certificate, so a peer must show what this node has, or had."""
    import ssl  # likewise

    with open(certificate) as chain:
        own, end, _ = chain.read().partition("-----END CERTIFICATE-----")
    _own_certificates.add(f"{own[own.index('-----BEGIN') :]}{end}\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= _PARTIAL_CHAIN
    context.load_verify_locations(cadata="".join(_own_certificates))
    with socket.create_connection((address, port), timeout) as plain:
        return context.wrap_socket(plain)


def over_unix(path: str) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(_TIMEOUT)
    try:
        link.connect(path)
    except OSError:
        link.close()
        raise
    return link


class EngineClient:
    def __init__(self, connect: Callable[[], socket.socket], kept: int = _KEPT_CONNECTIONS) -> None:
        self._connect, self._kept = connect, kept
        self._idle: deque[HTTPConnection] = deque()

    def send(
        self, method: str, target: str, headers: dict[str, str], content: bytes | None = None
    ) -> tuple[int, bytes]:
        from http.client import HTTPConnection, HTTPException  # likewise

        while True:
            try:
                connection, kept = self._idle.pop(), True
            except IndexError:
                connection, kept = HTTPConnection("localhost"), False
            try:
                if not kept:
                    connection.sock = self._connect()
                connection.request(
                    method, target, content, headers={k: as_bytes(v) for k, v in headers.items()}
                )
                reply = connection.getresponse()
                body = reply.read()
            except (OSError, HTTPException) as error:
                connection.close()
                if kept and not isinstance(error, socket.timeout):
                    continue  # the engine had closed it
                raise unavailable() from None
            if reply.will_close or len(self._idle) >= self._kept:
                connection.close()
            else:
                self._idle.append(connection)
            return reply.status, body


def garage_admin() -> EngineClient:
    """It keeps no connection, since Garage would wait 10 s for it when it stops."""
    return EngineClient(lambda: over_unix("admin.sock"), kept=0)
