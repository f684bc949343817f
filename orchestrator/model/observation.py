"""What the hosts said about themselves. playbooks/module_utils/s3fleet_host/observe.py gathers it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from orchestrator.model import Json
from orchestrator.model.edge import SeenRoute
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Generation
from orchestrator.model.layout import Layout
from orchestrator.model.paths import EDGE, SERVER, is_shared

TenantState = Literal["active", "stopped", "destroyed", "purging"]


@dataclass(frozen=True)
class Lease:
    token: str
    holder: str  # user@controller
    command: str
    since: str
    controller: str  # with pid and started, lets the same controller see that the holder has died
    pid: int
    started: str
    ttl: float
    silent_for: float = 0.0

    def in_the_way(self, host: str) -> Problem:
        problem = f"{self.holder} (pid {self.pid}) holds the lease, for `{self.command}` since {self.since}"
        return Problem(host, problem, "wait for that run to end, then run the command again", "busy")


@dataclass(frozen=True)
class Mark:
    fleet: str
    tenant: str
    id: str
    slot: str


@dataclass(frozen=True)
class SeenVolume:
    mark: Mark  # of its folder
    bytes: int = 0  # none if making it was cut short
    reserved_bytes: int = 0
    used_bytes: int = 0
    key_id: str = ""
    is_open: bool = True
    grows_online: bool = True  # False once that has failed
    untidy: bool = False  # an old or unfinished copy lies beside it
    drive_free_bytes: int = 0
    drive_total_bytes: int = 0


@dataclass(frozen=True)
class VolumeSupport:
    lacks: tuple[str, ...] = ()  # programs and devices
    encrypts: bool = True
    grows_online: bool = False


@dataclass(frozen=True)
class Directory:
    """In a volume, the device and mount are those of its drive, and the space is the volume's."""

    real_path: str
    device: str
    on_root: bool = False
    mount: str = "/"  # the mount point that holds it
    missing_mount: str | None = None
    fault: str | None = None  # why it could not be read
    fault_fix: str = "repair or replace the drive"
    exists: bool = False
    empty: bool = True
    mark: Mark | None = None
    deployment_id: str | None = None
    owned: bool = False  # by the tenant's user, and closed to others
    read_only: bool = False
    free_bytes: int = 0
    total_bytes: int = 0
    free_inodes: int | None = None  # None where the filesystem has no limit
    syncs_renames: bool | None = None  # whether it can be made to; None if that was not tried
    closed_parent: str | None = None  # a folder above it that the tenant's user cannot enter
    inside: str | None = None  # another server's directory above it
    shared_parent: str | None = None  # a folder above it that others than root can write to
    filesystem: str = "xfs"
    volume: SeenVolume | None = None

    @property
    def image(self) -> SeenVolume | None:
        """The volume that holds its data."""
        return self.volume if self.volume and self.volume.bytes else None

    @property
    def is_unmounted(self) -> bool:
        return bool(self.missing_mount or (self.image and not self.image.is_open))

    @property
    def drive_space(self) -> tuple[int, int]:
        """Total and free bytes."""
        if self.volume:
            return self.volume.drive_total_bytes, self.volume.drive_free_bytes
        return self.total_bytes, self.free_bytes

    @property
    def marks(self) -> list[Mark]:
        return [mark for mark in (self.mark, self.volume.mark if self.volume else None) if mark]


@dataclass(frozen=True)
class Service:
    active: str  # the generation that the next start uses
    verified: str | None = None  # the last that passed its probes
    previous: str | None = None  # the one that passed before that, unless this undid it
    running: str | None = None
    generations: Mapping[str, Generation] = field(default_factory=dict)
    pid: int = 0
    age: float = 0.0  # of that process, in seconds
    enabled: bool = True
    overrides: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    started_edited: bool = False
    started_without: tuple[str, ...] = ()  # drives

    def generation(self, name: str | None) -> Generation | None:
        return self.generations.get(name or "")


@dataclass(frozen=True, order=True)
class Exposure:
    """A setting that opens a bucket or shortens its objects' life. Manifests list the replaced ones."""

    kind: Literal["public", "expiry", "unversioned", "user", "read", "write", "policy"]
    bucket: str = ""
    days: int = 0
    user: str = ""
    key: str = ""  # the mask of that user's access key
    policy: str = ""  # a digest


@dataclass(frozen=True)
class Installed:
    """A tenant's manifest on one host, and how the host compares with it."""

    host: str
    revision: int
    layout: Layout
    epoch: int = 1  # rises with each new layout, so that the newest can be told
    state: TenantState = "active"
    pending: bool = False  # changed since it was last verified
    maintenance: bool = False
    secrets_serial: int = 1
    newest_release: str | None = None  # that may have written to the data
    fallback: Mapping[str, str] = field(default_factory=dict)  # as in Record
    directories: tuple[str, ...] = ()
    trust: str = ""  # the CAs of its certificate
    services: Mapping[str, Service] = field(default_factory=dict)
    certificate: str | None = None
    key_digest: str | None = None
    tls_protected: bool = True
    has_account: bool = True
    old_unit_back: bool = False  # the unit that it was taken over from runs, or would at boot
    images: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # -> product and release, if it said
    # As in Record:
    secrets_edition: str = ""
    exposures: tuple[Exposure, ...] = ()
    superseded: tuple[Exposure, ...] = ()
    data_variables: Mapping[str, str] = field(default_factory=dict)
    since: int | None = None

    @property
    def server(self) -> Service | None:
        return self.services.get(SERVER)

    @property
    def server_runs(self) -> bool:
        return bool(self.server and self.server.pid)

    @property
    def anything_runs(self) -> bool:
        return any(service.pid for service in self.services.values())


@dataclass(frozen=True)
class Claim:
    """What a tenant of any fleet holds on a host."""

    fleet: str
    tenant: str
    ports: tuple[int, ...]
    real_paths: tuple[str, ...]


@dataclass(frozen=True)
class SeenBackup:
    """A tenant's backup job on one host."""

    digest: str = ""
    store: str | None = None  # None on a node that only searches its drives
    host_keys: tuple[str, ...] = ()  # of that store
    is_timed: bool = False
    running: bool = False
    state: Json = field(default_factory=dict)  # as backup/state.py keeps it


@dataclass(frozen=True)
class HostFacts:
    machine: str
    cpu: str
    cores: int = 0
    memory_total: int = 0
    memory_available: int = 0
    system_free_bytes: int = 0
    clock_skew: float = 0.0
    has_systemd: bool = True
    has_guard: bool = True
    listening: frozenset[int] = frozenset()
    binaries: frozenset[str] = frozenset()
    lease: Lease | None = None
    directories: Mapping[str, Directory] = field(default_factory=dict)
    tenants: Mapping[str, Installed] = field(default_factory=dict)
    damaged: Mapping[str, Problem] = field(default_factory=dict)  # tenants whose files cannot be read
    claims: tuple[Claim, ...] = ()
    identity: str = ""  # unlike `machine`, it outlasts a reboot
    cluster: str | None = None  # for a pod: its cluster's identity
    # For a pod: the objects around it, by title. None for one that is yet to be made.
    objects: Mapping[str, Json | None] = field(default_factory=dict)
    shared: Mapping[str, Installed] = field(default_factory=dict)  # the fleet's services; no tenants
    routes: Mapping[str, SeenRoute] = field(default_factory=dict)  # at the edge, by tenant
    backups: Mapping[str, SeenBackup] = field(default_factory=dict)  # by tenant
    stores: Mapping[str, str] = field(default_factory=dict)  # the folder and key of each user of a store
    host_keys: tuple[str, ...] = ()
    volume_support: VolumeSupport = VolumeSupport()
    volume_setups: Mapping[str, str] = field(default_factory=dict)  # a digest, by tenant
    noexec: bool = False  # where the programs go
    systemd_version: int | None = None
    firewall: Literal["firewalld", "ufw"] | None = None  # the one that is on
    has_fapolicyd: bool = False

    @property
    def manifests(self) -> Mapping[str, Installed]:
        return {**self.tenants, **self.shared} if self.shared else self.tenants


@dataclass(frozen=True)
class Observation:
    hosts: Mapping[str, HostFacts] = field(default_factory=dict)
    unreachable: Mapping[str, Problem] = field(default_factory=dict)
    # Those of the unreachable that answered, but for the files of the tenant that this is seen by.
    unread: frozenset[str] = frozenset()
    # Those of the unreachable that must not be worked around, such as one with another host key.
    refused: frozenset[str] = frozenset()

    def seen_by(self, tenant: str) -> "Observation":
        """Where its files are damaged, the host is unreachable for this tenant, and for no other."""
        if tenant not in self._damaged:
            return self
        lost = {host: facts.damaged[tenant] for host, facts in self.hosts.items() if tenant in facts.damaged}
        hosts = {host: facts for host, facts in self.hosts.items() if host not in lost}
        return Observation(hosts, {**self.unreachable, **lost}, frozenset(lost), self.refused)

    @cached_property
    def _damaged(self) -> set[str]:
        return {tenant for facts in self.hosts.values() for tenant in facts.damaged}

    @cached_property
    def _by_tenant(self) -> dict[str, dict[str, Installed]]:
        found: dict[str, dict[str, Installed]] = {}
        for host, facts in sorted(self.hosts.items()):
            for tenant, installed in facts.manifests.items():
                # One machine may have two names in the inventory; the manifest says which is meant.
                named = self.hosts.get(installed.host)
                if installed.host == host or named is None or named.machine != facts.machine:
                    found.setdefault(tenant, {})[host] = installed
        return found

    @property
    def tenants(self) -> list[str]:
        return sorted(name for name in self._by_tenant if not is_shared(name))

    def installed(self, tenant: str) -> Mapping[str, Installed]:
        return self._by_tenant.get(tenant, {})

    def routes(self, tenant: str) -> dict[str, SeenRoute]:
        """By each of the edge's hosts that has one."""
        found = ((host, self.hosts[host].routes.get(tenant)) for host in self.installed(EDGE))
        return {host: route for host, route in found if route}

    @cached_property
    def _newest(self) -> dict[str, Installed]:
        def rank(found: Installed) -> tuple[bool, int, bool]:
            has_served = bool(found.layout.deployment_id) and not found.layout.awaits_takeover
            return bool(found.services) or found.state != "active", found.epoch, has_served

        return {tenant: max(found.values(), key=rank) for tenant, found in self._by_tenant.items()}

    def newest(self, tenant: str) -> Installed | None:
        """The manifest that speaks for the tenant. One that was only ever staged yields to the rest."""
        return self._newest.get(tenant)

    @cached_property
    def _members(self) -> dict[str, dict[str, Installed]]:
        return {
            tenant: {host: found for host, found in self._by_tenant[tenant].items() if host in hosts}
            for tenant, hosts in ((tenant, newest.layout.hosts) for tenant, newest in self._newest.items())
        }

    def members(self, tenant: str) -> Mapping[str, Installed]:
        """The manifests on the hosts that the tenant has now, without those of hosts that left."""
        return self._members.get(tenant, {})

    def state(self, tenant: str) -> TenantState | None:
        """Where a command was cut short and hosts disagree, the state that runs least wins."""
        states = {found.state for found in self.members(tenant).values()}
        order: tuple[TenantState, ...] = ("purging", "destroyed", "stopped", "active")
        return next((state for state in order if state in states), None)

    def in_maintenance(self, tenant: str) -> frozenset[str]:
        """Its hosts that are in maintenance."""
        return frozenset(host for host, found in self.members(tenant).items() if found.maintenance)

    def pending(self, tenant: str) -> bool:
        """Whether a change to it was cut short, or failed."""
        return any(found.pending for found in self.members(tenant).values())

    def youngest(self, tenant: str) -> float:
        """The age of its youngest process."""
        members = self.members(tenant).values()
        return min((service.age for found in members for service in found.services.values()), default=0.0)

    def directory(self, host: str, path: str) -> Directory | None:
        return self.hosts[host].directories.get(path) if host in self.hosts else None

    def drives(self, layout: Layout) -> dict[tuple[str, str], Directory]:
        """Those that were seen, by host and directory."""
        places = ((host, path) for host in layout.nodes for path in layout.slots(host))
        return {place: found for place in places if (found := self.directory(*place))}

    def missing(self, hosts: Iterable[str]) -> list[str]:
        return [host for host in hosts if host not in self.hosts]
