"""What the terminal and the page both show of a fleet, worked out from the result alone."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from orchestrator.cli.wording import has_pods
from orchestrator.model.results import BackupStatus, NodeStatus, TenantStatus
from orchestrator.model.wording import format_age, format_size, plural
from orchestrator.planning.layout.pools import natural

Tone = Literal["good", "warn", "bad", "quiet", "plain"]

_HEADINGS = ("Tenant", "State", "Drives", "Free", "Size", "Spare", "Version", "Cert")
SPARE_NOTE = "Spare: how many more hosts may fail before writes/reads stop."

_TONES: dict[str, Tone] = {
    "healthy": "good",
    "up": "good",
    "degraded": "warn",
    "unknown": "warn",
    "not-deployed": "warn",
    "stopped": "quiet",
    "suspended": "quiet",
}
_RESTING = ("stopped", "not-deployed")
MOST_SINGLE_ROWS = 12
_CERTIFICATE_WARNING_DAYS = 30


@dataclass(frozen=True)
class Value:
    text: str = "-"
    tone: Tone = "plain"


@dataclass(frozen=True)
class Cell:
    """What one tenant has on one host."""

    node: Value | None = None  # its state, unless that is simply "up" and the drives show it
    drives: tuple[str, ...] = ()  # each one's state
    proxies: tuple[Value, ...] = ()  # its gateway, and the edge

    @property
    def is_well(self) -> bool:
        tones = {value.tone for value in (self.node, *self.proxies) if value}
        return tones <= {"good", "quiet"} and set(self.drives) <= {"ok"}


@dataclass(frozen=True)
class HostRow:
    hosts: tuple[str, ...]  # several, where they look alike
    cells: tuple[Cell, ...]

    @property
    def is_well(self) -> bool:
        return all(cell.is_well for cell in self.cells)


def _state(state: str) -> Value:
    return Value(state, _TONES.get(state, "bad"))


def tally(tenants: Mapping[str, TenantStatus]) -> tuple[str, list[Value]]:
    """The fleet's size, and how many tenants are in each state."""
    found: dict[str, set[str]] = {"host": set(), "pod": set()}
    for entry in tenants.values():
        found["pod" if has_pods(entry.layout) else "host"].update(cells(entry))
    places = " and ".join(plural(len(names), kind) for kind, names in found.items() if names) or "0 hosts"
    states = Counter(entry.state for entry in tenants.values())
    counts = [Value(f"{count} {state}", _state(state).tone) for state, count in states.most_common()]
    return f"{plural(len(tenants), 'tenant')} on {places}", counts


def headings(tenants: Mapping[str, TenantStatus]) -> tuple[str, ...]:
    return (*_HEADINGS, *["Backup"] * any(entry.backup for entry in tenants.values()))


def facts(name: str, entry: TenantStatus, now: datetime) -> list[Value]:
    """A value for each of the headings that there can be."""
    state = entry.state
    release = re.sub(r"(?:RELEASE\.)?(\d{4}-\d\d-\d\d)T[\w.-]*", r"\1", entry.release or "-")
    return [
        Value(name + (" (not in the spec)" if entry.in_spec is False else "")),
        _state(state),
        _drive_count(entry, state),
        *_capacity(entry),
        _spare(entry, state),
        Value("mixed", "warn") if "," in release else Value(release),
        _certificate(entry.certificate_expires, now),
        _backup(entry.backup),
    ]


def _drives(node: NodeStatus) -> tuple[str, ...]:
    states = (drive.state for drive in node.drives.values())
    return tuple("offline" if state == "ok" and node.state == "down" else state for state in states)


def _drive_count(entry: TenantStatus, state: str) -> Value:
    drives = [drive for node in entry.nodes.values() for drive in _drives(node)]
    if not drives or state in _RESTING:
        return Value()
    ok = drives.count("ok")
    return Value(f"{ok}/{len(drives)}", "plain" if ok == len(drives) else "warn")


def _capacity(entry: TenantStatus) -> tuple[Value, Value]:
    size, free = entry.usable_bytes, entry.free_bytes
    if not size or free is None:
        return Value(), Value(format_size(size)) if size else Value()
    tone: Tone = "bad" if free < size * 0.05 else "warn" if free < size * 0.15 else "plain"
    return Value(format_size(free), tone), Value(format_size(size))


def _spare(entry: TenantStatus, state: str) -> Value:
    spare = entry.spare_hosts
    if not spare or state not in ("healthy", "up", "suspended", "degraded", "read-only"):
        return Value()
    writes = "-" if state == "read-only" else spare.writes
    worn = entry.layout and spare != entry.layout.tolerated_host_failures
    return Value(f"{writes}/{spare.reads}", "warn" if worn else "plain")


def _certificate(expires: datetime | None, now: datetime) -> Value:
    if not expires:
        return Value()
    days = (expires - now).days
    if days < 0:
        return Value("expired", "bad")
    return Value(f"{days} d", "warn" if days < _CERTIFICATE_WARNING_DAYS else "plain")


def _backup(backup: BackupStatus | None) -> Value:
    if not backup:
        return Value()
    age = [] if backup.age_seconds is None else [format_age(backup.age_seconds)]
    words = age if backup.state == "ok" else [*age, "none yet" if backup.state == "none" else backup.state]
    return Value(", ".join(words), "plain" if backup.state in ("ok", "none") else "warn")


def cells(entry: TenantStatus) -> dict[str, Cell]:
    """By host."""
    found = {}
    for host, node in entry.nodes.items():
        state = node.state
        drives = () if state in _RESTING else _drives(node)
        found[host] = Cell(None if state == "up" and drives else _state(state), drives)
    for kind, proxies in (("gateway", entry.gateways), ("edge", entry.edges)):
        for host, proxy in proxies.items():
            state, beside = proxy.state, found.get(host, Cell())
            label = Value(kind if state == "up" else f"{kind} {state}", _state(state).tone)
            found[host] = replace(beside, proxies=(*beside.proxies, label))
    return found


def host_rows(columns: Sequence[Mapping[str, Cell]]) -> list[HostRow]:
    """A row for each host. Of many hosts, those that look alike share one, and the troubled come first."""
    hosts = sorted({host for column in columns for host in column}, key=natural)
    looks = {host: tuple(column.get(host, Cell()) for column in columns) for host in hosts}
    if len(hosts) <= MOST_SINGLE_ROWS:
        return [HostRow((host,), look) for host, look in looks.items()]
    alike: dict[tuple[Cell, ...], list[str]] = {}
    for host, look in looks.items():
        alike.setdefault(look, []).append(host)
    return sorted((HostRow(tuple(names), look) for look, names in alike.items()), key=lambda row: row.is_well)
