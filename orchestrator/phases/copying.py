"""A deployed tenant, as commands that copy its objects reach it."""

from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire
from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import Endpoint, url_host
from orchestrator.model.layout import Layout
from orchestrator.model.paths import SERVER
from orchestrator.phases.clients import clients_for
from orchestrator.phases.external_endpoint import USUAL_PORTS
from orchestrator.phases.in_use import InUse, as_deployed
from orchestrator.probes.drive_search import DriveSearch, Search, hides_keys
from orchestrator.probes.server_search import ServerSearch
from orchestrator.run import Run


def host_header(endpoint: Endpoint, scheme: str = "https") -> str:
    host = url_host(endpoint.address.encode("idna").decode())
    return host if endpoint.port == USUAL_PORTS[scheme] else f"{host}:{endpoint.port}"


def tenant_store(run: Run, name: str, served: InUse, *, writable: bool) -> Store:
    clients = list(clients_for(run.connections, served.layout, served.as_root).values())
    if not clients:
        raise Refusal.at(name, "none of its hosts is in the inventory", "put them back there", "inventory")
    endpoints = [(host_header(client.endpoint), client.connect) for client in clients]
    return Store(Wire(name, endpoints, clients[0].access, writable=writable))


def drive_search(run: Run, name: str, layout: Layout) -> Search | None:
    """Leaving a tenant whose hosts are failing must stay possible, so it passes over them."""
    if not hides_keys(layout):
        return None
    connections, scope = run.connections, (name, layout, run.reporter.tick)
    if layout.platform.readable_drives:
        gone = set(layout.nodes) - set(connections.inventory.names)
        return DriveSearch(*scope, gone, tolerant=True, hosts=connections.hosts)
    clients = clients_for(connections, layout, as_deployed(run, name).as_root)
    nodes = {host: client for (host, role), client in clients.items() if role == SERVER}
    keys = engine_named(layout.engine).admin(layout, nodes).path_keys
    assert keys
    return ServerSearch(*scope, tolerant=True, keys=keys, clients=nodes, timeout=connections.timeout)
