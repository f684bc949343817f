"""Garage's cluster layout: which nodes store data. Each role's tags say which host it is."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from orchestrator.engines.garage.admin.api import call, on_node
from orchestrator.engines.garage.rules import RPC
from orchestrator.model.inventory import url_host
from orchestrator.model.layout import Layout
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_HOST = "host="
_DRAINED = "drained"


@dataclass(frozen=True)
class Member:
    id: str
    up: bool
    stores: bool  # False from the start of its drain; it then only passes requests on
    drained: bool
    total_bytes: int
    used_bytes: int


def members(client: Client) -> dict[str, Member]:
    """By host, as the client's node sees them."""
    found = {}
    for node in call(client, "GetClusterStatus")["nodes"]:
        role, space = node["role"], node.get("dataPartition") or {"total": 0, "available": 0}
        if role and (host := _host_of(role)):
            stores, used = role["capacity"] is not None, space["total"] - space["available"]
            found[host] = Member(
                node["id"], node["isUp"], stores, _DRAINED in role["tags"], space["total"], used
            )
    return found


def _host_of(role: Any) -> str | None:
    return next((tag.removeprefix(_HOST) for tag in role["tags"] if tag.startswith(_HOST)), None)


def _role(host: str, node: str, capacity: int | None, *tags: str) -> dict[str, object]:
    return {"id": node, "zone": host, "capacity": capacity, "tags": [_HOST + host, *tags]}


def is_settled(client: Client) -> bool:
    """Whether the nodes have finished moving their metadata to the newest layout."""
    versions = call(client, "GetClusterLayoutHistory")["versions"]
    return not any(version["status"] == "Draining" for version in versions)


def _pass_over_the_dead(client: Client) -> None:
    """A layout settles only once each node has heard of it, and one that has left never will."""
    history = call(client, "GetClusterLayoutHistory")
    if history["minAck"] < history["currentVersion"]:
        with suppress(ProbeError):  # it refuses when the layout has just settled
            body = {"version": history["currentVersion"], "allowMissingData": False}
            call(client, "ClusterLayoutSkipDeadNodes", body)
        # After a power cut, its peers take a minute to call a node dead.
        raise ProbeError("a node has neither heard of the new layout nor been given up", status=503)


def _change(client: Client, roles: list[dict[str, object]]) -> None:
    if call(client, "GetClusterLayout")["stagedRoleChanges"]:
        call(client, "RevertClusterLayout", {})  # left by a run that was cut short, or by hand
    staged = call(client, "UpdateClusterLayout", {"roles": roles})
    call(client, "ApplyClusterLayout", {"version": staged["version"] + 1})


def _connect(layout: Layout, nodes: Mapping[str, Client], ids: Mapping[str, str], host: str) -> None:
    """By itself, a node waits half a minute before it calls a lost peer again."""
    up = {node["id"] for node in call(nodes[host], "GetClusterStatus")["nodes"] if node["isUp"]}
    if lost := [peer for peer in nodes if peer != host and ids[peer] not in up]:
        port = layout.ports[RPC]
        peers = [f"{ids[peer]}@{url_host(nodes[peer].endpoint.address)}:{port}" for peer in lost]
        for peer, result in zip(lost, call(nodes[host], "ConnectClusterNodes", peers), strict=True):
            if not result["success"]:
                raise ProbeError(f"{host} cannot reach {peer} on port {port}", "connection")


def assemble(layout: Layout, nodes: Mapping[str, Client]) -> None:
    """Gives each new node a role, and takes it from those that have left. Otherwise changes nothing."""
    ids = {host: str(on_node(client, "GetNodeInfo", "self")["nodeId"]) for host, client in nodes.items()}
    for host in nodes if len(nodes) > 1 else ():
        _connect(layout, nodes, ids, host)
    # A new or emptied node has no layout yet, and must not begin a rival one.
    views = {host: call(client, "GetClusterLayout") for host, client in nodes.items()}
    elder = max(views, key=lambda host: views[host]["version"])
    roles = {role["id"]: _host_of(role) for role in views[elder]["roles"]}
    allowed = {
        host: (pool.allowance or 0) * len(pool.directories) for pool in layout.pools for host in pool.hosts
    }
    changes = [
        _role(host, ids[host], allowed[host] or _capacity(client, ids[host]))
        for host, client in nodes.items()
        if ids[host] not in roles
    ]
    if layout.size:
        changes += _reweighed(views[elder]["roles"], allowed, joining=bool(changes))
    # A host has a new id only if `recover` could not read the one that it had.
    changes += [
        {"id": node, "remove": True}
        for node, host in roles.items()
        if host and (host not in layout.nodes or ids.get(host, node) != node)
    ]
    if changes:
        _change(nodes[elder], changes)
    if len(layout.nodes) > 1:
        _pass_over_the_dead(nodes[elder])


def _reweighed(roles: list[Any], allowed: Mapping[str, int], joining: bool) -> list[dict[str, object]]:
    """Data is spread by the ratios of the capacities, so those of a sized tenant must be its volumes'."""
    storing = [(host, role) for role in roles if role["capacity"] and (host := _host_of(role)) in allowed]
    ratios = [role["capacity"] / allowed[host] for host, role in storing if host] + [1] * joining
    if not ratios or max(ratios) < 1.01 * min(ratios):
        return []
    return [_role(host, role["id"], allowed[host]) for host, role in storing if host]


def _capacity(client: Client, node: str) -> int:
    for found in call(client, "GetClusterStatus")["nodes"]:
        if found["id"] == node and found.get("dataPartition"):
            return int(found["dataPartition"]["total"])
    raise ProbeError("it has not measured its drives yet", status=503)


def stop_storing(client: Client, hosts: Collection[str], drained: bool = False) -> None:
    """`drained` notes that the others are known to hold all of their data."""
    found = members(client)
    due = [host for host in hosts if found[host].stores or (drained and not found[host].drained)]
    if due:
        _change(client, [_role(host, found[host].id, None, *[_DRAINED] * drained) for host in due])
