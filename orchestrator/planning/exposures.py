"""Notices a spec that goes back to access which a later one took away, as an old checkout's does."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from orchestrator.model.observation import Exposure
from orchestrator.model.plan import Record
from orchestrator.model.provisioning import (
    LiveBucket,
    Provisioned,
    ProvisioningPlan,
    PutPolicy,
    PutUser,
    SetExpiry,
    SetPublicRead,
    SetVersioning,
    is_ours,
)
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import plural


def _declared(tenant: Tenant, secrets: TenantSecrets) -> Iterator[Exposure]:
    for name, bucket in tenant.buckets.items():
        if bucket.public_read:
            yield Exposure("public", name)
        if bucket.expire_days:
            yield Exposure("expiry", name, bucket.expire_days)
        if bucket.versioning is False:
            yield Exposure("unversioned", name)
    for label, user in tenant.users.items():
        own = Exposure("user", user=label, key=secrets.mask(secrets.users[label].access_key))
        yield own
        yield from (replace(own, kind="read", bucket=name) for name in (*user.read, *user.read_write))
        yield from (replace(own, kind="write", bucket=name) for name in user.read_write)
        if user.policy is not None:
            digest = hashlib.sha256(json.dumps(user.policy, sort_keys=True).encode()).hexdigest()[:12]
            yield replace(own, kind="policy", policy=digest)


def _found(live: Provisioned, secrets: TenantSecrets) -> Iterator[Exposure]:
    """An earlier release recorded nothing of what it set."""
    for name, bucket in {**live.buckets, **live.undeclared}.items():
        if any(map(is_ours, bucket.statements)):
            yield Exposure("public", name)
        if isinstance(bucket.expire_days, int):
            yield Exposure("expiry", name, bucket.expire_days)
    for old in live.retired:
        if old.access_key:
            yield Exposure("user", user=old.label, key=secrets.mask(old.access_key))


def former_keys(record: Record, tenant: Tenant, secrets: TenantSecrets) -> dict[str, str]:
    """The users' labels, by the masks of access keys that were deployed and are no longer wanted."""
    dropped = set(record.exposures) - set(_declared(tenant, secrets))
    return {each.key: each.user for each in dropped if each.kind == "user"}


def with_exposures(
    record: Record, tenant: Tenant, secrets: TenantSecrets, live: Provisioned | None
) -> Record:
    """The record once this spec is deployed."""
    declared = set(_declared(tenant, secrets))
    past = {*record.exposures, *record.superseded, *_found(live or Provisioned(), secrets)} - declared
    # A key that has left the vault could come back only with an old vault, which is refused.
    keys = {"", *(secrets.mask(keys.access_key) for keys in secrets.users.values())}
    superseded = sorted(each for each in past if each.key in keys)
    return replace(record, exposures=tuple(sorted(declared)), superseded=tuple(superseded))


def reverts(
    before: Record, after: Record, live: Provisioned | None, plan: ProvisioningPlan | None
) -> tuple[str, ...]:
    """The superseded settings that would return. Without a `plan` the servers are unread, so any may."""
    returning = sorted({*before.superseded} & {*after.exposures})
    due = [each for each in returning if plan is None or _is_applied(each, live or Provisioned(), plan)]
    users = {each.user for each in due if each.kind == "user"}  # which says it all
    return tuple(_title(each) for each in due if each.kind == "user" or each.user not in users)


def _is_applied(exposure: Exposure, live: Provisioned, plan: ProvisioningPlan) -> bool:
    name = exposure.bucket
    match exposure.kind:
        case "public":
            return SetPublicRead(name, True) in plan.steps
        case "unversioned":
            return SetVersioning(name, False) in plan.steps
        case "expiry":
            days = live.buckets.get(name, LiveBucket()).expire_days
            longer = isinstance(days, int) and days < exposure.days
            return SetExpiry(name, exposure.days) in plan.steps and not longer
    return any(isinstance(step, PutUser | PutPolicy) and step.label == exposure.user for step in plan.steps)


def _title(exposure: Exposure) -> str:
    bucket, user = f"bucket {exposure.bucket}", f"user {exposure.user}"
    return {
        "public": f"public read of {bucket}",
        "expiry": f"expiry in {bucket} after {plural(exposure.days, 'day')}",
        "unversioned": f"no versioning in {bucket}",
        "user": f"the revoked keys of {user}",
        "read": f"read access to {bucket} for {user}",
        "write": f"write access to {bucket} for {user}",
        "policy": f"an earlier policy of {user}",
    }[exposure.kind]
