"""What every platform provides. A "host" is the name of a node or a gateway: a machine, or a pod."""

import functools
import socket
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pydantic import TypeAdapter

from orchestrator.connectors.transport import HostError
from orchestrator.model import Json
from orchestrator.model.capabilities import PlatformTraits
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Lease, Observation
from orchestrator.model.orders import Order
from orchestrator.model.results import Change
from orchestrator.model.secrets import HeldSecrets, SecretPlaces
from orchestrator.model.spec import Spec
from orchestrator.planning.checks.hosts import Findings
from orchestrator.planning.generations import Generations

T = TypeVar("T")
U = TypeVar("U")

NEW_CONTAINER = "s3fleet: the container started again"  # in a pod's log, where a journal has systemd's line
_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def parsed(kind: type[T], value: object) -> T:
    found: T = _adapter(kind).validate_python(value)
    return found


@dataclass
class Answers(Generic[T]):
    """By host."""

    replies: dict[str, T] = field(default_factory=dict)
    errors: dict[str, HostError] = field(default_factory=dict)

    @property
    def problems(self) -> dict[str, Problem]:
        return {host: error.problem for host, error in self.errors.items()}

    def complete(self) -> dict[str, T]:
        if self.errors:
            raise Failure(*self.problems.values())
        return self.replies

    def map(self, read: Callable[[T], U]) -> "Answers[U]":
        return Answers({host: read(reply) for host, reply in self.replies.items()}, self.errors)

    @staticmethod
    def joined(parts: "list[Answers[U]]") -> "Answers[U]":
        replies = {host: reply for part in parts for host, reply in part.replies.items()}
        return Answers(replies, {host: error for part in parts for host, error in part.errors.items()})


class Proof(NamedTuple):
    """Goes with every write, and is checked before anything is touched."""

    token: str  # of the run's lease
    machines: Mapping[str, str]  # by host, as they were observed


class Bid(NamedTuple):
    lease: Lease
    dead_tokens: list[str]  # of runs whose lease may be taken
    claims: Json  # by tenant: the ports and directories to reserve against other fleets
    known: Sequence[str] = ()  # the fleet's tenants that the host had when it was observed


class Edit(NamedTuple):
    """Of one manifest, provided that it still has this revision."""

    revision: int
    record: Json


class Written(NamedTuple):
    """By tenant."""

    revisions: Mapping[str, int]
    errors: Mapping[str, Problem]


class Running(NamedTuple):
    roles: Mapping[str, tuple[int, float]]  # each one's process id, or 0, and its age in seconds
    deployment_ids: Collection[str] = ()  # on the drives, where those can be read


class Log(NamedTuple):
    lines: list[str]
    cursor: str | None  # to go on from


# By host. The mappings within are by tenant.
Deliveries = Mapping[str, Mapping[str, tuple[Order, Edit]]]
Verdicts = Mapping[str, tuple[dict[str, Edit], list[Json]]]  # what was verified, and entries for the history


class Platform(Protocol):
    traits: PlatformTraits

    def render(self, instance: Instance, trust: str) -> Generations: ...

    def review(self, instance: Instance, generations: Generations) -> dict[str, str]:
        """The files for people to read, by path. Secrets are masked."""

    def surroundings(self, instance: Instance, seen: Observation) -> list[tuple[Json, Change]]:
        """The platform's own objects around a tenant, where they are missing or differ."""

    def preflight(self, spec: Spec, instances: Mapping[str, Instance], seen: Observation, /) -> Findings: ...

    def volume_faults(
        self, name: str, layout: Layout, held: Layout | None, seen: Observation
    ) -> list[Problem]:
        """What the platform itself knows against a tenant's storage, beyond what its drives show."""

    def observe(self, directories: Mapping[str, Collection[str]]) -> Answers[HostFacts]: ...

    def processes(self, tenant: str, hosts: Collection[str], since: float) -> Answers[Running]:
        """As they were no earlier than `since`, on the monotonic clock."""

    def logs(self, tenant: str, role: str, cursors: Mapping[str, str | None], lines: int) -> Answers[Log]: ...

    def history(self, hosts: Collection[str]) -> Answers[list[Json]]: ...

    def held_secrets(self, tenant: str, places: Mapping[str, SecretPlaces]) -> Answers[HeldSecrets]: ...

    def lease(self, hosts: Collection[str]) -> Answers[Lease | None]: ...

    def acquire(self, bids: Mapping[str, Bid]) -> Answers[list[Problem]]:
        """Each reply has the reasons why the run must give way."""

    def renew(self, proof: Proof, hosts: Collection[str]) -> Answers[Any]: ...

    def release(self, proof: Proof, hosts: Collection[str], prune: bool) -> Answers[Any]:
        """With `prune`, what no tenant uses any longer goes first."""

    def apply(self, proof: Proof, orders: Deliveries) -> Answers[Written]: ...

    def record(self, proof: Proof, verdicts: Verdicts) -> Answers[Written]: ...

    def has_session(self, host: str) -> bool:
        """Whether requests are quick."""

    def behind_bastion(self, host: str) -> bool: ...

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        """A connection to address:port as `host` sees it."""
