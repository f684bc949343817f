"""`plan`: what a deploy would do."""

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.observation import Observation
from orchestrator.planning.capacity import outlook, zone_losses
from orchestrator.planning.layouts import held_layout
from orchestrator.targets.lease import held_by, is_dead
from orchestrator.workflows.applying import report_plan
from orchestrator.workflows.deciding import Decisions, decide
from orchestrator.workflows.endpoints import summary, urls
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.head_start import get_a_head_start
from orchestrator.workflows.proposing import Proposal, propose
from orchestrator.workflows.survey import known_tenants, layout_of, survey

CHANGES_FOUND = 3


def plan(fleet: Fleet, check: bool) -> None:
    names = known_tenants(fleet)
    get_a_head_start(fleet, names)
    observation = survey(fleet, names, strict=True)
    for facts in observation.hosts.values():
        if facts.lease and not is_dead(facts.lease):
            fleet.reporter.warn(f"{held_by('', facts.lease).problem}, so this plan may be out of date.")
    decisions = decide(fleet, [name for name in names if name in fleet.spec.tenants], observation)
    proposals = propose(fleet, decisions)
    report(fleet, decisions, proposals)
    for name, proposal in proposals.items():
        if proposal.unread and not proposal.plan.changes:
            problem = f"its buckets and users could not be read: {proposal.unread}"
            fleet.outcome.fail(Problem(name, problem, f"see `s3fleet status -t {name}`"))
    found = any(entry["changes"] or entry["drift"] for entry in fleet.outcome.tenants.values())
    if check and found and not fleet.outcome.errors:
        fleet.outcome.exit_code = CHANGES_FOUND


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
