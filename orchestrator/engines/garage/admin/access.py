"""Garage's keys, buckets and grants. It has no policies, so a key's name carries the policy's.

It has no root key either: "root" is a key that may create buckets, and owns all that s3fleet knows of.
"""

import time
from typing import Any

from orchestrator.engines.garage.admin.api import call
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.keys import Keys
from orchestrator.model.policies import user_policy
from orchestrator.model.provisioning import (
    AbortOldUploads,
    ConfineUser,
    CreateBucket,
    LiveBucket,
    LiveUser,
    Provisioned,
    PutPolicy,
    PutUser,
    RemovePolicy,
    RemoveUser,
    RetiredPolicy,
    SetExpiry,
    SetQuota,
    Step,
    policy_label,
    policy_name,
)
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant, UserSpec
from orchestrator.s3 import expiry
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, tolerating

ROOT = "s3fleet-root"
_RIGHTS = ("read", "write", "owner")
_SYNC_SECONDS = 25  # nodes compare their buckets and keys every 10 s


def _key(client: Client, access_key: str) -> Any:
    return call(client, "GetKeyInfo", id=access_key, showSecretKey="true")


def _import(client: Client, keys: Keys, name: str) -> None:
    if any(key["id"] == keys.access_key for key in call(client, "ListKeys")):
        if _key(client, keys.access_key)["secretAccessKey"] != keys.secret_key:
            raise ProbeError("Garage has that access key with another secret; rotate it")
        call(client, "UpdateKey", {"name": name, "neverExpires": True}, id=keys.access_key)
        return
    body = {"accessKeyId": keys.access_key, "secretAccessKey": keys.secret_key, "name": name}
    with tolerating(409):
        call(client, "ImportKey", body)
        return
    raise ProbeError("that access key was deleted, and Garage never takes one again; rotate it")


def _grant(client: Client, verb: str, bucket: str, access_key: str, *rights: str) -> None:
    body = {"bucketId": bucket, "accessKeyId": access_key, "permissions": dict.fromkeys(rights, True)}
    call(client, f"{verb}BucketKey", body)


def bucket_ids(client: Client) -> dict[str, tuple[str, bool]]:
    """By the name that root sees: the id, and whether only root sees it, as when it was made over S3."""
    found, own = {}, {}
    for bucket in call(client, "ListBuckets"):
        found.update(dict.fromkeys(bucket["globalAliases"], (bucket["id"], False)))
        for alias in bucket["localAliases"]:
            if alias["accessKeyId"] == client.access.keys.access_key:
                own[alias["alias"]] = bucket["id"], True
    return found | own


def _shared_bucket(client: Client, name: str) -> str:
    """Its id, once it exists under a name that every key sees."""
    root = client.access.keys.access_key
    bucket, private = bucket_ids(client).get(name, (None, False))
    if bucket is None:
        bucket = call(client, "CreateBucket", {"globalAlias": name})["id"]
    if private:
        call(client, "AddBucketAlias", {"bucketId": bucket, "globalAlias": name})
        call(client, "RemoveBucketAlias", {"bucketId": bucket, "localAlias": name, "accessKeyId": root})
    _grant(client, "Allow", bucket, root, *_RIGHTS)
    return str(bucket)


def _abort_old_uploads(client: Client, bucket: str) -> None:
    """A majority of the nodes takes a new bucket and its grant, but S3 asks only the client's own node."""
    deadline = time.monotonic() + _SYNC_SECONDS
    while time.monotonic() < deadline:
        with tolerating("AccessDenied", "NoSuchBucket"):
            return expiry.abort_old_uploads(client, bucket)
        time.sleep(0.2)
    return expiry.abort_old_uploads(client, bucket)


def install_root(client: Client) -> None:
    """After a rotation, the new key takes over the old one's buckets and names before that is deleted."""
    root = client.access.keys
    known = {key["id"]: key["name"] for key in call(client, "ListKeys")}
    if known.get(root.access_key) != ROOT:
        _import(client, root, ROOT)
    own = _key(client, root.access_key)
    if not own["permissions"]["createBucket"]:
        call(client, "UpdateKey", {"allow": {"createBucket": True}}, id=root.access_key)
    for old in (key for key, name in known.items() if name == ROOT and key != root.access_key):
        for bucket in _key(client, old)["buckets"]:
            _grant(client, "Allow", bucket["id"], root.access_key, *_RIGHTS)
            for name in bucket["localAliases"]:
                alias = {"bucketId": bucket["id"], "localAlias": name, "accessKeyId": root.access_key}
                call(client, "AddBucketAlias", alias)
        call(client, "DeleteKey", {}, id=old)
    if not any(PROBE_BUCKET in bucket["globalAliases"] for bucket in own["buckets"]):
        _shared_bucket(client, PROBE_BUCKET)  # or each node's first probe would make one of its own


def read(client: Client, tenant: Tenant, secrets: TenantSecrets) -> Provisioned:
    ids, buckets = bucket_ids(client) if tenant.buckets else {}, {}
    for name in tenant.buckets.keys() & ids.keys():
        info = call(client, "GetBucketInfo", id=ids[name][0])
        owners = [key["accessKeyId"] for key in info["keys"] if all(key["permissions"].values())]
        if client.access.keys.access_key in owners:  # otherwise its creation is finished first
            buckets[name] = LiveBucket(
                quota=info["quotas"]["maxSize"],
                expire_days=expiry.read(client, name, versions=False),
                keeps_uploads=not expiry.aborts_uploads(client, name),
            )
    keys = {key["id"]: key for key in call(client, "ListKeys")}
    current = {label: secrets.users[label] for label in tenant.users if label in secrets.users}
    users = {label: _user(client, label, own) for label, own in current.items() if own.access_key in keys}
    retired = [
        RetiredPolicy(key["name"], label, access_key)
        for access_key, key in sorted(keys.items())
        if (label := policy_label(key["name"]))
        and access_key not in {own.access_key for own in current.values()}
    ]
    return Provisioned(buckets, users, tuple(retired), _undeclared(client, tenant))


def _undeclared(client: Client, tenant: Tenant) -> dict[str, LiveBucket]:
    """A bucket that was ever declared has a global name and root for an owner. Clients' own lack the name."""
    known, found = {*tenant.buckets, PROBE_BUCKET}, {}
    for bucket in _key(client, client.access.keys.access_key)["buckets"]:
        names = bucket["globalAliases"]
        if names and known.isdisjoint(names) and bucket["permissions"]["owner"]:
            found[min(names)] = LiveBucket(expire_days=expiry.read(client, min(names), versions=False))
    return found


def _user(client: Client, label: str, keys: Keys) -> LiveUser:
    info, name = _key(client, keys.access_key), policy_name(label, keys.access_key)
    granted: dict[tuple[str, ...], list[str]] = {}
    for bucket in info["buckets"]:
        if rights := tuple(right for right in _RIGHTS if bucket["permissions"][right]):
            granted.setdefault(rights, []).extend(bucket["globalAliases"] or [bucket["id"]])
    user = UserSpec(tuple(granted.pop(("read",), ())), tuple(granted.pop(("read", "write"), ())))
    disabled = info["expiration"] is not None or info["name"] != name
    return LiveUser(
        "other-secret" if info["secretAccessKey"] != keys.secret_key else "disabled" if disabled else "works",
        policy=None if granted else user_policy(user),
        attached=frozenset({name, *["createBucket"] * info["permissions"]["createBucket"]}),
        grants=user,
    )


def _set_grants(client: Client, access_key: str, user: UserSpec) -> None:
    wanted = {_shared_bucket(client, name): {"read"} for name in user.read}
    wanted |= {_shared_bucket(client, name): {"read", "write"} for name in user.read_write}
    for bucket in _key(client, access_key)["buckets"]:
        held = {right for right in _RIGHTS if bucket["permissions"][right]}
        if extra := held - wanted.get(bucket["id"], set()):
            _grant(client, "Deny", bucket["id"], access_key, *extra)
    for bucket, rights in wanted.items():
        _grant(client, "Allow", bucket, access_key, *rights)


def apply(client: Client, step: Step, secrets: TenantSecrets) -> None:
    match step:
        case CreateBucket(bucket) | AbortOldUploads(bucket):
            _shared_bucket(client, bucket)
            _abort_old_uploads(client, bucket)  # MinIO does so by itself
        case SetQuota(bucket, size):
            bucket_id = _shared_bucket(client, bucket)
            quotas = call(client, "GetBucketInfo", id=bucket_id)["quotas"] | {"maxSize": size}
            call(client, "UpdateBucket", {"quotas": quotas}, id=bucket_id)
        case SetExpiry(bucket, days):
            expiry.write(client, bucket, days, versions=False)
        case PutPolicy(label) | PutUser(label):
            keys = secrets.users[label]
            _import(client, keys, policy_name(label, keys.access_key))
            if isinstance(step, PutPolicy):
                _set_grants(client, keys.access_key, step.user)
        case ConfineUser(label):
            call(client, "UpdateKey", {"deny": {"createBucket": True}}, id=secrets.users[label].access_key)
        case RemoveUser(_, access_key):
            if any(key["id"] == access_key for key in call(client, "ListKeys")):
                call(client, "DeleteKey", {}, id=access_key)
        case RemovePolicy():
            pass  # it was the key's name
        case _:
            raise ProbeError(f"Garage cannot do this: {type(step).__name__}")
