"""Which hosts need a tenant's certificate, and whether its running nodes would accept it."""

import hashlib
from collections.abc import Mapping

from orchestrator.model.observation import Installed
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.plan import Change, Order
from orchestrator.model.secrets import ServerTls, pem_blocks
from orchestrator.planning.converge.orders import Orders
from orchestrator.planning.converge.units import Unit
from orchestrator.planning.generations import Key
from orchestrator.planning.goals import Goal


def swap_certificates(
    goal: Goal, tls: ServerTls, installed: Mapping[str, Installed], units: Mapping[Key, Unit]
) -> tuple[Orders, list[Change]]:
    key_digest = hashlib.sha256(tls.key.encode()).hexdigest()
    orders, changes = Orders(), []
    for host in (host for host in goal.record.layout.hosts if host not in goal.absent):
        found = installed.get(host)
        if found and (found.certificate, found.key_digest) == (tls.certificate, key_digest):
            if not found.tls_protected:
                orders[host] = Order(tls=tls)
                changes.append(Change(host, "restore the owner and mode of its certificate and key"))
            continue
        roles = (role for role in (SERVER, GATEWAY) if (host, role) in goal.generations)
        orders[host] = Order(tls=tls, reload=tuple(role for role in roles if units[host, role].alive))
        if found and found.services:
            why = goal.renewal or "it is not the one that the tenant should serve"
            changes.append(Change(host, f"reload a new certificate: {why}", reversible=False))
    return orders, changes


def is_trusted(tls: ServerTls, units: Mapping[Key, Unit]) -> bool:
    needed = pem_blocks(tls.trust)
    running = (unit.configured for (_, role), unit in units.items() if unit.serving and role == SERVER)
    return all(needed <= pem_blocks(found.trust) for found in running if found and found.trust)
