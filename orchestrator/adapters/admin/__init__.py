"""What each engine's server can be asked beyond S3."""

from collections.abc import Callable, Mapping
from typing import Protocol

from orchestrator.adapters.s3.client import Client
from orchestrator.model.health import DriveReport, Move, ServerReport, Service
from orchestrator.model.layout import Layout
from orchestrator.model.provisioning import Provisioned, ProvisioningPlan
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.model.stored import StoredVersion


class PathKeys(Protocol):
    """For an engine whose keys are paths: what its own heals and moves leave undone."""

    def heal_version(self, client: Client, version: StoredVersion) -> None:
        """Asks for one to be healed, which may happen later or never."""

    def halt(self, client: Client, index: int | None) -> None:
        """Stops the drain of that pool, or the rebalance."""

    def tags_guard(self, client: Client, bucket: str) -> bool:
        """Whether access to the bucket's objects may depend on their tags."""

    def rewrites_in_place(self, client: Client, bucket: str) -> bool:
        """Whether the headers of the bucket's plain versions can be changed, and nothing else."""

    def is_plain(self, version: StoredVersion) -> bool: ...

    def put_back(self, client: Client, version: StoredVersion, lost: Mapping[str, str]) -> None:
        """Its tags, its Expires, or both."""


class Admin(Protocol):
    """Each call is one bounded attempt, and fails only with ProbeError."""

    @property
    def path_keys(self) -> PathKeys | None: ...

    def assemble(self, client: Client) -> None:
        """What nodes that have just started need before they serve. Changes nothing that is right."""

    def service(self, client: Client) -> Service:
        """What this node can do for clients. Needs no valid keys."""

    def safe_to_stop(self, client: Client) -> bool:
        """Whether the tenant keeps write quorum without this node."""

    def unseen_drives(self, client: Client, drive_count: int) -> list[DriveReport]:
        """The drives, of the tenant's `drive_count`, that this node cannot use right now."""

    def heal(self, client: Client, progress: Callable[[str], None]) -> None:
        """Restores every missing shard or copy on the online drives."""

    def catch_up(self, client: Client, progress: Callable[[str], None]) -> None:
        """As much of that as it takes for another node to stop, after one has restarted."""

    def report(self, client: Client) -> ServerReport:
        """Drives and usage. Writes nothing."""

    def drains(self, client: Client) -> list[Move]:
        """For each pool, in order."""

    def start_drain(self, client: Client, index: int) -> None:
        """Does nothing for a pool that is draining or drained."""

    def follow_drain(self, client: Client, index: int) -> Move:
        """Called again and again, until it is complete."""

    def rebalancing(self, client: Client) -> Move: ...

    def start_rebalance(self, client: Client) -> None:
        """Does nothing if one is under way."""

    def end_rebalance(self, client: Client) -> None:
        """Tells every node that it is over. Does nothing if one is under way."""

    def read_provisioned(self, client: Client, tenant: Tenant, secrets: TenantSecrets) -> Provisioned:
        """The buckets and users that are declared, or that bear s3fleet's marks. Writes nothing."""

    def warnings(self, client: Client) -> tuple[str, ...]:
        """About what others have made on the server, where that harms it."""

    def provision(self, client: Client, plan: ProvisioningPlan, secrets: TenantSecrets) -> None:
        """Carries out the plan's steps. After an interruption, the same plan or a new one finishes."""


def admin_for(layout: Layout, nodes: Mapping[str, Client]) -> Admin:
    """`nodes` are those that may be asked, by host."""
    from orchestrator.adapters.admin.garage.admin import GarageAdmin
    from orchestrator.adapters.admin.minio.admin import MinioAdmin

    admins: dict[str, Admin] = {"minio": MinioAdmin(), "garage": GarageAdmin(layout, nodes)}
    return admins[layout.engine]
