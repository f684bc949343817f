"""`destroy`: removes a tenant's services. Its data, ports and secrets stay unless purged."""

from dataclasses import dataclass, replace

from orchestrator.model.errors import Failure, Refusal, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record
from orchestrator.model.results import Change, ChangeResult, TenantChange
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.observe import layout_of, observe_one, unreachable_problems
from orchestrator.phases.plan import as_plans
from orchestrator.phases.preflight import warn_of_survivors
from orchestrator.phases.secrets import keep_last_keys
from orchestrator.phases.takeover import await_old_service
from orchestrator.planning.checks.machines import removal_faults
from orchestrator.planning.lifecycle import plan_destroy, plan_pool_purge, retired_pool
from orchestrator.planning.records import standing_record
from orchestrator.planning.takeover import plan_giving_back
from orchestrator.rollout.steps import Job
from orchestrator.run import ChangeRequest, Run
from orchestrator.services.backup import folder_name


@dataclass(frozen=True)
class Destroy(ChangeRequest):
    tenant: str
    pool: str | None = None
    purge_data: bool = False
    gone: tuple[str, ...] = ()  # hosts whose machines are gone for good

    @property
    def words(self) -> list[str]:
        return ["destroy"] if self.pool is None else ["destroy", "--pool", self.pool]


def destroy(run: Run, request: Destroy) -> ChangeResult:
    if request.pool is not None:
        return _destroy_pool(run, request, request.pool)
    name, purge = request.tenant, request.purge_data
    observation = observe_one(run, name, removing=True, gone=request.gone)
    layout = layout_of(run.project, name, observation)
    if layout is None:
        if purge and run.project.vault.has(name):
            problem = (
                "neither the lock file nor any host that answered knows of it, so only its secrets remain"
            )
            fix = f"if it is gone for good, delete {run.project.vault.path(name)}"
            raise Refusal.at(name, problem, fix, "unsafe")
        return ChangeResult({name: TenantChange(result="unchanged")})
    if layout.awaits_takeover and observation.installed(name):
        return _call_takeover_off(run, request, layout, observation)
    observation = _right_machines(run, request, layout, layout.hosts, observation)
    plan = plan_destroy(name, layout, observation, purge)
    if purge and _had_backups(run, name, layout):
        plan = replace(plan, changes=(*plan.changes, Change(None, "keep its backups, and their key")))
    if not purge:
        keep_last_keys(run.project, name, observation)
    if not plan.unreached:
        warn_of_survivors(run.reporter, name, layout, observation)
    result = carry_out(run, request, as_plans(observation, Job(plan), word=name if purge else None))
    if result.tenants[name].succeeded and purge:
        # In this order, a kill in between leaves a lock entry, from which a rerun finishes.
        _keep_backups(run, name, layout)
        run.project.vault.delete(name)
        run.project.save_lock({other: kept for other, kept in run.project.lock.items() if other != name})
        _name_leftovers(run.reporter, layout, observation)
    if missing := observation.missing(layout.past_hosts):
        run.reporter.warn(f"{', '.join(missing)} did not answer, and may still hold files of {name}.")
    comes_back = purge or all(change.reversible for change in plan.changes)
    if run.project.spec.names(name) and comes_back and not run.reporter.errors:
        sequel = "creates it anew, empty" if purge else "starts it again"
        run.reporter.notice(f"{name} is still in the spec, so the next deploy {sequel}.")
    return result


def _had_backups(run: Run, name: str, layout: Layout) -> bool:
    return bool(layout.rclone or run.project.lock.get(name, layout).rclone or run.project.spec.store_of(name))


def _keep_backups(run: Run, name: str, layout: Layout) -> None:
    vault = run.project.vault
    key = vault.keep_backup_key(name) if _had_backups(run, name, layout) and vault.has(name) else None
    if (path := vault.kept_path(name)).exists():
        where = f"in {folder_name(key.key)} of store {' and '.join(key.stores)}" if key else "in their store"
        run.reporter.notice(
            f"{name}'s backups stay {where}, and nothing prunes them now. "
            f"Commit {path.parent.name}/{path.name}, which has their key. "
            f"`s3fleet restore TENANT --from {name}` brings them back."
        )


def _right_machines(
    run: Run, request: Destroy, layout: Layout, hosts: tuple[str, ...], observation: Observation
) -> Observation:
    """Without those that are gone, since nothing is to be written to whatever has their address now."""
    name, gone = request.tenant, request.gone
    refuse_if(removal_faults(name, layout, hosts, gone, run.project.deployed, observation))
    if gone:
        run.reporter.warn(f"Nothing is stopped or deleted on {', '.join(gone)}.")
    return replace(observation, hosts={h: facts for h, facts in observation.hosts.items() if h not in gone})


def _call_takeover_off(run: Run, request: Destroy, layout: Layout, observation: Observation) -> ChangeResult:
    """The data is still the old unit's, so nothing is purged."""
    plan = plan_giving_back(name := request.tenant, Record(layout, 1, 1), observation)
    result = carry_out(run, request, as_plans(observation, Job(plan)))
    if result.tenants[name].succeeded:
        await_old_service(run, name, layout, (node for node in layout.nodes if node not in plan.unreached))
        run.reporter.notice(f"The old unit serves {name} again. Its data and the adoption are kept.")
    run.reporter.fail(*unreachable_problems(observation, {name: sorted(plan.unreached)}))
    return result


def _name_leftovers(reporter: Reporter, layout: Layout, observation: Observation) -> None:
    for host in (node for node in layout.nodes if node in observation.hosts):
        for directory in layout.directories_on(host):
            found = observation.hosts[host].directories[directory]
            if not found.empty and not (found.mark and found.mark.id == layout.id):
                reporter.warn(f"{found.real_path} on {host} lacks the tenant's mark, so its files were left.")


def _destroy_pool(run: Run, request: Destroy, pool_name: str) -> ChangeResult:
    """A retired pool's services went with the deploy that retired it, so only its directories are left."""
    observation = observe_one(run, name := request.tenant, gone=request.gone)
    layout = standing_record(name, observation).layout
    pool = retired_pool(name, pool_name, layout)
    if not request.purge_data:
        run.reporter.notice(f"Pool {pool_name} has no services left. --purge-data deletes its directories.")
        return ChangeResult({name: TenantChange(result="unchanged")})
    left = tuple(host for host in pool.hosts if host not in layout.hosts)
    observation = _right_machines(run, request, layout, left, observation)
    gone = [host for host in observation.missing(pool.hosts) if host not in run.connections.inventory.hosts]
    if silent := [h for h in observation.missing(pool.hosts) if h not in (*gone, *request.gone)]:
        raise Failure(*unreachable_problems(observation, {name: silent}))
    plan = plan_pool_purge(name, pool_name, observation)
    result = carry_out(run, request, as_plans(observation, Job(plan), word=pool_name))
    if result.tenants[name].succeeded:
        run.project.save_lock({**run.project.lock, name: plan.record.layout})
        if gone:
            run.reporter.warn(f"{', '.join(gone)} left the inventory, so nothing was deleted there.")
    return result
