"""How each command's outcome reads on a terminal or in a log."""

import json
import shlex
from pathlib import Path

from orchestrator.cli.screen import Screen, Span, printable
from orchestrator.cli.views.wording import is_local, listed, resilience
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import plural

_HEALTH: dict[str, Span] = {
    "done": ("healthy", "green"),
    "unchanged": ("healthy", "green"),
    "failed": ("FAILED", "bold red"),
    "rolled-back": ("serving, change rolled back", "yellow"),
    "not-attempted": ("not attempted", "yellow"),
    "skipped": ("skipped: host unreachable", "red"),
    "stopped": ("stopped", "dim"),
    "left-spec": ("not in the spec", "yellow"),
}
_OUTCOME_STYLES = {"done": "green", "failed": "red"}


def nothing(screen: Screen, outcome: Outcome) -> None:
    """For a command that has printed as it went."""


def schema(screen: Screen, outcome: Outcome) -> None:
    print(json.dumps(outcome.extra["schema"], indent=2))


def log_line(entry: Json) -> None:
    source = entry["host"] + ("" if entry["role"] == "server" else f" ({entry['role']})")
    print(printable(f"{source} | {entry['line']}"), flush=True)


def initialised(screen: Screen, outcome: Outcome) -> None:
    if files := outcome.extra.get("files"):
        screen.say(f"Wrote {' and '.join(files)}.")
        folder = Path(files[0]).parent
        enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
        screen.closing = ["Edit to suit, then run: ", (f"{enter}s3fleet plan", "bold")]


def _has_pods(entry: Json) -> bool:
    return entry.get("topology") == "cloud-scale"


def validated(screen: Screen, outcome: Outcome) -> None:
    def hosts(entry: Json) -> str:
        if _has_pods(entry):
            return ", ".join(
                f"{name}: {plural(len(p['hosts']), 'pod')}" for name, p in entry["pools"].items()
            )
        names = list(dict.fromkeys(host for pool in entry["pools"].values() for host in pool["hosts"]))
        return ("one of " if entry["topology"] == "standalone" and len(names) > 1 else "") + listed(names)

    rows = [
        (name, entry["topology"], hosts(entry), resilience(entry)) for name, entry in outcome.tenants.items()
    ]
    screen.table(("TENANT", "TOPOLOGY", "HOSTS", "LAYOUT"), rows)
    if not outcome.errors:
        in_cluster = [_has_pods(entry) for entry in outcome.tenants.values()]
        places = [] if rows and all(in_cluster) else [plural(len(outcome.extra["hosts"]), "host")]
        places += ["Kubernetes"] if any(in_cluster) else []
        counts = f"{plural(len(rows), 'tenant')} on {' and '.join(places)}"
        screen.closing = [("Valid", "green"), f": {counts}. Next: ", screen.suggest("plan")]


def rendered(screen: Screen, outcome: Outcome) -> None:
    for entry in outcome.tenants.values():
        for path in entry["files"]:
            screen.say(path)


def image_built(screen: Screen, outcome: Outcome) -> None:
    if built := outcome.extra.get("image"):
        screen.say(f"Wrote {built['file']}: {built['binary']}, as {built['tag']}@{built['digest']}")
        push = f"skopeo copy --preserve-digests oci-archive:{built['file']} docker://{built['tag']}"
        screen.closing = ["Next, push it, for example with: ", (push, "bold")]


def planned(screen: Screen, outcome: Outcome) -> None:
    entries = outcome.tenants.values()
    if stopped := [name for name, entry in outcome.tenants.items() if entry.get("result") == "stopped"]:
        screen.say(f"Stopped, so left as they are until started: {listed(stopped)}")
    changing = [entry for entry in entries if entry.get("changes")]
    if changing:
        consent = " --allow-downtime" if any(entry["disruption"] == "downtime" for entry in changing) else ""
        picked = "".join(f" -t {shlex.quote(glob)}" for glob in screen.options.tenants)
        counts = f"{len(changing)} of {plural(len(entries), 'tenant')} would change"
        screen.closing = [f"{counts} ({screen.elapsed}). Next: ", screen.suggest(f"deploy{picked}{consent}")]
    elif drifted := [name for name, entry in outcome.tenants.items() if entry.get("drift")]:
        screen.closing = [("Drift", "yellow"), f" that a deploy leaves as it is: {listed(drifted)}."]
    elif not outcome.errors:
        screen.closing = [
            ("No changes", "green"),
            f" for {plural(len(entries), 'tenant')} ({screen.elapsed}).",
        ]


def locked(screen: Screen, outcome: Outcome) -> None:
    rows = [(name, entry["endpoint"], entry["binary"]) for name, entry in outcome.tenants.items()]
    screen.table(("TENANT", "ENDPOINT", "BINARY"), rows)
    if outcome.extra.get("wrote"):
        screen.closing = [f"{_commit_advice(screen, outcome)} Next: ", screen.suggest("plan")]
    elif not outcome.errors:
        screen.closing = ["The lock file and the secrets are up to date."]


def _commit_advice(screen: Screen, outcome: Outcome) -> str:
    file = screen.options.file
    state = f"{file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
    # Another checkout could do nothing with the state of tenants that live in this one.
    local = any(is_local(entry) for entry in outcome.tenants.values())
    return f"Wrote {state}." if local else f"Commit {state}."


def deployed(screen: Screen, outcome: Outcome) -> None:
    tenants = {name: entry for name, entry in outcome.tenants.items() if "result" in entry}
    rows = [
        (
            name,
            entry.get("topology", ""),
            entry.get("endpoint", "") + _other_nodes(entry),
            str(len(entry["changes"])),
            _HEALTH[entry["result"]],
        )
        for name, entry in tenants.items()
    ]
    screen.table(("TENANT", "TOPOLOGY", "ENDPOINT", "CHANGES", "HEALTH"), rows)
    for route, pods in (("SSH", False), ("a port-forward", True)):
        if names := [
            n for n, entry in tenants.items() if entry.get("tunnelled") and _has_pods(entry) == pods
        ]:
            screen.say(f"Probed through {route}, not directly from here: {listed(names)}")
    if outcome.extra.get("wrote"):
        screen.say(_commit_advice(screen, outcome))
    healthy = [name for name, entry in tenants.items() if entry["result"] in ("done", "unchanged")]
    if outcome.errors:
        screen.closing = [
            ("Failed", "bold red"),
            f" after {screen.elapsed}. Next: ",
            screen.suggest("status"),
        ]
    else:
        changed = any(entry["changes"] for entry in tenants.values())
        screen.closing = [("Deployed" if changed else "No changes", "green"), f" in {screen.elapsed}."]
        screen.closing += [" Next: ", screen.suggest(f"credentials {healthy[0]}")] if healthy else []


def _other_nodes(entry: Json) -> str:
    nodes = entry.get("endpoints", ())
    if _has_pods(entry):
        return f" ({plural(len(nodes), 'pod')})"
    if nodes and entry["endpoint"] not in nodes:
        return f" (gateway to {plural(len(nodes), 'node')})"
    return f" (+{len(nodes) - 1} more)" if len(nodes) > 1 else ""


def operated(screen: Screen, outcome: Outcome) -> None:
    if outcome.errors:
        screen.closing = [
            ("Failed", "bold red"),
            f" after {screen.elapsed}. Next: ",
            screen.suggest("status"),
        ]
    elif any(entry["result"] == "done" for entry in outcome.tenants.values()):
        screen.closing = [("Done", "green"), f" in {screen.elapsed}."]
    else:
        screen.closing = ["Nothing to do."]


def maintenance_checked(screen: Screen, outcome: Outcome) -> None:
    rows = [
        (name, ("yes", "green") if entry["safe"] else ("NO", "bold red"), entry["reason"] or "")
        for name, entry in outcome.tenants.items()
    ]
    screen.table(("TENANT", "KEEPS SERVING", "WHY NOT"), rows)
    if not outcome.errors:
        screen.closing = [("The host can go down now.", "green")]


def history(screen: Screen, outcome: Outcome) -> None:
    entries = [(entry, name) for name, tenant in outcome.tenants.items() for entry in tenant["history"]]
    for entry, name in sorted(entries, key=lambda pair: pair[0]["time"]):
        when = entry["time"][:19].replace("T", " ")
        result = entry["outcome"], _OUTCOME_STYLES.get(entry["outcome"], "yellow")
        screen.say(
            (f"{when} UTC  ", "dim"), (name, "bold"), f"  {entry['command']} by {entry['operator']}: ", result
        )
        for change in entry["changes"]:
            screen.say(f"    {change}")
    if not entries and not outcome.errors:
        screen.closing = ["No changes are recorded on these hosts."]
