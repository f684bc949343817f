"""`encryption` without `size`, where MinIO itself encrypts. Its own defaults break ETags, and miss forms."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile

import pytest
import urllib3
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError

from tests import backups, binaries
from tests.driver import LocalProject, s3_client

OLD, NEW = b"written before encryption. " * 400, b"a customer's own text. " * 400


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("encrypted"), "27410-27419", "acme") as project:
        project.deploy()
        s3 = s3_client(project.credentials("acme"))
        s3.create_bucket(Bucket="earlier")
        s3.put_object(Bucket="earlier", Key="old", Body=OLD)
        for key, body in (("a/hidden", OLD), ("a", b"")):
            s3.put_object(Bucket="earlier", Key=key, Body=body)
        begun = {"Bucket": "earlier", "Key": "begun"}
        project.begun = begun | {"UploadId": s3.create_multipart_upload(**begun)["UploadId"]}
        s3.upload_part(**project.begun, PartNumber=1, Body=OLD)
        project.tenants["acme"]["encryption"] = True
        project.turned_on = project.deploy("--allow-downtime")
        yield project


def in_clear(project, text):
    files = (path for path in (project.root / "data").rglob("*") if path.is_file())
    return any(text[:100] in path.read_bytes() for path in files)


def etag(body):
    return f'"{hashlib.md5(body).hexdigest()}"'


def test_it_says_how_much_is_in_clear_until_that_is_rewritten(project):
    assert "31.7 KiB in 3 objects from before `encryption`" in project.turned_on.err
    counted = project.run("status", "--json").json["tenants"]["acme"]["clear_bytes"]
    assert 3 * len(OLD) <= counted < 3 * len(OLD) + 100  # a part is counted with its checksum
    assert in_clear(project, OLD)
    s3 = s3_client(project.credentials("acme"))
    s3.copy_object(Bucket="earlier", Key="old", CopySource="earlier/old", MetadataDirective="REPLACE")
    s3.delete_object(Bucket="earlier", Key="a/hidden")
    s3.abort_multipart_upload(**project.begun)
    entry = project.run("status", "--json").json["tenants"]["acme"]
    assert (entry["encrypted"], entry["clear_bytes"], entry["warnings"]) == (True, 0, [])
    assert s3.get_object(Bucket="earlier", Key="old")["Body"].read() == OLD


def test_no_kind_of_upload_is_stored_in_clear_or_gets_another_etag(project, tmp_path):
    keys = project.credentials("acme")
    s3, http = s3_client(keys), urllib3.PoolManager(ca_certs=keys["ca_bundle"])
    s3.create_bucket(Bucket="own")
    assert s3.put_object(Bucket="own", Key="put", Body=NEW)["ETag"] == etag(NEW)
    s3.delete_bucket_encryption(Bucket="own")
    for version in ("s3", "s3v4"):
        signer = s3_client(keys, signature_version=version)
        url = signer.generate_presigned_url("put_object", {"Bucket": "own", "Key": version})
        assert http.request("PUT", url, body=NEW).headers["etag"] == etag(NEW)
    s3.copy_object(Bucket="own", Key="copy", CopySource="own/put")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        (member := tarfile.TarInfo("unpacked")).size = len(NEW)
        tar.addfile(member, io.BytesIO(NEW))
    whole = s3_client(keys, request_checksum_calculation="when_required")
    whole.put_object(
        Bucket="own", Key="tar", Body=archive.getvalue(), Metadata={"snowball-auto-extract": "true"}
    )
    listed = {each["Key"]: each["ETag"] for each in s3.list_objects_v2(Bucket="own")["Contents"]}
    assert listed == dict.fromkeys(("put", "s3", "s3v4", "copy", "unpacked"), etag(NEW))

    large, part = NEW * 700, 5 << 20
    s3.upload_fileobj(
        io.BytesIO(large), "own", "parts", Config=TransferConfig(part, multipart_chunksize=part)
    )
    digests = b"".join(hashlib.md5(piece).digest() for piece in (large[:part], large[part:]))
    assert s3.head_object(Bucket="own", Key="parts")["ETag"] == f'{etag(digests)[:-1]}-2"'
    upload = s3.create_multipart_upload(Bucket="own", Key="unfinished")["UploadId"]
    s3.upload_part(Bucket="own", Key="unfinished", UploadId=upload, PartNumber=1, Body=NEW)
    s3.put_object(Bucket="own", Key="folder/", Body=NEW)

    form = s3_client(keys, signature_version="s3v4").generate_presigned_post("own", "form")
    reply = http.request("POST", form["url"], fields={**form["fields"], "file": ("name", NEW)})
    assert reply.status == 403 and b"would not encrypt" in reply.data
    with pytest.raises(ClientError, match="404"):
        s3.head_object(Bucket="own", Key="form")

    assert b"batch job" in http.request("POST", f"{keys['endpoint']}/minio/admin/v3/start-job").data

    (tmp_path / "files").mkdir()
    (tmp_path / "files/by-rclone").write_bytes(NEW)
    remote = {"type": "s3", "provider": "Minio", "endpoint": keys["endpoint"]}
    remote |= {"access_key_id": keys["access_key"], "secret_access_key": keys["secret_key"]}
    env = os.environ | {f"RCLONE_CONFIG_T_{name.upper()}": value for name, value in remote.items()}
    for verb in ("copy", "check"):
        argv = [binaries.rclone(), "--ca-cert", keys["ca_bundle"], verb, tmp_path / "files", "t:by-rclone"]
        done = subprocess.run(argv, env=env, capture_output=True, text=True, check=True)
    assert "1 matching files" in done.stderr and "could not be checked" not in done.stderr
    assert not in_clear(project, NEW)


def test_nothing_takes_its_key_away(project):
    assert "would be removed" in project.run("rollback", "acme", "--yes", "--allow-downtime", code=2).err
    del project.tenants["acme"]["encryption"]
    assert "cannot be turned off" in project.deploy("--allow-downtime", code=2).err
    project.tenants["acme"]["encryption"] = True
    project.save()
    project.run("rotate", "acme", "--root", "--yes", "--allow-downtime")
    checks = project.run("smoke", "--json").json["tenants"]["acme"]["checks"]
    assert [check["result"] for check in checks if check["name"] == "old encrypted object"] == ["passed"]


@pytest.mark.full
def test_an_encrypted_tenant_is_backed_up_and_restored_with_its_history(tmp_path):
    with LocalProject(tmp_path, "27420-27429", "store", tools=backups.tools()) as project:
        project.tenants["store"] = {"buckets": {"vault": {}}}
        project.deploy()
        keys = project.credentials("store")
        for name in ("access_key", "secret_key"):
            (tmp_path / name).write_text(keys[name])
        files = {f"{name}_file": name for name in ("access_key", "secret_key")}
        store = {"url": keys["endpoint"], "bucket": "vault", "ca": keys["ca_bundle"], **files}
        project.spec["backup_stores"] = {"far": store}
        project.tenants.update(acme={"encryption": True, "backup": {"to": "far"}}, copy={"encryption": True})
        project.deploy()
        s3 = backups.client(project.credentials("acme"))
        s3.create_bucket(Bucket="files")
        backups.fill_with_history(s3, "files")
        s3.put_object(Bucket="files", Key="text", Body=NEW)
        project.run("backup", "acme")
        project.run("restore", "copy", "--from", "acme", "--yes")
        assert backups.history(backups.client(project.credentials("copy")), "files") == backups.history(
            s3, "files"
        )
        assert not in_clear(project, NEW)


def test_a_lost_vault_comes_back_with_its_key(project):
    shutil.rmtree(project.folder / "fleet.secrets")
    assert "its encryption key" in project.run("recover").out
    assert project.deploy().json["tenants"]["acme"]["disruption"] == "none"
    project.run("smoke")
