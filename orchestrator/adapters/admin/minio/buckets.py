"""Reads and changes one bucket's settings."""

import json

from orchestrator.adapters.admin import expiry
from orchestrator.adapters.admin.bucket_settings import read_setting, write_setting
from orchestrator.adapters.admin.minio.api import call
from orchestrator.adapters.s3.client import Client, parse_xml
from orchestrator.adapters.s3.probe import create_bucket
from orchestrator.model.provisioning import (
    POLICY_VERSION,
    BucketStep,
    CreateBucket,
    Document,
    LiveBucket,
    SetExpiry,
    SetPublicRead,
    SetQuota,
    SetVersioning,
    with_public_read,
)


def read(client: Client, bucket: str) -> LiveBucket | None:
    versioning = read_setting(client, bucket, "versioning")
    if versioning is None:
        return None
    status = parse_xml(versioning).findtext("Status")
    # A lock needs versioning.
    lock = read_setting(client, bucket, "object-lock") if status == "Enabled" else None
    quota = call(client, "GET", "get-bucket-quota", {"bucket": bucket})
    return LiveBucket(
        versioning="enabled" if status == "Enabled" else "suspended" if status else "never",
        object_lock=lock is not None and parse_xml(lock).findtext("ObjectLockEnabled") == "Enabled",
        quota=quota.get("size") or quota.get("quota") or None,
        expire_days=expiry.read(client, bucket, versions=True),
        statements=tuple(_policy(client, bucket)["Statement"]),
    )


def apply(client: Client, step: BucketStep) -> None:
    # Rules and statements are read again here, so that ones added since the plan are kept.
    match step:
        case CreateBucket(bucket, object_lock):
            create_bucket(client, bucket, object_lock=object_lock)
        case SetVersioning(bucket, enabled):
            status = f"<Status>{'Enabled' if enabled else 'Suspended'}</Status>"
            document = f"<VersioningConfiguration>{status}</VersioningConfiguration>"
            write_setting(client, bucket, "versioning", document.encode())
        case SetQuota(bucket, size):
            quota = {"quota": size or 0, "quotatype": "hard"}
            call(client, "PUT", "set-bucket-quota", {"bucket": bucket}, quota)
        case SetExpiry(bucket, days):
            expiry.write(client, bucket, days, versions=True)
        case SetPublicRead(bucket, public):
            policy = _policy(client, bucket)
            statements = with_public_read(policy["Statement"], bucket, public)
            body = json.dumps({**policy, "Statement": statements}).encode()
            write_setting(client, bucket, "policy", body if statements else None)


def _policy(client: Client, bucket: str) -> Document:
    body = read_setting(client, bucket, "policy")
    policy = json.loads(body) if body else {"Version": POLICY_VERSION}
    return {**policy, "Statement": policy.get("Statement") or []}
