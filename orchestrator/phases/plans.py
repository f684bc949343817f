"""What a command hands to `carry_out`: a job for each tenant and each shared service."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from orchestrator.model.generation import SharedService
from orchestrator.model.inventory import Endpoint
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.results import TenantChange
from orchestrator.phases.decide import Decisions
from orchestrator.planning.endpoints import endpoints
from orchestrator.planning.shared import plan_shared
from orchestrator.probes.watch import Watched
from orchestrator.rollout.steps import Job
from orchestrator.run import Run


@dataclass
class Plans:
    observation: Observation  # that they were made from
    jobs: dict[str, Job]
    described: dict[str, TenantChange] = field(default_factory=dict)  # as the result has them
    decisions: Decisions | None = None  # of a deploy: what to save, and which buckets and users to set up
    unread: dict[str, str] = field(default_factory=dict)  # why those could not be compared with the spec
    word: str | None = None  # that a person must type to consent
    agreed: bool = False  # they are a part of a plan that was shown, and has consent

    @property
    def changing(self) -> dict[str, Job]:
        return {name: job for name, job in self.jobs.items() if job.plan.changes}


def shared_job(run: Run, plans: Plans, service: SharedService, layout: Layout) -> Job:
    """It goes ahead without hosts that do not answer, or are in maintenance."""
    name, seen = service.name, plans.observation.seen_by(service.name)
    decided = plans.decisions.tenants if plans.decisions else {}
    tenants = run.project.lock | {other: each.instance.layout for other, each in decided.items()}
    planned = plan_shared(service, run.project.paths(name), layout, tenants, seen)
    serving = seen.hosts.keys() - seen.in_maintenance(name)
    return Job(planned, prove=proof_of(run, name, layout, serving, service.check))


def proof_of(
    run: Run, name: str, layout: Layout, hosts: Collection[str], check: Callable[[Endpoint], object]
) -> Callable[[], None]:
    """That a shared service serves, on those of these hosts that are its own."""
    at = {key: each for key, each in endpoints(layout, run.connections.inventory).items() if key[0] in hosts}
    tick = partial(run.reporter.tick, tenant=name)
    watched = Watched(name, layout, at, run.connections.hosts, run.connections.timeout, tick)
    return partial(watched.prove, check) if at else lambda: None
