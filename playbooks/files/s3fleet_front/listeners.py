"""Listening sockets that pass from one Caddy to the next with no connection refused or reset."""

from __future__ import annotations

import ctypes
import errno
import socket
import struct
from contextlib import suppress

_SO_ATTACH_REUSEPORT_CBPF = 51
_BPF_RETURN = 0x06
_STALLED_DOWNLOAD_MS = 300_000  # the kernel then drops a client that takes no data
_NO_IPV6 = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


class CannotListen(SystemExit):
    """Unless it is caught, it ends the launcher with its message."""


def bound(address: str, shared: bool = True, interface: str | None = None) -> list[socket.socket]:
    """For `HOST:PORT`. No host means every address, and [::1] is left out where there is no IPv6."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0")
    found = []
    for family, kind, _, _, place in set(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)):
        try:
            listener = socket.socket(family, kind)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
            if family == socket.AF_INET6:
                listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            if interface and host not in ("127.0.0.1", "::1"):
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
            listener.bind(place)
        except OSError as error:
            if host != "::1" or error.errno not in _NO_IPV6:
                raise CannotListen(f"s3fleet cannot listen on {address}: {error.strerror}") from None
        else:
            found.append(listener)
    return found


def listening(address: str, interface: str | None) -> list[socket.socket]:
    found = bound(address, interface=interface)
    for listener in found:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_DOWNLOAD_MS)
        listener.listen(65535)
    return found


def send_connections_to(listener: socket.socket, index: int) -> None:
    """Of the sockets that share its address, oldest first, only that one gets new connections."""
    instruction = ctypes.create_string_buffer(struct.pack("HBBI", _BPF_RETURN, 0, 0, index))
    program = struct.pack("HP", 1, ctypes.addressof(instruction))
    with suppress(OSError):  # an emulated kernel deals them out instead, and the old socket may reset a few
        listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_REUSEPORT_CBPF, program)


def close(listener: socket.socket) -> None:
    """For Caddy's copy of it too."""
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RD)
    listener.close()
