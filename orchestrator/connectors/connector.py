"""What every way of reaching the host code offers."""

import socket
from collections.abc import Mapping
from typing import Any, BinaryIO, Protocol

from orchestrator.connectors.errors import Reply

Request = Mapping[str, Any]
Requests = Mapping[str, Request]  # by host
PING = {"op": "ping", "echo": None}
CHANGE_SECONDS = 3600  # long enough to purge a large drive


class Connector(Protocol):
    """Serves one host or several, and is thread-safe. A host that fails replies with a HostError."""

    def call(self, requests: Requests) -> dict[str, Reply]:
        """Reads and bookkeeping, which never queue behind a change or an upload."""

    def change(self, requests: Requests) -> dict[str, Reply]:
        """Orders, which may take long."""

    def upload(self, host: str, request: Request, file: BinaryIO) -> Reply: ...

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        """A connection to address:port as `host` sees it. Raises OSError or NoReply."""

    def close(self) -> None:
        """Ends what is under way, and starts nothing more."""


def dial_directly(address: str, port: int) -> socket.socket:
    direct = socket.create_connection((address, port), 5)
    direct.settimeout(None)
    return direct
