"""What each engine's server can be asked beyond S3."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from orchestrator.model import Json
from orchestrator.model.health import DriveReport, Move, ServerReport, Service
from orchestrator.model.keys import Keys
from orchestrator.model.provisioning import Provisioned, ProvisioningPlan
from orchestrator.model.secrets import HeldSecrets, Inheritance, TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.model.stored import ExpiryRule, Folders, Happening, StoredVersion
from orchestrator.s3.client import Client


class PathKeys(Protocol):
    """For an engine whose keys are paths: what its own heals and moves leave undone."""

    def heal_version(self, client: Client, version: StoredVersion) -> None:
        """Asks for one to be healed, which may happen later or never."""

    def draw_attention(self, client: Client, version: StoredVersion) -> None:
        """The cheap half of that. It also clears away what drives still hold of a deleted version."""

    def heal_name(self, client: Client, name: str) -> None:
        """Every version of an object that is not hidden, and its bucket. One at a time on each node."""

    def heal_configuration(self, client: Client) -> None:
        """The server's own, with its users."""

    def set_again(self, client: Client, version: StoredVersion, names: Collection[str]) -> None:
        """Those of its headers that are its tags, retention or legal hold, as a client would."""

    def settings_name(self, bucket: str) -> str:
        """Of the object on the drives that holds the bucket's settings."""

    def read_settings(self, client: Client, bucket: str) -> None:
        """From the drives. Soon after, the server heals them on a drive that has no copy."""

    def settings_not_loaded(self, client: Client) -> list[str]:
        """The buckets that a node takes to have no settings, as it does if it could not read them."""

    def load_settings(self, client: Client, bucket: str) -> None:
        """Has every node read them again."""

    def halt(self, client: Client, index: int | None) -> None:
        """Stops the drain of that pool, or the rebalance."""

    def tags_guard(self, client: Client, bucket: str) -> bool:
        """Whether the bucket's policy depends on its objects' tags."""

    def tags_guard_identities(self, client: Client) -> bool:
        """Whether a named policy does, or one inside a service account or a session."""

    def rewrites_in_place(self, client: Client, bucket: str) -> bool:
        """Whether the headers of the bucket's plain versions can be changed, and nothing else."""

    def is_plain(self, version: StoredVersion) -> bool: ...

    def put_back(self, client: Client, version: StoredVersion, lost: Mapping[str, str]) -> None:
        """Its tags, its Expires, or both."""

    def touch(self, client: Client, name: str) -> None:
        """Has the server apply its lifecycle rules to an object."""

    def expiry_rules(self, client: Client, bucket: str) -> list[ExpiryRule]: ...

    def buckets(self, client: Client) -> list[str]: ...

    def list_names(
        self, client: Client, bucket: str, place: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """A page of those that have any version, and the place of the next if there is one."""

    def read_folder(self, client: Client, name: str, may_be_data: bool) -> Folders:
        """From each drive that answers. `may_be_data` is for a name that was found inside an object."""

    def listen(self, client: Client) -> Iterator[Happening | None]:
        """What clients do from now on, with None now and then."""

    def unfinished_uploads(self, clients: Sequence[Client], index: int, least: int) -> list[str]:
        """Names the multipart uploads that at least `least` drives of that pool hold."""

    def save_spare(self, client: Client, name: str, modified: int) -> bool:
        """Copies an object aside, if it still is the one of that time."""

    def restore_spare(self, client: Client, name: str, modified: int) -> bool: ...

    def discard_spare(self, client: Client, name: str) -> None: ...

    def delete_again(self, client: Client, name: str) -> None:
        """From every pool."""

    def unproved(self, client: Client) -> dict[str, str]:
        """The moves that were begun and not proved, each with the token of its list."""

    def mark(self, client: Client, move: str, token: str | None) -> None:
        """Adds a move to those, or with None removes it."""


class KeyState(NamedTuple):
    secret: str
    rights: object  # differs when it was disabled, or given others
    parent: str = ""
    grants: tuple[tuple[str, object], ...] = ()  # on each bucket that there is

    def holds_in(self, later: "KeyState | None") -> bool:
        """A grant that went with its bucket was not revoked."""
        now = dict(later.grants) if later else {}
        has_grants = all(now.get(bucket, grant) == grant for bucket, grant in self.grants if grant)
        return later is not None and later[:3] == self[:3] and has_grants


class Identities(Protocol):
    """The users, keys and policies in a backup."""

    def labels(self, export: Json) -> dict[str, str]:
        """Of the users that s3fleet manages, by access key."""

    def keys(self, export: Json) -> dict[str, KeyState]:
        """All others but root."""

    def lacking(self, saved: Json, present: Json, secrets: TenantSecrets) -> dict[str, int]:
        """How many of each kind a restore would add."""

    def restore(
        self, client: Client, saved: Json, present: Json, revoked: Collection[str], secrets: TenantSecrets
    ) -> None:
        """The `revoked` come back disabled, and are never usable on the way. It can be repeated."""


class Recovery(Protocol):
    """Finds a lost vault's contents. The mappings are for `TenantSecrets.recovered` of the `fresh` one."""

    NODE_KEY_FILE: str | None  # on a node's first drive

    def root(self, held: HeldSecrets, client: Client) -> Keys:
        """The client is for that node, and has no valid keys yet."""

    def users(self, client: Client) -> list[tuple[str, Keys]]:
        """Those that s3fleet manages, by label."""

    def identity(self, held: HeldSecrets, host: str, fresh: TenantSecrets) -> Mapping[str, str] | None:
        """What its peers know that node by. None if it needs one, and `held` lacks it."""

    def derived(self, held: HeldSecrets, fresh: TenantSecrets) -> Mapping[str, str]:
        """What all its nodes share."""

    def inheritance(self, held: HeldSecrets, keys: Keys, secret_env: dict[str, str]) -> Inheritance:
        """Of an adopted tenant, without its certificate."""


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

    def drive_report(self, client: Client) -> ServerReport:
        """Of the drives at least, and without the wait for a dead peer that `report` may have."""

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

    def access_keys(self, client: Client) -> set[str]:
        """Those of all users. It is slow."""

    def warnings(self, client: Client) -> tuple[str, ...]:
        """About what others have made on the server, where that harms it."""

    def provision(self, client: Client, plan: ProvisioningPlan, secrets: TenantSecrets) -> None:
        """Carries out the plan's steps. After an interruption, the same plan or a new one finishes."""
