"""The front of a local MinIO: its ports, its console, and what happens to it while clients are at work."""

import http.client
import json
import os
import signal
import socket
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from botocore.exceptions import ClientError

from orchestrator.engines.minio.private_listener import ADDRESS
from tests import wrong_secret
from tests.driver import LocalProject, s3_client
from tests.lab.project import eventually, repeating, served_certificate
from tests.s3_site import Site

NEAR = "127.0.0.9"
ONLY_FROM_NEAR = {
    "Version": "2012-10-17",
    "Statement": [
        {
            "Effect": "Allow",
            "Action": ["s3:GetObject", "s3:ListBucket", "s3:GetBucketLocation"],
            "Resource": ["arn:aws:s3:::files", "arn:aws:s3:::files/*"],
            "Condition": {"IpAddress": {"aws:SourceIp": [f"{NEAR}/32"]}},
        }
    ],
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("front"), "23520-23539", "acme") as project:
        (project.folder / "near.json").write_text(json.dumps(ONLY_FROM_NEAR))
        users = {"near": {"policy": "near.json"}}
        project.tenants["acme"] = {"console": True, "buckets": {"files": {}}, "users": users}
        project.deploy()
        project.keys = project.credentials("acme")
        project.ports = json.loads((project.folder / "fleet.lock").read_text())["tenants"]["acme"]["ports"]
        s3_client(project.keys).put_object(Bucket="files", Key="k", Body=b"kept")
        yield project


def connect(project, port, source="127.0.0.1"):
    context = ssl.create_default_context(cafile=project.keys["ca_bundle"])
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, source_address=(source, 0))
    return closing(connection)


def children(pid):
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    found = {}
    for child in pids:
        with suppress(OSError):  # it has just ended
            found[Path(f"/proc/{child}/comm").read_text().strip()] = int(child)
    return found


def test_no_port_takes_a_wrong_secret_and_the_servers_own_take_no_request(project):
    answers = wrong_secret.answers(project.keys["access_key"], project.pid("acme"))
    assert answers[f"127.0.0.1:{project.ports['s3']}"] == 403
    assert [status for at, status in answers.items() if at.startswith(ADDRESS)] == [0, 0]  # S3 and console
    assert not any(200 <= status < 300 for status in answers.values())


def test_caddy_is_not_given_the_root_keys(project):
    environment = Path(f"/proc/{children(project.pid('acme'))['caddy']}/environ").read_text()
    assert project.keys["secret_key"] not in environment


def test_a_browser_is_sent_to_the_console(project):
    with connect(project, project.ports["s3"]) as browser:
        browser.request("GET", "/", headers={"User-Agent": "Mozilla/5.0"})
        assert urlsplit(browser.getresponse().headers["Location"]).port == project.ports["console"]


@pytest.mark.parametrize(("source", "allowed"), [(NEAR, True), ("127.0.0.8", False)])
def test_a_policy_sees_the_address_of_the_consoles_user(project, source, allowed):
    keys, headers = project.credentials("acme", "--user", "near"), {"X-Forwarded-For": NEAR}
    login = json.dumps({"accessKey": keys["access_key"], "secretKey": keys["secret_key"]})
    with connect(project, project.ports["console"], source) as browser:
        browser.request("POST", "/api/v1/login", login, {"Content-Type": "application/json", **headers})
        with browser.getresponse() as reply:
            headers["Cookie"] = reply.headers["Set-Cookie"].partition(";")[0]
        browser.request("GET", "/api/v1/buckets/files/objects/download?prefix=k", headers=headers)
        body = browser.getresponse().read()
    assert body == b"kept" if allowed else b"Access Denied" in body


@pytest.mark.parametrize("expect", ["", "Expect: 100-continue\r\n"], ids=["at once", "after 100"])
def test_an_upload_whose_client_stops_sending_is_stored_or_fails(project, expect):
    client = s3_client(project.keys, signature_version="s3v4")
    for key in (f"half-{len(expect)}-{number}" for number in range(10)):
        url = urlsplit(client.generate_presigned_url("put_object", {"Bucket": "files", "Key": key}))
        head = (
            f"PUT {url.path}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: 1\r\n{expect}\r\n"
        )
        with connect(project, url.port) as connection:
            connection.connect()
            connection.sock.sendall(head.encode())
            assert not expect or connection.sock.recv(4096).startswith(b"HTTP/1.1 100")
            connection.sock.sendall(b"x")
            socket.socket.shutdown(connection.sock, socket.SHUT_WR)  # TLS's own would stop the reading too
            reply = http.client.HTTPResponse(connection.sock)
            reply.begin()
        assert (
            reply.status >= 400
            or reply.headers["ETag"] == client.head_object(Bucket="files", Key=key)["ETag"]
        )


@pytest.mark.parametrize("padding", [0, 110_000])
def test_no_long_reply_to_a_post_is_cut_off(project, padding):
    client, text = s3_client(project.keys), b"x" * 20_000 + b"\n"
    client.put_object(Bucket="files", Key="row.csv", Body=text)
    query = {"Expression": "SELECT * FROM S3Object" + " " * padding, "ExpressionType": "SQL"}
    formats = {"InputSerialization": {"CSV": {}}, "OutputSerialization": {"CSV": {}}}

    def select(_):
        events = client.select_object_content(Bucket="files", Key="row.csv", **query, **formats)["Payload"]
        return b"".join(event["Records"]["Payload"] for event in events if "Records" in event)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(select, range(2000))) == {text}


def test_a_read_that_fails_at_the_data_gets_an_error_without_the_objects_headers(project):
    client, where = s3_client(project.keys), {"Bucket": "files", "Key": "rotten"}
    described = {
        "CacheControl": "max-age=86400",
        "ContentDisposition": "attachment",
        "ContentEncoding": "gzip",
        "Expires": "2040-01-01",
    }
    misleading = {"cache-control", "content-disposition", "content-encoding", "expires"}
    misleading.add("x-amz-checksum-crc32")
    client.put_object(**where, **described, Body=bytes(400_000))
    with closing((sound := client.get_object(**where))["Body"]):
        assert misleading <= set(sound["ResponseMetadata"]["HTTPHeaders"])

    (part,) = project.root.glob("data/**/files/rotten/*/part.1")
    part.write_bytes(b"x" * part.stat().st_size)
    with pytest.raises(ClientError, match="SlowDownRead") as failure:
        client.get_object(**where)
    assert not misleading & set(failure.value.response["ResponseMetadata"]["HTTPHeaders"])


@pytest.mark.full
def test_a_client_that_stalls_in_a_bulk_delete_is_not_waited_for(project):
    with connect(project, project.ports["s3"]) as connection:
        connection.timeout = 120  # twice the front's limit
        connection.request("POST", "/files?delete", b"<Delete>", {"Content-Length": "100"})
        assert connection.getresponse().status >= 400


def test_a_new_certificate_fails_no_upload_and_restarts_no_server(project):
    def certificate():
        return served_certificate(project.keys["endpoint"], project.keys["ca_bundle"])

    old, server = certificate(), children(project.pid("acme"))["minio"]
    client, statuses = s3_client(project.keys), Counter()

    def upload():
        statuses[
            client.put_object(Bucket="files", Key="new", Body=b"x")["ResponseMetadata"]["HTTPStatusCode"]
        ] += 1

    with repeating(upload, pause=0):
        project.run("rotate", "acme", "--certs", "--yes")
    assert list(statuses) == [200] and certificate() != old
    assert children(project.pid("acme"))["minio"] == server


def test_a_reload_that_fails_leaves_the_front_serving(project):
    key = project.root / "etc/s3fleet/test/acme/tls/current/private.key"
    outcomes, sound = project.root / "run/s3fleet/test.acme/reloads", key.read_bytes()
    key.write_text("damaged")
    try:
        os.kill(project.pid("acme"), signal.SIGHUP)
        eventually(lambda: outcomes.read_text().endswith("!"))
    finally:
        key.write_bytes(sound)
    for _ in range(5):  # each on a new connection
        assert s3_client(project.keys).get_object(Bucket="files", Key="k")["Body"].read() == b"kept"


def test_a_restart_that_the_admin_api_asks_for_starts_server_and_front_anew(project):
    before = children(launcher := project.pid("acme"))
    Site(project.keys, project.folder).mc("admin", "service", "restart", "it")
    eventually(lambda: all(children(launcher).get(name) not in (None, pid) for name, pid in before.items()))
    assert project.deploy().changes("acme") == []


def test_the_server_does_not_outlive_its_front(project):
    running = children(project.pid("acme"))
    os.kill(running["caddy"], signal.SIGKILL)
    eventually(lambda: project.pid("acme") is None)
    assert not os.path.exists(f"/proc/{running['minio']}")
    assert "it is not running" in str(project.deploy().changes("acme"))
