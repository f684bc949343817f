"""fleet.yml after reading: defaults merged, ellipses expanded, referenced files loaded."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Faults, Problem
from orchestrator.model.keys import Keys

Topology = Literal["standalone", "distributed", "cloud-scale"]
Durability = Literal["strict", "relaxed"]
PublicAccess = Literal["open", "read-only", "suspended"]
Connection = Literal["auto", "ansible"]
# Ansible patterns, read together as one comma-separated pattern.
HostPattern = tuple[str, ...]

DOMAINS_VARIABLE = "MINIO_DOMAIN"


@dataclass(frozen=True)
class BinarySource:
    kind: Literal["path", "url", "conda"] = "conda"
    location: str = "latest"  # the path as written, the URL, or the conda version
    sha256: str | None = None
    package: str | None = None  # on conda-forge; None means the program's usual one


@dataclass(frozen=True)
class PoolSpec:
    name: str
    hosts: HostPattern
    directories: tuple[str, ...]  # absolute and normalised, the tenant's name already appended
    # On Kubernetes, where `hosts` names the pods:
    volume_size: int | None = None
    storage_class: str | None = None


@dataclass(frozen=True)
class EnvValue:
    text: str = field(repr=False)
    secret: bool = False


@dataclass(frozen=True)
class RootSpec:
    """Root keys that the operator chose. None means generated."""

    access_key: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class SuppliedTls:
    """The operator's own PEM text, as read."""

    cert: str
    key: str = field(repr=False)
    ca: str | None = None


@dataclass(frozen=True)
class Limits:
    memory: int | None = None  # bytes
    cpu: float | None = None  # cores


@dataclass(frozen=True)
class GatewaySpec:
    hosts: HostPattern
    port: int | None = None


@dataclass(frozen=True)
class BucketSpec:
    versioning: bool | None = None  # None leaves it as it is; always true with object_lock
    object_lock: bool = False
    public_read: bool = False
    quota: int | None = None  # bytes
    expire_days: int | None = None
    cors: tuple[str, ...] = ()  # origins


@dataclass(frozen=True)
class UserSpec:
    read: tuple[str, ...] = ()
    read_write: tuple[str, ...] = ()
    policy: Mapping[str, Any] | None = None  # the operator's own document, instead of grants


@dataclass(frozen=True)
class BackupSpec:
    store: str
    every: int  # seconds
    keep: int


@dataclass(frozen=True)
class StoreSpec:
    """A bucket, or a directory of a host."""

    name: str
    where: str
    bad_files: tuple[Problem, ...] = ()
    keys: Keys | None = None
    url: str = ""
    bucket: str = ""
    region: str = "us-east-1"
    ca: str | None = None
    host: str = ""
    path: str = ""


@dataclass(frozen=True)
class KubernetesSpec:
    image: str
    place: ClusterPlace
    service: str = "ClusterIP"
    node_port: int | None = None
    spread: str = "required"
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: tuple[Mapping[str, Any], ...] = ()
    pull_secrets: tuple[str, ...] = ()
    annotations: Mapping[str, str] = field(default_factory=dict)
    service_annotations: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tenant:
    name: str
    topology: Topology
    pools: tuple[PoolSpec, ...]
    engine: str = "minio"
    binary: BinarySource = BinarySource()
    port: int | None = None
    parity: int | None = None
    region: str = "us-east-1"
    shared_drives: bool = False
    console: bool = False
    accept_known_holes: bool = False
    durability: Durability = "strict"
    size: int | None = None  # bytes
    encryption: bool = False
    env: Mapping[str, EnvValue] = field(default_factory=dict)
    limits: Limits = Limits()
    root: RootSpec = RootSpec()
    domain: str | None = None  # it serves BUCKET.DOMAIN
    path_style_only: bool = False  # `domain: none`
    tls_names: tuple[str, ...] = ()
    tls: SuppliedTls | None = None
    gateway: GatewaySpec | None = None
    publish: bool = False
    access: PublicAccess = "open"  # `suspended`
    audit: bool = False
    backup: BackupSpec | None = None
    kubernetes: KubernetesSpec | None = None
    buckets: Mapping[str, BucketSpec] = field(default_factory=dict)
    users: Mapping[str, UserSpec] = field(default_factory=dict)
    file: str | None = field(default=None, compare=False)  # its own, as messages name it
    # Key path within the tenant -> "fleet.yml:12: tenants.acme.port". () is the tenant itself.
    # With the shorthand, ("pools", "main", "hosts") and (..., "drives") point at the keys as written.
    places: Mapping[tuple[str, ...], str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def domains(self) -> tuple[str, ...]:
        """All under which a host's name is read as a bucket's: `domain`, and any that `env` lists."""
        listed = self.env[DOMAINS_VARIABLE].text.split(",") if DOMAINS_VARIABLE in self.env else []
        return tuple(dict.fromkeys(name for name in (*listed, self.domain) if name))

    def where(self, *keys: str) -> str:
        """The file, line and key of a setting, or of its nearest parent that was written down."""
        for length in range(len(keys), -1, -1):
            if keys[:length] in self.places:
                return self.places[keys[:length]]
        return ".".join(("tenants", self.name, *keys))


@dataclass(frozen=True)
class Acme:
    email: str
    directory: str
    ca: str | None = None  # PEM that verifies the directory
    root: str | None = None  # PEM of the root that it issues under


@dataclass(frozen=True)
class EdgeSpec:
    hosts: HostPattern
    domain: str
    port: int = 443
    tls: SuppliedTls | None = None
    acme: Acme | None = None
    places: Mapping[tuple[str, ...], str] = field(default_factory=dict, compare=False, repr=False)

    def name_of(self, tenant: str) -> str:
        return f"{tenant}.{self.domain}"

    def where(self, *keys: str) -> str:
        return next(self.places[keys[:n]] for n in range(len(keys), -1, -1) if keys[:n] in self.places)


@dataclass(frozen=True)
class Spec:
    path: Path  # absolute
    name: str
    tenants: Mapping[str, Tenant]  # sorted by name
    inventory: Path | Literal["local"] | None = None
    known_hosts: Path | None = None
    connection: Connection = "auto"
    ports: range = range(9001, 10000)
    default_binary: BinarySource = BinarySource()
    caddy: BinarySource = BinarySource()
    rclone: BinarySource = BinarySource()
    edge: EdgeSpec | None = None
    stores: Mapping[str, StoreSpec] = field(default_factory=dict)
    # These tenants lack the settings that name those files, so nothing may be decided from theirs.
    # One whose own file is at fault is only here. It has not left the spec, though `tenants` lacks it.
    bad_files: Mapping[str, list[Problem]] = field(default_factory=dict)
    misnamed: tuple[Problem, ...] = ()  # files of the included folder that name no tenant
    file: Path | None = None  # its path as it was given; None for a spec that was given as data

    @property
    def title(self) -> str:
        return str(self.file or "spec")

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def unread(self) -> list[str]:
        """The tenants whose own files cannot be used."""
        return sorted(self.bad_files.keys() - self.tenants.keys())

    def names(self, tenant: str) -> bool:
        return tenant in self.tenants or tenant in self.bad_files

    def in_own_files(self, problems: Iterable[Problem]) -> Faults:
        """Those that lie in a tenant's own file."""
        found, files = Faults(), {name: each.file for name, each in self.tenants.items() if each.file}
        for problem in problems:
            for name in (name for name, file in files.items() if problem.where.startswith(f"{file}:")):
                found.add(name, [problem])
        return found

    def setting_aside(self, faults: Faults) -> "Spec":
        tenants = {name: tenant for name, tenant in self.tenants.items() if name not in faults}
        return replace(self, tenants=tenants, bad_files={**self.bad_files, **faults})

    def store_of(self, name: str) -> StoreSpec | None:
        tenant = self.tenants.get(name)
        return self.stores[tenant.backup.store] if tenant and tenant.backup else None

    def resolve(self, written: str) -> Path:
        return self.folder / os.path.expanduser(written)
