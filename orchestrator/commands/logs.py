"""`history` and `logs`: what the hosts recorded of s3fleet's changes, and of a tenant's servers."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.model import Json
from orchestrator.model.errors import Refusal
from orchestrator.model.paths import EDGE
from orchestrator.model.results import HistoryEntry, LogLine, Result, TenantHistory, TenantLogs
from orchestrator.phases.observe import observe, unreachable_hosts, unreachable_problems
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


_FOLLOW_PAUSE = 0.5


@dataclass(frozen=True)
class Logs:
    tenant: str
    lines: int
    follow: Callable[[LogLine], object] | None = None  # takes every line, until the run is cancelled


def logs(run: Run, request: Logs) -> Result[TenantLogs]:
    if (name := request.tenant) != EDGE:
        run.project.require(name)
    result = run.reporter.so_far(Result({name: TenantLogs([])}))
    observation = observe(run, [name])
    missing = unreachable_hosts(run, name, observation, following_spec=False)
    run.reporter.fail(*unreachable_problems(observation, {name: missing}))
    cursors: dict[str, dict[str, str | None]] = {}
    for host, found in observation.members(name).items():
        for role in found.services or ("server",):
            cursors.setdefault(role, {})[host] = None
    if not cursors and not missing:
        fix = "run `s3fleet deploy`" if name == EDGE else f"run `s3fleet deploy -t {name}`"
        raise Refusal.at(name, "it is not deployed, so it has no logs", fix, "not-deployed")
    while True:
        found_lines = []
        for role, by_host in cursors.items():
            answers = run.connections.platforms.holding(min(by_host)).logs(name, role, by_host, request.lines)
            run.reporter.fail(*answers.problems.values())
            for host, problem in answers.problems.items():
                run.reporter.warn(f"{host}: {problem.problem}")
            for host, reply in answers.replies.items():
                by_host[host] = reply.cursor
                found_lines += [LogLine(host, role, line) for line in reply.lines]
        if len(observation.members(name)) > 1:  # journal lines begin with their time
            found_lines.sort(key=lambda entry: entry.line.partition(" ")[0])
        if not (request.follow and cursors):
            break
        for entry in found_lines:
            run.reporter.call_back(request.follow, entry)
        run.reporter.pause(_FOLLOW_PAUSE)
    if cursors and not (found_lines or run.reporter.errors):
        run.reporter.notice(f"{name} has logged nothing. Servers log faults, not requests.")
    result.tenants[name].logs = found_lines
    return result
