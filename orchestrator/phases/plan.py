"""Turns decisions into checked plans. Reads hosts and servers; writes nothing."""

from dataclasses import replace

from orchestrator.model.errors import Faults, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Plan, Write
from orchestrator.model.results import Change, TenantChange
from orchestrator.model.wording import listed
from orchestrator.phases.access import with_access_changes
from orchestrator.phases.certificates import choose_tls, has_expired_certificate
from orchestrator.phases.clear_data import count_clear
from orchestrator.phases.clients import aimed_at, probe_for
from orchestrator.phases.decide import Decision, Decisions
from orchestrator.phases.observe import layout_of
from orchestrator.phases.plan_edge import add_edge
from orchestrator.phases.plans import Plans
from orchestrator.phases.secrets import as_served, required_secrets
from orchestrator.planning import goals
from orchestrator.planning.backups import store_outages, with_backups
from orchestrator.planning.checks.drives import drive_faults
from orchestrator.planning.checks.hosts import port_faults, ports_to_open
from orchestrator.planning.checks.tenants import is_unguarded
from orchestrator.planning.checks.volumes import reservations
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.converge.units import steering_faults
from orchestrator.planning.durability import unsynced_drives
from orchestrator.planning.encryption import in_force
from orchestrator.planning.endpoints import summarised
from orchestrator.planning.goals import Goal
from orchestrator.planning.layout.capacity import outlook, zone_losses
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.maintenance import refuse_restarts
from orchestrator.planning.stored_data import data_faults
from orchestrator.planning.takeover import plan_takeover
from orchestrator.probes.probe import Probe, roll_faults
from orchestrator.project import is_selected
from orchestrator.rollout.steps import Job
from orchestrator.run import Run
from orchestrator.threads import in_parallel


def plan(run: Run, decisions: Decisions) -> Plans:
    """The way from what the hosts have to what was decided."""
    plans, faults = Plans(decisions.observation, {}, decisions=decisions), Faults()
    run.connections.network  # noqa: B018 - opened here, so that the threads below share one

    def plan_one(name: str) -> None:
        with faults.of(name):
            plans.jobs[name], unread = _plan_tenant(run, decisions.tenants[name], decisions)
            if unread:
                plans.unread[name] = unread

    in_parallel(plan_one, decisions.running, run.connections.forks)
    decisions.set_aside(run, faults)
    plans = replace(plans, jobs=dict(sorted(plans.jobs.items())), described=_describe(run, decisions))
    add_edge(run, plans)
    return plans


def as_plans(observation: Observation, *jobs: Job, word: str | None = None) -> Plans:
    """For a command that acts on what is deployed, and not on the spec."""
    refuse_if(fault for job in jobs for fault in steering_faults(job.plan, observation))
    return Plans(observation, {job.plan.name: job for job in jobs}, word=word)


def _plan_tenant(run: Run, decision: Decision, decisions: Decisions) -> tuple[Job, str | None]:
    instance, tls, observation = decision.instance, decision.tls, decisions.observation
    name, tenant, secrets = instance.tenant.name, instance.tenant, instance.secrets
    can_wait = not has_expired_certificate(run, name, observation)
    platform = run.connections.platforms.of(instance.layout)
    goal = goals.from_spec(instance, observation, platform.render, tls, decision.renewal, can_wait)
    goal = replace(goal, objects=platform.surroundings(instance, observation))
    if decisions.refill:
        goal = goals.refilling(replace(goal, absent=frozenset()), decisions.held[name], observation)
    probe = probe_for(run, name, instance.layout, secrets, observation, tls.trust)
    probe = replace(aimed_at(run.connections, probe, goal), guarded=not is_unguarded(tenant, instance.layout))
    # Until the change is made, the servers are where they were, with the keys that they had.
    newest = observation.newest(name)
    served = as_served(secrets, name, observation)
    before = probe_for(run, name, newest.layout, served, observation) if newest else probe
    before = before.without([*observation.in_maintenance(name), *observation.unreachable])
    taking_over = instance.layout.awaits_takeover
    planned = (
        plan_takeover(goal, instance, observation) if taking_over else _converge(goal, observation, before)
    )
    refuse_if(roll_faults(planned, before))
    if instance.layout.server_encrypts and not in_force(name, newest.layout if newest else None, observation):
        what = "encrypt all uploads from now on; refuse browser forms and batch jobs, which it cannot encrypt"
        planned = replace(planned, changes=(*planned.changes, Change(None, what, reversible=False)))
        if (
            newest
            and newest.layout.deployment_id
            and (warning := count_clear(run, newest.layout, observation).warning(name))
        ):
            run.reporter.warn(warning)

    planned, unread = with_access_changes(run.reporter, planned, decision, before)
    store = run.project.spec.store_of(name)
    planned = with_backups(planned, instance, tls.trust, store, run.connections.inventory, observation)
    run.reporter.fail(*store_outages(store, observation) if store else ())
    return Job(planned, probe, tls.certificate), unread


def _converge(goal: Goal, observation: Observation, probe: Probe) -> Plan:
    """Whether a restart disturbs anyone depends on who serves, which is asked only when it matters."""
    layout, wanted = goal.record.layout, goal.generations.values()
    at_stake = data_faults(goal.name, layout, wanted, observation, ())
    planned = converge(goal, observation, probe.idle_nodes() if at_stake else ())
    if planned.disruption != "none" and (idle := probe.idle_nodes()):
        planned = converge(goal, observation, idle)
    refuse_restarts(goal, planned)
    return planned


def _check_places(run: Run, goal: Goal, observation: Observation) -> None:
    name, layout = goal.name, goal.record.layout
    refuse_if(drive_faults(name, True, layout, layout, observation, bool(goal.refill), goal.absent))
    refuse_if(run.connections.platforms.of(layout).volume_faults(name, layout, layout, observation))
    refuse_if(port_faults(name, layout, observation))
    if goal.refill and (drives := unsynced_drives(name, layout, observation)):
        problem = f"as it is deployed, a power cut could undo its last writes to {listed(drives)}"
        fix = f"mount with `dirsync`, or run `s3fleet heal {name} --allow-downtime`, which changes that"
        raise Refusal.at(name, problem, fix, "unsafe")


def _refuse_uploads(planned: Plan, observation: Observation) -> None:
    if planned.uploads:
        problem = f"its binary is missing or was altered on {', '.join(planned.uploads)}"
        raise Refusal.at(planned.name, problem, goals.how_to_mend(planned.name, observation), "binary")


def plan_unproved(run: Run, goal: Goal, observation: Observation) -> Job:
    """Only the writes, which need no secrets. For a stopped tenant, which has no clients to spare."""
    _check_places(run, goal, observation)
    planned = converge(goal, observation, ())
    _refuse_uploads(planned, observation)
    return Job(replace(planned, steps=tuple(step for step in planned.steps if isinstance(step, Write))))


def plan_goal(run: Run, goal: Goal, observation: Observation) -> Job:
    name, layout = goal.name, goal.record.layout
    secrets = required_secrets(run.project, name, observation)
    _check_places(run, goal, observation)
    tenant = run.project.spec.tenants.get(name)
    if tenant and has_expired_certificate(run, name, observation):
        tls, renewal = choose_tls(run, tenant, layout, secrets, observation)
        goal = replace(goal, tls=tls, renewal=renewal)
    probe = aimed_at(run.connections, probe_for(run, name, layout, secrets, observation), goal)
    planned = _converge(goal, observation, probe)
    _refuse_uploads(planned, observation)
    refuse_if(roll_faults(planned, probe))
    return Job(planned, probe)


def _describe(run: Run, decisions: Decisions) -> dict[str, TenantChange]:
    """What a deploy's plan says of each tenant, besides its changes."""
    described = {name: TenantChange(result="skipped") for name in decisions.skipped}
    observation, inventory, running = decisions.observation, run.connections.inventory, decisions.running
    reserved = reservations({name: each.instance for name, each in running.items()}, observation)
    for name, decision in decisions.tenants.items():
        layout = decision.instance.layout
        entry = TenantChange(ports=_ports_to_open(layout), zones=zone_losses(layout, inventory))
        entry.result, entry.reservations = None if name in running else "stopped", reserved.get(name)
        before = held_layout(name, run.project.lock, observation)
        if before and _extent(before) != _extent(layout):
            entry.resize = {"before": outlook(before, observation), "after": outlook(layout, observation)}
        described[name] = summarised(entry, layout, inventory)
    return described | _strays(run, decisions)


def _extent(layout: Layout) -> object:
    return layout.size, [pool.name for pool in layout.pools]


def _ports_to_open(layout: Layout) -> dict[str, dict[str, int]]:
    return {host: ports_to_open(layout, host) for host in layout.hosts if layout.platform.own_ports}


def _strays(run: Run, decisions: Decisions) -> dict[str, TenantChange]:
    """Tenants that left the spec. Only `destroy` removes them."""
    observation, strays = decisions.observation, {}
    for name in sorted({*observation.tenants, *run.project.lock} - run.project.spec.tenants.keys()):
        layout = layout_of(run.project, name, observation)
        hosts = [host for host, found in observation.installed(name).items() if found.services]
        if not is_selected(name, decisions.globs) or layout is None or run.project.spec.names(name):
            continue
        if hosts:
            note = f"it left the spec and is still on {', '.join(hosts)}; `s3fleet destroy {name}` removes it"
            strays[name] = TenantChange(drift=[note], result="left-spec")
        elif missing := observation.missing(layout.hosts):
            run.reporter.warn(f"{name} left the spec, and may still run on {', '.join(missing)}: no answer.")
    return strays
