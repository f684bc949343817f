"""Which hosts need a tenant's certificate, and whether its running nodes would accept it."""

import hashlib
from collections.abc import Mapping

from orchestrator.model.observation import Observation
from orchestrator.model.orders import (
    Certificate,
    Services,
)
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.plan import Change
from orchestrator.model.secrets import ServerTls, pem_blocks
from orchestrator.planning.converge.host_setup import Planned
from orchestrator.planning.converge.units import Unit
from orchestrator.planning.generations import Key
from orchestrator.planning.goals import Goal


def plan_certificate(goal: Goal, observation: Observation, host: str) -> Planned:
    tls, found = goal.tls, observation.installed(goal.name).get(host)
    assert tls
    key_digest = hashlib.sha256(tls.key.encode()).hexdigest()
    if not found or (found.certificate, found.key_digest) != (tls.certificate, key_digest):
        roles = tuple(role for role in (SERVER, GATEWAY) if (host, role) in goal.generations)
        yield from (Certificate(tls), Services(reload=roles))
        if found and found.services:
            why = goal.renewal or "it is not the one that the tenant should serve"
            yield Change(host, f"reload a new certificate: {why}", reversible=False)
    elif not found.tls_protected:
        yield from (Certificate(tls), Change(host, "restore the owner and mode of its certificate and key"))


def is_trusted(tls: ServerTls, units: Mapping[Key, Unit]) -> bool:
    needed = pem_blocks(tls.trust)
    running = (unit.configured for (_, role), unit in units.items() if unit.serving and role == SERVER)
    return all(needed <= pem_blocks(found.trust) for found in running if found and found.trust)
