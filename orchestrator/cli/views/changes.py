"""How a command that changes tenants ends."""

import shlex

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.cli.wording import commit_advice, has_pods
from orchestrator.model.maintenance import MaintenanceResult
from orchestrator.model.results import ChangeResult, TenantChange
from orchestrator.model.wording import listed, plural

_HEALTH: dict[str, Span] = {
    "done": ("healthy", "green"),
    "unchanged": ("healthy", "green"),
    "failed": ("FAILED", "bold red"),
    "full": ("FULL, refuses uploads", "bold red"),
    "rolled-back": ("serving, change rolled back", "yellow"),
    "interrupted": ("interrupted", "yellow"),
    "not-attempted": ("not attempted", "yellow"),
    "skipped": ("skipped", "red"),
    "stopped": ("stopped", "dim"),
    "left-spec": ("not in the spec", "yellow"),
}
_TURNS: dict[str, Span] = {
    "done": ("done", "green"),
    "unchanged": ("done by an earlier run", "green"),
}


def _failed(screen: Screen) -> list[Span]:
    return [("Failed", "bold red"), f" after {screen.elapsed}. Next: ", screen.suggest("status")]


def show_deploy(screen: Screen, result: ChangeResult) -> None:
    tenants = result.tenants
    rows = [
        (
            name,
            entry.layout.topology if entry.layout else "",
            (entry.endpoint or "") + _other_nodes(entry),
            str(len(entry.changes)),
            _HEALTH["full" if entry.full else entry.result or "not-attempted"],
        )
        for name, entry in tenants.items()
    ]
    rows += [
        (f"the {name}", "", "", str(len(entry.changes)), _service_health(entry))
        for name, entry in (result.services or {}).items()
        if entry.changes or not entry.succeeded
    ]
    screen.table(("TENANT", "TOPOLOGY", "ENDPOINT", "CHANGES", "HEALTH"), rows)
    for route, pods in (("SSH", False), ("a port-forward", True)):
        if names := [n for n, entry in tenants.items() if entry.tunnelled and has_pods(entry.layout) == pods]:
            screen.say(f"Probed through {route}, not directly from here: {listed(names)}")
    if result.wrote:
        screen.say(commit_advice(screen.call.file, tenants.values()))
    healthy = [name for name, entry in tenants.items() if entry.succeeded]
    if result.errors:
        screen.closing = _failed(screen)
    else:
        changed = any(entry.changes for entry in (*tenants.values(), *(result.services or {}).values()))
        screen.closing = [("Deployed" if changed else "No changes", "green"), f" in {screen.elapsed}."]
        screen.closing += [" Next: ", screen.suggest(f"credentials {healthy[0]}")] if healthy else []


def _service_health(entry: TenantChange) -> Span:
    is_gone = entry.result == "done" and not entry.ports
    return ("removed", "dim") if is_gone else _HEALTH[entry.result or "not-attempted"]


def _other_nodes(entry: TenantChange) -> str:
    nodes = entry.endpoints
    if has_pods(entry.layout):
        return f" ({plural(len(nodes), 'pod')})"
    if nodes and entry.endpoint not in nodes:
        return f" ({'edge' if entry.published else 'gateway'} to {plural(len(nodes), 'node')})"
    return f" (+{len(nodes) - 1} more)" if len(nodes) > 1 else ""


def show_operation(screen: Screen, result: ChangeResult) -> None:
    if result.errors:
        screen.closing = _failed(screen)
    elif any(
        entry.result == "done" for entry in (*result.tenants.values(), *(result.services or {}).values())
    ):
        screen.closing = [("Done", "green"), f" in {screen.elapsed}."]
    else:
        screen.closing = ["Nothing to do."]


def show_maintenance(screen: Screen, result: ChangeResult) -> None:
    hosts = result.hosts if isinstance(result, MaintenanceResult) else {}
    screen.table(("HOST", "RESULT"), [(host, (_HEALTH | _TURNS)[end]) for host, end in hosts.items()])
    done: list[Span] = [("Done", "green"), f" with {plural(len(hosts), 'host')} in {screen.elapsed}."]
    screen.closing = _failed(screen) if result.errors else done


def show_plan_verdict(screen: Screen, result: ChangeResult) -> None:
    entries = result.tenants.values()
    if stopped := [name for name, entry in result.tenants.items() if entry.result == "stopped"]:
        screen.say(f"Stopped, so left as they are until started: {listed(stopped)}")
    services = {name: entry for name, entry in (result.services or {}).items() if entry.changes}
    if (changing := [entry for entry in entries if entry.changes]) or services:
        outage = any(entry.disruption == "downtime" for entry in (*changing, *services.values()))
        consent = " --allow-downtime" if outage else ""
        picked = "".join(f" -t {shlex.quote(glob)}" for glob in screen.call.tenants or ())
        counts = f"{len(changing)} of {plural(len(entries), 'tenant')}"
        counts += "".join(f" and the {name}" for name in services) + " would change"
        screen.closing = [f"{counts} ({screen.elapsed}). Next: ", screen.suggest(f"deploy{picked}{consent}")]
    elif drifted := [name for name, entry in result.tenants.items() if entry.drift]:
        screen.closing = [("Drift", "yellow"), f" that a deploy leaves as it is: {listed(drifted)}."]
    elif result.ok:
        counted = plural(len(entries), "tenant")
        screen.closing = [("No changes", "green"), f" for {counted} ({screen.elapsed})."]
