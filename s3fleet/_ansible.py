"""The other end of the Ansible collection: reads {method, options} as JSON, and prints a task's result."""

import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path

from orchestrator.model import Json
from orchestrator.model.errors import FleetError, Refusal
from orchestrator.model.events import Event
from orchestrator.model.results import ChangeResult, Result, TenantChange, to_json
from s3fleet import _fleet
from s3fleet._fleet import Fleet

_COSTS = {"none": "", "rolling": " (rolling restart)", "downtime": " (OUTAGE)"}
_BEGUN = ("done", "failed", "rolled-back", "interrupted")


def _changing(result: ChangeResult) -> dict[str, TenantChange]:
    entries = result.tenants | {f"the {name}": each for name, each in (result.services or {}).items()}
    return {name: entry for name, entry in entries.items() if entry.changes}


def _diff(entries: dict[str, TenantChange]) -> list[Json]:
    def lines(name: str, entry: TenantChange) -> list[str]:
        changes = (
            f"  * {f'{c.host}: ' if c.host else ''}{c.what}{_COSTS[c.disruption]}" for c in entry.changes
        )
        return [f"{name}:", *changes, *entry.diff.splitlines()]

    return [{"prepared": "\n".join(lines(name, entry)) + "\n"} for name, entry in entries.items()]


def _plan(fleet: Fleet, options: Json) -> Json:
    changing = _changing(result := fleet.plan(options.get("tenants")))
    outages = [name for name, entry in changing.items() if entry.disruption == "downtime"]
    if outages and not options["allow_downtime"]:
        result.warnings.append(f"This takes {', '.join(outages)} down, so it needs `allow_downtime: true`.")
    if result.needs_lock and options.get("frozen"):
        problem = "`frozen`, and the lock file or the secrets are out of date"
        raise Refusal.at("fleet.lock", problem, "run `s3fleet lock`, and commit what it writes", "frozen")
    return {**to_json(result), "changed": bool(changing or result.needs_lock), "diff": _diff(changing)}


def _deployed(result: ChangeResult) -> Json:
    begun = {name: entry for name, entry in _changing(result).items() if entry.result in _BEGUN}
    return {**to_json(result), "changed": bool(begun or result.wrote), "diff": _diff(begun)}


def _status(fleet: Fleet, options: Json) -> Json:
    result = fleet.status(**options)
    result.warnings += map(str, result.errors)
    return {**to_json(result), "changed": False, "healthy": result.ok}


def _credentials(fleet: Fleet, options: Json) -> Json:
    found = fleet.credentials(**options)
    return {**to_json(found), "ca_certificate": found.ca_bundle and Path(found.ca_bundle).read_text()}


_METHODS: dict[str, Callable[[Fleet, Json], Json]] = {
    "plan": _plan,
    "deploy": lambda fleet, options: _deployed(fleet.deploy(**options)),
    "status": _status,
    "credentials": _credentials,
}


def _failed(error: FleetError) -> Json:
    result = error.result or Result()
    so_far = _deployed(result) if isinstance(result, ChangeResult) else to_json(result)
    said = str(error)
    for option in ("allow_downtime", "allow_revert"):
        said = said.replace(f"--{option.replace('_', '-')}", f"`{option}: true`")
    ending = {"errors": to_json(error.problems), "failed": True, "msg": said}
    return {"changed": False, **so_far, **ending}


def answer(method: str, options: Json) -> Json:
    said: list[str] = []

    def hear(event: Event) -> None:
        # A notice may say where a new passphrase was put, which nobody can afford to miss.
        if event.kind in ("notice", "warning"):
            said.append(event.text)

    opening = {
        name: options.pop(name) for name in inspect.signature(_fleet.open).parameters if name in options
    }
    try:
        with _fleet.open(**opening, on_event=hear) as fleet:
            reply = _METHODS[method](fleet, options)
    except FleetError as error:
        reply = _failed(error) | ({"healthy": False} if method == "status" else {})
    return {**reply, "warnings": list(dict.fromkeys([*said, *reply.get("warnings", ())]))}


if __name__ == "__main__":
    json.dump(answer(**json.load(sys.stdin)), sys.stdout)
