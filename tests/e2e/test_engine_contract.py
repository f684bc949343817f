"""What every engine must do, and that each does what it declares: no less, and no more."""

import io
import json
import os
import signal
import socket
from pathlib import Path

import pytest
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError, FlexibleChecksumError

from orchestrator.engines import ENGINES
from tests import binaries, prometheus
from tests.driver import LocalProject, s3_client
from tests.lab.project import eventually, served_certificate

PART = 5 * 1024**2
DOMAIN = "s3.acme.example"


@pytest.fixture(scope="module", params=sorted(ENGINES))
def project(request, tmp_path_factory):
    # Long, so that no socket's path may depend on it, and with what configs must quote.
    folder = tmp_path_factory.mktemp(request.param) / ('it\'s "é" $HOME #' + "x" * 60)
    with LocalProject(folder, "24600-24619") as project:
        project.can = ENGINES[request.param].capabilities
        project.tenant = project.tenants["acme"] = {
            "engine": request.param,
            "binary": {"path": str(getattr(binaries, request.param)())},
            "region": "eu-west-1",
            "domain": DOMAIN,
            "buckets": {"logs": {"expire_days": 3}, "site": {}, "small": {"quota": "1MiB"}},
            "users": {"app": {"read_write": ["logs"], "read": ["site"]}},
        }
        project.deploy()
        project.root = s3_client(project.credentials("acme"))
        yield project


def works(call, **arguments):
    try:
        call(**arguments)
    except ClientError:
        return False
    return True


def rights(client, bucket):
    return (
        works(client.list_objects_v2, Bucket=bucket),
        works(client.put_object, Bucket=bucket, Key="try", Body=b""),
    )


def test_it_is_healthy_passes_smoke_and_needs_no_second_deploy(project):
    pid = project.pid("acme")
    assert project.deploy().changes("acme") == []
    assert project.pid("acme") == pid
    assert project.run("status", "--json").json["tenants"]["acme"]["state"] == "healthy"
    checks = project.run("smoke", "--json").json["tenants"]["acme"]["checks"]
    skipped = [check["name"] for check in checks if check["result"] == "skipped"]
    assert skipped == ([] if project.can.tags else ["tags"])
    assert "virtual host" in [check["name"] for check in checks]


def test_a_virtual_host_client_reaches_the_bucket_that_it_names(project, monkeypatch):
    resolve, asked = socket.getaddrinfo, set()
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *more: asked.add(host) or resolve("127.0.0.1", *more)
    )
    keys = project.credentials("acme")
    endpoint = f"https://{DOMAIN}:{keys['endpoint'].rpartition(':')[2]}"
    s3 = s3_client(keys, endpoint, s3={"addressing_style": "virtual"})
    s3.put_object(Bucket="logs", Key="site/x.txt", Body=b"private")
    assert asked == {f"logs.{DOMAIN}"}
    assert [item["Key"] for item in s3.list_objects_v2(Bucket="logs")["Contents"]] == ["site/x.txt"]
    assert project.root.get_object(Bucket="logs", Key="site/x.txt")["Body"].read() == b"private"
    assert not works(project.root.head_object, Bucket="site", Key="x.txt")
    s3.create_bucket(Bucket="with.dots", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    s3.put_object(Bucket="with.dots", Key="a", Body=b"a")
    assert f"with.dots.{DOMAIN}" not in asked and works(project.root.head_object, Bucket="with.dots", Key="a")


def test_declared_capabilities_are_the_real_ones(project):
    s3, can = project.root, project.can
    s3.create_bucket(Bucket="tried", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    s3.put_object(Bucket="tried", Key="a", Body=b"1", Tagging="k=v")
    assert works(s3.get_object_tagging, Bucket="tried", Key="a") == can.tags
    enabled = {"Status": "Enabled"}
    assert works(s3.put_bucket_versioning, Bucket="tried", VersioningConfiguration=enabled) == can.versioning
    assert works(s3.delete_bucket_policy, Bucket="tried") == can.policies
    s3.upload_fileobj(io.BytesIO(bytes(PART + 1)), "tried", "parts", Config=TransferConfig(PART, 1, PART))
    try:
        validated = len(s3.get_object(Bucket="tried", Key="parts")["Body"].read()) == PART + 1
    except FlexibleChecksumError:
        validated = False
    assert validated == can.multipart_checksums
    assert ("CHECKSUM_VALIDATION" in project.run("credentials", "acme").out) != can.multipart_checksums
    if can.prompt_quotas:
        assert not works(s3.put_object, Bucket="small", Key="large", Body=bytes(2 * 1024**2))
    rules = s3.get_bucket_lifecycle_configuration(Bucket="logs")["Rules"]
    assert [rule["Expiration"]["Days"] for rule in rules if "Expiration" in rule] == [3]


def test_grants_follow_the_spec_onto_a_bucket_that_a_client_made(project):
    app = s3_client(project.credentials("acme", "--user", "app"))
    assert [rights(app, name) for name in ("logs", "site", "small")] == [
        (True, True),
        (True, False),
        (False, False),
    ]
    assert not works(app.create_bucket, Bucket="mine")
    project.root.create_bucket(Bucket="found", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    project.root.put_object(Bucket="found", Key="kept", Body=b"kept")
    project.tenant["buckets"]["found"] = {}
    project.tenant["users"]["app"] = {"read": ["logs", "found"]}
    project.deploy()
    assert [rights(app, name) for name in ("logs", "site")] == [(True, False), (False, False)]
    assert app.get_object(Bucket="found", Key="kept")["Body"].read() == b"kept"
    project.run("plan", "--check")


def test_abandoned_uploads_are_not_kept_for_ever(project):
    def days():
        rules = project.root.get_bucket_lifecycle_configuration(Bucket="site")["Rules"]
        return [rule["AbortIncompleteMultipartUpload"]["DaysAfterInitiation"] for rule in rules]

    if project.tenant["engine"] == "minio":
        pytest.skip("MinIO aborts them without a rule")
    assert days() == [7]
    own = {"ID": "own", "Status": "Enabled", "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 30}}
    for prefix, expected in (("", [30]), ("tmp/", [30, 7])):
        rules = {"Rules": [{**own, "Filter": {"Prefix": prefix}}]}
        project.root.put_bucket_lifecycle_configuration(Bucket="site", LifecycleConfiguration=rules)
        project.deploy()
        assert days() == expected


def test_a_declared_bucket_that_was_deleted_is_missed(project):
    gone, lock = "bucket lost existed and is gone", project.folder / "fleet.lock"
    project.tenant["buckets"]["lost"] = {}
    project.save()
    project.run("lock")
    locked = lock.read_text()
    assert gone not in project.deploy("--frozen").text
    assert lock.read_text() == locked  # so only the host knows of the bucket
    project.root.delete_bucket(Bucket="lost")
    status = project.run("status", "--json", code=1)
    assert status.json["tenants"]["acme"]["state"] == "degraded" and gone in status.out
    (change,) = project.deploy().changes("acme")
    assert gone in change["what"] and not change["reversible"]
    assert "lost" in json.loads(lock.read_text())["tenants"]["acme"]["buckets"]
    project.run("status")


def test_a_bucket_and_a_user_that_leave_the_spec_lose_only_what_it_gave_them(project):
    s3, buckets, users = project.root, project.tenant["buckets"], project.tenant["users"]
    buckets["gone"] = {"expire_days": 2, "quota": "1MiB", "public_read": project.can.policies}
    users["guest"] = {"read": ["gone"]}
    project.deploy()
    guest = s3_client(project.credentials("acme", "--user", "guest"))
    s3.put_object(Bucket="gone", Key="kept", Body=b"kept")
    theirs = {"ID": "theirs", "Status": "Enabled", "Filter": {"Prefix": "tmp/"}, "Expiration": {"Days": 9}}
    rules = [*s3.get_bucket_lifecycle_configuration(Bucket="gone")["Rules"], theirs]
    s3.put_bucket_lifecycle_configuration(Bucket="gone", LifecycleConfiguration={"Rules": rules})
    del buckets["gone"], users["guest"]
    project.save()
    assert "bucket gone left the spec" in project.run("plan", "--check", code=3).text
    project.deploy()
    left = s3.get_bucket_lifecycle_configuration(Bucket="gone")["Rules"]
    assert [rule for rule in left if "Expiration" in rule] == [theirs]
    assert not works(s3.get_bucket_policy, Bucket="gone") and rights(guest, "gone") == (False, False)
    assert s3.get_object(Bucket="gone", Key="kept")["Body"].read() == b"kept"
    assert not works(s3.put_object, Bucket="gone", Key="large", Body=bytes(1024**2))
    project.run("plan", "--check")


@pytest.mark.full
def test_rotations_keep_every_bucket_and_end_the_old_keys(project):
    old_root, old_app = project.root, s3_client(project.credentials("acme", "--user", "app"))
    old_root.create_bucket(Bucket="undeclared", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    old_root.put_object(Bucket="undeclared", Key="a", Body=b"a")
    keys, pid = project.credentials("acme"), project.pid("acme")
    serial = served_certificate(keys["endpoint"], keys["ca_bundle"])["serialNumber"]
    project.run("rotate", "acme", "--certs", "--user", "app", "--yes")
    assert served_certificate(keys["endpoint"], keys["ca_bundle"])["serialNumber"] != serial
    assert project.pid("acme") == pid
    both = ["--access-key"] * project.can.reusable_access_keys
    project.run("rotate", "acme", "--root", *both, "--yes", "--allow-downtime")
    project.root = s3_client(project.credentials("acme"))
    assert project.root.get_object(Bucket="undeclared", Key="a")["Body"].read() == b"a"
    assert rights(s3_client(project.credentials("acme", "--user", "app")), "logs")[0]
    assert [rights(old_root, "logs"), rights(old_app, "logs")] == [(False, False)] * 2
    project.run("plan", "--check")


@pytest.mark.full
def test_prometheus_scrapes_it(project):
    project.run("metrics-config")
    prometheus.promtool("check", "config", project.folder / "fleet.metrics/prometheus.yml")
    with prometheus.running(project.folder / "fleet.metrics") as running:
        capacity = next(rule for rule in running_rules(running) if rule["name"] == "S3CapacityLow")
        assert 0 < running.wait_for(capacity["query"].removesuffix("< 0.15"))[0][1] < 1


def running_rules(running):
    running.wait_for("up == 1")
    return running.rules()


@pytest.mark.full
def test_it_comes_back_from_a_kill_and_never_starts_empty(project):
    project.root.put_object(Bucket="site", Key="kept", Body=bytes(100_000))
    pid = project.pid("acme")
    family = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(is_running(member) for member in family))
    data = project.folder / ".s3fleet/local/data/acme"
    data.rename(data.with_name("aside"))
    assert "should hold the tenant's data" in project.deploy(code=2).err
    data.with_name("aside").rename(data)
    project.deploy()
    client = s3_client(project.credentials("acme"))
    assert client.get_object(Bucket="site", Key="kept")["Body"].read() == bytes(100_000)
    project.run("destroy", "acme", "--purge-data", "--yes")
    assert project.pid("acme") is None and not data.exists()


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False
