"""Says what bringing each service to its generation means: the changes that people consent to."""

from collections.abc import Iterator, Mapping

from orchestrator.model.generation import Generation
from orchestrator.model.layout import Layout
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Change, Disruption
from orchestrator.planning.converge import differences
from orchestrator.planning.converge.units import Need, Unit
from orchestrator.planning.generations import Generations, Key
from orchestrator.planning.stored_data import data_variables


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
        yield Change(host, f"{need.value} the {role}: {unit.why(generation)}", disruption, reversible)


def diffs(units: Mapping[Key, Unit], wanted: Generations) -> Iterator[str]:
    for key, generation in wanted.items():
        unit = units[key]
        if unit.configured and unit.need(generation) not in (Need.NOTHING, Need.REPAIR):
            yield differences.diff(key[1], unit.configured, generation)


def _summary(layout: Layout, host: str, role: str, generation: Generation) -> str:
    program = generation.build.label if generation.build else f"the {role}"
    drives = f", with data in {', '.join(layout.slots(host))}" if role == SERVER else ""
    if generation.build and generation.front:
        program += " behind a front"
    return f"{program} on port {' and '.join(map(str, generation.ports))}{drives}"
