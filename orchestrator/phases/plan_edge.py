"""Adds the edge to a command's plans: the service itself, and each tenant's route."""

from dataclasses import replace

from orchestrator.model.errors import Refusal
from orchestrator.model.orders import Services
from orchestrator.model.paths import EDGE, GATEWAY
from orchestrator.model.plan import Verify, Write
from orchestrator.model.results import TenantChange
from orchestrator.model.wording import listed
from orchestrator.phases.edge import EdgeDecision, edge_hosts, edge_service, public_probe, wanted_route
from orchestrator.phases.plans import Plans, shared_job
from orchestrator.planning.domains import covers
from orchestrator.planning.publishing import dns_records, published, withdrawn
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
    _report_unreached(run, plans)


def _add_routes(run: Run, plans: Plans, decision: EdgeDecision) -> None:
    assert plans.decisions
    seen, hosts = plans.observation, decision.reached
    names = [name for name in plans.jobs if run.project.spec.tenants[name].publish]
    held = held_certificates(run.connections.hosts, hosts, names) if decision.edge.spec.acme else {}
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
        job.public = public_probe(run, name, route.public, hosts, instance.secrets, instance.tenant.region)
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
    routed = {name for host in seen.installed(EDGE) for name in seen.hosts[host].routes}
    others = sorted(name for name in routed if not is_selected(name, plans.decisions.globs))
    if others and _outdates_routes(job, plans):
        problem = f"this change to the edge needs new routes for {listed(others)} too"
        raise Refusal.at(decision.edge.spec.where(), problem, "deploy without -t", "usage")


def _outdates_routes(job: Job, plans: Plans) -> bool:
    installed = plans.observation.installed(EDGE)
    for step in job.plan.steps:
        for host, order in step.orders.items() if isinstance(step, Write) else ():
            if wanted := order[Services].stage.get(GATEWAY):
                service = installed[host].services.get(GATEWAY) if host in installed else None
                active = service and service.generation(service.active)
                if not active or active.settings != wanted.settings:
                    return True
    return False


def _report_unreached(run: Run, plans: Plans) -> None:
    """Tenants go ahead without such a host. The run fails if it could have had work there."""
    assert plans.decisions
    seen, wanted = plans.observation.seen_by(EDGE), plans.decisions.edge
    chosen = plans.decisions.tenants
    concerned = (plans.decisions.changes_edge and not plans.decisions.globs) or any(
        each.instance.tenant.publish or getattr(run.project.deployed.get(name), "public_url", None)
        for name, each in chosen.items()
    )
    for host in seen.missing(edge_hosts(run)) if concerned else ():
        if not (wanted and host in wanted.edge.hosts):
            run.reporter.warn(f"{host} has left the edge and does not answer, so it may still serve tenants.")
        elif found := seen.unreachable.get(host):
            run.reporter.fail(replace(found, problem=f"{found.problem}; the edge there keeps its old routes"))
