"""Turns decisions into checked plans. Reads hosts and servers; writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.adapters.s3.network import Client
from orchestrator.model.errors import Problem, Refusal, collecting, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Change, Gate, Step, TenantPlan, Verify, Write
from orchestrator.model.provisioning import Provisioned
from orchestrator.planning import goals, preflight
from orchestrator.planning.converge import converge
from orchestrator.planning.drive_checks import drive_faults
from orchestrator.planning.goal import Goal
from orchestrator.planning.layouts import held_layout
from orchestrator.planning.maintenance import refuse_restarts
from orchestrator.planning.provisioning import plan_provisioning
from orchestrator.planning.takeover import plan_takeover
from orchestrator.targets.parallel import in_parallel
from orchestrator.targets.peer_check import check_peers
from orchestrator.targets.probing import Probe
from orchestrator.workflows.adopt.takeover import recheck
from orchestrator.workflows.certificates import expiry_warnings, has_expired_certificate
from orchestrator.workflows.deciding import Decision, Decisions
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.keeping_secrets import as_served
from orchestrator.workflows.reaching import probe_for


@dataclass(frozen=True)
class Proposal:
    plan: TenantPlan
    probe: Probe | None = None
    certificate: str | None = None
    provision: Callable[[], None] | None = None  # run once the servers are verified
    unread: str | None = None  # why its buckets and users could not be compared with the spec


def plan_goal(goal: Goal, observation: Observation, probe: Probe) -> TenantPlan:
    """Whether a restart disturbs anyone depends on who serves, which is asked only when it matters."""
    plan = converge(goal, observation)
    if plan.disruption != "none" and (idle := probe.idle_nodes()):
        plan = converge(goal, observation, idle)
    refuse_restarts(goal, plan)
    return plan


def roll_faults(plan: TenantPlan, probe: Probe) -> list[Problem]:
    """Refuses up front a rolling change that its first gate would stop. The gates have the last word."""
    ahead: list[Step] = []
    for step in plan.steps:
        if isinstance(step, Gate) and not step.whole:
            return []
        if isinstance(step, Gate):
            break
        ahead.append(step)
    else:
        return []
    if any(not isinstance(s, Write) or any(o.restart or o.tls for o in s.orders.values()) for s in ahead):
        return []  # the plan mends something first
    return wholeness_faults(probe, "a rolling restart")


def unwhole_nodes(probe: Probe) -> dict[str, str]:
    """What each probed node finds wrong with itself, or with the drives of the probed nodes."""
    probed = {None, *probe.addresses}
    partial = len(probe.nodes) < len(probe.layout.nodes)

    def check(client: Client) -> None:
        if probe.admin.service(client) != "read-write":
            raise ProbeError("it does not take writes")
        for drive in probe.admin.report(client).drives:
            if drive.state != "ok" and (not partial or drive.address in probed):
                raise ProbeError(f"drive {drive.path} of {drive.address} is {drive.state}")

    return {host: fault for (host, _), fault in probe.faults(probe.nodes, check).items()}


def wholeness_faults(probe: Probe, purpose: str) -> list[Problem]:
    fix = f"bring it back first; `s3fleet status -t {probe.name}` shows what is wrong"
    return [
        Problem(f"{probe.name} on {host}", f"{purpose} needs every node and drive, but {fault}", fix)
        for host, fault in unwhole_nodes(probe).items()
    ]


def check_hosts(fleet: Fleet, decisions: dict[str, Decision], everything: Decisions) -> None:
    observation = everything.observation
    instances = {name: decision.instance for name, decision in decisions.items()}
    found = preflight.check_hosts(fleet.spec, instances, observation)
    untried = []
    for name, instance in instances.items():
        held, layout = held_layout(name, fleet.lock, observation), instance.layout
        found.problems += drive_faults(
            name,
            instance.tenant.shared_drives,
            layout,
            everything.held[name],
            observation,
            everything.refill,
            () if everything.refill else observation.resting(name),
        )
        for host, installed in observation.installed(name).items():
            if installed.server and host not in layout.hosts and not layout.directories_on(host):
                found.warnings.append(
                    f"{host} was replaced, and held {name}'s keys: "
                    f"run `s3fleet rotate {name} --root --access-key --ca`."
                )
        found.warnings += preflight.tenant_warnings(instance)
        found.warnings += preflight.unordered_releases(instance, observation)
        found.warnings += expiry_warnings(fleet, name, decisions[name].tls.certificate, instance.secrets)
        proven = held and held.deployment_id and (held.hosts, held.ports) == (layout.hosts, layout.ports)
        if len(layout.hosts) > 1 and not proven and not layout.cluster:
            untried.append(instance)
    if untried:
        found.problems += check_peers(fleet.hosts, untried, observation)
    refuse_if(found.problems)
    for warning in found.warnings:
        fleet.reporter.warn(warning)


def _is_at_rest(name: str, decision: Decision, observation: Observation) -> bool:
    return observation.state(name) == "stopped" or set(decision.instance.layout.nodes) <= observation.resting(
        name
    )


def propose(fleet: Fleet, decisions: Decisions) -> dict[str, Proposal]:
    """Leaves out stopped tenants: they stay as they are until they are started."""
    observation = decisions.observation
    wanted = {
        name: d
        for name, d in decisions.tenants.items()
        if decisions.refill or not _is_at_rest(name, d, observation)
    }
    problems: list[Problem] = []
    for name, decision in wanted.items():
        if (held := decisions.held[name]) and held.awaits_takeover:
            with collecting(problems):
                decisions.observation = recheck(fleet, decision.instance, held, decisions.observation)
    refuse_if(problems)
    check_hosts(fleet, wanted, decisions)
    proposals: dict[str, Proposal] = {}
    fleet.network  # noqa: B018 - opened here, so that the threads below share one

    def propose_one(name: str) -> None:
        with collecting(problems):
            proposals[name] = _propose(fleet, wanted[name], decisions)

    in_parallel(propose_one, wanted, fleet.options.forks)
    refuse_if(problems)
    return dict(sorted(proposals.items()))


def _propose(fleet: Fleet, decision: Decision, decisions: Decisions) -> Proposal:
    instance, tls, observation = decision.instance, decision.tls, decisions.observation
    name, tenant, secrets = instance.tenant.name, instance.tenant, instance.secrets
    can_wait = not has_expired_certificate(fleet, name, observation)
    goal = goals.from_spec(instance, observation, tls, decision.renewal, can_wait)
    if decisions.refill:
        goal = goals.refilling(replace(goal, absent=frozenset()), decisions.held[name], observation)
    probe = probe_for(fleet, name, instance.layout, secrets, observation, tls.trust).without(goal.absent)
    # Until the change is made, the servers are where they were, with the keys that they had.
    newest = observation.newest(name)
    served = as_served(secrets, name, observation)
    before = probe_for(fleet, name, newest.layout, served, observation) if newest else probe
    before = before.without([*observation.resting(name), *observation.unreachable])
    taking_over = instance.layout.awaits_takeover
    plan = plan_takeover(goal, instance, observation) if taking_over else plan_goal(goal, observation, before)
    refuse_if(roll_faults(plan, before))

    def read(source: Probe) -> Provisioned:
        *others, last = (source.clients[key] for key in source.nodes)
        for client in others:
            try:
                return source.admin.read_provisioned(client, tenant, secrets)
            except ProbeError:
                continue
        return source.admin.read_provisioned(last, tenant, secrets)

    def provision() -> None:
        def attempt() -> None:
            steps = plan_provisioning(tenant, secrets, read(probe))
            refuse_if(list(steps.problems))
            probe.admin.provision(probe.clients[probe.nodes[0]], steps, secrets)

        probe.patiently(attempt)

    live = None
    if taking_over:
        what = (
            "then add its metrics user, and set up the spec's buckets and users; all others stay as they are"
        )
        plan = replace(plan, changes=(*plan.changes, Change(None, what, reversible=False)))
        return Proposal(plan, probe, tls.certificate, provision)
    if instance.layout.deployment_id:
        try:
            live = read(before)
        except ProbeError as error:
            if plan.changes:
                what = "then bring its buckets and users in line with the spec; they cannot be compared now"
                plan = replace(plan, changes=(*plan.changes, Change(None, what, reversible=False)))
            return Proposal(plan, probe, tls.certificate, provision, unread=str(error))
    access = plan_provisioning(tenant, secrets, live)
    if access.problems:
        raise Refusal(*access.problems)
    for warning in access.warnings:
        fleet.reporter.warn(f"{name}: {warning}")
    steps = plan.steps or ((Verify(final=True),) if access.changes else ())
    plan = replace(plan, changes=plan.changes + access.changes, steps=steps)
    return Proposal(plan, probe, tls.certificate, provision)
