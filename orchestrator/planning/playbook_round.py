"""Which hosts a playbook has yet to visit, in what order, and what that costs each tenant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.model.errors import Problem
from orchestrator.model.maintenance import Played
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.paths import EDGE, spoken
from orchestrator.model.results import Change
from orchestrator.planning.maintenance import outage_by_design, residents, why_not_now, why_unwell

_RESUMABLE_SECONDS = 86_400


@dataclass
class Turn:
    host: str
    plays: bool  # False where only its return is left to do
    changes: dict[str, Change] = field(default_factory=dict)  # by tenant, and for the edge

    @property
    def outages(self) -> set[str]:
        return {name for name, change in self.changes.items() if change.disruption == "downtime"}


def _is_out(facts: HostFacts) -> bool:
    return any(found.maintenance for found in facts.manifests.values())


def _is_unproved(facts: HostFacts) -> bool:
    return any(found.pending for found in facts.manifests.values())


def already_played(notes: Mapping[str, Played], now: Played, seen: Observation) -> dict[str, Played]:
    """A round that was given up must not make a later one skip hosts."""
    own = {h: n for h, n in notes.items() if (n.pattern, n.playbook) == (now.pattern, now.playbook)}
    last = max((note.time for note in own.values()), default=0)
    stopped_at = (host for host, note in own.items() if note.time == last)
    goes_on = now.time - last < _RESUMABLE_SECONDS or any(_is_out(seen.hosts[host]) for host in stopped_at)
    return {host: note for host, note in own.items() if goes_on and note.succeeded}


def turns(hosts: Sequence[str], played: Mapping[str, Played], now: Played, seen: Observation) -> list[Turn]:
    """Those that are out go first, since no other may go down meanwhile."""
    first, rest = [], []
    for host in hosts:
        facts, note = seen.hosts[host], played.get(host)
        if _is_out(facts) or (note and _is_unproved(facts)):
            # An edit to the playbook may be what lets the host return.
            first.append(Turn(host, not note or (note.digest != now.digest and not _is_unproved(facts))))
        elif not note:
            rest.append(Turn(host, True))
    for turn in (*first, *rest):
        turn.changes = {
            name: _change(name, turn, now.playbook, seen) for name in residents(seen.hosts[turn.host])
        }
    return [*first, *rest]


def _change(name: str, turn: Turn, playbook: str, seen: Observation) -> Change:
    host, found, it = turn.host, seen.installed(name)[turn.host], spoken(name) if name == EDGE else "it"
    if not turn.plays:
        return Change(host, f"bring {it} back")
    if found.maintenance and not found.anything_runs:
        return Change(host, f"run {playbook}, then bring {it} back")
    if seen.state(name) != "active":
        return Change(host, f"leave {it} stopped while {playbook} runs")
    what, why = f"stop {it} here while {playbook} runs", outage_by_design(name, host, seen)
    return Change(host, f"{what}: {why}", "downtime") if why else Change(host, what, "rolling")


def published_changes(turn: Turn, seen: Observation) -> dict[str, Change]:
    """The edge's, for the tenants whose clients come in through the host."""
    edge = turn.changes.get(EDGE)
    return dict.fromkeys(seen.hosts[turn.host].routes, edge) if edge else {}


def unsafe(name: str, host: str, why: str) -> Problem:
    fix = f"see to that first, or take the host out regardless with `s3fleet maintenance {host} --begin`"
    return Problem(spoken(name), f"it is not safe to take {host} down: {why}", fix, "unsafe")


def foreseen_faults(due: Sequence[Turn], seen: Observation) -> list[Problem]:
    """No consent covers these. A tenant that awaits a host's return is judged at each turn instead."""
    faults: dict[str, Problem] = {}
    returning: set[str] = set()
    for turn in due:
        for name, change in turn.changes.items():
            if not turn.plays or seen.installed(name)[turn.host].maintenance:
                returning.add(name)
            if change.disruption == "none" or name in returning:
                continue
            is_rolling = change.disruption == "rolling"
            if why := why_unwell(name, turn.host, seen) or (
                is_rolling and why_not_now(name, turn.host, seen)
            ):
                faults.setdefault(name, unsafe(name, turn.host, why))
    return list(faults.values())


def other_fleets(fleet: str, facts: HostFacts) -> list[str]:
    """Those that serve there now."""
    return sorted({c.fleet for c in facts.claims if facts.listening.intersection(c.ports)} - {fleet})
