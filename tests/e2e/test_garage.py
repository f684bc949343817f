"""Damage that Garage itself would start on, or call healthy."""

import shlex
import shutil
import subprocess

import pytest
from botocore.exceptions import ClientError

from tests import binaries
from tests.driver import LocalProject, read_until, s3_client

pytestmark = pytest.mark.full


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path, "24620-24639") as project:
        project.tenant = project.tenants["acme"] = {
            "engine": "garage",
            "binary": {"path": str(binaries.garage())},
        }
        project.tenant["buckets"] = {"logs": {}}
        project.data = project.root / "data/acme"
        yield project


@pytest.mark.parametrize("part", ["data", "meta/db.sqlite"])
def test_it_does_not_start_without_a_part_of_its_data(project, part):
    project.deploy()
    s3_client(project.credentials("acme")).put_object(Bucket="logs", Key="kept", Body=bytes(9000))
    project.run("stop", "acme", "--yes")
    (project.data / part).rename(project.folder / "aside")
    assert f"{part} should hold this tenant's data" in project.run("start", "acme", "--yes", code=1).err
    (project.folder / "aside").rename(project.data / part)
    project.run("start", "acme", "--yes")
    found = s3_client(project.credentials("acme")).get_object(Bucket="logs", Key="kept")
    assert found["Body"].read() == bytes(9000)


def test_a_deploy_fails_when_only_the_metadata_can_be_written(project):
    project.deploy()
    shutil.rmtree(project.data / "data")
    (project.data / "data").write_text("")
    assert "does not serve S3" in project.deploy("--timeout", 1, code=1).err


def test_an_abandoned_upload_is_aborted_after_a_week(project):
    def uploads_on(day, count):
        """Garage applies lifecycle rules as it starts on a new day. It cannot be asked on that day."""
        project.run("stop", "acme", "--yes")
        (config,) = project.root.glob("etc/s3fleet/test/acme/server/current/*.toml")
        shifted = {"LD_PRELOAD": str(binaries.faketime()), "FAKETIME": f"+{day}d", "DONT_FAKE_MONOTONIC": "1"}
        command = [binaries.garage(), "-c", config, "server"]
        with subprocess.Popen(
            command, cwd=project.folder, env=environment | shifted, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                read_until(server, f"mpu aborted: {count}", [])
            finally:
                server.terminate()
        project.run("start", "acme", "--yes")
        return client.list_multipart_uploads(Bucket="logs").get("Uploads", [])

    project.deploy()
    settings = (project.root / "etc/s3fleet/test/acme/server/current/env").read_text()
    environment = dict(each.split("=", 1) for each in shlex.split(settings, comments=True))
    environment["RUST_LOG"] = "info"
    client, upload = s3_client(project.credentials("acme")), {"Bucket": "logs", "Key": "abandoned"}
    upload["UploadId"] = client.create_multipart_upload(**upload)["UploadId"]
    client.upload_part(**upload, PartNumber=1, Body=bytes(9000))
    assert len(uploads_on(6, 0)) == 1
    assert uploads_on(8, 1) == []


def test_a_failed_change_takes_its_grants_back_and_can_be_tried_again(project):
    users = project.tenant["users"] = {"app": {"read": ["logs"]}, "zed": {"read": ["logs"]}}
    project.deploy()
    zed = users.pop("zed")
    project.deploy("--frozen")  # so its key stays in the vault, and Garage will not take it again
    users |= {"added": {"read": ["logs"]}, "app": {"read_write": ["logs"]}, "zed": zed}
    assert "never takes one again" in project.deploy("--allow-revert", code=1).err
    added, app = (s3_client(project.credentials("acme", "--user", label)) for label in ("added", "app"))
    app.list_objects_v2(Bucket="logs")
    with pytest.raises(ClientError, match="AccessDenied"):
        app.put_object(Bucket="logs", Key="k", Body=b"")
    with pytest.raises(ClientError, match="AccessDenied"):
        added.list_objects_v2(Bucket="logs")
    del users["zed"]
    project.deploy()
    added.list_objects_v2(Bucket="logs")


def test_an_access_key_that_it_has_had_is_refused_before_a_restart(project):
    def use(digit, secret):
        (project.folder / "key").write_text(secret * 64)
        project.tenant["root"] = {"access_key": "GK" + digit * 24, "secret_key_file": "key"}

    use("1", "a")
    project.deploy()
    use("2", "b")
    project.deploy("--allow-downtime")
    pid = project.pid("acme")
    for keys in (("1", "a"), ("2", "c")):
        use(*keys)
        assert "only once" in project.deploy("--allow-downtime", code=2).err
    assert project.pid("acme") == pid
    assert "makes no image" in project.run("image", "-t", "acme", "--out", "x", "--tag", "a:1", code=2).err
