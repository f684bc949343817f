"""The edge on a host that leaves or returns."""

from dataclasses import replace
from functools import partial

from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.phases.clients import served_region
from orchestrator.phases.edge import greet, public_probe
from orchestrator.phases.plans import proof_of
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import as_deployed
from orchestrator.planning.maintenance import why_not_now
from orchestrator.probes.public import PublicProbe
from orchestrator.rollout.steps import Job
from orchestrator.run import Run
from orchestrator.threads import in_parallel


def _probes(run: Run, host: str, seen: Observation) -> list[PublicProbe]:
    """For the tenants that it has routes to, and whose servers all run."""
    probes, running = [], {at for at, found in seen.installed(EDGE).items() if found.anything_runs}
    for name, route in sorted(seen.hosts[host].routes.items()):
        newest, members = seen.newest(name), seen.members(name)
        if (
            route.public
            and newest
            and all(n in members and members[n].server_runs for n in newest.layout.nodes)
        ):
            try:
                secrets = required_secrets(run.project, name, seen)
            except Refusal as refusal:
                run.reporter.warn(f"{name} is not tried at the edge: {refusal.problems[0]}.")
                continue
            region = served_region(run.project, name, seen)
            probes.append(public_probe(run, name, route.public, running | {host}, secrets, region))
    return probes


def edge_risk(run: Run, host: str, seen: Observation) -> str | None:
    if (why := why_not_now(EDGE, host, seen)) or not seen.installed(EDGE)[host].anything_runs:
        return why

    def loss(probe: PublicProbe) -> str | None:
        if all(probe.fault(other) for other in probe.clients if other != host) and not probe.fault(host):
            return f"no other host of the edge serves {probe.name}"
        return None

    return next(filter(None, in_parallel(loss, _probes(run, host, seen), run.connections.forks)), None)


def edge_return(run: Run, host: str, seen: Observation) -> Job:
    goal = as_deployed(EDGE, seen)
    refuse_if(port_faults(EDGE, goal.record.layout, seen))
    plan = converge(replace(goal, absent=goal.absent - {host}), seen)
    check = partial(greet, run, seen.installed(EDGE)[host].trust)
    return Job(plan, prove=proof_of(run, EDGE, goal.record.layout, [host], check))


def prove_routes(run: Run, host: str, seen: Observation) -> None:
    def prove(probe: PublicProbe) -> None:
        tick = partial(run.reporter.tick, tenant=probe.name)
        run.reporter.fail(*probe.prove(host, run.connections.timeout, tick))

    if probes := _probes(run, host, seen):
        run.reporter.step(f"Proving S3 through the edge on {host}")
        in_parallel(prove, probes, run.connections.forks)
