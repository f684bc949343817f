"""`validate`: checks the spec and the inventory, connecting to nothing."""

from orchestrator.model.errors import Problem, collecting, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.planning.layouts import lay_out
from orchestrator.planning.pools import candidates
from orchestrator.workflows.certificates import supplied_tls
from orchestrator.workflows.endpoints import summary
from orchestrator.workflows.fleet import Fleet


def draft_layouts(fleet: Fleet) -> dict[str, Layout]:
    """Of the tenants that -t picks. All are laid out, since any two may clash."""
    names = fleet.select()
    layouts = lay_out(fleet.spec, fleet.spec.tenants, fleet.inventory, fleet.lock, None)
    problems: list[Problem] = []
    for name in names:
        tenant, locked = fleet.spec.tenants[name], fleet.lock.get(name)
        with collecting(problems):
            supplied_tls(fleet, tenant, layouts[name])
        source, pinned = tenant.binary, locked and locked.binary == tenant.binary
        if (
            source.kind == "path"
            and not (pinned or tenant.kubernetes)
            and not fleet.spec.resolve(source.location).is_file()
        ):
            problem = f"{source.location} does not exist"
            problems.append(Problem(tenant.where("binary"), problem, "paths start at the spec's folder"))
    refuse_if(problems)
    return {name: layouts[name] for name in names}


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
