"""`healthy` needs proof that an object from an earlier day reads back, and that a new one is stored."""

import base64
import os
import shutil

import pytest
from botocore.exceptions import ClientError

from tests import binaries
from tests.driver import LocalProject, s3_client


def kms_key(name, byte):
    return f"{name}:{base64.b64encode(bytes([byte]) * 32).decode()}"


def faults(project):
    status = project.run("status", "--json", code=1).json
    assert status["tenants"]["acme"]["state"] != "healthy"
    return "\n".join(error["problem"] for error in status["errors"])


@pytest.mark.parametrize(
    "other",
    [
        pytest.param(kms_key("key", 2), id="changed"),
        pytest.param(kms_key("other", 1), id="renamed", marks=pytest.mark.full),
        pytest.param("garbled", id="garbled", marks=pytest.mark.full),
        pytest.param(None, id="missing", marks=pytest.mark.full),
    ],
)
def test_an_unusable_key_file_shows_with_its_cause(tmp_path, other):
    file = tmp_path / "kms.key"
    file.write_text(kms_key("key", 1))
    with LocalProject(tmp_path / "project", "26100-26109") as project:
        project.tenants["acme"] = {"env": {"MINIO_KMS_SECRET_KEY_FILE": str(file)}, "buckets": {"kept": {}}}
        project.deploy()
        client = s3_client(project.credentials("acme"))
        client.put_object(Bucket="kept", Key="k", Body=b"value", ServerSideEncryption="AES256")
        restart = ("restart", "acme", "--yes", "--allow-downtime")

        file.write_text(other) if other else file.unlink()
        project.run(*restart, "--timeout", 3, code=1)
        assert "encryption key" in faults(project)
        if other == kms_key("other", 1):  # once, since the plan waits in vain for the server's users
            project.deploy("--timeout", 1, code=1)

        file.write_text(kms_key("key", 1))
        project.run(*(("start", "acme", "--yes") if other == "garbled" else restart))
        assert client.get_object(Bucket="kept", Key="k")["Body"].read() == b"value"
        project.run("status")


@pytest.mark.full
@pytest.mark.parametrize("engine", ["minio", "garage"])
def test_drives_whose_contents_have_rotted_are_not_healthy(tmp_path, engine):
    with LocalProject(tmp_path, "26110-26119") as project:
        project.tenants["acme"] = {"engine": engine, "binary": {"path": str(getattr(binaries, engine)())}}
        project.deploy()
        assert project.run("status", "--json").json["tenants"]["acme"]["warnings"] == []
        folder = project.root / "data/acme" / ("data" if engine == "garage" else "s3fleet-probe")
        for file in (path for path in folder.glob("*/*/*") if path.is_file()):
            file.write_bytes(file.read_bytes()[:-200] + os.urandom(200))
        assert "cannot read old data" in faults(project)

        s3_client(project.credentials("acme")).delete_object(Bucket="s3fleet-probe", Key="witness/plain")
        project.run("restart", "acme", "--yes", "--allow-downtime")
        assert "existed and is gone" in faults(project)
        assert ["existed and is gone" in change["what"] for change in project.deploy().changes("acme")] == [
            True
        ]
        assert project.run("status", "--json").json["tenants"]["acme"]["warnings"] == []


@pytest.mark.full
def test_a_drive_with_room_that_takes_no_writes_is_not_healthy(tmp_path):
    with LocalProject(tmp_path, "26120-26129") as project:
        project.tenants["acme"] = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.deploy()
        shutil.rmtree(project.root / "data/acme/data")
        (project.root / "data/acme/data").write_text("")
        assert "takes no writes" in faults(project)


def test_a_server_whose_drive_is_gone_calls_nothing_missing(tmp_path):
    with LocalProject(tmp_path / "project", "26100-26109") as project:
        project.tenants["acme"] = {"buckets": {"kept": {}}}
        project.deploy()
        client = s3_client(project.credentials("acme"))
        client.put_object(Bucket="kept", Key="k", Body=b"value")

        def status(read, **arguments):
            with pytest.raises(ClientError) as refusal:
                read(Bucket="kept", **arguments)
            return refusal.value.response["ResponseMetadata"]["HTTPStatusCode"]

        assert status(client.get_object, Key="absent") == 404
        (drive,) = (file.parents[1] for file in project.root.rglob(".minio.sys/format.json"))
        drive.rename(tmp_path / "away")
        drive.mkdir(exist_ok=True)  # as an unmount leaves it
        assert status(client.get_object, Key="k") == status(client.head_bucket) == 503
