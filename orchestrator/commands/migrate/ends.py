"""The two servers of a migration. The source's connection cannot write."""

import functools
from collections.abc import Mapping
from pathlib import Path

from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire, connect_unencrypted
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import Endpoint, url_host
from orchestrator.phases.clients import clients_for
from orchestrator.phases.external_endpoint import USUAL_PORTS, access_in, parse_url
from orchestrator.phases.in_use import as_deployed
from orchestrator.run import Run


def is_url(source: str) -> bool:
    return any(char in source for char in ":/@.")


def _host_header(endpoint: Endpoint, scheme: str = "https") -> str:
    host = url_host(endpoint.address.encode("idna").decode())
    return host if endpoint.port == USUAL_PORTS[scheme] else f"{host}:{endpoint.port}"


def tenant_store(run: Run, name: str, *, writable: bool) -> Store:
    run.project.require(name)
    served = as_deployed(run, name)
    clients = list(clients_for(run.connections, served.layout, served.as_root).values())
    if not clients:
        raise Refusal.at(name, "none of its hosts is in the inventory", "put them back there", "inventory")
    endpoints = [(_host_header(client.endpoint), client.connect) for client in clients]
    return Store(Wire(name, endpoints, clients[0].access, writable=writable))


def url_store(run: Run, url: str, ca_bundle: Path | None, environment: Mapping[str, str]) -> Store:
    fix = "give a tenant, or https://HOST[:PORT] and choose buckets with --bucket"
    scheme, endpoint = parse_url(url, "SOURCE", USUAL_PORTS, fix)
    access, token = access_in(environment, ca_bundle, "export the source's keys")
    host, connect = _host_header(endpoint, scheme), run.connections.network.client(endpoint, access).connect
    name = f"{scheme}://{host}"
    if scheme == "https":
        return Store(Wire(name, [(host, connect)], access, writable=False, token=token))
    if ca_bundle:
        raise Refusal.at("--ca-bundle", "an http:// source has no certificate", "use https://", "usage")
    run.reporter.warn(f"{name} is not encrypted: its objects and the access key cross the network openly.")
    plain = functools.partial(connect_unencrypted, endpoint.address, endpoint.port)
    return Store(Wire(name, [(host, plain)], access, writable=False, token=token))
