"""Has a tenant's hosts try each other's addresses, before any server listens there."""

from collections.abc import Sequence
from itertools import product

from orchestrator.model.errors import Faults
from orchestrator.model.generation import Instance
from orchestrator.model.observation import Observation
from orchestrator.planning.checks.peers import Attempt, called_ports, listeners, peer_faults
from orchestrator.platforms.hosts import Hosts


def check_peers(hosts: Hosts, instances: Sequence[Instance], observation: Observation) -> Faults:
    ports: dict[str, set[int]] = {}
    targets: dict[str, set[tuple[str, int]]] = {}
    listening: dict[str, set[str]] = {}
    for instance in instances:
        open_on, to_open = listeners(instance, observation)
        # A listener lasts only as long as its session.
        to_open = set(filter(hosts.has_session, to_open))
        listening[instance.tenant.name] = open_on | to_open
        for node, (port, callers) in product(instance.layout.nodes, called_ports(instance).items()):
            if node in to_open:
                ports.setdefault(node, set()).add(port)
            for host in callers:
                targets.setdefault(host, set()).add((instance.addresses[node], port))
    try:
        hosts.ask("listen", {host: {"ports": sorted(wanted)} for host, wanted in ports.items()}).complete()
        requests = {host: {"targets": sorted(to)} for host, to in targets.items()}
        replies = hosts.ask("reach", requests).complete()
    finally:
        hosts.ask("listen", {host: {"ports": []} for host in ports})
    attempts = {
        (host, found["address"], found["port"]): Attempt(**found)
        for host, reply in replies.items()
        for found in reply["attempts"]
    }
    faults = Faults()
    for instance in instances:
        faults.add(instance.tenant.name, peer_faults(instance, attempts, listening[instance.tenant.name]))
    return faults
