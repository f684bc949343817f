"""`destroy`: removes a tenant's services. Its data, ports and secrets stay unless purged."""

from dataclasses import replace

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.observe import layout_of, report_unreachable, survey_one
from orchestrator.phases.plan import Proposal
from orchestrator.phases.takeover import await_old_service
from orchestrator.phases.taking_down import keep_last_keys, warn_of_survivors
from orchestrator.planning.checks.machines import removal_faults
from orchestrator.planning.lifecycle import plan_destroy, plan_pool_purge, retired_pool
from orchestrator.planning.records import standing_record
from orchestrator.planning.takeover import plan_giving_back
from orchestrator.run import Fleet


def destroy(fleet: Fleet, name: str, purge: bool) -> None:
    observation = survey_one(fleet, name, giving_back=True)
    if observation is None:
        return
    layout = layout_of(fleet, name, observation)
    if layout is None:
        if purge and fleet.store.has(name):
            problem = (
                "neither the lock file nor any host that answered knows of it, so only its secrets remain"
            )
            raise Refusal(
                Problem(name, problem, f"if it is gone for good, delete {fleet.store.path(name)}", "unsafe")
            )
        fleet.outcome.tenant(name)["result"] = "unchanged"
        return
    if layout.awaits_takeover and observation.installed(name):
        _call_takeover_off(fleet, name, layout, observation)
        return
    observation = _right_machines(fleet, name, layout, layout.hosts, observation)
    plan = plan_destroy(name, layout, observation, purge)
    if not purge:
        keep_last_keys(fleet, name, observation)
    if not plan.unreached:
        warn_of_survivors(fleet, name, layout, observation)
    if carry_out(fleet, observation, Proposal(plan), typed=name if purge else None) and purge:
        # In this order, a kill in between leaves a lock entry, from which a rerun finishes.
        fleet.store.delete(name)
        fleet.save_lock({other: kept for other, kept in fleet.lock.items() if other != name})
        _name_leftovers(fleet, layout, observation)
    if missing := observation.missing(layout.past_hosts):
        fleet.reporter.warn(f"{', '.join(missing)} did not answer, and may still hold files of {name}.")
    comes_back = purge or all(change.reversible for change in plan.changes)
    if name in fleet.spec.tenants and comes_back and not fleet.outcome.errors:
        sequel = "creates it anew, empty" if purge else "starts it again"
        fleet.reporter.notice(f"{name} is still in the spec, so the next deploy {sequel}.")


def _right_machines(
    fleet: Fleet, name: str, layout: Layout, hosts: tuple[str, ...], observation: Observation
) -> Observation:
    """Without those that are gone, since nothing is to be written to whatever has their address now."""
    gone = fleet.options.gone
    refuse_if(removal_faults(name, layout, hosts, gone, fleet.deployed, observation))
    if gone:
        fleet.reporter.warn(f"Nothing is stopped or deleted on {', '.join(gone)}.")
    return replace(observation, hosts={h: facts for h, facts in observation.hosts.items() if h not in gone})


def _call_takeover_off(fleet: Fleet, name: str, layout: Layout, observation: Observation) -> None:
    """The data is still the old unit's, so nothing is purged."""
    plan = plan_giving_back(name, Record(layout, 1, 1), observation)
    if carry_out(fleet, observation, Proposal(plan)):
        await_old_service(fleet, name, layout, (node for node in layout.nodes if node not in plan.unreached))
        fleet.reporter.notice(f"The old unit serves {name} again. Its data and the adoption are kept.")
    if plan.unreached:
        report_unreachable(fleet, observation, {name: sorted(plan.unreached)})


def _name_leftovers(fleet: Fleet, layout: Layout, observation: Observation) -> None:
    for host in (node for node in layout.nodes if node in observation.hosts):
        for directory in layout.directories_on(host):
            found = observation.hosts[host].directories[directory]
            if not found.empty and not (found.mark and found.mark.id == layout.id):
                fleet.reporter.warn(
                    f"{found.real_path} on {host} lacks the tenant's mark, so its files were left."
                )


def destroy_pool(fleet: Fleet, name: str, pool_name: str, purge: bool) -> None:
    """A retired pool's services went with the deploy that retired it, so only its directories are left."""
    observation = survey_one(fleet, name)
    if observation is None:
        return
    layout = standing_record(name, observation).layout
    pool = retired_pool(name, pool_name, layout)
    if not purge:
        fleet.outcome.tenant(name)["result"] = "unchanged"
        fleet.reporter.notice(f"Pool {pool_name} has no services left. --purge-data deletes its directories.")
        return
    left = tuple(host for host in pool.hosts if host not in layout.hosts)
    observation = _right_machines(fleet, name, layout, left, observation)
    gone = [host for host in observation.missing(pool.hosts) if host not in fleet.inventory.hosts]
    if silent := [h for h in observation.missing(pool.hosts) if h not in (*gone, *fleet.options.gone)]:
        report_unreachable(fleet, observation, {name: silent})
        return
    plan = plan_pool_purge(name, pool_name, observation)
    if carry_out(fleet, observation, Proposal(plan), typed=pool_name):
        fleet.save_lock({**fleet.lock, name: plan.record.layout})
        if gone:
            fleet.reporter.warn(f"{', '.join(gone)} left the inventory, so nothing was deleted there.")
