"""Where a command wants a tenant to be."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.model.events import Json
from orchestrator.model.plan import Record
from orchestrator.model.secrets import ServerTls
from orchestrator.planning.generations import Generations


@dataclass(frozen=True)
class Goal:
    name: str
    record: Record
    generations: Generations
    tls: ServerTls | None = None  # None leaves the certificates as they are
    renewal: str | None = None  # why the certificate is a new one
    # For a change of CA: the same generations, trusting both the old and the new.
    bridge: Generations | None = None
    objects: Sequence[Json] = ()  # on Kubernetes: what surrounds the pods
    restart: Mapping[str, str] = field(default_factory=dict)  # node -> why, though nothing differs
    refill: Collection[tuple[str, str]] = ()  # blank drives, to be healed onto
    heal: bool = False  # every object, though nothing says that any needs it
    absent: frozenset[str] = frozenset()  # hosts in maintenance or out of reach, left as they are
