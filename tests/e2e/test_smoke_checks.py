"""Smoke checks pass on a sound tenant and fail for the right reason, on both releases."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.spec import BucketSpec, UserSpec
from orchestrator.probes.smoke.access import check_access
from orchestrator.probes.smoke.operations import check_endpoint
from orchestrator.probes.smoke.run import is_allowed
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.pool import Reply
from orchestrator.s3.probe import WRONG_SECRET_TAKEN
from orchestrator.state.generate import new_keys, new_secrets
from orchestrator.tls.certificates import issue
from tests.minio_server import RELEASES, eventually, free_port, running_minio, sdk, tenant_with

OWN_POLICY = {"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::x/*"}]}
TENANT = tenant_with(
    {
        "logs": BucketSpec(versioning=True),
        "site": BucketSpec(public_read=True),
        "records": BucketSpec(versioning=True, object_lock=True),
        "full": BucketSpec(quota=1),
    },
    {
        "app": UserSpec(read_write=("logs", "records", "full", "site")),
        "audit": UserSpec(read=("logs",)),
        "etl": UserSpec(policy=OWN_POLICY),
    },
)


@pytest.fixture(scope="module", params=RELEASES)
def running(request, tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("smoke"), request.param, pools=(4,)) as server:
        server.secrets = replace(server.secrets, users={label: new_keys() for label in TENANT.users})
        server.client.s3.create_bucket(Bucket=PROBE_BUCKET)
        yield server


@pytest.fixture
def server(running):
    running.converge(TENANT, running.secrets)
    return running


def endpoint_checks(client, stranger, **more):
    """These servers have no front, as with `accept_known_holes`."""
    return check_endpoint(client, stranger, unguarded=True, **more)


def failures(checks):
    return {check.name: check.failure for check in checks if check.failure}


def access_checks(server, tenant=TENANT, endpoint=None):
    return check_access(server.network, endpoint or server.endpoint, server.access, tenant, server.secrets)


def open_by_hand(server, bucket, action, resource):
    statement = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": action,
        "Resource": f"arn:aws:s3:::{resource}",
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    server.client.s3.put_bucket_policy(Bucket=bucket, Policy=policy)


def assert_clean(server):
    assert server.client.s3.list_objects_v2(Bucket=PROBE_BUCKET)["KeyCount"] == 0
    assert not [path for path in server.stored(".minio.sys/multipart") if path.name == "xl.meta"]


def test_a_sound_tenant_passes_and_nothing_is_stored(server):
    checks = endpoint_checks(server.network.client(replace(server.endpoint, host=""), server.access), None)
    checks += access_checks(server)
    assert [(check.name, check.reason) for check in checks] == [
        (name, "its spec has `accept_known_holes`" if name == "wrong secret refused" else None)
        for name in (
            *("certificate", "put", "get", "range", "list", "copy", "multipart", "presigned URL"),
            *("anonymous refused", "other keys refused", "wrong secret refused", "delete", "clean up"),
            *("bucket full", "bucket logs", "bucket records", "bucket site"),
            *("user app", "user audit", "user etl"),
        )
    ]
    assert {check.endpoint for check in checks} == {server.endpoint.url}
    assert_clean(server)
    assert [server.stored(bucket) for bucket in TENANT.buckets] == [[]] * 4


def test_a_server_that_takes_a_wrong_secret_fails_and_nothing_is_stored(server):
    assert failures(check_endpoint(server.client, None)) == {"wrong secret refused": WRONG_SECRET_TAKEN}
    assert_clean(server)


def test_a_stopped_tenant_fails_once_and_the_rest_is_skipped(server):
    stopped = replace(server.endpoint, port=free_port())
    for checks in (
        endpoint_checks(server.network.client(stopped, server.access), None),
        access_checks(server, endpoint=stopped),
    ):
        assert checks[0].failure == "connection refused"
        assert all(check.result == "skipped" and check.reason for check in checks[1:])


def test_a_certificate_from_another_ca_fails(server):
    other = new_secrets("test", "other", datetime.now(UTC)).authority.certificate
    checks = endpoint_checks(
        server.network.client(server.endpoint, replace(server.access, trust=other)), None
    )
    assert failures(checks) == {"certificate": "certificate rejected: unable to get local issuer certificate"}


def test_an_expired_certificate_fails(tmp_path):
    with running_minio(tmp_path) as server:
        long_ago = datetime.now(UTC) - timedelta(days=2000)
        old = new_secrets("test", "acme", long_ago).authority
        expired = issue(old, server.secrets.server_key, ["127.0.0.1"], long_ago)
        client = server.network.client(server.endpoint, replace(server.access, trust=old.certificate))

        def served_expired():
            (tmp_path / "certs/public.crt").write_text(expired)
            return "has expired" in failures(endpoint_checks(client, None))["certificate"]

        eventually(served_expired)


def test_wrong_keys_fail_the_put_only(server):
    assert list(failures(endpoint_checks(server.client.with_keys(new_keys()), None))) == ["put"]


def test_a_domain_that_is_not_served_fails_and_leaves_nothing(server, monkeypatch):
    def fault():
        return failures(endpoint_checks(server.client, None, domain="s3.example.com"))["virtual host"]

    assert fault() == "the certificate does not cover *.s3.example.com"
    monkeypatch.setattr("orchestrator.probes.smoke.operations.covers", lambda *_: True)
    assert fault() == "the server does not read s3fleet-probe.s3.example.com as a bucket"
    assert "Contents" not in server.client.s3.list_objects_v2(Bucket="s3fleet-probe")


def test_a_stranger_who_gets_in_fails(server):
    assert failures(endpoint_checks(server.client, server.secrets.root)) == {
        "other keys refused": f"allowed to get, list, put in bucket {PROBE_BUCKET}"
    }
    assert_clean(server)


def test_anonymous_access_to_the_probe_bucket_fails(server):
    open_by_hand(server, PROBE_BUCKET, "s3:GetObject", f"{PROBE_BUCKET}/*")
    try:
        assert list(failures(endpoint_checks(server.client, None))) == ["anonymous refused"]
    finally:
        server.client.s3.delete_bucket_policy(Bucket=PROBE_BUCKET)


def test_a_connection_lost_during_multipart_leaves_nothing(server):
    def lose(**_):
        raise ProbeError("connection lost", "connection")

    client = server.client.with_keys(server.secrets.root)
    client.s3.meta.events.register("before-call.s3.CompleteMultipartUpload", lose)
    assert failures(endpoint_checks(client, None)) == {"multipart": "connection lost"}
    assert_clean(server)


def test_only_a_403_is_a_refusal(server):
    with pytest.raises(ProbeError, match="HTTP 503"):
        is_allowed(server.client, Reply(503, b"<html>busy"))


@pytest.mark.parametrize(
    ("bucket", "action", "resource", "failure"),
    [
        ("logs", "s3:GetObject", "logs/*", "anonymous callers can get in bucket logs"),
        ("logs", "s3:ListBucket", "logs", "anonymous callers can list in bucket logs"),
        ("logs", "s3:PutObject", "logs/*", "anonymous callers can put in bucket logs"),
        (
            "logs",
            "s3:GetObject",
            "logs/open/*",
            "the policy of bucket logs gives anonymous access that is not declared",
        ),
        (
            "site",
            "s3:PutObject",
            "site/*",
            "anonymous callers can put in bucket site and cannot get in bucket site",
        ),
    ],
)
def test_a_bucket_made_public_by_hand_fails_by_name(server, bucket, action, resource, failure):
    open_by_hand(server, bucket, action, resource)
    assert failures(access_checks(server)) == {f"bucket {bucket}": failure}
    assert server.stored(bucket) == []


def test_a_missing_bucket_fails(server):
    assert failures(access_checks(server, tenant_with({"absent": BucketSpec()}))) == {
        "bucket absent": "bucket absent does not exist"
    }


def test_users_with_too_much_too_little_or_no_access_fail(server):
    admin, users = sdk(server.client), server.secrets.users
    admin.policy_set("readonly", user=users["app"].access_key)
    admin.policy_set("readwrite", user=users["audit"].access_key)
    admin.user_disable(users["etl"].access_key)
    found = failures(access_checks(server))
    assert "cannot list, put in bucket logs" in found["user app"]
    assert "can put in bucket logs" in found["user audit"]
    assert found["user etl"].startswith("cannot sign in")
