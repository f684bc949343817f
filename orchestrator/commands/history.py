"""`history`: who changed what, when, and with what outcome, as the hosts recorded it."""

from orchestrator.model import Json
from orchestrator.model.results import HistoryEntry, Result, TenantHistory
from orchestrator.phases.observe import observe
from orchestrator.project import is_selected
from orchestrator.rollout.lease import is_dead
from orchestrator.run import Run, Selection


def history(run: Run, request: Selection) -> Result[TenantHistory]:
    # Every tenant's hosts, whatever -t says: a purged tenant is known only from its entries.
    observation = observe(run, sorted({*run.project.spec.tenants, *run.project.lock}))
    answers = run.connections.platforms.each(
        observation.hosts, lambda platform, hosts: platform.history(hosts)
    )
    run.reporter.fail(*observation.unreachable.values(), *answers.problems.values())
    running = {f.lease.token for f in observation.hosts.values() if f.lease and not is_dead(f.lease)}
    entries = [entry for reply in answers.replies.values() for entry in reply]
    # Each change is recorded on all its hosts, as it begins and as it ends. The last word counts.
    latest: dict[tuple[str, str], Json] = {}
    for entry in sorted(entries, key=lambda entry: entry["time"]):
        latest[entry["run"], entry["tenant"]] = entry
    run.project.select(request.tenants, also={name for _, name in latest})
    result: Result[TenantHistory] = Result()
    for (token, name), entry in latest.items():
        if is_selected(name, request.tenants):
            is_running = entry["outcome"] == "interrupted" and token in running
            outcome = "running" if is_running else entry["outcome"]
            shown = HistoryEntry(
                entry["time"], entry["operator"], entry["command"], entry["changes"], outcome
            )
            result.tenants.setdefault(name, TenantHistory([])).history.append(shown)
    return result
