"""Neither engine acknowledges what it could not store, and both keep room for deletes and keys."""

import http.client
import os
import random
import shutil
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from botocore.exceptions import ClientError
from urllib3 import encode_multipart_formdata

from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.minio_server import eventually
from tests.small_drives import small_drives

MIB = 2**20
ENGINES = ["minio", "garage"]
PARITY = ["p1", "p2", "p3", "p4"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("full"), [*ENGINES, *PARITY]
    project = LocalProject(folder / "project", "24000-24029", program=folder / "s3fleet")
    with small_drives([project.root / name for name in names], project.program) as paths, project:
        project.drives = dict(zip(names, paths, strict=True))
        project.spec["defaults"]["buckets"] = {"files": {}}
        for name in ENGINES:
            project.tenants[name] = {"drives": f"/{name}", "users": {"app": {"read_write": ["files"]}}}
        project.tenants["garage"] |= {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.tenants["parity"] = {"drives": "/p{1...4}"}
        project.deploy()
        project.keys = {name: project.credentials(name) for name in project.tenants}
        yield project


def client_of(project, tenant):
    return s3_client(project.keys[tenant], signature_version="s3v4")


def body_of(key, size=2 * MIB):
    return random.Random(key).randbytes(size)


def status_of(call, **arguments):
    try:
        return call(Bucket="files", **arguments)["ResponseMetadata"]["HTTPStatusCode"]
    except ClientError as error:
        return error.response["ResponseMetadata"]["HTTPStatusCode"]


def put(client, key, size=2 * MIB):
    return status_of(client.put_object, Key=key, Body=body_of(key, size))


def read(client, key):
    return client.get_object(Bucket="files", Key=key)["Body"].read()


@contextmanager
def neighbour(*drives, leaving=0):
    for drive in drives:
        with suppress(OSError), open(drive / "fill", "wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(drive).free - leaving)
    try:
        yield
    finally:
        for drive in drives:
            (drive / "fill").unlink()


def request(keys, method, url, body, headers=()):
    context, url = ssl.create_default_context(cafile=keys["ca_bundle"]), urlsplit(url)
    with closing(http.client.HTTPSConnection(url.netloc, context=context, timeout=30)) as connection:
        connection.request(method, f"{url.path}?{url.query}".rstrip("?"), body, dict(headers))
        return connection.getresponse().status


@pytest.mark.parametrize("engine", ENGINES)
def test_an_upload_that_cannot_fit_is_refused_and_takes_no_room(project, engine):
    client = client_of(project, engine)
    assert put(client, "huge", 90 * MIB) == 507
    assert put(client, "small", 5000) == 200


def test_minio_refuses_a_copy_that_cannot_fit(project):
    client = client_of(project, "minio")
    assert put(client, "source", 14 * MIB) == 200
    with neighbour(project.drives["minio"], leaving=20 * MIB):
        assert status_of(client.copy_object, Key="copy", CopySource="files/source") == 507
    client.delete_object(Bucket="files", Key="source")


def test_minio_writes_while_parity_covers_the_full_drives(project):
    client, drives = client_of(project, "parity"), [project.drives[name] for name in PARITY]
    with neighbour(drives[0]):
        assert put(client, "covered") == 200
        with neighbour(drives[1]):
            eventually(lambda: put(client, "uncovered") == 507)
        assert read(client, "covered") == body_of("covered")


def test_garage_drops_an_upload_of_unknown_length_when_a_neighbour_fills_the_drive(project):
    client, key = client_of(project, "garage"), "raced"
    assert put(client, key, 5000) == 200
    url, body = client.generate_presigned_url("put_object", {"Bucket": "files", "Key": key}), body_of(key)
    drive = project.drives["garage"]
    before = shutil.disk_usage(drive).free
    body += body_of("more" + key, MIB)

    def pieces():
        yield body[:-1000]
        eventually(lambda: shutil.disk_usage(drive).free < before - 2 * MIB)
        stack.enter_context(neighbour(drive))
        yield body[-1000:]

    with ExitStack() as stack:
        assert request(project.keys["garage"], "PUT", url, pieces()) == 507
    assert read(client, key) == body_of(key, 5000)
    eventually(lambda: status_of(client.put_object, Key=key, Body=body) == 200)
    assert read(client, key) == body


@contextmanager
def held_upload(project, url, body):
    """The front has let it through, and Garage reads it once the second value is called."""
    garage = int(subprocess.check_output(["pgrep", "-P", str(project.pid("garage")), "-x", "garage"]))
    with ThreadPoolExecutor() as pool:
        os.kill(garage, signal.SIGSTOP)
        try:
            answer = pool.submit(request, project.keys["garage"], "PUT", url, body)
            time.sleep(1)  # for the front to pass it on; if it is slower, it refuses the upload sooner
            yield answer, lambda: os.kill(garage, signal.SIGCONT)
        finally:
            os.kill(garage, signal.SIGCONT)


def test_garage_blames_the_full_drive_when_its_database_fails_first(project):
    client, body = client_of(project, "garage"), body_of("unlogged", 5000)
    url = client.generate_presigned_url("put_object", {"Bucket": "files", "Key": "unlogged"})
    with held_upload(project, url, body) as (answer, release), neighbour(project.drives["garage"]):
        release()
        assert answer.result() == 507
    eventually(lambda: status_of(client.put_object, Key="unlogged", Body=body) == 200)
    assert read(client, "unlogged") == body


@pytest.mark.full
def test_garage_stores_a_retry_of_an_upload_whose_last_block_was_cut_short(project):
    client, body = client_of(project, "garage"), body_of("cut", 100_000)
    url = client.generate_presigned_url("put_object", {"Bucket": "files", "Key": "cut"})
    for _ in range(150):  # the database's log reaches its full size, so only the block lacks room
        assert put(client, "log", 10) == 200
    drive = project.drives["garage"]
    with held_upload(project, url, body) as (answer, release), neighbour(drive, leaving=40960):
        release()
        assert answer.result() >= 500
    eventually(lambda: status_of(client.put_object, Key="cut", Body=body) == 200)
    assert read(client, "cut") == body


def fill(client):
    """Returns the keys that were acknowledged."""

    def until_refused(name):
        keys = []
        while (status := put(client, key := f"{name}-{len(keys)}")) == 200:
            keys.append(key)
            assert len(keys) < 50, "it acknowledges more than the drive holds"
        assert status == 507
        return keys

    with ThreadPoolExecutor(4) as pool:
        return [key for keys in pool.map(until_refused, "abcd") for key in keys] + until_refused("last")


def test_full_tenants_refuse_uploads_lose_nothing_and_still_delete_and_revoke(project):
    users = [s3_client(project.credentials(engine, "--user", "app")) for engine in ENGINES]
    stored = {}
    for engine in ENGINES:
        client = client_of(project, engine)
        parts = {"Key": "parts"}
        parts["UploadId"] = client.create_multipart_upload(Bucket="files", **parts)["UploadId"]
        keys = stored[engine] = fill(client)
        while shutil.disk_usage(project.drives[engine]).free > 16 * MIB:  # if uploads in flight were counted
            keys.append(key := str(len(keys)))
            eventually(lambda: put(client, key) == 200)  # noqa: B023
        assert len(keys) > 15
        assert all(read(client, key) == body_of(key) for key in keys)
        assert shutil.disk_usage(project.drives[engine]).free > 6 * MIB

        assert put(client, "tiny", 1) == 507
        assert status_of(client.upload_part, **parts, PartNumber=1, Body=b"part") == 507
        assert status_of(client.copy_object, Key="copy", CopySource=f"files/{keys[0]}") == 507
        form = client.generate_presigned_post("files", "form")
        body, kind = encode_multipart_formdata({**form["fields"], "file": ("form", b"form")})
        assert request(project.keys[engine], "POST", form["url"], body, {"Content-Type": kind}) == 507
        assert status_of(client.abort_multipart_upload, **parts) == 204

    status = project.run("status", "--json", code=1).json["tenants"]
    for engine in ENGINES:
        assert status[engine]["state"] == "read-only"
        assert [drive["state"] for drive in status[engine]["nodes"]["localhost"]["drives"].values()] == [
            "full"
        ]
        del project.tenants[engine]["users"]

    said = project.deploy("--timeout", "10", code=1).text
    for engine, user in zip(ENGINES, users, strict=True):
        assert f"{engine}: it refuses uploads because a drive is full" in said
        assert status_of(user.list_objects_v2) == 403
        client, (first, *others) = client_of(project, engine), stored[engine]
        assert status_of(client.delete_object, Key=first) == 204
        deleted = client.delete_objects(Bucket="files", Delete={"Objects": [{"Key": key} for key in others]})
        assert len(deleted["Deleted"]) == len(others)


@pytest.mark.full
@pytest.mark.parametrize("tenant", ["garage", "parity"])
def test_a_full_tenant_restarts_and_changes_its_root_keys(project, tenant):
    names = PARITY if tenant == "parity" else [tenant]
    with neighbour(*(project.drives[name] for name in names), leaving=6 * MIB):
        old = client_of(project, tenant)
        eventually(lambda: put(old, "tiny", 1) == 507)
        project.run("restart", tenant, "--yes", "--allow-downtime", "--timeout", "20", code=1)
        project.run("rotate", tenant, "--root", "--yes", "--allow-downtime", "--timeout", "20", code=1)
        assert status_of(old.list_objects_v2) == 403
