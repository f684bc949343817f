"""Reads and changes one bucket's settings.

The XML is handled here because boto3 drops MinIO's own lifecycle fields, which would damage
rules that s3fleet does not manage.
"""

import json
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.adapters.admin.minio_api import sdk
from orchestrator.adapters.s3.boto import content_md5
from orchestrator.adapters.s3.client import Client
from orchestrator.adapters.s3.probe import create_bucket
from orchestrator.model.provisioning import (
    EXPIRY_RULE,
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
    versioning = _get(client, bucket, "versioning")
    if versioning is None:
        return None
    status = _parse(versioning).findtext("Status")
    lock = _get(client, bucket, "object-lock") if status == "Enabled" else None  # a lock needs versioning
    quota = json.loads(sdk(client).bucket_quota_get(bucket))
    return LiveBucket(
        versioning="enabled" if status == "Enabled" else "suspended" if status else "never",
        object_lock=lock is not None and _parse(lock).findtext("ObjectLockEnabled") == "Enabled",
        quota=quota.get("size") or quota.get("quota") or None,
        expire_days=_expire_days(_rules(client, bucket)),
        statements=tuple(_policy(client, bucket)["Statement"]),
    )


def apply(client: Client, step: BucketStep) -> None:
    # Rules and statements are read again here, so that ones added since the plan are kept.
    match step:
        case CreateBucket(bucket, object_lock):
            create_bucket(client, bucket, object_lock=object_lock)
        case SetVersioning(bucket, enabled):
            client.s3.put_bucket_versioning(
                Bucket=bucket, VersioningConfiguration={"Status": "Enabled" if enabled else "Suspended"}
            )
        case SetQuota(bucket, size):
            sdk(client).bucket_quota_set(bucket, size or 0)
        case SetExpiry(bucket, days):
            rules = Element("LifecycleConfiguration")
            rules.extend([rule for rule in _rules(client, bucket) if rule.findtext("ID") != EXPIRY_RULE])
            rules.extend([_expiry_rule(days)] if days else [])
            _replace(client, bucket, "lifecycle", ElementTree.tostring(rules) if len(rules) else None)
        case SetPublicRead(bucket, public):
            policy = _policy(client, bucket)
            statements = with_public_read(policy["Statement"], bucket, public)
            body = json.dumps({**policy, "Statement": statements}).encode()
            _replace(client, bucket, "policy", body if statements else None)


def _expiry_rule(days: int) -> Element:
    # In a versioned bucket, Expiration only hides an object; the second action frees its space.
    return ElementTree.fromstring(
        f"<Rule><ID>{EXPIRY_RULE}</ID><Status>Enabled</Status><Filter><Prefix/></Filter>"
        f"<Expiration><Days>{days}</Days></Expiration>"
        f"<NoncurrentVersionExpiration><NoncurrentDays>{days}</NoncurrentDays></NoncurrentVersionExpiration>"
        "</Rule>"
    )


def _expire_days(rules: list[Element]) -> int | Literal["edited"] | None:
    rule = next((rule for rule in rules if rule.findtext("ID") == EXPIRY_RULE), None)
    if rule is None:
        return None
    days = int(rule.findtext("Expiration/Days") or 0)
    return days if _values(rule) == _values(_expiry_rule(days)) else "edited"


def _values(rule: Element) -> set[tuple[str, str]]:
    return {(node.tag, node.text) for node in rule.iter() if node.text and node.text.strip()}


def _rules(client: Client, bucket: str) -> list[Element]:
    body = _get(client, bucket, "lifecycle")
    return _parse(body).findall("Rule") if body else []


def _policy(client: Client, bucket: str) -> Document:
    body = _get(client, bucket, "policy")
    policy = json.loads(body) if body else {"Version": POLICY_VERSION}
    return {**policy, "Statement": policy.get("Statement") or []}


def _parse(body: bytes) -> Element:
    root = ElementTree.fromstring(body)
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]  # some replies have S3's namespace and some do not
    return root


def _get(client: Client, bucket: str, setting: str) -> bytes | None:
    """None when the bucket or the setting does not exist."""
    reply = client.request("GET", f"/{bucket}", {setting: ""})
    if reply.status not in (200, 404):
        raise reply.error(client.hidden)
    return reply.body if reply.status == 200 else None


def _replace(client: Client, bucket: str, setting: str, body: bytes | None) -> None:
    if body is None:
        reply = client.request("DELETE", f"/{bucket}", {setting: ""})
    else:
        headers = {"Content-MD5": content_md5(body)}
        reply = client.request("PUT", f"/{bucket}", {setting: ""}, body=body, headers=headers)
    if reply.status >= 300:
        raise reply.error(client.hidden)
