"""A plan for people: per tenant, what changes and why, what it costs, and whether it can be undone."""

from collections.abc import Iterator, Mapping

from orchestrator.cli.text import Span
from orchestrator.cli.wording import is_local, resilience
from orchestrator.model.results import ChangeResult, TenantChange
from orchestrator.model.wording import format_size, listed, plural

_COSTS: dict[str, Span] = {
    "none": ("no disruption", "green"),
    "rolling": ("rolling restart", "yellow"),
    "downtime": ("OUTAGE", "bold red"),
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def plan_lines(plan: ChangeResult, asked: bool) -> Iterator[list[Span]]:
    """`asked` is whether the plan itself is what the operator came for."""
    entries = plan.tenants | {f"the {name}": each for name, each in (plan.services or {}).items()}
    for name, entry in entries.items():
        if entry.changes or entry.drift:
            yield from _tenant(name, entry)
    yield from _reservations({n: e for n, e in entries.items() if asked or e.changes})
    by_host: dict[str, set[int]] = {}
    for name, entry in entries.items():
        if entry.zones and (asked or entry.changes):
            yield _zones(name, entry.zones)
        for host, ports in () if is_local(entry) else entry.ports.items():
            by_host.setdefault(host, set()).update(ports.values())
    alike: dict[tuple[int, ...], list[str]] = {}
    for host, opened in by_host.items():
        alike.setdefault(tuple(sorted(opened)), []).append(host)
    if asked or any(c.what.startswith("install") for entry in entries.values() for c in entry.changes):
        for numbers, hosts in alike.items():
            yield [("TCP ports to open", "bold"), f" on {listed(hosts)}: {', '.join(map(str, numbers))}"]
    for entry in entries.values():
        if entry.dns and (asked or entry.changes):
            yield [("DNS records to create", "bold"), ", which cover every tenant and bucket:"]
            for record in entry.dns:
                yield [f"  {record.name}  {record.type}  {record.value}"]


def _reservations(entries: Mapping[str, TenantChange]) -> Iterator[list[Span]]:
    held: dict[tuple[str, str, str], list[str]] = {}
    for name, entry in entries.items():
        for each in entry.reservations or ():
            left = f"{format_size(each.drive_free_bytes)} of {format_size(each.drive_bytes)} stays free"
            held.setdefault((each.host, each.drive, left), []).append(f"{name} {format_size(each.bytes)}")
    alike: dict[tuple[str, str], list[str]] = {}
    for (host, drive, left), names in held.items():
        alike.setdefault((drive, f"{listed(names)}; {left}"), []).append(host)
    for (drive, words), hosts in alike.items():
        yield [("Reserved", "bold"), f" on {drive} of {listed(hosts)}: {words}"]


def _zones(name: str, losses: Mapping[str, str]) -> list[Span]:
    zones = {state: [zone for zone in losses if losses[zone] == state] for state in ("read-only", "down")}
    if harms := [f"{state} without zone {' or '.join(names)}" for state, names in zones.items() if names]:
        return [(f"{name} does not survive losing a zone", "yellow"), f": it is {', and '.join(harms)}"]
    return [f"{name} survives losing any one zone ({listed(list(losses))})"]


def _tenant(name: str, entry: TenantChange) -> Iterator[list[Span]]:
    final = not all(change.reversible for change in entry.changes)
    undoing: Span = ("cannot be undone", "red") if final else "reversible"
    verdict: list[Span] = ["  ", _COSTS[entry.disruption], ", ", undoing]
    yield [(name, "bold"), *(verdict if entry.changes else ())]
    if entry.layout:
        yield [(f"  {entry.layout.topology}, {resilience(entry.layout)}", "dim")]
    for moment, outlook in (entry.resize or {}).items():
        spare = outlook.tolerated_host_failures
        survives = f"writes survive {plural(spare.writes, 'failed host')}, reads {spare.reads}"
        yield [f"  {moment + ':':7} {format_size(outlook.usable_bytes)} usable; {survives}"]
    grouped: dict[tuple[str, str, bool], list[str]] = {}
    for change in entry.changes:
        hosts = grouped.setdefault((change.what, change.disruption, change.reversible), [])
        hosts += [change.host] if change.host else []
    mixed = len({key[1:] for key in grouped}) > 1
    for (what, disruption, reversible), hosts in grouped.items():
        cost: list[Span] = ["  ", _COSTS[disruption]] if mixed and disruption != "none" else []
        cost += [("  cannot be undone", "red")] if mixed and not reversible else []
        yield ["  * ", (f"{listed(hosts)}: " if hosts else "", "cyan"), what, *cost]
    for note in entry.drift:
        yield [("  ! ", "yellow"), note]
    for line in entry.diff.splitlines():
        yield [(f"      {line}", _DIFF_STYLES.get(line[:1], ""))]
    yield []
