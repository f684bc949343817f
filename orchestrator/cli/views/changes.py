"""How a command that changes tenants ends."""

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.cli.views.wording import commit_advice, has_pods, listed
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import plural

_HEALTH: dict[str, Span] = {
    "done": ("healthy", "green"),
    "unchanged": ("healthy", "green"),
    "failed": ("FAILED", "bold red"),
    "full": ("FULL, refuses uploads", "bold red"),
    "rolled-back": ("serving, change rolled back", "yellow"),
    "not-attempted": ("not attempted", "yellow"),
    "skipped": ("skipped", "red"),
    "stopped": ("stopped", "dim"),
    "left-spec": ("not in the spec", "yellow"),
}


def _failed(screen: Screen) -> list[Span]:
    return [("Failed", "bold red"), f" after {screen.elapsed}. Next: ", screen.suggest("status")]


def show_deploy(screen: Screen, outcome: Outcome) -> None:
    tenants = {name: entry for name, entry in outcome.tenants.items() if "result" in entry}
    rows = [
        (
            name,
            entry.get("topology", ""),
            entry.get("endpoint", "") + _other_nodes(entry),
            str(len(entry["changes"])),
            _HEALTH["full" if entry.get("full") else entry["result"]],
        )
        for name, entry in tenants.items()
    ]
    screen.table(("TENANT", "TOPOLOGY", "ENDPOINT", "CHANGES", "HEALTH"), rows)
    for route, pods in (("SSH", False), ("a port-forward", True)):
        if names := [n for n, entry in tenants.items() if entry.get("tunnelled") and has_pods(entry) == pods]:
            screen.say(f"Probed through {route}, not directly from here: {listed(names)}")
    if outcome.extra.get("wrote"):
        screen.say(commit_advice(screen, outcome))
    healthy = [name for name, entry in tenants.items() if entry["result"] in ("done", "unchanged")]
    if outcome.errors:
        screen.closing = _failed(screen)
    else:
        changed = any(entry["changes"] for entry in tenants.values())
        screen.closing = [("Deployed" if changed else "No changes", "green"), f" in {screen.elapsed}."]
        screen.closing += [" Next: ", screen.suggest(f"credentials {healthy[0]}")] if healthy else []


def _other_nodes(entry: Json) -> str:
    nodes = entry.get("endpoints", ())
    if has_pods(entry):
        return f" ({plural(len(nodes), 'pod')})"
    if nodes and entry["endpoint"] not in nodes:
        return f" (gateway to {plural(len(nodes), 'node')})"
    return f" (+{len(nodes) - 1} more)" if len(nodes) > 1 else ""


def show_operation(screen: Screen, outcome: Outcome) -> None:
    if outcome.errors:
        screen.closing = _failed(screen)
    elif any(entry["result"] == "done" for entry in outcome.tenants.values()):
        screen.closing = [("Done", "green"), f" in {screen.elapsed}."]
    else:
        screen.closing = ["Nothing to do."]
