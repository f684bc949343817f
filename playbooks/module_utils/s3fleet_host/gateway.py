"""Steers a running gateway while nodes restart."""

from __future__ import annotations

import json
import socket

from . import lease
from .site import Json, Service, Site


def steer(site: Site, request: Json) -> Json:
    """Sets which nodes get no new requests, and for how long all new requests wait. Reports each node."""
    lease.check(site, request)
    with socket.socket(socket.AF_UNIX) as gateway:
        gateway.settimeout(15)
        try:
            gateway.connect(str(Service(site, request["tenant"], "gateway").runtime / "steer.sock"))
        except (FileNotFoundError, ConnectionRefusedError):
            return {"nodes": {}}  # not running, so it has no clients to protect
        gateway.sendall(json.dumps({"drain": request["drain"], "hold": request["hold"]}).encode() + b"\n")
        return {"nodes": json.load(gateway.makefile("rb"))}
