"""Buckets and users: what a server has, and the steps that change it.

Nothing is recorded outside the server. What s3fleet manages there is known by the names below.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from orchestrator.model.errors import Problem
from orchestrator.model.keys import Keys
from orchestrator.model.results import Change
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import UserSpec

Document = Mapping[str, Any]  # a policy, or one statement of it

METRICS = ""  # the label of the built-in user; no label in a spec is empty
EXPIRY_RULE = "s3fleet-expire"
UPLOADS_RULE = "s3fleet-abort-uploads"
UPLOAD_DAYS = 7
PUBLIC_READ_SID = "S3fleetPublicRead"
POLICY_VERSION = "2012-10-17"

_POLICY_NAME = re.compile(r"s3fleet-(?:metrics|user-(?P<label>.+))-[0-9a-f]{16}")


def user_title(label: str) -> str:
    return "the metrics user" if label == METRICS else f"user {label}"


def keys_by_label(secrets: TenantSecrets) -> dict[str, Keys]:
    return {METRICS: secrets.metrics, **secrets.users}


def policy_name(label: str, access_key: str) -> str:
    """Ends in a digest of the key, so that a key can be found again once the secrets have dropped it."""
    owner = "metrics" if label == METRICS else f"user-{label}"
    return f"s3fleet-{owner}-{hashlib.sha256(access_key.encode()).hexdigest()[:16]}"


def policy_label(name: str) -> str | None:
    """Whose policy this is, or None for one that s3fleet did not make."""
    match = _POLICY_NAME.fullmatch(name)
    return (match["label"] or METRICS) if match else None


def owner_of(policy: str, access_key: str) -> str | None:
    """The label of the user for whom the policy was made, if that is the one with this key."""
    label = policy_label(policy)
    return label if label is not None and policy_name(label, access_key) == policy else None


def public_read_statement(bucket: str) -> Document:
    return {
        "Sid": PUBLIC_READ_SID,
        "Effect": "Allow",
        "Principal": {"AWS": ["*"]},
        "Action": ["s3:GetObject"],
        "Resource": [f"arn:aws:s3:::{bucket}/*"],
    }


def as_list(value: Any) -> list[Any]:
    """Policies may give one item in place of a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def opens_bucket(statement: Document) -> bool:
    """Whether a bucket policy's statement allows anything to callers without keys."""
    principal = statement.get("Principal", ())
    names = as_list(principal.get("AWS", ()) if isinstance(principal, Mapping) else principal)
    return statement.get("Effect") == "Allow" and any(not name.strip("*?") for name in names)


def with_public_read(statements: Iterable[Document], bucket: str, public: bool) -> list[Document]:
    """The statements, with anonymous access exactly as declared and everything else as it was."""
    kept = [each for each in statements if not opens_bucket(each) and not is_ours(each)]
    return [*kept, public_read_statement(bucket)] if public else kept


def is_ours(statement: Document) -> bool:
    return statement.get("Sid") == PUBLIC_READ_SID


@dataclass(frozen=True)
class LiveBucket:
    versioning: Literal["never", "enabled", "suspended"] = "never"
    object_lock: bool = False
    quota: int | None = None
    expire_days: int | Literal["edited"] | None = None  # of s3fleet's own rule
    statements: tuple[Document, ...] = ()  # of the bucket's policy
    keeps_uploads: bool = False  # nothing would ever abort one that was abandoned


@dataclass(frozen=True)
class LiveUser:
    """What the server has for a label's current keys."""

    login: Literal["works", "absent", "disabled", "other-secret"] = "absent"
    policy: Document | None = None  # the document under this user's policy name
    attached: frozenset[str] = frozenset()
    groups: tuple[str, ...] = ()
    grants: UserSpec = field(default=UserSpec(), compare=False)  # on an engine that has no policies


@dataclass(frozen=True)
class RetiredPolicy:
    """One of s3fleet's policies whose user left the spec or was given new keys."""

    name: str
    label: str
    access_key: str | None = field(default=None, repr=False)  # None once that user is gone
    borrowed: bool = False  # attached by hand to a user or group that s3fleet does not manage


@dataclass(frozen=True)
class Provisioned:
    buckets: Mapping[str, LiveBucket] = field(default_factory=dict)  # the declared ones that exist
    users: Mapping[str, LiveUser] = field(default_factory=dict)  # by label
    retired: tuple[RetiredPolicy, ...] = ()
    # Among them is every other bucket that has s3fleet's rule or statement. Only those two are read.
    undeclared: Mapping[str, LiveBucket] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # about what others have made on the server


@dataclass(frozen=True)
class CreateBucket:
    bucket: str
    object_lock: bool


@dataclass(frozen=True)
class SetVersioning:
    bucket: str
    enabled: bool


@dataclass(frozen=True)
class SetQuota:
    bucket: str
    size: int | None


@dataclass(frozen=True)
class SetExpiry:
    bucket: str
    days: int | None


@dataclass(frozen=True)
class AbortOldUploads:
    bucket: str


@dataclass(frozen=True)
class SetPublicRead:
    bucket: str
    public: bool


@dataclass(frozen=True)
class WithdrawPublicRead:
    """Removes s3fleet's own statement, and no other."""

    bucket: str


@dataclass(frozen=True)
class PutPolicy:
    label: str
    document: Document
    user: UserSpec = field(default=UserSpec(), compare=False)  # what the document was made from


@dataclass(frozen=True)
class PutUser:
    """Creates the user, or enables it and sets its secret."""

    label: str


@dataclass(frozen=True)
class ConfineUser:
    """Leaves the user with its own policy and no other."""

    label: str
    leave_groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class RemoveUser:
    label: str
    access_key: str = field(repr=False)


@dataclass(frozen=True)
class RemovePolicy:
    label: str
    name: str


BucketStep = (
    CreateBucket | SetVersioning | SetQuota | SetExpiry | AbortOldUploads | SetPublicRead | WithdrawPublicRead
)
UserStep = PutPolicy | PutUser | ConfineUser | RemoveUser | RemovePolicy
Step = BucketStep | UserStep


@dataclass(frozen=True)
class ProvisioningPlan:
    changes: tuple[Change, ...] = ()
    steps: tuple[Step, ...] = ()  # in order; each can be repeated
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
