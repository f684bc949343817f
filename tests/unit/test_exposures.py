"""Which specs go back to superseded access, given those that were deployed before."""

from dataclasses import replace

import pytest

from orchestrator.model.keys import Keys
from orchestrator.model.plan import Record
from orchestrator.model.provisioning import LiveBucket, Provisioned, public_read_statement
from orchestrator.model.secrets import Authority, TenantSecrets
from orchestrator.model.spec import BucketSpec, Tenant, UserSpec
from orchestrator.planning.exposures import reverts, with_exposures
from orchestrator.planning.provisioning import plan_provisioning

KEYS = Keys("app-key", "secret")
SECRETS = TenantSecrets("id", 1, "salt", KEYS, KEYS, Authority("", ""), "", users={"app": KEYS})


def bucket(**settings):
    return Tenant("a", "standalone", (), buckets={"b": BucketSpec(**settings)})


def user(**grants):
    return replace(bucket(), users={"app": UserSpec(**grants)})


def after(*tenants, secrets=SECRETS, live=None):
    record = Record(None, 1, 1)
    for tenant in tenants:
        record = with_exposures(record, tenant, secrets, live)
    return record


def going_back(record, tenant, live):
    plan = live and plan_provisioning(tenant, SECRETS, live)
    return ", ".join(reverts(record, with_exposures(record, tenant, SECRETS, live), live, plan))


@pytest.mark.parametrize(
    ("history", "live", "words"),
    [
        ([bucket(), bucket(public_read=True)], {}, ""),
        ([bucket(public_read=True), bucket(), bucket(public_read=True)], {}, "public read of bucket b"),
        ([bucket(public_read=True), bucket(), bucket(public_read=True)], None, "public read of bucket b"),
        (
            [bucket(expire_days=n) for n in (1, 365, 1)],
            {"expire_days": 365},
            "expiry in bucket b after 1 day",
        ),
        ([bucket(expire_days=n) for n in (1, None, 1)], {}, "expiry in bucket b after 1 day"),
        ([bucket(expire_days=n) for n in (365, 1, 365)], {"expire_days": 1}, ""),
        ([bucket(expire_days=n) for n in (1, 365, 7)], {"expire_days": 365}, ""),
        ([bucket(expire_days=n) for n in (1, 365, 1)], {"expire_days": 1}, ""),  # 365 failed to apply
        (
            [bucket(versioning=on) for on in (False, True, False)],
            {"versioning": "enabled"},
            "no versioning in bucket b",
        ),
        ([user(read=("b",)), user(read_write=("b",)), user(read=("b",))], {}, ""),
        (
            [user(read_write=("b",)), user(read=("b",)), user(read_write=("b",))],
            {},
            "write access to bucket b for user app",
        ),
        ([user(read=("b",)), bucket(), user(read=("b",))], {}, "the revoked keys of user app"),
    ],
)
def test_the_last_spec_of_a_history(history, live, words):
    """`live` is the bucket on the servers, or None if they cannot be read."""
    found = None if live is None else Provisioned({"b": LiveBucket(**live)})
    assert going_back(after(*history[:-1]), history[-1], found) == words


def test_what_an_earlier_release_set_is_superseded_too():
    public = Provisioned({"b": LiveBucket(statements=(public_read_statement("b"),))})
    record = after(bucket(), live=public)
    assert "public" in going_back(record, bucket(public_read=True), Provisioned({"b": LiveBucket()}))


def test_the_list_forgets_keys_that_have_left_the_vault():
    rotated = replace(SECRETS, users={"app": Keys("new-key", "secret")})
    assert with_exposures(after(user(read=("b",))), user(read=("b",)), rotated, None).superseded == ()
