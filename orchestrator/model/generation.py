"""A service's whole configuration on one host."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from orchestrator.model.inventory import Endpoint
from orchestrator.model.layout import Build, Layout
from orchestrator.model.paths import TenantPaths
from orchestrator.model.secrets import ServerTls, TenantSecrets
from orchestrator.model.spec import EnvValue, Tenant

# Stands for the generation's folder in a command. No text of the operator's can hold a NUL.
FOLDER = "\0folder"


@dataclass(frozen=True)
class Instance:
    """A tenant with every decision made: all that rendering needs."""

    tenant: Tenant
    layout: Layout
    paths: TenantPaths
    secrets: TenantSecrets
    addresses: Mapping[str, str]  # by host
    builds: Mapping[str, Build]  # by node
    fronts: Mapping[str, Build] = field(default_factory=dict)  # Caddy, by each host that runs it
    # (host, mount point) of drives that do not commit a rename by themselves. None if nobody has looked.
    lazy_mounts: tuple[tuple[str, str], ...] | None = None

    @property
    def local(self) -> bool:
        return bool(self.paths.root)

    @property
    def domains(self) -> tuple[str, ...]:
        """All under which its servers read a host's name as a bucket's."""
        return tuple(dict.fromkeys(filter(None, (*self.tenant.domains, self.layout.public_name))))

    def endpoint(self, node: str) -> Endpoint:
        return Endpoint(node, self.addresses[node], self.layout.ports["s3"])


@dataclass(frozen=True)
class Process:
    """What an engine wants run."""

    role: str
    ports: tuple[int, ...]
    command: tuple[str, ...] = ()
    check: tuple[str, ...] = ()  # must succeed, in the generation's folder, before it replaces another
    certificate_file: str = ""
    key_file: str = ""
    stop_seconds: int = 0
    env: Mapping[str, EnvValue] = field(default_factory=dict)
    required_env: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()  # it must not start with other values in these
    files: Mapping[str, str] = field(default_factory=dict)  # none holds a secret
    secret_files: Mapping[str, str] = field(default_factory=dict, repr=False)
    programs: Mapping[str, str] = field(default_factory=dict)  # files of s3fleet's own code
    directories: tuple[str, ...] = ()
    build: Build | None = None
    front: Build | None = None  # the Caddy that its launcher runs
    trust: str = ""
    reloads_files: bool = False  # new files take effect on SIGHUP, with no restart
    keeps_state: bool = False  # in a folder of its own, which outlasts it
    settings: Mapping[str, str] = field(default_factory=dict)  # for saying what changed
    limited: bool = False  # by the tenant's memory and CPU limits
    lockstep: Mapping[str, str] = field(default_factory=dict)
    anchors: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SharedService:
    """Caddy on some hosts, for the whole fleet. To them it is a gateway with no nodes of its own."""

    name: str  # begins with paths.SHARED
    tls: ServerTls
    process: Callable[[TenantPaths, Build], Process]  # given the host's Caddy
    check: Callable[[Endpoint], object]  # raises ProbeError unless it serves there


@dataclass(frozen=True)
class Generation:
    id: str
    shown: Mapping[str, str]  # file name -> text, secrets masked
    settings: Mapping[str, str] = field(default_factory=dict)  # for saying what changed
    lockstep: Mapping[str, str] = field(default_factory=dict)  # nodes that differ here cannot cluster
    anchors: Mapping[str, str] = field(default_factory=dict)  # a change here cannot be undone
    links: Mapping[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    build: Build | None = None
    front: Build | None = None
    trust: str = ""  # the CAs that it accepts from nodes
    reloads_files: bool = False
    # The real text. Hosts never send it back, so it is None for an observed generation.
    contents: Mapping[str, str] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A tenant's nodes and generations mostly hold the same files, and each host sends its own copies.
        object.__setattr__(self, "shown", {name: sys.intern(text) for name, text in self.shown.items()})
