"""Takes a batch of tenants through their steps. Their writes share each call to a host."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from orchestrator.model import Json
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.events import Reporter
from orchestrator.model.orders import Services
from orchestrator.model.plan import (
    AwaitRefill,
    Drain,
    Gate,
    Heal,
    Plan,
    Rebalance,
    Record,
    SetGatewayTraffic,
    Step,
    Verify,
    Write,
)
from orchestrator.model.results import Outcome
from orchestrator.platforms.base import Proof
from orchestrator.probes.catch_up import Incomplete, States
from orchestrator.probes.probe import Probe
from orchestrator.probes.public import PublicProbe
from orchestrator.probes.watch import Unhealthy
from orchestrator.rollout.moves.pools import drain, rebalance
from orchestrator.rollout.writer import Writer
from orchestrator.threads import in_parallel

# How long requests in flight get to finish. Held requests wait meanwhile, so a hold allows less.
_DRAIN_SECONDS = 60
_HOLD_DRAIN_SECONDS = 15
_RETURN_SECONDS = 5
# A hold ends by itself after this, should the controller die.
_HOLD_SECONDS = 90


@dataclass
class Job:
    """A plan, and how it fares."""

    plan: Plan
    probe: Probe | None = None  # None for a plan that only writes
    certificate: str | None = None  # what it must serve in the end
    prove: Callable[[], None] | None = None  # what a shared service has in place of a probe
    public: PublicProbe | None = None  # for a tenant that is published in the end
    problems: list[Problem] = field(default_factory=list)
    aside: list[Problem] = field(default_factory=list)  # they fail the command, but not the change
    suspects: frozenset[str] = frozenset()  # nodes that failed their probe
    switched: bool = False  # something was activated, so there may be something to undo
    change_at_fault: bool = False
    deployment_id: str | None = None
    began: bool = False  # its hosts took its lease and its binaries
    rolled_back: bool = False
    unpublished: bool = False  # it failed its probe at the edge
    verified: Record | None = None  # what its servers passed their probes with
    drives: States | None = None  # as they were when it last healed, or else before its first node stopped

    @property
    def outcome(self) -> Outcome:
        return "rolled-back" if self.rolled_back else "failed" if self.problems else "done"


def roll_out(
    writer: Writer, jobs: list[Job], reporter: Reporter, after_a_write: Callable[[], object] = lambda: None
) -> None:
    """A job that fails drops out with its problems; the others in the batch finish."""
    queues = {job.plan.name: deque(job.plan.steps) for job in jobs}

    def up_to_next_write(job: Job) -> Write | None:
        queue = queues[job.plan.name]
        while queue and not job.problems:
            step = queue.popleft()
            if isinstance(step, Write):
                return step
            try:
                _check(writer, job, step, queue, reporter)
            except Failure as failure:
                job.problems += failure.problems
                if isinstance(failure, Unhealthy) and not isinstance(step, Gate):
                    job.suspects, job.change_at_fault = failure.suspects, job.switched
        return None

    def next_writes() -> list[tuple[Job, Write]]:
        steps = in_parallel(up_to_next_write, jobs)
        return [(job, step) for job, step in zip(jobs, steps, strict=True) if step]

    while due := next_writes():
        for job, step in due:
            reporter.step(step.title, job.plan.name)
            job.switched |= any(o[Services].restart or o[Services].reload for o in step.orders.values())
        problems = writer.apply([(job.plan, step.orders) for job, step in due])
        after_a_write()
        for job, step in due:
            # A store that is down must not hold up a change such as revoking a user.
            (job.aside if step.is_for_backups else job.problems).extend(problems.get(job.plan.name, []))
            job.change_at_fault = job.switched and bool(job.problems) and not step.is_route


def _check(writer: Writer, job: Job, step: Step, later: Iterable[Step], reporter: Reporter) -> None:
    name, probe = job.plan.name, job.probe
    if isinstance(step, SetGatewayTraffic):
        places = ["gateway"] * bool(job.plan.record.layout.gateways) + ["edge"] * bool(job.plan.edges)
        if places and (step.hold or step.drain):
            doing = "holding new requests" if step.hold else f"draining {', '.join(step.drain)}"
            reporter.step(f"{doing} at the {' and the '.join(places)}", name)
        steer(writer, job.plan, step, lambda text: reporter.tick(text, name))
        return
    if job.prove:
        job.prove()
        return
    assert probe is not None
    match step:
        case Drain():
            reporter.step(f"draining pool {step.pool}", name)
            drain(probe, step, reporter)
        case Rebalance():
            reporter.step("rebalancing", name)
            rebalance(probe, step, reporter)
        case Verify(final=final):
            probe = probe.without([step.without or ""])
            if not final:
                reporter.step("waiting for S3 through every node", name)
            job.deployment_id = probe.verify(final, job.certificate if final else None)
            if final and len(probe.nodes) > 1 and not job.plan.record.layout.deployment_id:
                # A new node takes writes for some seconds without a peer's drive, and no heal follows.
                reporter.step("waiting until every node sees every drive", name)
                probe.await_redundancy()
        case Gate(node=node):
            reporter.step(f"checking that {node} is safe to stop", name)
            if (staying := probe if step.whole else probe.without([node])).await_redundancy():
                staying.heal()  # or what lacks a shard would read as missing once this node stops
            probe.await_safe_to_stop(node)
            job.drives = job.drives or probe.drive_states()
        case Heal():
            reporter.step("waiting until every node sees every drive, then healing", name)
            if not step.after_restart:
                probe.assemble()  # a run that was cut short may have started a node, and not made it a member
            _heal(job, probe, step, later, reporter, writer.leases.proof)
        case AwaitRefill():
            reporter.step("waiting until the drives that stay are whole", name)
            staying = probe.without(set(probe.layout.hosts) - set(step.nodes))
            if step.mend:
                staying.mend()
                staying.heal_hidden()  # the Heal that follows names what is left
            else:
                staying.await_refilled()


def _heal(
    job: Job, probe: Probe, step: Heal, later: Iterable[Step], reporter: Reporter, proof: Proof
) -> None:
    more = any(isinstance(other, Heal) for other in later)
    hidden = None
    # A roll still ends, so that no key's state holds up a change such as revoking a user.
    unhealed = job.aside if step.after_restart else job.problems

    def heal() -> None:
        nonlocal hidden
        # Before it heals, so that the next heal takes in a multipart upload that ends meanwhile.
        before, job.drives = job.drives, probe.drive_states() if more or job.drives else None
        if step.after_restart and before and job.drives:
            try:
                hidden = probe.catch_up(before, job.drives, proof)
                return
            except Incomplete as reason:
                reporter.step(f"healing every object: {reason}", job.plan.name)
        probe.heal(step.after_restart)
        unhealed.extend(filter(None, [probe.mend_headers(proof)]))

    probe.mend(heal)
    # A write misses only the node that is down, so a roll need not see to hidden keys after each one.
    if not (step.after_restart and more):
        unhealed.extend(filter(None, [probe.heal_hidden(hidden)]))


def steer(writer: Writer, plan: Plan, step: SetGatewayTraffic, tick: Callable[[str], None]) -> None:
    layout = plan.record.layout
    gateways = [host for host in (*layout.gateways, *plan.edges) if host not in plan.unreached]

    def send(drain: tuple[str, ...], hold: bool) -> list[tuple[str, Json]]:
        return writer.platforms.hosts.steer(
            writer.leases.proof, plan.name, gateways, drain, _HOLD_SECONDS * hold
        )

    if step.hold or step.drain:
        deadline = time.monotonic() + (_HOLD_DRAIN_SECONDS if step.hold else _DRAIN_SECONDS)
        while busy := sum(
            node["requests"] for name, node in send(step.drain, step.hold) if step.hold or name in step.drain
        ):
            if time.monotonic() > deadline:
                break
            tick(f"letting {busy} requests finish")
            time.sleep(0.05)
        return
    # Held requests go on only once the gateway's own checks have seen the nodes return.
    deadline = time.monotonic() + _RETURN_SECONDS
    # It may still list nodes that have just been replaced or retired.
    awaited = set(layout.nodes) - set(step.away)
    while (
        not all(node["up"] or name not in awaited for name, node in send((), step.held))
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    if step.held:
        send((), False)
