"""What a deploy's plan says of each tenant, besides its changes."""

from orchestrator.engines import engine_named
from orchestrator.model.layout import Layout
from orchestrator.model.results import TenantChange
from orchestrator.phases.decide import Decisions
from orchestrator.phases.observe import layout_of
from orchestrator.planning.endpoints import summarised
from orchestrator.planning.layout.capacity import outlook, zone_losses
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.project import is_selected
from orchestrator.run import Run


def describe(run: Run, decisions: Decisions) -> dict[str, TenantChange]:
    described = {name: TenantChange(result="skipped") for name in decisions.skipped}
    observation, inventory, running = decisions.observation, run.connections.inventory, decisions.running
    for name, decision in decisions.tenants.items():
        layout = decision.instance.layout
        entry = TenantChange(ports=_ports_to_open(layout), zones=zone_losses(layout, inventory))
        entry.result = None if name in running else "stopped"
        before = held_layout(name, run.project.lock, observation)
        if before and [pool.name for pool in before.pools] != [pool.name for pool in layout.pools]:
            entry.resize = {"before": outlook(before, observation), "after": outlook(layout, observation)}
        described[name] = summarised(entry, layout, inventory)
    return described | _strays(run, decisions)


def _ports_to_open(layout: Layout) -> dict[str, dict[str, int]]:
    closed = engine_named(layout.engine).peer_ports if len(layout.nodes) == 1 else ()  # on loopback
    return {
        host: {kind: port for kind, port in layout.ports_on(host).items() if kind not in closed}
        for host in layout.hosts
        if layout.platform.own_ports
    }


def _strays(run: Run, decisions: Decisions) -> dict[str, TenantChange]:
    """Tenants that left the spec. Only `destroy` removes them."""
    observation, strays = decisions.observation, {}
    for name in sorted({*observation.tenants, *run.project.lock} - run.project.spec.tenants.keys()):
        layout = layout_of(run.project, name, observation)
        hosts = [host for host, found in observation.installed(name).items() if found.services]
        if not is_selected(name, decisions.globs) or layout is None:
            continue
        if hosts:
            note = f"it left the spec and is still on {', '.join(hosts)}; `s3fleet destroy {name}` removes it"
            strays[name] = TenantChange(drift=[note], result="left-spec")
        elif missing := observation.missing(layout.hosts):
            run.reporter.warn(f"{name} left the spec, and may still run on {', '.join(missing)}: no answer.")
    return strays
