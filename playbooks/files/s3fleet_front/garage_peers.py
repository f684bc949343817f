"""Has Garage call a lost peer again. By itself it waits half a minute, and twice as long after each failure.

A node that a partition or a power cut has left without its peers would serve nothing for all that time.
"""

from __future__ import annotations

import json
import socket
import time
from contextlib import suppress

from .engine_client import EngineClient, over_unix
from .request import Refused

_PAUSE_SECONDS = 2.0


def _link() -> socket.socket:
    link = over_unix("admin.sock")
    link.settimeout(_PAUSE_SECONDS)  # a new call gets through sooner than one that met a partition
    return link


def keep_calling(peers: list[str], token: str) -> None:
    """Each of `peers` is ID@ADDRESS:PORT. Garage leaves alone those that it is connected to."""
    admin, headers = EngineClient(_link, kept=0), {"authorization": f"Bearer {token}"}
    while True:
        time.sleep(_PAUSE_SECONDS)
        with suppress(Refused):
            # This needs no token, each of which costs Garage a password hash.
            if b"fully operational" not in admin.send("GET", "/health", {})[1]:
                admin.send("POST", "/v2/ConnectClusterNodes", headers, json.dumps(peers).encode())
