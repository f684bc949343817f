"""Where a tenant listens, and the summary of its layout that reports share."""

from dataclasses import replace
from typing import TypeVar

from orchestrator.engines import engine_named
from orchestrator.model.cluster import service_host, tenant_of
from orchestrator.model.inventory import Endpoint, Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.results import LayoutSummary, PoolSummary, TenantSummary

Entry = TypeVar("Entry", bound=TenantSummary)


def endpoints(layout: Layout, inventory: Inventory) -> dict[tuple[str, str], Endpoint]:
    """By host and role, nodes first. A host that has left the inventory has no address, so no endpoint."""
    listeners = [(host, SERVER, "s3") for host in layout.nodes]
    listeners += [(host, GATEWAY, "gateway") for host in layout.gateways]
    if layout.cluster:  # its Service is its gateway
        listeners.append((service_host(tenant_of(layout.nodes[0])), GATEWAY, "service"))
    return {
        (host, role): Endpoint(host, inventory.hosts[host].address, layout.ports[port])
        for host, role, port in listeners
        if host in inventory.hosts
    }


def peer_addresses(layout: Layout, inventory: Inventory) -> dict[str, str]:
    """By host: where the tenant's other hosts call it."""
    known = (host for host in layout.hosts if host in inventory.hosts)
    return {host: inventory.hosts[host].address for host in known} | layout.peer_names


def urls(layout: Layout, inventory: Inventory) -> tuple[str | None, list[str]]:
    """The one for clients, and each node's."""
    found = endpoints(layout, inventory)
    nodes = [endpoint.url for (_, role), endpoint in found.items() if role == SERVER]
    gateways = [endpoint.url for (_, role), endpoint in found.items() if role == GATEWAY]
    public = layout.cluster.public_url if layout.cluster else None
    return public or next(iter(gateways + nodes), None), nodes


def reads_stop_with_writes(layout: Layout) -> bool:
    """A pod that may have missed writes has no front, so its Service must keep clients from wrong answers."""
    alone = (replace(layout, pools=(pool,)) for pool in layout.pools if layout.cluster)
    return any(engine_named(layout.engine).tolerance(each).writes > 0 for each in alone)


def summary(layout: Layout) -> LayoutSummary:
    engine = engine_named(layout.engine)
    pools = {
        pool.name: PoolSummary(list(pool.hosts), list(pool.directories), pool.set_size, layout.parity)
        for pool in layout.pools
    }
    copies = None if engine.capabilities.parity else layout.parity + 1
    spare = engine.tolerance(layout)
    spare = replace(spare, reads=spare.writes) if reads_stop_with_writes(layout) else spare
    return LayoutSummary(layout.engine, layout.topology, pools, copies, spare)


def summarised(entry: Entry, layout: Layout, inventory: Inventory) -> Entry:
    entry.layout = summary(layout)
    entry.endpoint, entry.endpoints = urls(layout, inventory)
    return entry
