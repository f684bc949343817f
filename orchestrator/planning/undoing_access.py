"""Takes back what a failed run did to buckets, where that opens nothing and expires nothing sooner."""

from orchestrator.model.provisioning import (
    LiveBucket,
    Provisioned,
    ProvisioningPlan,
    SetExpiry,
    SetQuota,
    SetVersioning,
    Step,
    WithdrawPublicRead,
    opens_bucket,
)


def undoing(before: Provisioned, now: Provisioned) -> ProvisioningPlan:
    steps: list[Step] = []
    for name, new in sorted(now.buckets.items()):
        old = before.buckets.get(name, LiveBucket())
        if any(map(opens_bucket, new.statements)) and not any(map(opens_bucket, old.statements)):
            steps.append(WithdrawPublicRead(name))
        days = old.expire_days
        if isinstance(new.expire_days, int) and days != "edited" and (days is None or days > new.expire_days):
            steps.append(SetExpiry(name, days))
        if new.quota != old.quota:
            steps.append(SetQuota(name, old.quota))
        if (old.versioning, new.versioning) == ("enabled", "suspended"):
            steps.append(SetVersioning(name, True))
    return ProvisioningPlan(steps=tuple(steps))
