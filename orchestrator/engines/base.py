"""What every engine provides. All but `admin`, `identities`, `recovery` and `adoption` is pure."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol

from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance, Process
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Build, Layout, Sizes
from orchestrator.model.results import Tolerance
from orchestrator.model.spec import Tenant

if TYPE_CHECKING:
    from orchestrator.engines.admin import Admin, Identities, Recovery
    from orchestrator.engines.adoption import Adoption
    from orchestrator.s3.client import Client


class Engine(Protocol):
    conda_package: str
    executable: str
    format_file: str  # JSON on each drive, whose `id` names the deployment
    health_path: str  # answers 200 only while the node can serve
    write_health_path: str  # and this only while it has the quorum to write
    liveness_path: str  # answers 200 while the process is not stuck, quorum or not
    # What it serves besides S3: the first segment of those paths, and a pattern for the second.
    own_paths: tuple[str, str]
    idle_memory: int
    idle_bytes: int  # that it takes of a drive for itself
    peer_ports: tuple[str, ...]  # the names of the ports that only its nodes call
    data_variables: tuple[str, ...]  # without which what it has stored cannot be read
    key_variable: str | None  # in which it takes the key of `encryption`, if it can encrypt
    sync_variable: str | None  # set where a drive does not commit the server's renames by itself
    capabilities: Capabilities

    def admin(self, layout: Layout, nodes: Mapping[str, "Client"]) -> "Admin":
        """`nodes` are those that may be asked, by host. Imported late: `validate` needs no client."""

    def identities(self) -> "Identities":
        """For what its backup.py exports; see `Exporter` in backup/source.py."""

    def recovery(self) -> "Recovery": ...

    def adoption(self) -> "Adoption | None":
        """None if a hand-installed one cannot be taken over."""

    def check(self, tenant: Tenant) -> list[Problem]:
        """What is wrong with the tenant's settings, whatever its hosts."""

    def set_size(self, tenant: Tenant, hosts: int, drives: int) -> int | None:
        """The drives in each redundancy set of a pool; None if no layout fits."""

    def default_parity(self, set_size: int) -> int: ...

    def most_parity(self, set_size: int) -> int: ...

    def layout_fault(self, layout: Layout) -> tuple[str, str] | None:
        """Why it cannot run on these pools together, and what to do about that."""

    def usable_bytes(self, layout: Layout, sizes: Sizes) -> int:
        """What fits on drives of these sizes, after redundancy."""

    def metrics_token(self, keys: Keys) -> str:
        """What Prometheus presents. The engine's templates/ has its scrape jobs and alerts."""

    def tolerance(self, layout: Layout, lost: Collection[tuple[str, str]] = ()) -> Tolerance:
        """How many more hosts may fail, given the (host, directory) pairs that are lost already."""

    def build_fault(self, build: Build) -> str | None:
        """Why this build cannot be deployed at all."""

    def has_known_holes(self, build: Build) -> bool:
        """True unless the build is known to be fixed. Then it must not face clients unguarded."""

    def needs_front(self, tenant: Tenant, build: Build) -> bool:
        """Whether Caddy stands on each node's port, on hosts. Refuses a tenant that no front suits."""

    def advisory(self, build: Build) -> str | None:
        """A warning about known holes in the build, with the way out."""

    def processes(self, instance: Instance, host: str, trust: str) -> list[Process]: ...

    def container(self, instance: Instance, trust: str) -> Process:
        """For a pod. Its command is the arguments to the image's entrypoint, and its only file the trust."""
