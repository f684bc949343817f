"""Tells a dead host from a slow one, well before a login to it would time out.

However busy a machine is, its kernel accepts a connection at once, and a running server says something
without starting a process, as sshd must. So a slow login is never enough to call a host dead.
"""

import errno
import socket
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Literal

from orchestrator.connectors import errors
from orchestrator.connectors.errors import HostError, NoReply
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.route import Route
from orchestrator.connectors.ssh.trust import FallBackToOpenSsh, TimedOut, Unreachable
from orchestrator.threads import in_background

Address = tuple[str, int]
Servers = Mapping[str, Sequence[Address]]  # by host
# What came of a connection: bytes or an end, a refusal, nothing once it was accepted, or nothing at all.
Sign = Literal["answered", "refused", "mute", "silent"]
_Dial = Callable[[Address, float], socket.socket]

_MOST_SERVERS = 2
_REQUEST = b"GET / HTTP/1.0\r\n\r\n"  # which a TLS port turns down at once


def is_dead(ssh: Sign, servers: Collection[Sign]) -> bool:
    """A silent server says nothing by itself, since a firewall may hide it from the controller."""
    if ssh in ("answered", "refused") or "answered" in servers:
        return False
    return "mute" in servers or (ssh == "silent" and "refused" not in servers)


def _knock(dial: _Dial, address: Address, seconds: float, request: bytes = b"") -> Sign:
    began = time.monotonic()
    try:
        link = dial(address, seconds)
    except (TimeoutError, TimedOut):
        return "silent"
    except OSError as error:
        return "silent" if error.errno == errno.EHOSTUNREACH else "refused"
    except (Unreachable, FallBackToOpenSsh):
        return "refused"
    with link:
        try:
            # Across a slow link, the answer takes as long as connecting did.
            connecting = time.monotonic() - began
            link.settimeout(max(seconds - connecting, 3 * connecting))
            link.sendall(request)
            link.recv(1)
        except OSError as error:
            return "mute" if isinstance(error, TimeoutError) else "answered"
    return "answered"


class RollCall:
    """`spoke` says whether a host's session has sent anything since the roll call began."""

    def __init__(
        self,
        access: Mapping[str, HostAccess],
        network: SshNetwork,
        servers: Servers,
        spoke: Callable[[str], bool],
    ) -> None:
        self._routes = {host: each.route for host, each in access.items() if each.route}
        self._network, self._servers, self._spoke = network, servers, spoke
        self._answered: set[str] = set()

    def verdict(self, host: str) -> HostError | None:
        """None unless it is dead. Takes up to a third of its SSH time-out."""
        route = self._routes.get(host)
        if not (route and (dial := self._dial_like(route))):
            return None
        seconds = route.timeout / 3

        def knock(address: Address, seconds: float, request: bytes = b"") -> Sign:
            if (sign := _knock(dial, address, seconds, request)) == "answered":
                self._answered.add(host)
            return sign

        addresses = self._servers.get(host, ())[:_MOST_SERVERS]
        servers = [in_background(partial(knock, address, seconds, _REQUEST)) for address in addresses]
        time.sleep(seconds / 3)
        if self._is_alive(host):  # sshd logs each connection that does not log in, so it is spared this one
            return None
        ssh = knock((route.hostname, route.port), seconds * 2 / 3)
        if not is_dead(ssh, [server.result() for server in servers]) or self._is_alive(host):
            return None
        behind_the_same = (other for other, its in self._routes.items() if its.jump is route.jump)
        if route.jump and not any(map(self._is_alive, behind_the_same)):
            return None  # the bastion may be what is slow
        return errors.unreachable(host, f"neither SSH nor any server on it answered in {seconds:.0f} s")

    def _is_alive(self, host: str) -> bool:
        return host in self._answered or self._spoke(host)

    def _dial_like(self, route: Route) -> _Dial | None:
        """From where its login starts. None if only the ssh program knows the way."""
        if route.program != "ssh" or route.config.keys() & {"bindaddress", "bindinterface"}:
            return None
        if not route.jump:
            return None if route.proxied else socket.create_connection
        try:
            bastion = self._network.paramiko.bastion(route.jump)
        except (FallBackToOpenSsh, Unreachable, NoReply, OSError):
            return None
        return lambda address, seconds: bastion.dial(*address, seconds)
