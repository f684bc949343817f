"""`smoke` on real local tenants: it passes on sound ones, and fails for the right reason on others."""

import json
import os
import signal
import socket
import time
from xml.etree import ElementTree

import pytest
from minio import MinioAdmin
from minio.credentials import StaticProvider
from urllib3 import PoolManager

from tests.binaries import OLD_MINIO, minio
from tests.driver import LocalProject, Project, s3_client


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("smoke"), "27040-27059", "acme", "old") as project:
        project.tenants["acme"] = {
            "region": "eu-west-1",
            "buckets": {"logs": {}, "site": {"public_read": True}},
            "users": {"audit": {"read": ["logs"]}},
        }
        project.tenants["old"] = {"binary": {"path": str(minio(OLD_MINIO))}}
        project.deploy()
        project.keys = {name: project.credentials(name) for name in project.tenants}
        s3_client(project.keys["acme"]).put_object(Bucket="logs", Key="theirs", Body=b"x")
        yield project


def contents(keys):
    s3 = s3_client(keys)
    return [
        f"{bucket['Name']}/{item['Key']}"
        for bucket in s3.list_buckets()["Buckets"]
        for item in s3.list_objects_v2(Bucket=bucket["Name"]).get("Contents", ())
        if item["Key"] != "witness/plain"  # the deploy left it
    ]


def failed(result, tenant):
    checks = result.json["tenants"][tenant]["checks"]
    return {check["name"]: check["reason"] for check in checks if check["result"] == "failed"}


def junit_messages(path, tag):
    return [found.get("message") for found in ElementTree.parse(path).iter(tag)]


def test_sound_tenants_pass_and_keep_nothing(project, tmp_path):
    report = tmp_path / "new folder/smoke.xml"
    result = project.run("smoke", "--json", "--junit", report)
    checks = [check for tenant in result.json["tenants"].values() for check in tenant["checks"]]
    assert {check["result"] for check in checks} == {"passed"}
    assert {"multipart", "other keys refused", "bucket site", "user audit"} <= {c["name"] for c in checks}
    assert all(check["seconds"] > 0 for check in checks)
    totals = ElementTree.parse(report).getroot().attrib
    assert (totals["tests"], totals["failures"]) == (str(len(checks)), "0")
    assert (contents(project.keys["acme"]), contents(project.keys["old"])) == (["logs/theirs"], [])
    assert "Reading" not in result.err  # no host was asked
    for keys in project.keys.values():
        assert keys["secret_key"] not in result.text + report.read_text()
        assert keys["access_key"] not in result.text + report.read_text()


def test_a_reachable_tenant_needs_no_ssh(project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as sshd:
        variables = f"ansible_connection=ssh ansible_host=127.0.0.1 ansible_port={sshd.getsockname()[1]}"
        (tmp_path / "hosts.ini").write_text(f"localhost {variables}\n")
        project.tenants["old"]["hosts"] = project.tenants["acme"]["hosts"] = "localhost"
        project.save()
        project.run("smoke", "-t", "old", "-i", tmp_path / "hosts.ini")
        sshd.setblocking(False)
        with pytest.raises(BlockingIOError):
            sshd.accept()


def test_without_a_lock_file_the_hosts_are_asked(project):
    lock = project.folder / "fleet.lock"
    kept = lock.rename(lock.with_suffix(".kept"))
    try:
        result = project.run("smoke", "-t", "old")
    finally:
        kept.rename(lock)
    assert "old: passed on 1 endpoint" in result.out
    assert " ms" in result.out


def test_a_bucket_made_public_by_hand(project, tmp_path):
    s3 = s3_client(project.keys["acme"])
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    policy = {"Version": "2012-10-17", "Statement": [{**statement, "Resource": "arn:aws:s3:::logs/*"}]}
    s3.put_bucket_policy(Bucket="logs", Policy=json.dumps(policy))
    try:
        result = project.run("smoke", "--json", "--junit", tmp_path / "j.xml", code=1)
    finally:
        s3.delete_bucket_policy(Bucket="logs")
    reason = "anonymous callers can get in bucket logs"
    assert failed(result, "acme") == {"bucket logs": reason}
    assert result.json["tenants"]["old"]["ok"]
    assert junit_messages(tmp_path / "j.xml", "failure") == [reason]
    assert contents(project.keys["acme"]) == ["logs/theirs"]


def test_the_stranger_is_a_real_tenant_even_one_not_chosen(project):
    own, other = project.keys["old"], project.keys["acme"]
    admin = MinioAdmin(
        endpoint=own["endpoint"].removeprefix("https://"),
        credentials=StaticProvider(own["access_key"], own["secret_key"]),
        http_client=PoolManager(ca_certs=own["ca_bundle"]),
    )
    admin.user_add(other["access_key"], other["secret_key"])
    try:
        admin.policy_set("readwrite", user=other["access_key"])
        result = project.run("smoke", "-t", "old", "--json", code=1)
    finally:
        admin.user_remove(other["access_key"])
    assert list(failed(result, "old")) == ["other keys refused"]
    assert contents(own) == []


def test_a_wrong_certificate_then_a_stopped_and_an_undeployed_tenant(tmp_path):
    with LocalProject(tmp_path, "27060-27069", "acme", "other") as project:
        project.deploy()
        for name in ("public.crt", "private.key"):
            ours, theirs = (
                project.root / f"etc/s3fleet/test/{t}/tls/current/{name}" for t in ("acme", "other")
            )
            ours.write_bytes(theirs.read_bytes())
        os.kill(project.pid("acme"), signal.SIGHUP)
        deadline = time.monotonic() + 60
        while project.run("smoke", "-t", "acme", code=None).code == 0:
            assert time.monotonic() < deadline, "the server never loaded the certificate"
        result = project.run(
            "smoke", "-t", "acme", "--json", code=1
        )  # that one may have met the reload midway
        assert list(failed(result, "acme")) == ["certificate"]
        assert "certificate rejected" in result.json["errors"][0]["problem"]

        project.run("stop", "acme", "--yes")
        project.tenants["locked"] = {}
        project.save()
        project.run("lock")
        project.tenants["new"] = {}
        project.save()
        result = project.run("smoke", "--json", "--junit", "j.xml", code=1)
        assert [(error["where"], error["problem"]) for error in result.json["errors"]] == [
            ("acme", "it is stopped"),
            ("locked", "it is not deployed"),
            ("new", "it is not deployed"),
        ]
        assert result.json["tenants"]["other"]["ok"]
        assert len(junit_messages(tmp_path / "j.xml", "failure")) == 3


@pytest.fixture
def client(project, tmp_path):
    """A folder without a spec, and acme's keys in the environment."""
    client, keys = Project(tmp_path), project.keys["acme"]
    (tmp_path / "fleet.yml").unlink()
    client.env = {
        "AWS_ACCESS_KEY_ID": keys["access_key"],
        "AWS_SECRET_ACCESS_KEY": keys["secret_key"],
        "AWS_DEFAULT_REGION": keys["region"],
    }
    return client


def test_an_endpoint_needs_no_spec_ssh_or_ansible(project, client):
    keys = project.keys["acme"]
    with open(keys["ca_bundle"]) as bundle:
        (client.folder / "ca.pem").write_text("# é\n" + bundle.read(), "utf-8-sig", newline="\r\n")
    client.env["PYTHONPROFILEIMPORTTIME"] = "1"
    result = client.run("smoke", "--endpoint", keys["endpoint"] + "/", "--ca-bundle", "ca.pem")
    assert "13 passed" in result.out
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.err.splitlines()}
    assert "botocore" in imported
    assert not imported & {"paramiko", "ansible", "ansible_runner"}
    assert contents(keys) == ["logs/theirs"]


@pytest.mark.parametrize(
    ("trusted", "secret", "check", "reason"),
    [("old", "acme", "certificate", "certificate rejected"), ("acme", "old", "put", "SignatureDoesNotMatch")],
)
def test_an_endpoint_with_the_wrong_ca_or_key(project, client, trusted, secret, check, reason):
    url = project.keys["acme"]["endpoint"]
    client.env["AWS_CA_BUNDLE"] = project.keys[trusted]["ca_bundle"]
    client.env["AWS_SECRET_ACCESS_KEY"] = project.keys[secret]["secret_key"]
    found = failed(client.run("smoke", "--endpoint", url, "--json", code=1), url)
    assert list(found) == [check]
    assert reason in found[check]


@pytest.mark.parametrize(
    ("url", "arguments", "variables", "said"),
    [
        ("http://{}", (), {}, "not encrypted"),
        ("{}", (), {}, "not an https:// URL"),
        ("https://{}/bucket", (), {}, "more than a host and a port"),
        ("https://{}x", (), {}, "port is not valid"),
        ("https://..{}", (), {}, "host or port is not valid"),
        ("https://me:hunter2@{}", (), {}, "not in the URL"),
        ("https://{}", (), {"AWS_SECRET_ACCESS_KEY": None}, "AWS_SECRET_ACCESS_KEY: it is not set"),
        ("https://{}", (), {"AWS_SESSION_TOKEN": "hunter2"}, "temporary credentials"),
        ("https://{}", (), {"AWS_REGION": "eu west"}, "not a region"),
        ("https://{}", ("--ca-bundle", "absent.pem"), {}, "absent.pem does not exist"),
        ("https://{}", ("--ca-bundle", "junk.pem"), {}, "holds no readable certificate"),
    ],
)
def test_bad_input_is_refused_and_reported(project, client, url, arguments, variables, said):
    client.env |= variables
    (client.folder / "junk.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    address = project.keys["acme"]["endpoint"].removeprefix("https://")
    result = client.run("smoke", "--endpoint", url.format(address), *arguments, "--junit", "j.xml", code=2)
    assert said in result.err
    assert said in junit_messages(client.folder / "j.xml", "error")[0]
    assert "hunter2" not in result.text


def test_a_ca_bundle_without_an_endpoint_is_refused(project):
    assert "goes with --endpoint" in project.run("smoke", "--ca-bundle", "ca.pem", code=2).err


def test_a_console_must_let_root_sign_in(tmp_path):
    with LocalProject(tmp_path, "25500-25508") as project:
        project.tenants["sound"] = {"console": True}
        project.tenants["astray"] = {"console": True, "env": {"MINIO_SERVER_URL": "https://127.0.0.1:25509"}}
        project.deploy()
        result = project.run("smoke", "--json", code=1)
        assert list(failed(result, "astray")) == ["console sign-in"]
        checks = {check["name"]: check["result"] for check in result.json["tenants"]["sound"]["checks"]}
        assert checks["console sign-in"] == "passed"
