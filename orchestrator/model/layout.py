"""The decisions about a tenant that never change implicitly. Lock file and manifests both hold them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.model.capabilities import HOSTS, KUBERNETES, PlatformTraits
from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.paths import SERVER
from orchestrator.model.spec import BinarySource, Tenant, Topology

ANY_CPU = "any"  # a script


@dataclass(frozen=True)
class Build:
    sha256: str  # of the executable
    cpu: str  # as `uname -m` prints it on Linux, or ANY_CPU
    product: str | None = None  # such as "minio" or "silo"; None when it does not say
    release: str | None = None  # such as "2025-01-20T14-49-07Z" or "2.2.0"
    package: str | None = None  # "VERSION=BUILD", for a build from conda-forge
    image: str | None = None  # on Kubernetes, instead of a digest
    archive: str | None = None  # the sha256 of the .tar.gz that it came in

    @property
    def label(self) -> str:
        if self.image:
            return self.image
        known = " ".join(filter(None, (self.product, self.release)))
        return f"{known or 'unknown release'} ({self.sha256[:12]})"


def release_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


Sizes = Mapping[tuple[str, str], int]  # bytes, by host and directory


@dataclass(frozen=True)
class Pool:
    name: str
    hosts: tuple[str, ...]  # the order is part of the data's layout
    directories: tuple[str, ...]
    set_size: int
    volume_size: int | None = None  # of each claim on Kubernetes, or of each volume of a sized tenant
    storage_class: str | None = None
    # Of an adopted pool:
    arguments: tuple[str, ...] = ()  # how its server was told of it
    order: tuple[int, ...] = ()  # each drive's place in the usual order, if it was listed in another
    allowance: int | None = None  # each drive's share of the tenant's size, with its parity or copies

    @property
    def drives(self) -> list[tuple[str, str]]:
        """The (host, directory) pairs in the server's order: usually, dealt out across the hosts."""
        dealt = [(host, directory) for directory in self.directories for host in self.hosts]
        return [dealt[place] for place in self.order] or dealt

    @property
    def drive_count(self) -> int:
        return len(self.hosts) * len(self.directories)

    @property
    def sets(self) -> list[list[tuple[str, str]]]:
        """The drives of each erasure set."""
        drives = self.drives
        return [drives[first : first + self.set_size] for first in range(0, len(drives), self.set_size)]


@dataclass(frozen=True)
class Origin:
    """What an adopted tenant keeps of the server that it was, and that no spec key can say."""

    unit: str
    user: str
    group: str
    sha256: str  # of the binary that it ran
    pending: bool = True  # until the takeover is verified
    groups: tuple[str, ...] = ()  # supplementary
    umask: str = "0022"
    names: Mapping[str, str] = field(default_factory=dict)  # host -> what peers call it, if not its address
    listen: Mapping[str, str] = field(default_factory=dict)  # host -> the one address that it binds
    console_listen: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()  # folders besides its drives, such as event queues
    any_region: bool = False  # it had no region, so its clients may sign for any

    @property
    def account(self) -> str:
        return f"{self.user}:{self.group}"


@dataclass(frozen=True)
class Encryption:
    key_id: str = ""
    in_server: bool = False  # the server has the key, since it encrypts objects or once did
    began_clear: bool = False  # the tenant had data before


@dataclass(frozen=True)
class Layout:
    id: str  # that of the tenant's secrets
    engine: str
    topology: Topology
    pools: tuple[Pool, ...]
    parity: int
    ports: Mapping[str, int] = field(default_factory=dict)  # s3, console, gateway, service, or the engine's
    gateways: tuple[str, ...] = ()
    binary: BinarySource = field(default_factory=BinarySource)
    builds: Mapping[str, Build] = field(default_factory=dict)  # by CPU
    caddy: BinarySource | None = None  # None where no host runs it
    caddy_builds: Mapping[str, Build] = field(default_factory=dict)  # by CPU
    deployment_id: str | None = None  # set once the tenant has served, so its data must exist
    # Seen to exist, so that one that goes is missed: those declared, and the probe's once it has its witness.
    buckets: tuple[str, ...] = ()
    former_hosts: tuple[str, ...] = ()  # have left, and may still hold its services or data
    retired_pools: tuple[Pool, ...] = ()  # drained and removed; their directories stay until purged
    cluster: ClusterPlace | None = None  # on Kubernetes, where the hosts are pods
    origin: Origin | None = None  # of an adopted tenant
    public_name: str | None = None  # under which its servers read BUCKET.NAME, for the edge
    rclone: BinarySource | None = None  # None if it never had backups
    rclone_builds: Mapping[str, Build] = field(default_factory=dict)  # by CPU
    size: int | None = None  # what it may store, after parity or copies
    encryption: Encryption | None = None

    @property
    def platform(self) -> PlatformTraits:
        return KUBERNETES if self.cluster else HOSTS

    @property
    def has_volumes(self) -> bool:
        return self.size is not None and self.platform.machines

    @property
    def server_encrypts(self) -> bool:
        """With volumes, the kernel does."""
        return self.encryption is not None and not self.has_volumes

    @property
    def server_has_key(self) -> bool:
        """Even once it has volumes, for the objects that it encrypted before."""
        return self.encryption is not None and self.encryption.in_server

    @property
    def awaits_takeover(self) -> bool:
        return self.origin is not None and self.origin.pending

    @property
    def peer_names(self) -> dict[str, str]:
        """What adopted nodes go on calling each other, where that is not a host's address."""
        names = self.origin.names if self.origin else {}
        return {host: names[host] for host in self.nodes if host in names}

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple({host: None for pool in self.pools for host in pool.hosts})

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.nodes, *self.gateways))) if self.gateways else self.nodes

    @property
    def drive_count(self) -> int:
        return sum(pool.drive_count for pool in self.pools)

    def slots(self, host: str) -> dict[str, str]:
        """The host's directories, each with its place in the tenant."""
        return {
            directory: f"{pool.name}/{pool.hosts.index(host) + 1}/{number}"
            for pool in self.pools
            if host in pool.hosts
            for number, directory in enumerate(pool.directories, 1)
        }

    def directories_on(self, host: str) -> tuple[str, ...]:
        """Those of retired pools too."""
        retired = (path for pool in self.retired_pools if host in pool.hosts for path in pool.directories)
        return (*self.slots(host), *retired)

    @property
    def past_hosts(self) -> tuple[str, ...]:
        retired = (host for pool in self.retired_pools for host in pool.hosts)
        return tuple(host for host in dict.fromkeys((*self.former_hosts, *retired)) if host not in self.hosts)

    def port_of(self, role: str) -> int:
        return self.ports["s3" if role == SERVER else "gateway"]

    def ports_on(self, host: str) -> dict[str, int]:
        return {
            name: port
            for name, port in self.ports.items()
            if host in (self.gateways if name == "gateway" else self.nodes)
        }


def platform_of(tenant: Tenant) -> PlatformTraits:
    """The one that the spec asks for."""
    return KUBERNETES if tenant.kubernetes else HOSTS


@dataclass(frozen=True)
class Deployed:
    """What the lock file remembers of a tenant's hosts, or else what its first deploy will give it."""

    region: str
    trust: str  # a digest of the CAs that its clients need
    machines: Mapping[str, str] = field(default_factory=dict)  # each host's lasting identity
    # What the servers had, while a change that clients would notice is locked or under way.
    # `deploy --frozen` may have made that change since, so then only the hosts can say.
    outgoing: Layout | None = None
    public_url: str | None = None  # at the edge
    public_trust: str = ""  # a digest, as `trust` is
    since: int | None = None  # in seconds; its usage is incomplete if the hosts' records begin later


@dataclass(frozen=True)
class LockedEdge:
    layout: Layout  # its `former_hosts` may still run it
    # By host, in seconds. One that has left still has its records of usage.
    joined: Mapping[str, int] = field(default_factory=dict)
    left: Mapping[str, int] = field(default_factory=dict)
