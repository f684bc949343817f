"""Compares declared buckets and users with a server's, by meaning."""

from collections.abc import Collection, Iterator

from orchestrator.engines import engine_named
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Problem
from orchestrator.model.policies import meaning, only_narrows, user_policy
from orchestrator.model.provisioning import (
    METRICS,
    UPLOAD_DAYS,
    AbortOldUploads,
    ConfineUser,
    CreateBucket,
    LiveBucket,
    LiveUser,
    Provisioned,
    ProvisioningPlan,
    PutPolicy,
    PutUser,
    RemovePolicy,
    RemoveUser,
    RetiredPolicy,
    SetExpiry,
    SetPublicRead,
    SetQuota,
    SetVersioning,
    Step,
    WithdrawPublicRead,
    is_ours,
    keys_by_label,
    opens_bucket,
    policy_name,
    user_title,
    with_public_read,
)
from orchestrator.model.results import Change
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import BucketSpec, Tenant, UserSpec
from orchestrator.model.wording import format_size, plural

_METRICS_USER = UserSpec(policy={"Statement": [{"Effect": "Allow", "Action": ["admin:Prometheus"]}]})

_Edit = tuple[Change, list[Step]]


def plan_provisioning(
    tenant: Tenant, secrets: TenantSecrets, live: Provisioned | None, existed: Collection[str] = ()
) -> ProvisioningPlan:
    """`live` is None for a tenant that is not running yet. `existed` are the buckets that it has had."""
    live = live or Provisioned()
    can = engine_named(tenant.engine).capabilities
    users = ({METRICS: _METRICS_USER} if can.policies else {}) | dict(sorted(tenant.users.items()))
    keys = keys_by_label(secrets)

    # Users are revoked before anything is granted.
    departed = [old for old in live.retired if old.label not in users and old.access_key]
    edits = [_edit(f"remove {user_title(old.label)}", *_retire(old), reversible=False) for old in departed]
    for name, left in sorted(live.undeclared.items()):
        edits += _departed_bucket_edits(name, left)
    for name, bucket in sorted(tenant.buckets.items()):
        found = live.buckets.get(name)
        edits += _bucket_edits(name, bucket, found) if found else [_new_bucket(name, bucket, name in existed)]
    for label, user in users.items():
        own_policy = policy_name(label, keys[label].access_key) if label in keys else ""
        replaced = [old for old in live.retired if old.label == label and old.access_key]
        edits += _user_edits(label, user, own_policy, live.users.get(label, LiveUser()), replaced)
    edits += [
        _edit(f"remove the unused policy {old.name}", *_retire(old))
        for old in live.retired
        if not old.access_key and not old.borrowed
    ]

    steps = tuple(sorted((step for _, own_steps in edits for step in own_steps), key=_turn))
    return ProvisioningPlan(
        changes=tuple(change for change, _ in edits),
        steps=steps,
        problems=tuple(_lock_problems(tenant, live)),
        warnings=(*live.warnings, *_warnings(steps, live, can)),
    )


def bucket_gone(name: str) -> str:
    return f"bucket {name} existed and is gone"


def _turn(step: Step) -> int:
    match step:
        case WithdrawPublicRead() | SetPublicRead(public=False) | SetExpiry(days=None):
            return 0  # so that no step that the server refuses can hold these up
        case RemovePolicy():
            return 2  # one that is in use cannot be removed, and its name is the only trace of its key
    return 1


def _edit(what: str, *steps: Step, reversible: bool = True) -> _Edit:
    return Change(None, what, reversible=reversible), list(steps)


def _new_bucket(name: str, bucket: BucketSpec, existed: bool) -> _Edit:
    settings = {
        "object lock": bucket.object_lock,
        "versioning": bucket.versioning,
        f"quota {format_size(bucket.quota or 0)}": bucket.quota,
        f"expiry after {plural(bucket.expire_days or 0, 'day')}": bucket.expire_days,
        "public read": bucket.public_read,
    }
    listed = ", ".join(text for text, wanted in settings.items() if wanted)
    fresh = LiveBucket("enabled", object_lock=True) if bucket.object_lock else LiveBucket()
    what = f"{bucket_gone(name)}: create it again, empty" if existed else f"create bucket {name}"
    return _edit(
        what + (f" ({listed})" if listed else ""),
        CreateBucket(name, bucket.object_lock),
        *(step for _, steps in _bucket_edits(name, bucket, fresh) for step in steps),
        reversible=not (existed or bucket.object_lock or bucket.versioning),
    )


def _departed_bucket_edits(name: str, live: LiveBucket) -> Iterator[_Edit]:
    """Its quota, versioning and lock stay: they protect data, and bear no mark of who set them."""
    undone: dict[str, Step] = {}
    if any(map(is_ours, live.statements)):
        undone["end its public read"] = WithdrawPublicRead(name)
    if live.expire_days is not None:
        undone["stop expiring its objects"] = SetExpiry(name, None)
    if undone:
        what = f"bucket {name} left the spec: {' and '.join(undone)}; the objects stay"
        yield _edit(what, *undone.values())


def _bucket_edits(name: str, bucket: BucketSpec, live: LiveBucket) -> Iterator[_Edit]:
    versioned = live.versioning == "enabled"
    if not live.object_lock and bucket.versioning is not None and bucket.versioning != versioned:
        what = f"{'enable' if bucket.versioning else 'suspend'} versioning of bucket {name}"
        # It can be suspended, but not taken away.
        yield _edit(what, SetVersioning(name, bucket.versioning), reversible=live.versioning != "never")
    if bucket.quota != live.quota:
        old, new = (format_size(size) if size else "none" for size in (live.quota, bucket.quota))
        yield _edit(f"change the quota of bucket {name} from {old} to {new}", SetQuota(name, bucket.quota))
    if bucket.expire_days != live.expire_days:
        yield _expiry_edit(name, bucket.expire_days, live)
    if live.keeps_uploads:
        what = f"abort uploads to bucket {name} that are unfinished after {UPLOAD_DAYS} days"
        yield _edit(what, AbortOldUploads(name), reversible=False)
    wanted = with_public_read(live.statements, name, bucket.public_read)
    if meaning({"Statement": wanted}) != meaning({"Statement": live.statements}):
        if not bucket.public_read:
            what = f"close bucket {name} to anonymous access"
        elif any(map(opens_bucket, live.statements)):
            what = f"limit anonymous access to bucket {name} to reading objects"
        else:
            what = f"let anyone read the objects in bucket {name}"
        yield _edit(what, SetPublicRead(name, bucket.public_read), reversible=not _opened_by_hand(live))


def _opened_by_hand(live: LiveBucket) -> bool:
    return any(opens_bucket(each) and not is_ours(each) for each in live.statements)


def _expiry_edit(name: str, days: int | None, live: LiveBucket) -> _Edit:
    if days is None:
        return _edit(f"stop expiring objects in bucket {name}", SetExpiry(name, None))
    what = f"expire objects in bucket {name} after {plural(days, 'day')}"
    later = isinstance(live.expire_days, int) and days > live.expire_days  # else objects go
    return _edit(what, SetExpiry(name, days), reversible=later)


def _user_edits(
    label: str, user: UserSpec, own_policy: str, live: LiveUser, replaced: list[RetiredPolicy]
) -> list[_Edit]:
    title, document = user_title(label), user_policy(user)
    steps: list[Step] = []
    repairs = []
    if live.policy is None or meaning(live.policy) != meaning(document):
        steps.append(PutPolicy(label, document, user))
        repairs.append("update its policy")
    if live.login != "works":
        steps.append(PutUser(label))
        repairs.append("enable it" if live.login == "disabled" else "restore its secret key")
    if live.attached != {own_policy} or live.groups:
        steps.append(ConfineUser(label, live.groups))
        extra = live.groups or live.attached - {own_policy}
        repairs.append("remove policies and groups added by hand" if extra else "attach its policy")

    if replaced:
        steps += [step for old in replaced for step in _retire(old)]
        return [_edit(f"replace the keys of {title}; the old ones stop working", *steps, reversible=False)]
    if live.login == "absent":
        return [_edit(f"create {title}", *steps)]
    if steps:
        return [_edit(f"{title}: {', '.join(repairs)}", *steps, reversible=live.login != "other-secret")]
    return []


def _retire(old: RetiredPolicy) -> Iterator[Step]:
    if old.access_key:
        yield RemoveUser(old.label, old.access_key)
    if not old.borrowed:
        yield RemovePolicy(old.label, old.name)


def _lock_problems(tenant: Tenant, live: Provisioned) -> Iterator[Problem]:
    for name, bucket in sorted(tenant.buckets.items()):
        found = live.buckets.get(name)
        if found is None or found.object_lock == bucket.object_lock:
            continue
        if found.object_lock:
            problem = f"bucket {name} has object lock, which cannot be turned off"
            fix = "set `object_lock: true`, or declare a new bucket"
        else:
            problem = f"bucket {name} exists without object lock, which can only be set on a new bucket"
            fix = "declare a new bucket with `object_lock: true` and copy the objects"
        yield Problem(tenant.where("buckets", name, "object_lock"), problem, fix, "unsafe")


def _warnings(steps: tuple[Step, ...], live: Provisioned, can: Capabilities) -> Iterator[str]:
    for step in steps:
        if isinstance(step, SetQuota) and step.size and not can.prompt_quotas:
            yield f"the quota of bucket {step.bucket} lags: writes pass it until the server's next usage scan"
        if isinstance(step, WithdrawPublicRead) and _opened_by_hand(live.undeclared[step.bucket]):
            yield f"bucket {step.bucket} stays open to anonymous callers, by a statement added by hand"
    for old in live.retired:
        if old.borrowed:
            yield f"policy {old.name} is kept, because it was attached by hand to another user or group"


def undoing(
    before: Provisioned, now: Provisioned, secrets: TenantSecrets, can: Capabilities
) -> ProvisioningPlan:
    """Takes back what a failed run did, where that opens nothing and expires nothing sooner."""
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
