"""Provisioning decisions: a spec and a server's state in, changes out."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.keys import Keys
from orchestrator.model.policies import creates_buckets, meaning, user_policy
from orchestrator.model.provisioning import (
    METRICS,
    CreateBucket,
    LiveBucket,
    LiveUser,
    Provisioned,
    PutPolicy,
    RemovePolicy,
    RemoveUser,
    RetiredPolicy,
    SetPublicRead,
    WithdrawPublicRead,
    opens_bucket,
    policy_label,
    policy_name,
    public_read_statement,
    with_public_read,
)
from orchestrator.model.secrets import Authority, TenantSecrets
from orchestrator.model.spec import BucketSpec, Tenant, UserSpec
from orchestrator.planning.provisioning import plan_provisioning

SECRETS = TenantSecrets(
    "id",
    1,
    "salt",
    Keys("ROOTKEY", "s1"),
    Keys("METRICSKEY", "s2"),
    Authority("", ""),
    "",
    {"app": Keys("APPKEY", "s3")},
)
READER = UserSpec(read=("logs",))
METRICS_POLICY = {"Statement": [{"Effect": "Allow", "Action": ["admin:Prometheus"]}]}
METRICS_USER = LiveUser("works", METRICS_POLICY, frozenset({policy_name(METRICS, "METRICSKEY")}))
APP = LiveUser("works", user_policy(READER), frozenset({policy_name("app", "APPKEY")}))
OPEN = {"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": ["s3:*"], "Resource": ["arn:aws:s3:::b/*"]}
OLD_APP = RetiredPolicy(policy_name("app", "OLDKEY"), "app", "OLDKEY")
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def tenant(**keys):
    return Tenant("acme", "standalone", (), **keys)


def plan(spec, buckets=None, users=None, retired=()):
    live = Provisioned(buckets or {}, {METRICS: METRICS_USER, **(users or {})}, retired)
    return plan_provisioning(spec, SECRETS, live)


def summary(planned):
    return [(change.what, change.reversible) for change in planned.changes]


def test_a_bare_new_tenant_gets_only_the_metrics_user():
    planned = plan_provisioning(tenant(), SECRETS, None)
    assert summary(planned) == [("create the metrics user", True)]
    assert planned.steps[0] == PutPolicy(METRICS, {"Version": "2012-10-17", **METRICS_POLICY})


@pytest.mark.parametrize(
    ("declared", "live", "expected"),
    [
        (BucketSpec(), None, [("create bucket b", True)]),
        (
            BucketSpec(True, True, quota=1024),
            None,
            [("create bucket b (object lock, versioning, quota 1 KiB)", False)],
        ),
        (BucketSpec(), LiveBucket("suspended"), []),
        (BucketSpec(True), LiveBucket(), [("enable versioning of bucket b", False)]),
        (BucketSpec(True), LiveBucket("suspended"), [("enable versioning of bucket b", True)]),
        (BucketSpec(), LiveBucket("enabled"), []),
        (BucketSpec(False), LiveBucket("enabled"), [("suspend versioning of bucket b", True)]),
        (BucketSpec(), LiveBucket(quota=2048), [("change the quota of bucket b from 2 KiB to none", True)]),
        (BucketSpec(expire_days=1), LiveBucket(), [("expire objects in bucket b after 1 day", False)]),
        (
            BucketSpec(expire_days=5),
            LiveBucket(expire_days=9),
            [("expire objects in bucket b after 5 days", False)],
        ),
        (
            BucketSpec(expire_days=9),
            LiveBucket(expire_days=5),
            [("expire objects in bucket b after 9 days", True)],
        ),
        (BucketSpec(), LiveBucket(expire_days="edited"), [("stop expiring objects in bucket b", True)]),
        (BucketSpec(public_read=True), LiveBucket(), [("let anyone read the objects in bucket b", True)]),
        (
            BucketSpec(),
            LiveBucket(statements=(public_read_statement("b"),)),
            [("close bucket b to anonymous access", True)],
        ),
        (BucketSpec(), LiveBucket(statements=(OPEN,)), [("close bucket b to anonymous access", False)]),
        (BucketSpec(), LiveBucket(statements=({**OPEN, "Effect": "Deny"},)), []),
        (BucketSpec(), LiveBucket(statements=({**OPEN, "Principal": {"AWS": ["someone"]}},)), []),
    ],
)
def test_bucket_changes(declared, live, expected):
    planned = plan(tenant(buckets={"b": declared}), {"b": live} if live else {})
    assert summary(planned) == expected
    assert bool(planned.steps) == bool(expected)


def test_a_locked_bucket_is_made_in_one_step():
    assert plan(tenant(buckets={"b": BucketSpec(True, True)})).steps == (CreateBucket("b", True),)


@pytest.mark.parametrize("locked", [True, False])
def test_object_lock_cannot_change(locked):
    planned = plan(tenant(buckets={"b": BucketSpec(True, not locked)}), {"b": LiveBucket("enabled", locked)})
    assert [problem.where for problem in planned.problems] == ["tenants.acme.buckets.b.object_lock"]


@pytest.mark.parametrize(
    ("live", "retired", "expected"),
    [
        (APP, (), []),
        (replace(APP, login="absent", attached=frozenset()), (), [("create user app", True)]),
        (replace(APP, attached=frozenset()), (), [("user app: attach its policy", True)]),
        (replace(APP, login="other-secret"), (), [("user app: restore its secret key", False)]),
        (replace(APP, groups=("g",)), (), [("user app: remove policies and groups added by hand", True)]),
        (LiveUser(), (OLD_APP,), [("replace the keys of user app; the old ones stop working", False)]),
    ],
)
def test_user_changes(live, retired, expected):
    planned = plan(tenant(users={"app": READER}), users={"app": live}, retired=retired)
    assert summary(planned) == expected
    assert "KEY" not in repr(planned)


def test_a_user_without_keys_yet_can_be_planned():
    assert summary(plan(tenant(users={"new": READER}))) == [("create user new", True)]


def test_access_is_revoked_first_and_its_trace_removed_last():
    steps = plan(tenant(buckets={"b": BucketSpec()}), retired=(OLD_APP,)).steps
    assert steps == (RemoveUser("app", "OLDKEY"), CreateBucket("b", False), RemovePolicy("app", OLD_APP.name))


def test_buckets_are_closed_before_any_step_that_the_server_may_refuse():
    public = LiveBucket(statements=(public_read_statement("b"),))
    live = Provisioned({"b": public}, {METRICS: METRICS_USER}, (), {"left": public, "theirs": LiveBucket()})
    steps = plan_provisioning(tenant(buckets={"a": BucketSpec(), "b": BucketSpec()}), SECRETS, live).steps
    assert steps == (WithdrawPublicRead("left"), SetPublicRead("b", False), CreateBucket("a", False))


def test_a_foreign_policy_is_not_taken_for_ours():
    assert [policy_label(name) for name in ("readwrite", "s3fleet-mine", "s3fleet-user-app")] == [None] * 3


@seeded
@given(st.from_regex(r"[a-z0-9-]{0,40}", fullmatch=True), st.text())
def test_a_policy_name_gives_back_its_label(label, key):
    assert policy_label(policy_name(label, key)) == label


names = st.lists(st.sampled_from(["a", "b", "c"]), unique=True).map(tuple)


@seeded
@given(names, names, names, st.randoms(use_true_random=False))
def test_meaning_ignores_order_and_sees_every_grant(read, write, other_write, random):
    policy = user_policy(UserSpec(read, write))
    shuffled = [
        {**each, "Sid": "x", "Action": random.sample(each["Action"], len(each["Action"]))}
        for each in reversed(policy["Statement"] * 2)
    ]
    assert meaning({"Statement": shuffled}) == meaning(policy)
    assert (meaning(user_policy(UserSpec(read, other_write))) == meaning(policy)) == (
        set(write) == set(other_write)
    )


statements = st.builds(
    lambda effect, principal: {**OPEN, "Effect": effect, "Principal": principal},
    st.sampled_from(["Allow", "Deny"]),
    st.sampled_from(["*", {"AWS": "*"}, {"AWS": ["x", "*"]}, {"AWS": ["x"]}]),
)


@seeded
@given(st.lists(statements, max_size=4), st.booleans())
def test_anonymous_access_ends_as_declared_and_stays_so(before, public):
    after = with_public_read(before, "b", public)
    assert list(filter(opens_bucket, after)) == [public_read_statement("b")] * public
    assert all(each in after for each in before if each["Effect"] == "Deny")
    live = {"b": LiveBucket(statements=tuple(after))}
    assert plan(tenant(buckets={"b": BucketSpec(public_read=public)}), live).steps == ()


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([("Allow", "s3:*")], True),
        ([("Allow", "s3:PutObject")], False),
        ([("Allow", "s3:*"), ("Allow", "s3:Put*")], False),
        ([("Allow", "s3:*"), ("Deny", "s3:CreateBucket")], False),
    ],
)
def test_who_creates_the_buckets_that_it_writes_to(statements, expected):
    policy = {"Statement": [{"Effect": effect, "Action": action} for effect, action in statements]}
    assert creates_buckets(UserSpec(policy=policy)) == expected
