"""Whether a tenant's hosts agree on each other's addresses, and can reach them."""

import ipaddress
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance
from orchestrator.model.observation import Observation
from orchestrator.planning.checks.distributions import opening


@dataclass(frozen=True)
class Attempt:
    address: str
    port: int
    ips: tuple[str, ...]
    own: bool  # one of the IPs is on the host that tried
    fault: str | None


def peer_faults(
    instance: Instance,
    attempts: Mapping[tuple[str, str, int], Attempt],
    listening: Collection[str],
    observation: Observation,
) -> list[Problem]:
    """`attempts` are by (host, address, port). Only a `listening` node's refusal means a firewall."""
    problems = []
    for node in instance.layout.nodes:
        endpoint = instance.endpoint(node)
        seen = {host: attempts[host, endpoint.address, endpoint.port] for host in instance.layout.hosts}
        where = f"{instance.tenant.name} on {node}"
        if fault := _address_fault(instance, node, seen):
            fix = f"set s3fleet_address for {node} in the inventory to an address that all its peers share"
            problems.append(Problem(where, f"its address {endpoint.address} {fault}", fix, "inventory"))
            continue
        for port, callers in called_ports(instance).items():
            cut_off = [
                f"{host} ({fault})"
                for host in callers
                if (fault := attempts[host, endpoint.address, port].fault)
                and (fault != "refused" or node in listening)
            ]
            if cut_off:
                problem = f"{endpoint.address} port {port} cannot be reached from {', '.join(cut_off)}"
                fix = f"open TCP port {port} between these hosts"
                if command := opening(observation.hosts[node], called_ports(instance)):
                    fix += f"; on {node}, `{command}` opens its ports to all"
                problems.append(Problem(where, problem, fix, "unreachable"))
    return problems


def called_ports(instance: Instance) -> dict[int, tuple[str, ...]]:
    """Each port of a node, and the hosts that call it."""
    layout = instance.layout
    between_nodes = engine_named(layout.engine).peer_ports if len(layout.nodes) > 1 else ()
    return {layout.ports["s3"]: layout.hosts} | {layout.ports[name]: layout.nodes for name in between_nodes}


def listeners(instance: Instance, observation: Observation) -> tuple[set[str], set[str]]:
    """The nodes whose ports are open already, and those where a stand-in may open them.

    Never where a server is installed on that port: it may be starting, and would find its port taken.
    """
    nodes, installed = instance.layout.nodes, observation.installed(instance.tenant.name)
    open_on = {node for node in nodes if called_ports(instance).keys() <= observation.hosts[node].listening}
    port = instance.layout.ports["s3"]
    starting = {
        host for host, found in installed.items() if found.server and found.layout.ports["s3"] == port
    }
    return open_on, set(nodes) - starting


def _routable(attempt: Attempt) -> set[str]:
    return {ip for ip in attempt.ips if not ipaddress.ip_address(ip).is_loopback}


def _address_fault(instance: Instance, node: str, seen: Mapping[str, Attempt]) -> str | None:
    if unresolved := [host for host, attempt in seen.items() if not attempt.ips]:
        return f"does not resolve on {', '.join(unresolved)}"
    if instance.layout.topology == "standalone":
        return None  # only its gateways call it, and they may go through NAT
    if looped := [host for host, attempt in seen.items() if not _routable(attempt)]:
        return f"resolves only to loopback on {', '.join(looped)}"
    if not seen[node].own:
        return f"is not one of {node}'s own, so the server could not tell which drives are its own"
    for host, attempt in seen.items():
        if not _routable(attempt) & _routable(seen[node]):
            return f"is {', '.join(seen[node].ips)} on {node}, but {', '.join(attempt.ips)} on {host}"
    return None
