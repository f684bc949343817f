"""`validate`: checks the spec and the inventory, connecting to nothing."""

from orchestrator.phases.drafts import draft_layouts
from orchestrator.phases.endpoints import summary
from orchestrator.planning.layout.pools import candidates
from orchestrator.run import Fleet


def validate(fleet: Fleet) -> None:
    used: set[str] = set()
    for name, layout in draft_layouts(fleet).items():
        tenant, locked = fleet.spec.tenants[name], fleet.lock.get(name)
        entry = summary(layout)
        if tenant.topology == "standalone" and not (locked and locked.nodes == layout.nodes):
            entry["pools"][tenant.pools[0].name]["hosts"] = list(candidates(tenant.pools[0], fleet.inventory))
        if layout.cluster:
            used.add(layout.cluster.via or "")
        else:
            used.update(layout.gateways, *(pool["hosts"] for pool in entry["pools"].values()))
        fleet.outcome.tenants[name] = entry
    fleet.outcome.extra["hosts"] = {
        name: {"address": host.address, "ssh_port": host.ssh_port, "user": host.user}
        for name, host in fleet.inventory.hosts.items()
        if name in used
    }
