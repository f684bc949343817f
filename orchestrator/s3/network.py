"""Hands out clients for tenants' endpoints, and owns their connections."""

from collections.abc import Callable
from typing import Self

from orchestrator.model.inventory import Endpoint
from orchestrator.model.secrets import Access
from orchestrator.s3.client import Client
from orchestrator.s3.routes import Dial, Router

__all__ = ["Client", "Network"]


class Network:
    """Thread-safe. `dial(host, address, port)` gives a socket over SSH or raises OSError."""

    def __init__(
        self, dial: Dial | None = None, prefer_tunnel: Callable[[str], bool] = lambda host: False
    ) -> None:
        self._router = Router(dial, prefer_tunnel)
        self._clients: dict[tuple[Endpoint, Access], Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A thread that is still running fails at its next request."""
        self._router.close()

    def client(self, endpoint: Endpoint, access: Access) -> Client:
        """Connects to nothing: a client finds its route when it is used."""
        return self._clients.setdefault((endpoint, access), Client(self._router, endpoint, access))
