"""`logs`: a tenant's log lines from all its hosts."""

import time
from collections.abc import Callable

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.events import Json
from orchestrator.phases.observe import report_unreachable, survey, unreachable_hosts
from orchestrator.run import Fleet

_FOLLOW_PAUSE = 0.5


def logs(fleet: Fleet, name: str, lines: int, follow: bool, emit: Callable[[Json], None] | None) -> None:
    """Without `emit`, the lines go into the outcome."""
    fleet.require(name)
    emit = emit or fleet.outcome.tenant(name).setdefault("logs", []).append
    observation = survey(fleet, [name])
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    report_unreachable(fleet, observation, {name: missing})
    cursors: dict[str, dict[str, str | None]] = {}
    for host, found in observation.members(name).items():
        for role in found.services or ("server",):
            cursors.setdefault(role, {})[host] = None
    if not cursors and not missing:
        raise Refusal(
            Problem(
                name,
                "it is not deployed, so it has no logs",
                f"run `s3fleet deploy -t {name}`",
                "not-deployed",
            )
        )
    while True:
        found_lines = []
        for role, by_host in cursors.items():
            answers = fleet.hosts.logs(name, role, by_host, lines)
            fleet.outcome.fail(*answers.problems.values())
            for host, problem in answers.problems.items():
                fleet.reporter.warn(f"{host}: {problem.problem}")
            for host, reply in answers.replies.items():
                by_host[host] = reply["cursor"]
                found_lines += [{"host": host, "role": role, "line": line} for line in reply["lines"]]
        if len(observation.members(name)) > 1:  # journal lines begin with their time
            found_lines.sort(key=lambda entry: entry["line"].partition(" ")[0])
        for entry in found_lines:
            emit(entry)
        if cursors and not (follow or found_lines or fleet.outcome.errors):
            fleet.reporter.notice(f"{name} has logged nothing. Servers log faults, not requests.")
        if not follow or not cursors:
            return
        time.sleep(_FOLLOW_PAUSE)
