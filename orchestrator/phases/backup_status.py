"""Adds the age of its last backup to a tenant's status."""

from collections.abc import Iterator

from orchestrator.backup.state import State
from orchestrator.model.backup import time_of
from orchestrator.model.observation import Observation, SeenBackup
from orchestrator.model.results import BackupStatus, TenantStatus
from orchestrator.model.spec import BackupSpec
from orchestrator.model.wording import format_age
from orchestrator.phases.backups import state_folder
from orchestrator.phases.observe import layout_of
from orchestrator.planning.backups import runs_on_hosts
from orchestrator.run import Run


def add_backup_status(run: Run, name: str, seen: Observation, entry: TenantStatus) -> None:
    tenant, layout = run.project.spec.tenants.get(name), layout_of(run.project, name, seen)
    if not (tenant and tenant.backup and layout) or entry.state == "not-deployed":
        return
    entry.backup = BackupStatus("unknown", tenant.backup.store)
    if not (by_timer := runs_on_hosts(layout, run.connections.inventory)):
        state = State(state_folder(run.project, name), tenant.backup.every)
        job = SeenBackup(is_timed=True, running=state.is_running(), state=state.read())
    elif facts := seen.hosts.get(layout.nodes[0]):
        job = facts.backups.get(name, SeenBackup())
    else:
        job = None
    warnings = [f"{name}'s backups are taken on {layout.nodes[0]}, which does not answer."]
    if job:
        warnings = list(_judge(name, tenant.backup, job, entry.backup, run.now.timestamp(), by_timer))
    for warning in warnings if entry.state != "stopped" else ():
        entry.warnings.append(warning)
        run.reporter.warn(warning)


def _judge(
    name: str, spec: BackupSpec, job: SeenBackup, status: BackupStatus, now: float, by_timer: bool
) -> Iterator[str]:
    state, again = job.state, f"run `s3fleet backup {name}`"
    status.state, status.running = "ok" if state.get("good") else "none", job.running
    if state.get("good"):
        status.id, status.time = state["good"], time_of(state["good"])
        status.age_seconds = max(int(now - status.time.timestamp()), 0)
    age = now - (status.time.timestamp() if status.time else state.get("installed", now))
    if age > 2 * spec.every or not (by_timer or status.id):
        status.state = "late"
        again_and_again = again if by_timer else f"it has no timer, so {again} on a schedule of your own"
        if status.id:
            yield f"{name}'s backup is late: the last whole one is {format_age(age)} old; {again_and_again}."
        else:
            yield f"{name}'s backup is late: none is known{'' if by_timer else ' here'}; {again_and_again}."
    if not job.is_timed:
        yield f"No timer takes {name}'s backups; run `s3fleet deploy -t {name}`."
    problems = ["it was cut short"] if state.get("unfinished") and not job.running else state.get("problems")
    if problems:
        status.state = "failed"
        yield f"{name}'s last backup failed: {problems[0]}; {again}."
