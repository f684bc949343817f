"""Steers a running HAProxy through its admin socket while nodes restart."""

from __future__ import annotations

import csv
import socket
import time

from . import lease
from .site import HostProblem, Json, Service, Site

_BACKEND = "nodes"


def _ask(service: Service, command: str) -> str:
    with socket.socket(socket.AF_UNIX) as admin:
        admin.settimeout(5)
        admin.connect(str(service.runtime / "admin"))
        admin.sendall(command.encode() + b"\n")
        return admin.makefile().read()


def _order(service: Service, command: str) -> None:
    """HAProxy answers only when it refuses."""
    if refusal := _ask(service, command).strip():
        raise HostProblem(f"HAProxy refused `{command}`: {refusal}", "use HAProxy 2.4 or later")


def _servers(service: Service) -> dict[str, dict[str, str]]:
    rows = csv.DictReader(_ask(service, f"show stat {_BACKEND} 4 -1").lstrip("# ").splitlines())
    return {row["svname"]: row for row in rows}


def steer(site: Site, request: Json) -> Json:
    """Sets which nodes get no new requests, and for how long all new requests wait. Reports each node."""
    lease.check(site, request)
    service = Service(site, request["tenant"], "gateway")
    try:
        for name, row in _servers(service).items():
            if (name in request["drain"]) != row["status"].startswith("DRAIN"):
                state = "drain" if name in request["drain"] else "ready"
                _order(service, f"set server {_BACKEND}/{name} state {state}")
        # A time, not a flag, so that the hold ends by itself if the controller dies.
        until = int(time.time()) + request["hold"] if request["hold"] else 0
        # HAProxy 2.6 counts `set var` as experimental. The mode lasts for this connection only.
        _order(service, f"experimental-mode on; set var proc.hold_until int({until})")
        servers = _servers(service)
    except (FileNotFoundError, ConnectionRefusedError):
        return {"nodes": {}}  # not running, so it has no clients to protect
    return {
        "nodes": {
            name: {"up": row["status"].startswith("UP"), "requests": int(row["scur"])}
            for name, row in servers.items()
        }
    }
