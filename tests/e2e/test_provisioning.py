"""Buckets and users on real servers of both releases."""

import json
from contextlib import nullcontext
from dataclasses import replace
from secrets import token_hex

import pytest

from orchestrator.model.policies import user_policy
from orchestrator.model.provisioning import policy_name
from orchestrator.model.spec import BucketSpec, UserSpec
from orchestrator.planning.provisioning import plan_provisioning
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.signing import content_md5
from orchestrator.spec.mistakes import Invalid
from orchestrator.spec.policy_checks import ACTIONS, check_policy
from orchestrator.state.generate import new_keys
from tests.minio_server import ADMIN, RELEASES, running_minio, sdk, tenant_with


@pytest.fixture(scope="module", params=RELEASES)
def running(request, tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("users"), request.param, region="eu-west-1") as server:
        yield server


@pytest.fixture
def server(running):
    running.converge(tenant_with(), running.secrets)  # no users are left from the test before
    return running


@pytest.fixture
def logs():
    return f"logs-{token_hex(4)}"


def with_users(server, *labels):
    return replace(server.secrets, users={label: new_keys() for label in labels})


def status(server, keys, method, path, query=None):
    client = server.client.with_keys(keys) if keys else server.client
    body = b"data" if method == "PUT" else b""
    return client.request(method, path, query, body=body, signed=keys is not None).status


def allow(action, resource, **more):
    return {"Effect": "Allow", "Action": action, "Resource": f"arn:aws:s3:::{resource}", **more}


def test_a_new_tenant_gets_everything_and_a_second_look_is_cheap(server, logs, monkeypatch):
    site, records = f"site{logs}", f"records{logs}"
    tenant = tenant_with(
        {
            logs: BucketSpec(versioning=True, quota=10 * 2**30, expire_days=30),
            site: BucketSpec(public_read=True),
            records: BucketSpec(versioning=True, object_lock=True, expire_days=9),
        },
        {"app": UserSpec(read_write=(logs, records))},
    )
    secrets, s3 = with_users(server, "app"), server.client.s3
    for _ in range(2):
        ADMIN.provision(server.client, plan_provisioning(tenant, secrets, None), secrets)

    assert s3.get_bucket_versioning(Bucket=logs)["Status"] == "Enabled"
    assert s3.get_bucket_lifecycle_configuration(Bucket=logs)["Rules"][0]["Expiration"] == {"Days": 30}
    assert s3.get_object_lock_configuration(Bucket=records)["ObjectLockConfiguration"]["ObjectLockEnabled"]
    s3.put_object(Bucket=site, Key="page", Body=b"hello")
    assert status(server, None, "GET", f"/{site}/page") == 200
    assert status(server, None, "GET", f"/{site}") == status(server, None, "PUT", f"/{site}/page") == 403

    app = secrets.users["app"]
    own = server.client.with_keys(app).s3
    upload = {"Bucket": logs, "Key": "big"}
    upload["UploadId"] = own.create_multipart_upload(**upload)["UploadId"]
    own.upload_part(**upload, PartNumber=1, Body=b"part")
    assert len(own.list_parts(**upload)["Parts"]) == 1
    own.abort_multipart_upload(**upload)
    own.put_object(Bucket=logs, Key="a", Body=b"a")
    assert "Errors" not in own.delete_objects(Bucket=logs, Delete={"Objects": [{"Key": "a"}]})
    for query in (None, {"policy": ""}, {"lifecycle": ""}):
        assert status(server, app, "DELETE", f"/{logs}", query) == 403
    lock = {"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": "2999-01-01"}
    held = s3.put_object(Bucket=records, Key="held", Body=b"x", ContentMD5=content_md5(b"x"), **lock)
    with pytest.raises(ProbeError), server.client.attempt():
        own.delete_object(
            Bucket=records, Key="held", VersionId=held["VersionId"], BypassGovernanceRetention=True
        )
    assert status(server, secrets.metrics, "GET", f"/{logs}") == 403

    requests, send = [], Client.send
    monkeypatch.setattr(Client, "send", lambda *args, **more: requests.append(args[1]) or send(*args, **more))
    monkeypatch.setattr("minio.crypto._generate_key", lambda *_: pytest.fail("an encrypted call"))
    assert server.plan(tenant, secrets).steps == ()
    assert requests == ["GET"] * 19


def test_case_17_an_edited_policy_applies_and_a_deleted_user_comes_back(server, logs):
    def tenant(action):
        return tenant_with(
            {logs: BucketSpec()}, {"etl": UserSpec(policy={"Statement": allow(action, f"{logs}/*")})}
        )

    secrets = with_users(server, "etl")
    etl = secrets.users["etl"]
    server.converge(tenant("s3:GetObject"), secrets)
    assert status(server, etl, "PUT", f"/{logs}/a") == 403
    assert server.converge(tenant("s3:PutObject"), secrets) == ["user etl: update its policy"]
    sdk(server.client).user_remove(etl.access_key)
    assert server.converge(tenant("s3:PutObject"), secrets) == ["create user etl"]
    assert status(server, etl, "PUT", f"/{logs}/a") == 200


def test_case_18_a_reader_is_confined_and_a_bucket_that_leaves_stays(server, logs):
    other, secrets = f"other{logs}", with_users(server, "audit")
    audit, users = secrets.users["audit"], {"audit": UserSpec(read=(logs,))}
    server.converge(tenant_with({logs: BucketSpec(), other: BucketSpec(expire_days=5)}, users), secrets)
    for bucket in (logs, other):
        server.client.s3.put_object(Bucket=bucket, Key="a", Body=b"a")
    assert status(server, audit, "GET", f"/{logs}/a") == 200
    for method, path in [("PUT", f"/{logs}/b"), ("DELETE", f"/{logs}/a"), ("GET", f"/{other}/a")]:
        assert status(server, audit, method, path) == 403
    assert server.converge(tenant_with({logs: BucketSpec()}, users), secrets) == [
        f"bucket {other} left the spec: stop expiring its objects; the objects stay"
    ]
    assert status(server, secrets.root, "GET", f"/{other}/a") == 200


@pytest.mark.parametrize("can_export", [True, False])
def test_a_bucket_that_leaves_is_closed_and_keeps_what_others_set(server, logs, monkeypatch, can_export):
    s3, paths, request = server.client.s3, [], Client.request
    server.converge(tenant_with({logs: BucketSpec(True, public_read=True, expire_days=7)}), server.secrets)
    s3.create_bucket(Bucket=f"client{logs}")
    for key in ("private", "shared/a"):
        s3.put_object(Bucket=logs, Key=key, Body=b"a")
    policy = json.loads(s3.get_bucket_policy(Bucket=logs)["Policy"])
    policy["Statement"].append(allow("s3:GetObject", f"{logs}/shared/*", Principal="*"))
    s3.put_bucket_policy(Bucket=logs, Policy=json.dumps(policy))

    def noted(client, method, path, *more, **options):
        paths.append(path)
        if not can_export:
            path = path.replace("export-bucket-metadata", "unknown-to-this-release")
        return request(client, method, path, *more, **options)

    monkeypatch.setattr(Client, "request", noted)
    assert "stays open" in server.plan(tenant_with(), server.secrets).warnings[0]
    assert (f"/client{logs}" in paths) != can_export
    assert server.converge(tenant_with(), server.secrets) == [
        f"bucket {logs} left the spec: end its public read and stop expiring its objects; the objects stay"
    ]
    assert [status(server, None, "GET", f"/{logs}/{key}") for key in ("private", "shared/a")] == [403, 200]
    assert status(server, server.secrets.root, "GET", f"/{logs}", {"lifecycle": ""}) == 404
    assert s3.get_bucket_versioning(Bucket=logs)["Status"] == "Enabled"


def test_a_writer_sets_no_hold_or_retention_and_gets_the_bucket_s_default(server, logs):
    tenant = tenant_with({logs: BucketSpec(True, True)}, {"app": UserSpec(read_write=(logs,))})
    secrets, s3 = with_users(server, "app"), server.client.s3
    server.converge(tenant, secrets)
    keys, granted = secrets.users["app"], user_policy(tenant.users["app"])
    released = {**granted, "Statement": [each for each in granted["Statement"] if each["Effect"] == "Allow"]}
    sdk(server.client).policy_add(policy_name("app", keys.access_key), policy=released)
    assert server.converge(tenant, secrets) == ["user app: update its policy"]
    default = {
        "ObjectLockEnabled": "Enabled",
        "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}},
    }
    s3.put_object_lock_configuration(Bucket=logs, ObjectLockConfiguration=default)
    app = server.client.with_keys(keys)

    def writes(headers):
        replies = (
            app.request(
                "PUT", f"/{logs}/a", body=b"a", headers={**headers, "Content-MD5": content_md5(b"a")}
            ),
            app.request("PUT", f"/{logs}/b", headers={**headers, "x-amz-copy-source": f"/{logs}/a"}),
            app.request("POST", f"/{logs}/c", {"uploads": ""}, headers=headers),
        )
        return [reply.status for reply in replies]

    assert writes({}) == [200] * 3
    assert [s3.head_object(Bucket=logs, Key=key)["ObjectLockMode"] for key in "ab"] == ["GOVERNANCE"] * 2
    for value in ("ON", "OFF", ""):
        assert writes({"x-amz-object-lock-legal-hold": value}) == [403] * 3
    until = {
        "x-amz-object-lock-mode": "COMPLIANCE",
        "x-amz-object-lock-retain-until-date": "2999-01-01T00:00:00Z",
    }
    assert writes(until) == [403] * 3
    for setting in (
        "policy",
        "lifecycle",
        "versioning",
        "object-lock",
        "tagging",
        "encryption",
        "notification",
    ):
        headers = {"Content-MD5": content_md5(b"x")}
        assert app.request("PUT", f"/{logs}", {setting: ""}, body=b"x", headers=headers).status == 403
    with pytest.raises(ProbeError, match="403"), app.attempt():
        app.s3.put_object_legal_hold(Bucket=logs, Key="a", LegalHold={"Status": "ON"})
    longer = {"Mode": "GOVERNANCE", "RetainUntilDate": "2999-01-01"}
    with pytest.raises(ProbeError), app.attempt():
        app.s3.put_object_retention(Bucket=logs, Key="a", Retention=longer)
    assert s3.head_object(Bucket=logs, Key="a")["ObjectLockRetainUntilDate"].year < 2999


def test_case_19_a_quota_is_set_with_a_warning_and_can_be_lifted(server, logs):
    tenant = tenant_with({logs: BucketSpec(quota=4)})
    assert "lags" in server.plan(tenant, server.secrets).warnings[0]
    server.converge(tenant, server.secrets)
    assert status(server, server.secrets.root, "PUT", f"/{logs}/a") == 400
    server.converge(tenant_with({logs: BucketSpec()}), server.secrets)
    assert status(server, server.secrets.root, "PUT", f"/{logs}/a") == 200


def test_a_user_changed_by_hand_is_put_right(server, logs):
    tenant, secrets = tenant_with({logs: BucketSpec()}, {"app": UserSpec((logs,))}), with_users(server, "app")
    app, admin = secrets.users["app"], sdk(server.client)
    own_policy = policy_name("app", app.access_key)
    server.converge(tenant, secrets)
    admin.group_add("writers", [app.access_key])
    admin.policy_set("readwrite", group="writers")
    admin.policy_set(f"{own_policy},readwrite", user=app.access_key)
    admin.policy_add(own_policy, policy={"Version": "2012-10-17", "Statement": [allow("s3:*", "*")]})
    admin.user_disable(app.access_key)
    assert server.converge(tenant, secrets) == [
        "user app: update its policy, enable it, remove policies and groups added by hand"
    ]
    admin.user_add(app.access_key, new_keys().secret_key)
    assert server.converge(tenant, secrets) == ["user app: restore its secret key"]
    assert (status(server, app, "GET", f"/{logs}"), status(server, app, "PUT", f"/{logs}/a")) == (200, 403)


def test_a_user_that_leaves_loses_access_and_foreign_users_keep_theirs(server, logs):
    buckets, secrets, admin = {logs: BucketSpec()}, with_users(server, "app"), sdk(server.client)
    app, foreign = secrets.users["app"], new_keys()
    server.converge(tenant_with(buckets, {"app": UserSpec((logs,))}), secrets)
    admin.user_add(foreign.access_key, foreign.secret_key)
    admin.policy_set(policy_name("app", app.access_key), user=foreign.access_key)
    admin.policy_set("readwrite", user=app.access_key)

    assert server.converge(tenant_with(buckets), server.secrets) == ["remove user app"]
    assert (status(server, app, "GET", f"/{logs}"), status(server, foreign, "GET", f"/{logs}")) == (403, 200)
    assert "attached by hand" in server.plan(tenant_with(buckets), server.secrets).warnings[0]
    admin.user_remove(foreign.access_key)
    assert "remove the unused policy" in server.converge(tenant_with(buckets), server.secrets)[0]


@pytest.mark.parametrize("steps_done", [0, 4, *(pytest.param(n, marks=pytest.mark.full) for n in (1, 2, 3))])
def test_a_rotation_that_is_killed_at_any_step_converges(server, logs, steps_done):
    tenant = tenant_with({logs: BucketSpec()}, {"app": UserSpec((logs,))})
    old, new = with_users(server, "app"), with_users(server, "app")
    ADMIN.provision(server.client, plan_provisioning(tenant, old, None), old)
    plan = server.plan(tenant, new)
    assert len(plan.steps) == 5
    ADMIN.provision(server.client, replace(plan, steps=plan.steps[:steps_done]), new)
    server.converge(tenant, new)
    assert [status(server, each.users["app"], "GET", f"/{logs}") for each in (old, new)] == [403, 200]
    if steps_done == 0:
        ADMIN.provision(server.client, plan, new)  # the finished plan can be repeated too


def test_foreign_rules_and_statements_survive_but_a_public_bucket_is_closed(server, logs):
    s3 = server.client.s3
    server.converge(tenant_with({logs: BucketSpec(versioning=True)}), server.secrets)
    rule = (
        b"<LifecycleConfiguration><Rule><ID>theirs</ID><Status>Enabled</Status>"
        b"<Filter><Prefix>a&amp;b/</Prefix></Filter><Expiration><Days>2</Days>"
        b"<ExpiredObjectAllVersions>true</ExpiredObjectAllVersions></Expiration></Rule></LifecycleConfiguration>"
    )
    headers = {"Content-MD5": content_md5(rule)}
    assert (
        server.client.request("PUT", f"/{logs}", {"lifecycle": ""}, body=rule, headers=headers).status == 200
    )
    deny = allow("s3:GetObject", f"{logs}/private/*", Principal="*", Effect="Deny", Sid="theirs")
    statements = [deny, allow("s3:ListBucket", logs, Principal="*")]
    s3.put_bucket_policy(Bucket=logs, Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}))

    def their_rules():
        return server.client.request("GET", f"/{logs}", {"lifecycle": ""}).body.split(b"<ExpiryUpdatedAt")[0]

    before = their_rules()
    assert b"ExpiredObjectAllVersions" in before
    server.converge(tenant_with({logs: BucketSpec(True, public_read=True, expire_days=7)}), server.secrets)
    assert status(server, None, "GET", f"/{logs}") == 403
    assert server.converge(tenant_with({logs: BucketSpec(False)}), server.secrets) == [
        f"suspend versioning of bucket {logs}",
        f"stop expiring objects in bucket {logs}",
        f"close bucket {logs} to anonymous access",
    ]
    assert their_rules() == before
    assert [each["Sid"] for each in json.loads(s3.get_bucket_policy(Bucket=logs)["Policy"])["Statement"]] == [
        "theirs"
    ]


def test_an_expiry_rule_edited_by_hand_is_put_back(server, logs):
    tenant, s3 = tenant_with({logs: BucketSpec(expire_days=7)}), server.client.s3
    server.converge(tenant, server.secrets)
    (rule,) = s3.get_bucket_lifecycle_configuration(Bucket=logs)["Rules"]
    edited = {"Rules": [{**rule, "Status": "Disabled"}]}
    s3.put_bucket_lifecycle_configuration(Bucket=logs, LifecycleConfiguration=edited)
    assert server.converge(tenant, server.secrets) == [f"expire objects in bucket {logs} after 7 days"]


def test_object_lock_cannot_be_added_later(server, logs):
    server.converge(tenant_with({logs: BucketSpec(versioning=True)}), server.secrets)
    assert server.plan(tenant_with({logs: BucketSpec(True, True)}), server.secrets).problems
    with pytest.raises(ProbeError), server.client.attempt():  # the reason for that refusal
        server.client.s3.put_object_lock_configuration(
            Bucket=logs, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled"}
        )


def test_a_policy_that_the_server_rewrites_is_not_drift(server, logs):
    conditions = [
        {"Bool": {"aws:SecureTransport": True}},
        {"Bool": {"aws:SecureTransport": "True"}},
        {"NumericLessThan": {"s3:max-keys": 10}},
        {"NumericLessThan": {"s3:max-keys": "011"}},
        {"IpAddress": {"aws:SourceIp": ["192.0.2.0/24", "198.51.100.0/24"]}},
        {"IpAddress": {"aws:SourceIp": "192.0.2.7/24"}},
        {"NotIpAddress": {"aws:SourceIp": "192.0.2.7"}},
        {"NotIpAddress": {"aws:SourceIp": "2001:DB8:0::/32"}},
        {"DateLessThan": {"aws:CurrentTime": "2040-01-01T00:00:00.000+00:00"}},
        {"StringLike": {"s3:prefix": ["", "${aws:username}/*"]}},
        {"Null": {"s3:prefix": "True"}},
    ]
    statements = [
        allow(["s3:PutObject", "s3:GetObject", "s3:GetObject"], f"{logs}/*", Sid="one"),
        allow(["s3:GetObject", "s3:PutObject"], f"{logs}/*", Sid="repeat"),
        {"Effect": "Deny", "Action": "admin:*"},
        *(allow("s3:ListBucket", logs, Condition=condition) for condition in conditions),
    ]
    tenant = tenant_with(users={"etl": UserSpec(policy={"Statement": statements})})
    assert server.converge(tenant, with_users(server, "etl")) == ["create user etl"]


def test_a_foreign_policy_that_breaks_the_listing_stops_nothing(server, logs):
    admin, tenant = sdk(server.client), tenant_with(users={"app": UserSpec((logs,))})
    statement = {"Effect": "Deny", "NotAction": "s3:GetObject", "Resource": "arn:aws:s3:::*"}
    admin.policy_add("theirs", policy={"Version": "2012-10-17", "Statement": [statement]})
    try:
        assert server.converge(tenant, with_users(server, "app")) == ["create user app"]
        assert server.converge(tenant_with(), server.secrets) == ["remove user app"]
    finally:
        admin.policy_remove("theirs")


def test_a_policy_that_the_server_refuses_names_the_user(server):
    tenant = tenant_with(users={"etl": UserSpec(policy={"Statement": [allow("s3:Fly", "*")]})})
    with pytest.raises(ProbeError, match=r"user etl: HTTP 400 .*s3:Fly"):
        server.converge(tenant, with_users(server, "etl"))


def test_the_spec_s_checks_of_a_policy_agree_with_the_server(server):
    tags = {"ForAnyValue:StringLike": {"s3:ExistingObjectTag/class": "a*"}}
    statements = [
        allow([action for action in ACTIONS if action.startswith("s3:")], "*"),
        *(allow(action, "*") for action in ("*", "s3:Get*", "s3:get*", "s3:ListObjects", "admin:List*")),
        *({"Effect": "Allow", "Action": action} for action in ("admin:*", "kms:Status", "s3:GetObject")),
        *(allow("s3:GetObject", "", Resource=each) for each in ("*", "logs/*", "arn:aws:s3:::/logs")),
        allow(["s3:GetObject", "admin:ServerInfo"], "*"),
        allow("s3:GetObject", "*", Condition=tags),
        allow("s3:GetObject", "*", Condition={"IpAddress": {"aws:SourceIP": "192.0.2.1"}}),
        allow("s3:GetObject", "*", Condition={"StringLikeIfExists": {"aws:Referer": "a"}}),
    ]
    for statement in statements:
        policy = {"Version": "2012-10-17", "Statement": [statement]}
        body, query = json.dumps(policy).encode(), {"name": "tried"}
        reply = server.client.request("PUT", "/minio/admin/v3/add-canned-policy", query, body=body)
        with nullcontext() if reply.status == 200 else pytest.raises(Invalid):
            check_policy(policy, [statement], "p.json")
