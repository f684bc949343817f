"""What a command would do: changes for people to read, and steps for the rollout to take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import Exposure
from orchestrator.model.orders import Backup, Order, Route, StoreAccess
from orchestrator.model.results import Change, Disruption

_MILDEST_FIRST: tuple[Disruption, ...] = ("none", "rolling", "downtime")


@dataclass(frozen=True)
class Record:
    """What a tenant's manifests say once a change takes effect."""

    layout: Layout
    epoch: int
    secrets_serial: int
    newest_release: str | None = None
    # By node: the server generation that `rollback` goes to, as long as this change is not verified.
    fallback: Mapping[str, str] = field(default_factory=dict)
    secrets_edition: str = ""  # empty where an earlier release wrote the manifest
    exposures: tuple[Exposure, ...] = ()  # those of the spec that was deployed last
    superseded: tuple[Exposure, ...] = ()  # those of earlier specs, which it no longer has
    # What its stored data depends on, for when `destroy` has removed the generations that say so.
    data_variables: Mapping[str, str] = field(default_factory=dict)
    since: int | None = None  # as in Deployed


@dataclass(frozen=True)
class Write:
    title: str
    orders: Mapping[str, Order]

    @property
    def is_route(self) -> bool:
        return any(order.has(Route) for order in self.orders.values())

    @property
    def is_for_backups(self) -> bool:
        return any(order.has(Backup, StoreAccess) for order in self.orders.values())


@dataclass(frozen=True)
class Gate:
    """Wait until every node sees every drive, and the engine says that this one may stop."""

    node: str
    whole: bool = True  # False when its own drives do not matter, only those of the rest


@dataclass(frozen=True)
class SetGatewayTraffic:
    """Have the gateways drain these nodes, or hold all new requests. With neither: back to normal."""

    drain: tuple[str, ...] = ()
    hold: bool = False
    away: tuple[str, ...] = ()  # when going back to normal: nodes not to wait for
    held: bool = False  # when going back to normal: a hold is what ends


@dataclass(frozen=True)
class Verify:
    """Store and read back an object through every node; at the end, through the gateways too."""

    final: bool = False
    without: str | None = None  # a host that has just been taken out


@dataclass(frozen=True)
class Heal:
    """Wait until empty drives are refilled and every node sees every drive, then heal missed writes."""

    after_restart: bool = False  # a sound node was away for a moment, and nothing else is amiss


@dataclass(frozen=True)
class AwaitRefill:
    """Wait until these nodes' drives are in order: they are all that a new host is rebuilt from."""

    nodes: tuple[str, ...]
    mend: bool = False  # heal their missed writes too


@dataclass(frozen=True)
class Drain:
    pool: str
    expected_bytes: int
    record: Path | None = None  # for the list of what was there, if the engine's moves need watching
    accept_unproved: bool = False  # what an earlier run's proof has named
    abandon_uploads: bool = False


@dataclass(frozen=True)
class Rebalance:
    expected_bytes: int
    record: Path | None = None
    accept_unproved: bool = False


Step = Write | Gate | SetGatewayTraffic | Verify | Heal | AwaitRefill | Drain | Rebalance


@dataclass(frozen=True)
class Plan:
    name: str  # of a tenant, or of a shared service
    record: Record
    changes: tuple[Change, ...] = ()
    steps: tuple[Step, ...] = ()
    uploads: Mapping[str, Mapping[str, Build]] = field(default_factory=dict)  # by host and executable
    diff: str = ""
    drift: tuple[str, ...] = ()  # what differs from the spec and that a deploy leaves alone
    live: bool = False  # clients may be using it
    unreached: frozenset[str] = frozenset()  # hosts that it goes ahead without
    edges: tuple[str, ...] = ()  # the edge's hosts that serve it, and are steered as gateways are
    reverts: tuple[str, ...] = ()  # superseded settings that it brings back

    @property
    def disruption(self) -> Disruption:
        return max((change.disruption for change in self.changes), key=_MILDEST_FIRST.index, default="none")

    @property
    def hosts(self) -> tuple[str, ...]:
        written = (host for step in self.steps if isinstance(step, Write) for host in step.orders)
        every = dict.fromkeys((*self.record.layout.hosts, *written, *self.edges))
        return tuple(host for host in every if host not in self.unreached)
