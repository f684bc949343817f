"""The hosts that an inventory gives, as far as planning needs to know them."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.model.spec import HostPattern

DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"


@dataclass(frozen=True)
class Host:
    name: str
    address: str  # for nodes and clients: s3fleet_address, else where SSH reaches it
    ssh_port: int | None = None  # None for the local host
    user: str | None = None
    zone: str | None = None  # s3fleet_zone


@dataclass(frozen=True)
class Inventory:
    hosts: Mapping[str, Host]  # those that a pattern matched or that were asked for by name
    matches: Mapping[HostPattern, tuple[str, ...]]
    names: tuple[str, ...] = ()  # every host in the inventory
    local: bool = False


def url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address


@dataclass(frozen=True)
class Endpoint:
    """One HTTPS listener of a tenant."""

    host: str  # the inventory name
    address: str
    port: int
    name: str | None = None  # what clients call it, where that is not the address

    @property
    def url(self) -> str:
        if self.name:
            return f"https://{self.name}:{self.port}".removesuffix(":443")
        return f"https://{url_host(self.address)}:{self.port}"
