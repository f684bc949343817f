"""What every engine describes."""

from collections.abc import Collection
from typing import Protocol

from orchestrator.model.build import Build
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance, Process
from orchestrator.model.layout import Layout, Tolerance
from orchestrator.model.spec import Tenant


class Engine(Protocol):
    conda_package: str
    executable: str
    format_file: str  # JSON on each drive, whose `id` names the deployment
    health_path: str  # answers 200 only while the node can serve
    liveness_path: str  # answers 200 while the process is not stuck, quorum or not
    idle_memory: int
    capabilities: Capabilities

    def check(self, tenant: Tenant) -> list[Problem]:
        """What is wrong with the tenant's settings, whatever its hosts."""

    def set_size(self, drive_count: int, pods: int | None = None) -> int | None:
        """The drives in each redundancy set of a pool; None if no layout fits."""

    def default_parity(self, set_size: int) -> int: ...

    def tolerance(self, layout: Layout, lost: Collection[tuple[str, str]] = ()) -> Tolerance:
        """How many more hosts may fail, given the (host, directory) pairs that are lost already."""

    def build_fault(self, build: Build) -> str | None:
        """Why this build cannot be deployed at all."""

    def advisory(self, build: Build) -> str | None:
        """A warning about known holes in the build, with the way out."""

    def processes(self, instance: Instance, host: str, trust: str) -> list[Process]: ...

    def container(self, instance: Instance, trust: str) -> Process:
        """For a pod. Its command is the arguments to the image's entrypoint, and its only file the trust."""
