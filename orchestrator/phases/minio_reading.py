"""Reads a hand-installed MinIO from its hosts, for `adopt` and again before its takeover."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from orchestrator.engines.minio.adoption import cluster
from orchestrator.engines.minio.adoption.node import Node, read_formats, read_node
from orchestrator.engines.minio.adoption.process import Unadoptable
from orchestrator.engines.minio.adoption.settings import Report
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Pool
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.unmanaged import UnmanagedService
from orchestrator.probes.old_minio import OldServer
from orchestrator.s3.errors import ProbeError

_T = TypeVar("_T")


def on_each(service: UnmanagedService, names: Collection[str], decide: Callable[[str], _T]) -> dict[str, _T]:
    faults: dict[tuple[str, str], list[str]] = {}

    def attempt(host: str) -> _T | None:
        try:
            return decide(host)
        except Unadoptable as fault:
            faults.setdefault(fault.args, []).append(host)
            return None

    decided = service.on_each(names, attempt)
    refuse_if([Problem(", ".join(hosts), *fault, "adoption") for fault, hosts in faults.items()])
    return {host: found for host, found in decided.items() if found is not None}


def read_nodes(service: UnmanagedService, names: Collection[str]) -> dict[str, Node]:
    return on_each(service, names, lambda host: read_node(service.units[host], service.files[host]))


def find_hosts(hosts: Hosts, nodes: Mapping[str, Node]) -> dict[str | None, str]:
    """As the server finds its own drives: by which names resolve to one of the host's addresses."""
    node = next(iter(nodes.values()))
    names = cluster.names_in(node)
    asked = {"targets": [(name, node.settings.port) for name in names]}
    replies = hosts.ask("reach", dict.fromkeys(nodes, asked)).complete()
    own = {host: [found["address"] for found in replies[host]["attempts"] if found["own"]] for host in nodes}
    return cluster.match_hosts(names, own)


def read_pools(
    service: UnmanagedService, nodes: Mapping[str, Node], named: Mapping[str | None, str]
) -> tuple[tuple[Pool, ...], str]:
    node = next(iter(nodes.values()))
    formats = on_each(
        service,
        nodes,
        lambda host: read_formats(cluster.paths_on(host, node, named), service.files[host]),
    )
    return cluster.build_pools(node, named, formats)


def read_report(hosts: Hosts, nodes: Mapping[str, Node]) -> Report:
    host, node = next(iter(nodes.items()))
    try:
        return OldServer(hosts, host, node).report()
    except ProbeError as error:
        problem, fix = f"{node.unit.name} is not fit to be taken over: {error}", "put that right first"
        if error.kind == "denied":
            problem = f"{node.unit.name} rejects the root keys that its settings give: {error}"
            fix = "restart it with MINIO_ROOT_USER and MINIO_ROOT_PASSWORD set, and root access on"
        elif error.kind == "connection":
            fix = "restart it, so that it runs with the certificate that its files have"
        raise Refusal(Problem(host, problem, fix, "adoption")) from None
