"""Reads and changes one bucket's settings."""

import io
import json
import zipfile
import zlib
from collections.abc import Collection

from orchestrator.engines.minio.admin.api import call
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.provisioning import (
    EXPIRY_RULE,
    POLICY_VERSION,
    PUBLIC_READ_SID,
    BucketStep,
    CreateBucket,
    Document,
    LiveBucket,
    SetExpiry,
    SetPublicRead,
    SetQuota,
    SetVersioning,
    WithdrawPublicRead,
    is_ours,
    with_public_read,
)
from orchestrator.s3 import expiry
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.probe import create_bucket


def read(client: Client, bucket: str) -> LiveBucket | None:
    versioning = client.read_setting(bucket, "versioning")
    if versioning is None:
        return None
    status = parse_xml(versioning).findtext("Status")
    # A lock needs versioning.
    lock = client.read_setting(bucket, "object-lock") if status == "Enabled" else None
    quota = call(client, "GET", "get-bucket-quota", {"bucket": bucket})
    return LiveBucket(
        versioning="enabled" if status == "Enabled" else "suspended" if status else "never",
        object_lock=lock is not None and parse_xml(lock).findtext("ObjectLockEnabled") == "Enabled",
        quota=quota.get("size") or quota.get("quota") or None,
        expire_days=expiry.read(client, bucket, versions=True),
        statements=tuple(_policy(client, bucket)["Statement"]),
    )


def read_undeclared(client: Client, declared: Collection[str]) -> dict[str, LiveBucket]:
    listed = (bucket.findtext("Name") or "" for bucket in parse_xml(client.fetch("GET", "/")).iter("Bucket"))
    names = set(listed) - {*declared, PROBE_BUCKET}
    return {
        name: LiveBucket(
            expire_days=expiry.read(client, name, versions=True),
            statements=tuple(_policy(client, name)["Statement"]),
        )
        for name in (names - _unmarked(client) if names else ())
    }


def _unmarked(client: Client) -> set[str]:
    """The buckets with neither s3fleet's rule nor its statement, in one request however many there are.

    Empty if the server cannot export their settings, as an old adopted release cannot.
    """
    marks = {"policy.json": PUBLIC_READ_SID.encode(), "lifecycle.xml": EXPIRY_RULE.encode()}
    reply = client.request("GET", "/minio/admin/v3/export-bucket-metadata")
    exported, marked = set(), set()
    try:
        with zipfile.ZipFile(io.BytesIO(reply.body if reply.status == 200 else b"")) as archive:
            for path in archive.namelist():
                bucket, _, file = path.partition("/")
                exported.add(bucket)
                if file in marks and marks[file] in archive.read(path):
                    marked.add(bucket)
    except (zipfile.BadZipFile, zlib.error):
        return set()
    return exported - marked


def apply(client: Client, step: BucketStep) -> None:
    # Rules and statements are read again here, so that ones added since the plan are kept.
    match step:
        case CreateBucket(bucket, object_lock):
            create_bucket(client, bucket, object_lock=object_lock)
        case SetVersioning(bucket, enabled):
            status = f"<Status>{'Enabled' if enabled else 'Suspended'}</Status>"
            document = f"<VersioningConfiguration>{status}</VersioningConfiguration>"
            client.write_setting(bucket, "versioning", document.encode())
        case SetQuota(bucket, size):
            quota = {"quota": size or 0, "quotatype": "hard"}
            call(client, "PUT", "set-bucket-quota", {"bucket": bucket}, quota)
        case SetExpiry(bucket, days):
            expiry.write(client, bucket, days, versions=True)
        case SetPublicRead(bucket, public):
            policy = _policy(client, bucket)
            _write_policy(client, bucket, policy, with_public_read(policy["Statement"], bucket, public))
        case WithdrawPublicRead(bucket):
            policy = _policy(client, bucket)
            _write_policy(client, bucket, policy, [each for each in policy["Statement"] if not is_ours(each)])


def _write_policy(client: Client, bucket: str, policy: Document, statements: list[Document]) -> None:
    body = json.dumps({**policy, "Statement": statements}).encode()
    client.write_setting(bucket, "policy", body if statements else None)


def _policy(client: Client, bucket: str) -> Document:
    body = client.read_setting(bucket, "policy")
    policy = json.loads(body) if body else {"Version": POLICY_VERSION}
    return {**policy, "Statement": policy.get("Statement") or []}
