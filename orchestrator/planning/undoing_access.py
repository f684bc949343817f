"""Takes back what a failed run did, where that opens nothing and expires nothing sooner."""

from orchestrator.model.capabilities import Capabilities
from orchestrator.model.policies import only_narrows
from orchestrator.model.provisioning import (
    LiveBucket,
    LiveUser,
    Provisioned,
    ProvisioningPlan,
    PutPolicy,
    RemovePolicy,
    RemoveUser,
    SetExpiry,
    SetQuota,
    SetVersioning,
    Step,
    WithdrawPublicRead,
    opens_bucket,
    policy_name,
)
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import UserSpec


def undoing(
    before: Provisioned, now: Provisioned, secrets: TenantSecrets, can: Capabilities
) -> ProvisioningPlan:
    steps: list[Step] = []
    rotated = {old.label for old in before.retired if old.access_key}  # their old keys may be gone
    for label in sorted(now.users.keys() & secrets.users.keys() - rotated):
        was, user = before.users.get(label, LiveUser()), now.users[label]
        key = secrets.users[label].access_key
        if was.login == "absent" and not can.reusable_access_keys:  # the next attempt needs this key
            steps.append(PutPolicy(label, {}, UserSpec()))
        elif was.login == "absent":
            steps += [RemoveUser(label, key)] if user.login != "absent" else []
            if user.policy is not None and was.policy is None:
                steps.append(RemovePolicy(label, policy_name(label, key)))
        elif was.policy and user.policy and not only_narrows(was.policy, user.policy):
            steps.append(PutPolicy(label, was.policy, was.grants))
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
