"""Adds the edge to a command's plans: the service itself, and each tenant's route."""

from dataclasses import replace

from orchestrator.model.errors import Refusal
from orchestrator.model.orders import Services
from orchestrator.model.paths import EDGE, GATEWAY
from orchestrator.model.plan import Verify, Write
from orchestrator.model.results import TenantChange
from orchestrator.model.spec import PublicAccess
from orchestrator.model.wording import listed
from orchestrator.phases.edge import (
    EdgeDecision,
    edge_service,
    is_public,
    public_probe,
    running_settings,
    wanted_route,
)
from orchestrator.phases.plans import Plans, shared_job
from orchestrator.planning.domains import covers
from orchestrator.planning.publishing import dns_records, published, restricting, withdrawn
from orchestrator.planning.shared import plan_removal
from orchestrator.probes.public import held_certificates
from orchestrator.project import is_selected
from orchestrator.rollout.steps import Job
from orchestrator.run import Run
from orchestrator.tls import certificates


def add_edge(run: Run, plans: Plans) -> None:
    assert plans.decisions
    decision, seen = plans.decisions.edge, plans.observation.seen_by(EDGE)
    if decision:
        _add_routes(run, plans, decision)
    if decision and decision.layout:
        _add_service(run, plans, decision)
    elif plans.decisions.changes_edge and seen.installed(EDGE):
        plans.jobs[EDGE] = Job(plan_removal(EDGE, seen))
    if EDGE in plans.jobs:
        _refuse_for_others(run, plans)
    _report_unreached(run, plans)


def _add_routes(run: Run, plans: Plans, decision: EdgeDecision) -> None:
    assert plans.decisions
    seen, hosts = plans.observation, decision.reached
    names = [name for name in plans.jobs if run.project.spec.tenants[name].publish]
    held = held_certificates(run.connections.hosts, hosts, names) if decision.edge.spec.acme else {}
    serving = [host for host in hosts if host not in seen.in_maintenance(EDGE)]
    if names and (out := sorted(seen.in_maintenance(EDGE))):
        run.reporter.warn(f"The edge on {listed(out)} is in maintenance, so no tenant is tried there.")
    for name, job in plans.jobs.items():
        decided = plans.decisions.tenants[name]
        instance = decided.instance
        if not instance.tenant.publish:
            job.plan = withdrawn(
                job.plan, [host for host in seen.routes(name) if host in hosts], (Verify(final=True),)
            )
            continue
        route = wanted_route(run, decision, instance, decided.tls.trust, seen)
        failed = [host for host, found in held.items() if any(each.failure for each in found.get(name, ()))]
        job.plan = published(job.plan, route, hosts, seen, failed)
        job.public = public_probe(run, name, route.public, serving, instance.secrets, instance.tenant.region)
    if supplied := decision.edge.supplied:
        certified, spec = certificates.dns_names(supplied.certificate), decision.edge.spec
        virtual = (name for name, job in plans.jobs.items() if job.public and job.public.public.virtual)
        if bare := [name for name in virtual if not covers(certified, f"bucket.{spec.name_of(name)}")]:
            run.reporter.warn(
                f"The edge's certificate lacks *.TENANT.{spec.domain} for {listed(bare)}, so their clients "
                "must use path style. `domain: none` says that they do."
            )


def _add_service(run: Run, plans: Plans, decision: EdgeDecision) -> None:
    assert plans.decisions and decision.layout
    seen, layout, inventory = plans.observation.seen_by(EDGE), decision.layout, run.connections.inventory
    if not decision.reached:
        return
    job = plans.jobs[EDGE] = shared_job(run, plans, edge_service(run, decision, seen), layout)
    ports = {host: {"edge": layout.port_of(GATEWAY)} for host in layout.hosts if not inventory.local}
    addresses = [inventory.hosts[host].address for host in layout.hosts]
    plans.described[EDGE] = TenantChange(ports=ports, dns=dns_records(decision.edge.spec, addresses))
    job.plan = restricting(job.plan, _unplanned(run, plans), seen)


def _routed(plans: Plans) -> set[str]:
    return {
        name for host in plans.observation.installed(EDGE) for name in plans.observation.hosts[host].routes
    }


def _unplanned(run: Run, plans: Plans) -> dict[str, PublicAccess | None]:
    """The access that the spec gives to tenants that are stopped, skipped or gone."""
    assert plans.decisions
    wanted: dict[str, PublicAccess | None] = {}
    for name in sorted(_routed(plans) - plans.jobs.keys()):
        tenant, state = run.project.spec.tenants.get(name), plans.observation.state(name)
        is_gone = state in ("destroyed", "purging") or not (state or run.project.vault.has(name))
        if is_selected(name, plans.decisions.globs) and (tenant or is_gone):
            wanted[name] = tenant.access if tenant and tenant.publish else None
    return wanted


def _refuse_for_others(run: Run, plans: Plans) -> None:
    """With -t, the edge changes only in ways that leave the other tenants' routes as good as they were."""
    assert plans.decisions
    others = sorted(name for name in _routed(plans) if not is_selected(name, plans.decisions.globs))
    writes = (step for step in plans.jobs[EDGE].plan.steps if isinstance(step, Write))
    for host, order in (pair for step in writes for pair in step.orders.items() if others):
        staged = order[Services].stage.get(GATEWAY)
        if order[Services].remove or (
            staged and staged.settings != running_settings(plans.observation, host)
        ):
            problem = f"this change to the edge affects {listed(others)} too"
            raise Refusal.at(run.project.spec.title, problem, "deploy without -t", "usage")


def _report_unreached(run: Run, plans: Plans) -> None:
    """Tenants go ahead without such a host. The run fails if it could have had work there."""
    assert plans.decisions
    seen, wanted = plans.observation.seen_by(EDGE), plans.decisions.edge
    is_whole = plans.decisions.changes_edge and not plans.decisions.globs
    concerned = is_whole or any(is_public(run, name) for name in plans.decisions.tenants)
    for host in plans.decisions.silent_edges if concerned else ():
        if not (wanted and host in wanted.edge.hosts):
            run.reporter.warn(f"{host} has left the edge and does not answer, so it may still serve tenants.")
        elif found := seen.unreachable.get(host):
            run.reporter.fail(replace(found, problem=f"{found.problem}; the edge there keeps its old routes"))
