"""Says what bringing each service to its generation means: the changes that people consent to.

Works from masked text only.
"""

import difflib
from collections.abc import Iterator, Mapping

from orchestrator.model.generation import Generation
from orchestrator.model.layout import Build, Layout
from orchestrator.model.paths import SERVER
from orchestrator.model.results import Change, Disruption
from orchestrator.model.secrets import pem_blocks
from orchestrator.planning.converge.units import Need, Unit
from orchestrator.planning.generations import GUARD_INPUT, Generations, Key
from orchestrator.planning.stored_data import data_variables

_LONGEST_VALUE = 60


def describe(
    layout: Layout, units: Mapping[Key, Unit], wanted: Generations, restart: Disruption
) -> Iterator[Change]:
    """`restart` is what restarting a server costs."""
    for (host, role), generation in wanted.items():
        unit = units[host, role]
        need = unit.need(generation)
        if unit.active is None:
            yield Change(host, f"install and start {_summary(layout, host, role, generation)}")
            continue
        yield from (Change(host, f"restore: {edit}") for edit in unit.edits)
        if need is Need.REPAIR and not unit.edits:
            yield Change(host, f"withdraw a change that the {role} has not started with")
        if need in (Need.NOTHING, Need.REPAIR):
            continue
        disruption: Disruption = "none"
        if need is Need.RESTART:
            disruption = restart if role == SERVER else "downtime"
        elif need is Need.RELOAD and unit.configured and unit.configured.ports != generation.ports:
            disruption = "downtime"  # for the clients of the old port
        reversible = unit.verified is None or (
            unit.verified.anchors == generation.anchors
            and bool(unit.verified.front or not generation.front)
            and data_variables(layout, [unit.verified]).keys() >= data_variables(layout, [generation]).keys()
        )
        yield Change(host, f"{need.value} the {role}: {_why(unit, generation)}", disruption, reversible)


def diffs(units: Mapping[Key, Unit], wanted: Generations) -> Iterator[str]:
    for key, generation in wanted.items():
        unit = units[key]
        if unit.configured and unit.need(generation) not in (Need.NOTHING, Need.REPAIR):
            yield _diff(key[1], unit.configured, generation)


def _summary(layout: Layout, host: str, role: str, generation: Generation) -> str:
    program = generation.build.label if generation.build else f"the {role if layout.pools else 'edge'}"
    drives = f", with data in {', '.join(layout.slots(host))}" if role == SERVER else ""
    if generation.build and generation.front:
        program += " behind a front"
    return f"{program} on port {' and '.join(map(str, generation.ports))}{drives}"


def _why(unit: Unit, wanted: Generation) -> str:
    if unit.configured and unit.configured.id != wanted.id:
        behind = "it still runs an old generation: " if unit.active == wanted.id else ""
        return behind + _reasons(unit.configured, wanted)
    if not unit.alive:
        return "it is not running"
    return unit.stale or "it started with settings that s3fleet did not write"


def _setting(name: str, old: str | None, new: str | None) -> str:
    plain = all("<secret " not in text and len(text) <= _LONGEST_VALUE for text in (old or "", new or ""))
    if new is None:
        return f"{name} removed"
    if old is None:
        return f"{name} set to {new}" if plain else f"{name} set"
    return f"{name} {old} -> {new}" if plain else f"{name} changed"


def _changed_files(old: Generation, new: Generation) -> list[str]:
    """With all of the launcher's modules under its own name."""
    changed = (name for name in {*old.shown, *new.shown} if old.shown.get(name) != new.shown.get(name))
    return sorted({"launcher.py" if name.endswith(".py") else name for name in changed})


def _front(old: Build | None, new: Build | None) -> list[str]:
    if old and new:
        return [f"front {old.label} -> {new.label}"] if old.sha256 != new.sha256 else []
    if new:
        return [f"a front, {new.label}, takes over its port"]
    return ["its front goes"] if old else []


def _reasons(old: Generation, new: Generation) -> str:
    found = [
        _setting(name, old.settings.get(name), new.settings.get(name))
        for name in sorted({*old.settings, *new.settings})
        if old.settings.get(name) != new.settings.get(name)
    ]
    if old.build and new.build and (old.build.product, new.build.product) == ("minio", "silo"):
        found.append("from MinIO to Silo, for good: s3fleet refuses the way back")
    found += _front(old.front, new.front)
    moved = old.anchors.get("pools or addresses") != new.anchors.get("pools or addresses")
    if moved and old.ports == new.ports:  # the port is part of each address
        found.append("its pools or addresses change")
    if old.trust != new.trust and old.trust and new.trust:
        grows = all(block in new.trust for block in pem_blocks(old.trust))
        found.append("trust the new CA too" if grows else "stop trusting the old CA")
    return ", ".join(found or [f"{name} changed" for name in _changed_files(old, new)])


def _diff(role: str, old: Generation, new: Generation) -> str:
    if bool(old.front) != bool(new.front):
        return ""  # it would be hundreds of lines about one change
    lines: list[str] = []
    for name in _changed_files(old, new):
        if name != GUARD_INPUT and not name.endswith(".crt"):
            before, after = (side.shown.get(name, "").splitlines() for side in (old, new))
            lines += difflib.unified_diff(before, after, f"{role}/{name}", f"{role}/{name}", n=1, lineterm="")
    return "\n".join(lines)
