"""What one host does in one step: an order, with a part for each kind of thing that changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar, cast

from orchestrator.model import Json
from orchestrator.model.generation import Generation
from orchestrator.model.observation import TenantState
from orchestrator.model.secrets import ServerTls


@dataclass(frozen=True)
class Part:
    """Every field of a kind has a default. The host's apply.py knows the kind by its name in lower case."""

    def installs(self) -> bool:
        """Whether it puts something on the host, which takes the Unix user and the claim to the ports."""
        return False

    def joined(self, other: Self) -> Self:
        both, blank = dict(vars(self)), vars(type(self)())
        for name, value in vars(other).items():
            if isinstance(value, Mapping):
                both[name] = {**both[name], **value}
            elif isinstance(value, tuple):
                both[name] += tuple(item for item in value if item not in both[name])
            elif value != blank[name]:
                both[name] = value
        return replace(self, **both)


@dataclass(frozen=True)
class Directories(Part):
    claim: Mapping[str, str] = field(default_factory=dict)  # directory -> slot
    mounts: Mapping[str, str] = field(default_factory=dict)  # claimed directory -> its mount point
    accept_empty: bool = False  # the node may start with no data, to be refilled by its peers
    purge: tuple[str, ...] = ()

    def installs(self) -> bool:
        return bool(self.claim)


@dataclass(frozen=True)
class Volume:
    slot: str
    bytes: int
    journal_mib: int
    key_id: str  # empty for one in clear
    grow: bool = False


@dataclass(frozen=True)
class Volumes(Part):
    # What opens them at boot:
    unit: str = ""
    program: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    # By directory:
    provide: Mapping[str, Volume] = field(default_factory=dict)  # made, opened or grown as the server runs
    rework: Mapping[str, Volume] = field(default_factory=dict)  # grown or copied with the server stopped
    abandon: tuple[str, ...] = ()  # these are to have none after all

    def installs(self) -> bool:
        return True


@dataclass(frozen=True)
class Certificate(Part):
    tls: ServerTls | None = None

    def installs(self) -> bool:
        return bool(self.tls)


@dataclass(frozen=True)
class Services(Part):
    """Each field names roles."""

    stage: Mapping[str, Generation] = field(default_factory=dict)
    activate: Mapping[str, str] = field(default_factory=dict)
    restart: tuple[str, ...] = ()
    reload: tuple[str, ...] = ()
    stop: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def installs(self) -> bool:
        return bool(self.stage or self.activate)


@dataclass(frozen=True)
class Takeover(Part):
    displace: str | None = None  # an adopted server's unit, to stop and disable
    reinstate: str | None = None  # the same, to put back
    done: bool = False  # note that it is over


@dataclass(frozen=True)
class Manifest(Part):
    state: TenantState | None = None
    maintenance: bool | None = None
    note: bool = False  # write the plan's record, though nothing is activated
    forget: bool = False  # remove the manifest and the Unix user


@dataclass(frozen=True)
class Objects(Part):
    apply: tuple[Json, ...] = ()  # those around a tenant's pods


@dataclass(frozen=True)
class Route(Part):
    """For one of the edge's hosts."""

    text: str | None = field(default=None, repr=False)  # None withdraws it
    # In the edge's own order, for tenants that have no plan: a new access, or None to withdraw the route.
    restrict: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Backup(Part):
    """Without files, it removes the job."""

    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    units: Mapping[str, str] = field(default_factory=dict)
    check: bool = False  # try the store


@dataclass(frozen=True)
class StoreAccess(Part):
    """For the host of a backup store."""

    user: str = ""
    folder: str = ""
    key: str = ""  # public


# Each of these is an order's only part, and needs no manifest of the tenant on its host.
BESIDE_MANIFEST = (Route, Backup, StoreAccess)

P = TypeVar("P", bound=Part)


@dataclass(init=False)
class Order:
    parts: dict[type[Part], Part]

    def __init__(self, *parts: Part) -> None:
        self.parts = {}
        for part in parts:
            self.parts[type(part)] = self[type(part)].joined(part)

    def __getitem__(self, kind: type[P]) -> P:
        return cast(P, self.parts.get(kind) or kind())

    def has(self, *kinds: type[Part]) -> bool:
        return not self.parts.keys().isdisjoint(kinds)

    def installs(self) -> bool:
        return any(part.installs() for part in self.parts.values())


class Orders(dict[str, Order]):
    """By host, gathered part by part."""

    def add(self, host: str, *parts: Part) -> None:
        self[host] = Order(*self.get(host, Order()).parts.values(), *parts)
