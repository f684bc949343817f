"""`history`: who changed what, when, and with what outcome, as the hosts recorded it."""

from orchestrator.model.events import Json
from orchestrator.phases.observe import survey
from orchestrator.rollout.lease import is_dead
from orchestrator.run import Fleet


def history(fleet: Fleet) -> None:
    # Every tenant's hosts, whatever -t says: a purged tenant is known only from its entries.
    observation = survey(fleet, sorted({*fleet.spec.tenants, *fleet.lock}))
    answers = fleet.hosts.ask("history", {host: {} for host in observation.hosts})
    fleet.outcome.fail(*observation.unreachable.values(), *answers.problems.values())
    running = {f.lease.token for f in observation.hosts.values() if f.lease and not is_dead(f.lease)}
    entries = [entry for reply in answers.replies.values() for entry in reply["entries"]]
    # Each change is recorded on all its hosts, as it begins and as it ends. The last word counts.
    latest: dict[tuple[str, str], Json] = {}
    for entry in sorted(entries, key=lambda entry: entry["time"]):
        latest[entry["run"], entry["tenant"]] = entry
    fleet.select(also={name for _, name in latest})
    for (run, name), entry in latest.items():
        if fleet.is_selected(name):
            if entry["outcome"] == "interrupted" and run in running:
                entry["outcome"] = "running"
            shown = {key: entry[key] for key in ("time", "operator", "command", "changes", "outcome")}
            fleet.outcome.tenant(name).setdefault("history", []).append(shown)
