"""Connections, with TLS verified."""

from __future__ import annotations

import functools
import socket
import ssl

from orchestrator.s3.errors import ProbeError, socket_error

TIMEOUT = 5.0
_PARTIAL_CHAIN = 0x80000  # Python 3.9 has no name for this flag


@functools.lru_cache(maxsize=128)
def tls_context(trust: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    context.verify_flags |= _PARTIAL_CHAIN  # an operator's CA may be an intermediate
    if trust is None:
        context.load_default_certs()
        return context
    try:
        # Bundles often carry comments in UTF-8, which `ssl` does not accept as PEM.
        context.load_verify_locations(cadata=trust.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise ProbeError("the CA bundle holds no readable certificate", "tls") from None
    return context


def open_socket(address: str, port: int, timeout: float) -> socket.socket:
    try:
        opened = socket.create_connection((address, port), timeout)
    except UnicodeError:
        raise OSError("the address is not a valid host name") from None
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened


def handshake(plain: socket.socket, name: str, context: ssl.SSLContext) -> ssl.SSLSocket:
    with plain:  # wrapping takes over the descriptor, so this closes it only on failure
        try:
            plain.settimeout(TIMEOUT)
            return context.wrap_socket(plain, server_hostname=name)
        except OSError as error:
            raise socket_error(error) from None
        except ValueError:
            raise ProbeError("the address is not a valid host name", "connection") from None


def connect_unencrypted(address: str, port: int) -> socket.socket:
    try:
        return open_socket(address, port, 10)
    except OSError as error:
        raise socket_error(error) from None


def connect_verified(address: str, port: int, trust: str | None) -> ssl.SSLSocket:
    return handshake(connect_unencrypted(address, port), address, tls_context(trust))
