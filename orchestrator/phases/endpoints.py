"""Where a tenant listens, and the summary of its layout that reports share."""

from orchestrator.engines import engine_named
from orchestrator.model.cluster import service_host, tenant_of
from orchestrator.model.events import Json
from orchestrator.model.inventory import Endpoint, Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.paths import GATEWAY, SERVER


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


def urls(layout: Layout, inventory: Inventory) -> Json:
    found = endpoints(layout, inventory)
    nodes = [endpoint.url for (_, role), endpoint in found.items() if role == SERVER]
    gateways = [endpoint.url for (_, role), endpoint in found.items() if role == GATEWAY]
    public = layout.cluster and layout.cluster.public_url
    return {"endpoint": public or next(iter(gateways + nodes), None), "endpoints": nodes}


def summary(layout: Layout) -> Json:
    engine = engine_named(layout.engine)
    tolerance = engine.tolerance(layout)
    return {
        "engine": layout.engine,
        "topology": layout.topology,
        "pools": {
            pool.name: {
                "hosts": list(pool.hosts),
                "drives": list(pool.directories),
                "set_size": pool.set_size,
                "parity": layout.parity,
            }
            for pool in layout.pools
        },
        "copies": None if engine.capabilities.parity else layout.parity + 1,
        "tolerated_host_failures": {"writes": tolerance.writes, "reads": tolerance.reads},
    }
