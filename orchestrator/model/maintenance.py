"""A playbook's round of some hosts: what each host remembers of it, and how it ends."""

from dataclasses import dataclass, field

from orchestrator.model.results import ChangeResult, Outcome


@dataclass(frozen=True)
class Played:
    """A host keeps this from the start of its turn until the whole round has ended."""

    pattern: str
    playbook: str
    digest: str
    time: int
    succeeded: bool = False


@dataclass
class MaintenanceResult(ChangeResult):
    hosts: dict[str, Outcome] = field(default_factory=dict)  # "unchanged" if an earlier run did it
