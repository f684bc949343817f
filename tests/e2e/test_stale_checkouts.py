"""Operators whose checkout is old, has diverged, or points at the wrong machine."""

import base64
import json
import os
import shutil
from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError

from tests.driver import LocalProject, Project, Terminal, s3_client
from tests.s3_site import Site

STATE = ("fleet.yml", "fleet.lock", "fleet.secrets/acme.vault")
TENANT = {"buckets": {"site": {"public_read": True, "expire_days": 1}}, "users": {"app": {"read": ["site"]}}}
# Only the server finds the fault in it.
BAD_POLICY = {
    "Version": "2012-10-17",
    "Statement": [
        {
            "Effect": "Allow",
            "Action": ["s3:GetObject"],
            "Resource": ["arn:aws:s3:::site/*"],
            "Condition": {"IpAddress": {"aws:SourceIp": "nowhere"}},
        }
    ],
}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("stale"), "25000-25009") as project:
        project.tenants["acme"] = json.loads(json.dumps(TENANT))
        project.deploy()
        yield project


@pytest.fixture
def project(deployed):
    """A test's edits to the spec are withdrawn after it."""
    with restoring(deployed, checkout(deployed, "fleet.yml")):
        yield deployed


def checkout(project, *names):
    return {name: (project.folder / name).read_bytes() for name in names or STATE}


def switch_to(project, files):
    """As git would: a local tenant lives in the folder, so all checkouts of it take turns there."""
    for name, content in files.items():
        (project.folder / name).write_bytes(content)
    project.spec = json.loads(files["fleet.yml"])


@contextmanager
def restoring(project, files):
    try:
        yield
    finally:
        switch_to(project, files)


def bad_user(project):
    (project.folder / "bad.json").write_text(json.dumps(BAD_POLICY))
    return {"policy": "./bad.json"}


def is_public(client, bucket):
    try:
        return "S3fleetPublicRead" in client.get_bucket_policy(Bucket=bucket)["Policy"]
    except ClientError as error:
        assert error.response["Error"]["Code"] == "NoSuchBucketPolicy"
        return False


def test_a_diverged_vault_does_not_revive_a_key(project):
    common, revoked = checkout(project), project.credentials("acme", "--user", "app")
    for label in ("etl", "report"):  # two edits, so that it is further on than the one that is deployed
        project.tenants["acme"]["users"][label] = {"read": ["site"]}
        project.save()
        project.run("lock")
    copy = checkout(project)
    switch_to(project, common)
    project.run("rotate", "acme", "--user", "app", "--yes")
    deployed_vault = checkout(project, STATE[2])

    switch_to(project, copy)
    try:
        (error,) = project.deploy(code=2).json["errors"]
    finally:
        switch_to(project, copy | deployed_vault)
    assert "diverged" in error["problem"] and "s3fleet lock" in error["fix"]
    project.deploy()
    s3_client(project.credentials("acme", "--user", "etl")).list_objects_v2(Bucket="site")
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        s3_client(revoked).list_objects_v2(Bucket="site")


def test_going_back_to_superseded_access_needs_its_own_consent(project):
    project.deploy()
    old, root = checkout(project), s3_client(project.credentials("acme"))
    project.tenants["acme"] |= {"buckets": {"site": {"expire_days": 365}}, "users": {}}
    project.deploy("--frozen")  # which leaves the vault as it is

    switch_to(project, old)
    errors = project.deploy("--frozen", "--allow-downtime", code=2).json["errors"]
    assert all("--allow-revert" in error["fix"] for error in errors)
    for words in ("public read of bucket site", "after 1 day", "user app"):
        assert words in str(errors)
    assert not is_public(root, "site")
    with Terminal(project, "deploy", "--frozen") as terminal:
        terminal.read_until("superseded settings of acme. Go ahead?")
        terminal.type("n\n")
        terminal.finish(code=2)
    project.deploy("--frozen", "--allow-revert")
    assert is_public(root, "site")


def test_a_key_is_revoked_though_its_policy_was_replaced_by_hand(project, tmp_path):
    project.deploy()
    site, old = Site(project.credentials("acme"), tmp_path), project.credentials("acme", "--user", "app")
    own = json.loads(site.mc("admin", "user", "info", "it", old["access_key"]).stdout)["policyName"]
    site.mc("admin", "policy", "attach", "it", "readwrite", "--user", old["access_key"])
    site.mc("admin", "policy", "detach", "it", own, "--user", old["access_key"])
    site.mc("admin", "policy", "remove", "it", own)
    project.run("rotate", "acme", "--user", "app", "--yes")
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        s3_client(old).list_objects_v2(Bucket="site")


def test_credentials_are_the_deployed_ones(project, tmp_path):
    served = project.credentials("acme")
    project.tenants["acme"] |= {"port": 25009, "region": "eu-west-2"}
    project.save()
    with restoring(project, checkout(project)):
        assert project.credentials("acme") == served
        project.run("lock")
        assert project.credentials("acme") == served
        # A clone has none of a local tenant's files, so it can go only by the lock file.
        shutil.copytree(project.folder, tmp_path / "clone", ignore=shutil.ignore_patterns(".s3fleet"))
        project.folder, own = tmp_path / "clone", project.folder
        try:
            assert project.credentials("acme") | {"ca_bundle": ""} == served | {"ca_bundle": ""}
        finally:
            project.folder = own


def test_a_purge_on_another_machine_is_refused_until_that_one_is_called_gone(project, tmp_path):
    """A local tenant's machine is its folder."""
    clone = Project(tmp_path)
    shutil.copytree(project.folder, tmp_path, ignore=shutil.ignore_patterns(".s3fleet"), dirs_exist_ok=True)
    clone.run("lock")
    before = checkout(clone)
    for command in ("destroy acme --purge-data", "destroy acme", "plan"):
        refusal = clone.run(*command.split(), "--yes", code=2).err
        assert "another machine" in refusal and "destroy acme --purge-data" not in refusal
    assert checkout(clone) == before

    purge = ("destroy", "acme", "--purge-data", "--yes", "--gone")
    assert "it is not gone" in project.run(*purge, "localhost", code=2).err
    assert "not one of its hosts" in clone.run(*purge, "other", code=2).err
    clone.run(*purge, "localhost")
    assert not (tmp_path / STATE[2]).exists() and "acme" not in (tmp_path / "fleet.lock").read_text()


def test_a_second_run_is_refused_though_the_spec_was_replaced(project):
    with Terminal(project, "rotate", "acme", "--certs") as first:
        first.read_until("Go ahead?")
        shutil.copy(project.folder / "fleet.yml", project.folder / "new.yml")
        os.replace(project.folder / "new.yml", project.folder / "fleet.yml")
        assert f"(pid {first.process.pid}) holds the lease" in project.run("lock", code=2).err


def test_a_change_is_undone_when_its_users_cannot_be_set_up(project):
    project.tenants["acme"]["buckets"]["files"] = {}
    project.deploy()
    good = checkout(project, "fleet.yml")
    project.tenants["acme"]["env"] = {"GOGC": "50"}
    project.tenants["acme"]["buckets"]["files"] = {"public_read": True, "expire_days": 3, "quota": "1GiB"}
    # Users are set up in the order of their names.
    project.tenants["acme"]["users"] |= {"added": {"read": ["site"]}, "app": {"read_write": ["site"]}}
    project.tenants["acme"]["users"]["bad"] = bad_user(project)
    failed = project.deploy("--allow-downtime", code=1).json
    assert "could not be set up" in str(failed["errors"])
    assert failed["tenants"]["acme"]["result"] == "rolled-back"
    switch_to(project, good)
    assert project.run("plan", "--json").changes("acme") == []


@pytest.mark.full
def test_a_kms_key_that_has_served_stays(tmp_path):
    def key(byte):
        return {"MINIO_KMS_SECRET_KEY": f"key:{base64.b64encode(bytes([byte]) * 32).decode()}"}

    with LocalProject(tmp_path, "25010-25019") as project:
        tenant = project.tenants["acme"] = {"buckets": {"kept": {}}}
        project.deploy()
        tenant["env"] = {"MINIO_KMS_SECRET_KEY": "no server starts with this"}
        result = project.deploy("--allow-downtime", code=1).json["tenants"]["acme"]["result"]
        assert result == "rolled-back"

        # The server has served with it by the time that its users fail.
        tenant |= {"env": key(1), "users": {"bad": bad_user(project)}}
        assert project.deploy("--allow-downtime", code=1).json["tenants"]["acme"]["result"] == "failed"
        del tenant["users"]
        client = s3_client(project.credentials("acme"))
        client.put_object(Bucket="kept", Key="k", Body=b"value", ServerSideEncryption="AES256")
        assert "stored data" in project.run("rollback", "acme", "--yes", "--allow-downtime", code=2).err
        project.run("destroy", "acme", "--yes")
        for tenant["env"] in (key(2), {}):
            assert "stored data" in project.deploy(code=2).json["errors"][0]["problem"]
        tenant["env"] = key(1)
        project.deploy()
        assert client.get_object(Bucket="kept", Key="k")["Body"].read() == b"value"
