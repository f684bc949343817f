"""Puts plans into the outcome, and shows them."""

from dataclasses import asdict

from orchestrator.engines import engine_named
from orchestrator.model.observation import Observation
from orchestrator.model.plan import TenantPlan
from orchestrator.phases.decide import Decisions
from orchestrator.phases.endpoints import summary, urls
from orchestrator.phases.observe import layout_of
from orchestrator.phases.plan import Proposal
from orchestrator.planning.layout.capacity import outlook, zone_losses
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.run import Fleet


def report_plan(fleet: Fleet, plan: TenantPlan) -> None:
    entry = fleet.outcome.tenant(plan.name)
    entry.update(changes=list(map(asdict, plan.changes)), disruption=plan.disruption, diff=plan.diff)
    entry.setdefault("drift", []).extend(plan.drift)


def report(fleet: Fleet, decisions: Decisions, proposals: dict[str, Proposal]) -> None:
    for name in decisions.skipped:
        fleet.outcome.tenant(name).update(changes=[], drift=[], result="skipped")
    for name, decision in decisions.tenants.items():
        layout = decision.instance.layout
        entry = fleet.outcome.tenant(name)
        entry.update(summary(layout), **urls(layout, fleet.inventory), changes=[], drift=[])
        closed = engine_named(layout.engine).peer_ports if len(layout.nodes) == 1 else ()  # on loopback
        entry["ports"] = {
            host: {kind: port for kind, port in layout.ports_on(host).items() if kind not in closed}
            for host in layout.hosts
            if not layout.cluster
        }
        entry["zones"] = zone_losses(layout, fleet.inventory)
        before = held_layout(name, fleet.lock, decisions.observation)
        if before and [pool.name for pool in before.pools] != [pool.name for pool in layout.pools]:
            entry["resize"] = {
                "before": outlook(before, decisions.observation),
                "after": outlook(layout, decisions.observation),
            }
        if name in proposals:
            report_plan(fleet, proposals[name].plan)
        else:
            entry["result"] = "stopped"
    _report_strays(fleet, decisions.observation)
    fleet.outcome.tenants = dict(sorted(fleet.outcome.tenants.items()))
    fleet.reporter.show_plan(fleet.outcome.tenants)


def _report_strays(fleet: Fleet, observation: Observation) -> None:
    """Tenants that left the spec. Only `destroy` removes them."""
    for name in sorted({*observation.tenants, *fleet.lock} - fleet.spec.tenants.keys()):
        layout = layout_of(fleet, name, observation)
        hosts = [host for host, found in observation.installed(name).items() if found.services]
        if not fleet.is_selected(name) or layout is None:
            continue
        if hosts:
            note = f"it left the spec and is still on {', '.join(hosts)}; `s3fleet destroy {name}` removes it"
            fleet.outcome.tenant(name).update(changes=[], drift=[note], result="left-spec")
        elif missing := observation.missing(layout.hosts):
            fleet.reporter.warn(
                f"{name} left the spec, and may still run on {', '.join(missing)}: no answer."
            )
