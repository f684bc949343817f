"""The policy that a user's grants come to, and when two policies mean the same."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from ipaddress import ip_network
from typing import Any

from orchestrator.model.provisioning import POLICY_VERSION, Document, as_list
from orchestrator.model.spec import UserSpec

_READ_BUCKET = ("s3:GetBucketLocation", "s3:ListBucket", "s3:ListBucketVersions")
_READ_OBJECTS = ("s3:GetObject", "s3:GetObjectTagging", "s3:GetObjectVersion")
_WRITE_BUCKET = ("s3:ListBucketMultipartUploads",)
_WRITE_OBJECTS = (
    "s3:AbortMultipartUpload",
    "s3:DeleteObject",
    "s3:DeleteObjectTagging",
    "s3:ListMultipartUploadParts",
    "s3:PutObject",
    "s3:PutObjectTagging",
)
# MinIO 2025-01-20 asks for no right to send this header, and even `OFF` cancels a bucket's default retention.
_SENDS_LEGAL_HOLD = {"Null": {"s3:object-lock-legal-hold": False}}


def user_policy(user: UserSpec) -> Document:
    if user.policy is not None:
        statements = as_list(user.policy.get("Statement", ()))
        return {"Version": POLICY_VERSION, **user.policy, "Statement": statements}
    readable, writable = sorted({*user.read, *user.read_write}), sorted(set(user.read_write))
    statements = [
        _statement("Allow", _READ_BUCKET, readable, ""),
        _statement("Allow", _READ_OBJECTS, readable, "/*"),
        _statement("Allow", _WRITE_BUCKET, writable, ""),
        _statement("Allow", _WRITE_OBJECTS, writable, "/*"),
        _statement("Deny", ("s3:PutObject",), writable, "/*") | {"Condition": _SENDS_LEGAL_HOLD},
    ]
    return {"Version": POLICY_VERSION, "Statement": [each for each in statements if each["Resource"]]}


def creates_buckets(user: UserSpec) -> bool:
    """Whether it may create every bucket that it may write to, and some at all."""
    statements = _statements(user_policy(user))

    def naming(effect: str, action: str) -> set[int]:
        return {
            number
            for number, each in enumerate(statements)
            if each["effect"] == effect
            and any(fnmatchcase(action, one) for one in as_list(each.get("action", ())))
        }

    creating = naming("Allow", "s3:CreateBucket")
    denied = naming("Deny", "s3:CreateBucket")
    return bool(creating) and creating >= naming("Allow", "s3:PutObject") and not denied


def _statements(policy: Document) -> list[Document]:
    """With their keys in lower case."""
    written = as_list(policy.get("Statement") or ())
    return [{key.lower(): value for key, value in each.items()} for each in written]


def _statement(effect: str, actions: tuple[str, ...], buckets: list[str], suffix: str) -> dict[str, Any]:
    resources = [f"arn:aws:s3:::{bucket}{suffix}" for bucket in buckets]
    return {"Effect": effect, "Action": list(actions), "Resource": resources}


def meaning(policy: Document) -> frozenset[object]:
    """Equal for policies that differ only in order, repeats, labels or the server's way of writing them."""
    return frozenset(
        _unordered({key.lower(): value for key, value in statement.items() if key.lower() != "sid" and value})
        if isinstance(statement, Mapping)
        else _unordered(statement)
        for statement in as_list(policy.get("Statement") or ())
    )


def only_narrows(old: Document, new: Document) -> bool:
    """Whether it is plain that the new policy allows nothing that the old one did not."""

    def rights(policy: Document, effect: str) -> set[tuple[str, str, object]]:
        return {
            (action, resource, meaning({"Statement": [{**each, "effect": "", "action": "", "resource": ""}]}))
            for each in _statements(policy)
            if each.get("effect") == effect
            for action in as_list(each.get("action", ""))
            for resource in as_list(each.get("resource", ""))
        }

    before, after = rights(old, "Allow"), rights(new, "Allow")
    withdrawn = {right[:2] for right in before} - {right[:2] for right in after}
    return after <= before and all(
        each[:2] in withdrawn for each in rights(old, "Deny") - rights(new, "Deny")
    )


def _unordered(value: Any, operator: str = "") -> frozenset[object]:
    if isinstance(value, Mapping):
        return frozenset(
            (key, _unordered(item, key if isinstance(item, Mapping) else operator))
            for key, item in value.items()
        )
    return frozenset(_operand(item, operator) for item in as_list(value))


def _operand(value: Any, operator: str) -> object:
    """A condition's value as MinIO understands it, since that is what it gives back."""
    text = str(value)
    with suppress(ValueError):
        if "IpAddress" in operator:
            return ip_network(text if "/" in text else f"{text}/32", strict=False)
        if "Date" in operator:
            return datetime.fromisoformat(text).replace(microsecond=0)
        if "Numeric" in operator:
            return int(text)
    return text.lower() if isinstance(value, bool) or operator == "Null" else text
