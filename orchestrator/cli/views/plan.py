"""A plan for people: per tenant, what changes and why, what it costs, and whether it can be undone."""

import shlex
from collections.abc import Mapping

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.cli.views.wording import is_local, listed, resilience
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import format_size, plural

_COSTS: dict[str, Span] = {
    "none": ("no disruption", "green"),
    "rolling": ("rolling restart", "yellow"),
    "downtime": ("OUTAGE", "bold red"),
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def show_plan(screen: Screen, tenants: Mapping[str, Json]) -> None:
    for name, entry in tenants.items():
        if entry["changes"] or entry.get("drift"):
            _show_tenant(screen, name, entry)
    asked = screen.options.command.startswith("plan")
    for name, entry in tenants.items():
        if entry.get("zones") and (asked or entry["changes"]):
            screen.say(*_zones(name, entry["zones"]))
    ports: dict[tuple[int, ...], list[str]] = {}
    for host, opened in _ports_by_host(tenants).items():
        ports.setdefault(tuple(sorted(opened)), []).append(host)
    changes = (change["what"] for entry in tenants.values() for change in entry["changes"])
    if asked or any(what.startswith("install") for what in changes):
        for numbers, hosts in ports.items():
            screen.say(("TCP ports to open", "bold"), f" on {listed(hosts)}: {', '.join(map(str, numbers))}")


def _zones(name: str, losses: Mapping[str, str]) -> list[Span]:
    zones = {state: [zone for zone in losses if losses[zone] == state] for state in ("read-only", "down")}
    if harms := [f"{state} without zone {' or '.join(names)}" for state, names in zones.items() if names]:
        return [(f"{name} does not survive losing a zone", "yellow"), f": it is {', and '.join(harms)}"]
    return [f"{name} survives losing any one zone ({listed(list(losses))})"]


def _ports_by_host(tenants: Mapping[str, Json]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for entry in tenants.values():
        for host, ports in entry.get("ports", {}).items():
            if not is_local(entry):
                found.setdefault(host, set()).update(ports.values())
    return found


def _show_tenant(screen: Screen, name: str, entry: Json) -> None:
    changes = entry["changes"]
    heading: list[Span] = [(name, "bold")]
    if changes:
        final = not all(change["reversible"] for change in changes)
        heading += [
            "  ",
            _COSTS[entry["disruption"]],
            ", ",
            ("cannot be undone", "red") if final else "reversible",
        ]
    screen.say(*heading)
    if "pools" in entry:
        screen.say((f"  {entry['topology']}, {resilience(entry)}", "dim"))
    for moment, outlook in entry.get("resize", {}).items():
        spare = outlook["tolerated_host_failures"]
        survives = f"writes survive {plural(spare['writes'], 'failed host')}, reads {spare['reads']}"
        screen.say(f"  {moment + ':':7} {format_size(outlook['usable_bytes'])} usable; {survives}")
    grouped: dict[tuple[str, str, bool], list[str]] = {}
    for change in changes:
        hosts = grouped.setdefault((change["what"], change["disruption"], change["reversible"]), [])
        hosts += [change["host"]] if change["host"] else []
    mixed = len({key[1:] for key in grouped}) > 1
    for (what, disruption, reversible), hosts in grouped.items():
        cost: list[Span] = ["  ", _COSTS[disruption]] if mixed and disruption != "none" else []
        cost += [("  cannot be undone", "red")] if mixed and not reversible else []
        screen.say("  * ", (f"{listed(hosts)}: " if hosts else "", "cyan"), what, *cost)
    for note in entry.get("drift", ()):
        screen.say(("  ! ", "yellow"), note)
    for line in entry.get("diff", "").splitlines():
        screen.say((f"      {line}", _DIFF_STYLES.get(line[:1], "")))
    screen.say()


def show_plan_verdict(screen: Screen, outcome: Outcome) -> None:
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
