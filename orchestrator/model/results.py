"""What commands return. Each field is a key of `--json`, so none is ever renamed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from orchestrator.model.errors import Problem
from orchestrator.model.migration import Tally

Entry = TypeVar("Entry")
Disruption = Literal["none", "rolling", "downtime"]
Outcome = Literal[
    "done", "unchanged", "failed", "rolled-back", "interrupted", "not-attempted", "skipped", "stopped",
    "left-spec",
]  # fmt: skip

_OPTIONAL = {"optional": True}  # the key is left out, where others would be null
_INLINE = {"optional": True, "inline": True}  # its keys stand among those of its owner


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        found: dict[str, Any] = {}
        for each in fields(value):
            item = to_json(getattr(value, each.name))
            if item is not None or "optional" not in each.metadata:
                found |= item if "inline" in each.metadata else {each.name: item}
        return found
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(to_json, value))
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value


@dataclass
class Result(Generic[Entry]):
    tenants: dict[str, Entry] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.errors


@dataclass(frozen=True)
class Change:
    host: str | None  # None for a change to the tenant as a whole, such as a bucket
    what: str
    disruption: Disruption = "none"
    reversible: bool = True


@dataclass(frozen=True)
class Tolerance:
    """How many hosts may fail, whichever they are. Negative when quorum is lost already."""

    writes: int
    reads: int


@dataclass
class PoolSummary:
    hosts: list[str]
    drives: list[str]
    set_size: int
    parity: int


@dataclass
class LayoutSummary:
    engine: str
    topology: str
    pools: dict[str, PoolSummary]
    copies: int | None  # None with erasure coding
    tolerated_host_failures: Tolerance


@dataclass(kw_only=True)
class TenantSummary:
    layout: LayoutSummary | None = field(default=None, metadata=_INLINE)
    endpoint: str | None = None  # the one for clients
    endpoints: list[str] = field(default_factory=list)  # one for each node


@dataclass
class HostSummary:
    address: str
    ssh_port: int | None
    user: str | None


@dataclass
class ValidateResult(Result[LayoutSummary]):
    hosts: dict[str, HostSummary] = field(default_factory=dict)


@dataclass(kw_only=True)
class TenantLock(TenantSummary):
    binary: str


@dataclass
class LockResult(Result[TenantLock]):
    wrote: bool = False


@dataclass
class Outlook:
    usable_bytes: int
    tolerated_host_failures: Tolerance


@dataclass
class DnsRecord:
    name: str
    type: Literal["A", "AAAA", "CNAME"]
    value: str


@dataclass(frozen=True)
class Reservation:
    """What a sized tenant holds of one drive, once the plan is carried out."""

    host: str
    drive: str  # its mount point
    bytes: int
    drive_bytes: int
    drive_free_bytes: int


@dataclass(kw_only=True)
class TenantChange(TenantSummary):
    changes: list[Change] = field(default_factory=list)
    disruption: Disruption = "none"
    diff: str = ""
    drift: list[str] = field(default_factory=list)
    ports: dict[str, dict[str, int]] = field(default_factory=dict)  # to open, by host and use
    zones: dict[str, str] = field(default_factory=dict)  # its state without each
    resize: dict[str, Outlook] | None = field(default=None, metadata=_OPTIONAL)  # "before" and "after"
    reservations: list[Reservation] | None = field(default=None, metadata=_OPTIONAL)
    dns: list[DnsRecord] | None = field(default=None, metadata=_OPTIONAL)  # to create, for the edge
    result: Outcome | None = field(default=None, metadata=_OPTIONAL)
    published: bool = False
    tunnelled: bool = False  # it was not probed directly
    full: bool = False

    @property
    def succeeded(self) -> bool:
        return self.result in ("done", "unchanged")


@dataclass
class ChangeResult(Result[TenantChange]):
    """A plan and, once it is carried out, how it ended."""

    wrote: bool | None = field(default=None, metadata=_OPTIONAL)  # the lock file or the secrets
    needs_lock: bool | None = field(default=None, metadata=_OPTIONAL)  # of a plan: they lack a decision
    services: dict[str, TenantChange] | None = field(default=None, metadata=_OPTIONAL)  # shared by the fleet


@dataclass
class DriveStatus:
    state: str
    total_bytes: int = 0
    free_bytes: int = 0


@dataclass
class GatewayStatus:
    state: str


@dataclass
class NodeStatus:
    state: str
    release: str | None = None
    drives: dict[str, DriveStatus] = field(default_factory=dict)


@dataclass
class Gap:
    """A time of which some records are missing. Nothing is counted in their place."""

    what: Literal["storage", "traffic", "audit"]
    start: datetime
    end: datetime
    reason: str


@dataclass
class DayUsage:
    day: str
    stored_bytes: int | None = None  # the day's last sample
    sent_bytes: int = 0
    received_bytes: int = 0
    requests: int = 0


@dataclass
class Usage:
    stored_bytes: int | None = None  # the period's last sample
    byte_hours: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0
    requests: int = 0
    gaps: list[Gap] = field(default_factory=list)


@dataclass
class TenantUsage(Usage):
    buckets: dict[str, Usage] = field(default_factory=dict)
    days: list[DayUsage] = field(default_factory=list)


@dataclass
class UsageResult(Result[TenantUsage]):
    month: str = ""


@dataclass
class AuditEvent:
    time: datetime
    user: str
    address: str
    method: str
    bucket: str
    key: str
    status: int
    detail: str  # such as "tagging" or "copy"


@dataclass
class TenantAudit:
    events: list[AuditEvent]
    retention_days: int
    gaps: list[Gap]
    truncated: bool  # older events match too


@dataclass
class Backup:
    id: str
    time: datetime
    objects: int  # that were current
    bytes: int  # of all its versions
    copied_bytes: int
    versions: int  # with the current ones, and delete markers
    store: str
    missing: list[str]  # what it could not take


@dataclass
class TenantBackups:
    backups: list[Backup] = field(default_factory=list)  # oldest first
    verified: bool | None = field(default=None, metadata=_OPTIONAL)


@dataclass
class BackupAccess:
    sections: dict[str, dict[str, str]] = field(repr=False)  # of rclone's configuration
    files: dict[str, str]  # that those need


@dataclass
class TenantRestore:
    source: str
    backup: Backup
    objects: int = 0  # that were written or undeleted, and read back
    versions: int = 0
    bytes: int = 0
    unchanged: int = 0
    newer: Tally = field(default_factory=Tally)  # and kept
    identities: dict[str, int] = field(default_factory=dict)
    left_behind: dict[str, Tally] = field(default_factory=dict)


@dataclass
class TenantExport:
    out: str
    objects: int = 0
    bytes: int = 0
    renamed: int = 0


@dataclass
class BackupStatus:
    state: Literal["ok", "none", "late", "failed", "unknown"]
    store: str
    id: str | None = None  # of the last whole one
    time: datetime | None = None
    age_seconds: int | None = None
    running: bool = False


@dataclass(kw_only=True)
class TenantStatus(TenantSummary):
    state: str
    in_spec: bool | None = True  # None for a reader, who has no spec
    warnings: list[str] = field(default_factory=list)
    nodes: dict[str, NodeStatus] = field(default_factory=dict)
    gateways: dict[str, GatewayStatus] = field(default_factory=dict)
    release: str | None = None
    spare_hosts: Tolerance | None = None
    usable_bytes: int | None = None
    free_bytes: int | None = None
    size_bytes: int | None = None  # its `size`
    encrypted: bool = False
    clear_bytes: int | None = None  # of an encrypted tenant: what is not encrypted yet; None if not known
    certificate_expires: datetime | None = None
    edges: dict[str, GatewayStatus] = field(default_factory=dict)
    backup: BackupStatus | None = field(default=None, metadata=_OPTIONAL)
    usage: TenantUsage | None = field(default=None, metadata=_OPTIONAL)  # of the last 30 days, if asked for


@dataclass(kw_only=True)
class StatusResult(Result[TenantStatus]):
    fleet: str
    checked_at: datetime


@dataclass
class Check:
    name: str
    endpoint: str  # its URL
    seconds: float
    result: Literal["passed", "failed", "skipped"] = "passed"
    reason: str | None = None  # why it failed, or was not tried
    host: str | None = None
    role: str | None = None

    @property
    def failure(self) -> str | None:
        return self.reason if self.result == "failed" else None


@dataclass
class TenantSmoke:
    ok: bool
    checks: list[Check]
    topology: str | None = None
    state: str | None = None  # set when it is not meant to be running
    reason: str | None = None  # why it could not be checked, or not wholly
    tunnelled: bool = False


@dataclass
class Credentials:
    endpoint: str
    endpoints: list[str]
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    region: str
    ca_bundle: str | None  # the absolute path of a PEM file; None where the public trust store serves
    creates_buckets: bool
    checksums: Literal["when_required"] | None = field(default=None, metadata=_OPTIONAL)


@dataclass
class Safety:
    """Whether a tenant keeps serving without a host."""

    safe: bool
    reason: str | None


@dataclass
class HistoryEntry:
    time: str
    operator: str
    command: str
    changes: list[str]
    outcome: str


@dataclass
class TenantHistory:
    history: list[HistoryEntry]


@dataclass
class LogLine:
    host: str
    role: str
    line: str


@dataclass
class TenantLogs:
    logs: list[LogLine]


@dataclass
class TenantFiles:
    files: list[str]


@dataclass(kw_only=True)
class TenantAdoption(TenantSummary):
    unit: str
    user: str
    binary: str
    secret_env: list[str]
    consequences: list[str]


@dataclass
class TenantRecovery:
    recovered: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # each with what follows from that


@dataclass
class ShareResult(Result[None]):
    readers: dict[str, list[str]] = field(default_factory=dict)  # the hosts on which each may look
    file: str | None = field(default=None, metadata=_OPTIONAL)


@dataclass
class TenantMigration:
    source: str
    buckets: list[str]
    objects: dict[str, Tally]
    left_behind: dict[str, Tally]
    seconds: dict[str, float]


@dataclass
class TenantScraping:
    engine: str
    targets: dict[str, str]  # by node
    token_file: str
    ca_file: str


@dataclass
class MetricsResult(Result[TenantScraping]):
    config: str | None = None
    rules: str | None = None


@dataclass
class Image:
    file: str
    tag: str
    digest: str
    binary: str


@dataclass
class ImageResult(Result[None]):
    image: Image | None = None


@dataclass
class InitResult(Result[None]):
    files: list[str] = field(default_factory=list)
