"""Plans a sized tenant's volumes on one host."""

from collections.abc import Iterator

from orchestrator.model.observation import Observation
from orchestrator.model.orders import Part, Volumes
from orchestrator.model.results import Change
from orchestrator.model.wording import format_size
from orchestrator.planning import volumes
from orchestrator.planning.goals import Goal
from orchestrator.planning.volumes import Need


def _due(goal: Goal, observation: Observation, host: str) -> Iterator[Need]:
    """Only a goal from the spec resizes or copies. Any other replaces only what went with a drive."""
    for need in volumes.needs(goal.name, goal.record.layout, observation, host):
        is_blank = not need.has and need.found.empty
        yield need if goal.volumes or is_blank else volumes.left_as_it_is(need)


def _words(need: Need) -> str:
    size, had = format_size(need.wanted.bytes), need.has
    kind = "an encrypted volume" if need.wanted.key_id else "a volume"
    if had and need.wanted.grow:
        return f"grow the volume of {need.directory} from {format_size(had.bytes)} to {size}"
    if need.action == "copy" and not need.found.empty:
        return f"copy the data in {need.directory} into {kind} of {size}, and delete the old copy"
    return f"reserve {size} on {need.found.mount}, as {kind} for {need.directory}"


def plan_volumes(goal: Goal, observation: Observation, host: str) -> Iterator[Part | Change]:
    installed = observation.installed(goal.name).get(host)
    facts, layout = observation.hosts[host], goal.record.layout
    if not layout.has_volumes and goal.name in facts.volume_setups and (slots := tuple(layout.slots(host))):
        if not any(facts.directories[path].image for path in slots):
            yield from (Volumes(abandon=slots), Change(host, "delete what was prepared for its volumes"))
        return
    due = list(_due(goal, observation, host))
    setup = goal.volumes.get(host)
    if setup and volumes.digest(setup) != facts.volume_setups.get(goal.name):
        yield setup
        if installed and installed.services and not any(need.action for need in due):
            yield Change(host, "restore the unit that opens its volumes, with its key")
    for need in due:
        notes = [_words(need)] if need.action else []
        if has := need.has:
            notes += [f"open the volume of {need.directory}"] * (not has.is_open)
            can_regain = 0 < volumes.lost_bytes(has) < has.drive_free_bytes and not need.action
            notes += [f"reserve again what the volume of {need.directory} has lost"] * can_regain
            notes += [f"delete the old copy of {need.directory}"] * (has.untidy and not need.action)
        yield from (Change(host, note, reversible=need.action in (None, "make")) for note in notes)
        if notes and not need.stops_server:
            yield Volumes(provide={need.directory: need.wanted})
        elif has and not has.is_open:  # before it is claimed
            yield Volumes(provide={need.directory: volumes.left_as_it_is(need).wanted})


def while_stopped(goal: Goal, observation: Observation, host: str) -> Volumes | None:
    """The work that goes with the server's next start."""
    work = {need.directory: need.wanted for need in _due(goal, observation, host) if need.stops_server}
    return Volumes(rework=work) if work else None
