"""`validate`: checks the spec and the inventory, connecting to nothing."""

from orchestrator.model.errors import refuse_if
from orchestrator.model.results import HostSummary, ValidateResult
from orchestrator.phases.drafts import draft_layouts
from orchestrator.planning.endpoints import summary
from orchestrator.planning.layout.pools import candidates
from orchestrator.run import Run, Selection


def validate(run: Run, request: Selection) -> ValidateResult:
    layouts, faults = draft_layouts(run, request.tenants)
    refuse_if(faults.problems)
    result, inventory = ValidateResult(), run.connections.inventory
    used: set[str] = set()
    for name, layout in layouts.items():
        tenant, locked = run.project.spec.tenants[name], run.project.lock.get(name)
        entry = result.tenants[name] = summary(layout)
        if tenant.topology == "standalone" and not (locked and locked.nodes == layout.nodes):
            entry.pools[tenant.pools[0].name].hosts = list(candidates(tenant.pools[0], inventory))
        if layout.cluster:
            used.add(layout.cluster.via or "")
        else:
            used.update(layout.gateways, *(pool.hosts for pool in entry.pools.values()))
    for host in (host for host in inventory.hosts.values() if host.name in used):
        result.hosts[host.name] = HostSummary(host.address, host.ssh_port, host.user)
    return result
