"""Whether the nodes of a tenant can find and reach each other, before any of them runs."""

from __future__ import annotations

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from .site import Json, Site

_listeners: list[socket.socket] = []


def listen(site: Site, request: Json) -> Json:
    """Holds exactly these ports open. Without a listener, a firewall's refusal looks like a free port."""
    while _listeners:
        _listeners.pop().close()
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    for port in request["ports"]:
        with suppress(OSError):  # in use, so something answers there already
            _listeners.append(
                socket.create_server(("", port), family=family, dualstack_ipv6=both, backlog=512)
            )
    return {}


def _is_own(ip: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((ip, 0))
            # Sends nothing. With ip_nonlocal_bind, only this needs the address to be ours.
            probe.connect((ip, 9))
    except OSError:
        return False
    return True


def _try(target: tuple[str, int]) -> Json:
    address, port = target
    result: Json = {"address": address, "port": port, "ips": [], "own": False, "fault": None}
    try:
        result["ips"] = sorted({str(info[4][0]) for info in socket.getaddrinfo(address, port)})
        result["own"] = any(map(_is_own, result["ips"]))
        socket.create_connection(target, timeout=3).close()
    except ConnectionRefusedError:
        result["fault"] = "refused"
    except OSError as error:
        result["fault"] = error.strerror or "timed out"
    return result


def reach(site: Site, request: Json) -> Json:
    with ThreadPoolExecutor(64) as pool:
        return {"attempts": list(pool.map(_try, map(tuple, request["targets"])))}
