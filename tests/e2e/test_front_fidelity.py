"""A client gets through the front what the engine itself would give it, and the log learns nothing."""

import gzip
import hashlib
import http.client
import json
import os
import re
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from playbooks.files.s3fleet_front.engine_client import over_tls, over_unix
from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.minio_server import eventually
from tests.s3_site import HeaderSigner, Reply, Site, allow

# They differ from one request to the next, or belong to the connection.
PASSING = re.compile("date|connection|via|x-amz-request-id|x-ratelimit-.*")


class Answer(NamedTuple):
    status: int
    headers: list
    body: bytes

    code = Reply.code

    def values(self, name):
        return [value for each, value in self.headers if each == name]


def answer_on(link, method):
    """Only the names of metadata keep their case, since only there do clients show it."""
    reply = http.client.HTTPResponse(link, method=method)
    reply.begin()
    headers = [
        (name if name.lower().startswith("x-amz-meta-") else name.lower(), value)
        for name, value in reply.getheaders()
        if not PASSING.fullmatch(name.lower())
    ]
    return Answer(reply.status, sorted(headers, key=lambda pair: pair[0]), reply.read())


class Tenant(Site):
    """Reached through its front, or `direct` on the engine's own listener."""

    def __init__(self, project, name, folder):
        super().__init__(project.credentials(name), folder)
        self.project, self.name = project, name
        self.run = project.root / f"run/s3fleet/test.{name}"
        self.log = project.root / f"var/log/s3fleet/test.{name}.log"

    def connect(self, direct=False):
        if not direct:
            url = urlsplit(self.endpoint)
            plain = socket.create_connection((url.hostname, url.port), 30)
            return self._tls.wrap_socket(plain, server_hostname=url.hostname)
        if self.name == "garage":  # by a short path, as a socket needs
            return over_unix(f"/proc/{self.project.pid(self.name)}/cwd/s3.sock")
        engine = json.loads((self.run / "config/front.json").read_text())["checker"]
        name = (self.run / "config/engine-name").read_text()
        return over_tls(engine["address"], engine["port"], name, str(self.run / engine["certificate"]))

    def head(self, method, target, headers=(), length=0, keys=None, signed_as=None):
        """`headers` are pairs, so a name may repeat."""
        request = AWSRequest(method, self.endpoint + (signed_as or target))
        for name, value in headers:
            request.headers[name] = value
        if "X-Amz-Content-SHA256" not in request.headers:
            request.headers["X-Amz-Content-SHA256"] = "UNSIGNED-PAYLOAD"
        HeaderSigner(Credentials(*keys or self.root), "s3", self.credentials["region"]).add_auth(request)
        lines = [f"{method} {target} HTTP/1.1", f"Host: {urlsplit(self.endpoint).netloc}"]
        lines += [f"{name}: {value}" for name, value in request.headers.raw_items()]
        lines += [f"Content-Length: {length}"] * (method in ("PUT", "POST"))
        return "\r\n".join([*lines, "", ""]).encode()

    def ask(self, method, target, headers=(), body=b"", direct=False, **how):
        with closing(self.connect(direct)) as link:
            link.sendall(self.head(method, target, headers, len(body), **how) + body)
            return answer_on(link, method)

    def same(self, method, target, headers=()):
        """The answer, having checked that the front changed nothing in it."""
        answer = self.ask(method, target, headers)
        assert answer == self.ask(method, target, headers, direct=True)
        return answer


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("fidelity"), "24800-24849", "minio", "garage") as project:
        users, garage = {"reader": {"read": ["data"]}}, {"path": str(binaries.garage())}
        project.tenants["minio"] = {"buckets": {"data": {"public_read": True}}, "users": users}
        project.tenants["garage"] = {
            "engine": "garage",
            "binary": garage,
            "buckets": {"data": {}},
            "users": users,
        }
        project.deploy()
        yield project


@pytest.fixture(scope="module", params=["minio", "garage"])
def tenant(request, project, tmp_path_factory):
    return Tenant(project, request.param, tmp_path_factory.mktemp(request.param))


@pytest.mark.full
def test_a_policy_that_minio_could_not_read_back_is_not_stored(project, tmp_path):
    tenant = Tenant(project, "minio", tmp_path)
    statement = {"Effect": "Allow", "NotAction": ["s3:DeleteObject"], "Resource": ["arn:aws:s3:::*"]}
    done = tenant.mc("admin", "policy", "create", "it", "p", tenant.policy_file("p", statement), check=False)
    assert done.returncode and "Name the actions under Action" in done.stdout
    newcomer = tenant.add_user("newcomer", allow("s3:PutObject", "data/*"))
    tenant.client(newcomer).put_object(Bucket="data", Key="theirs", Body=b"x")

    # One from before the tenant had a front.
    document = tenant.policy_file("p", statement).read_bytes()
    digest = [("X-Amz-Content-SHA256", hashlib.sha256(document).hexdigest())]
    stored = tenant.ask("PUT", "/minio/admin/v3/add-canned-policy?name=older", digest, document, direct=True)
    assert stored.status == 200
    tenant.mc("admin", "policy", "attach", "it", "older", "--user", "newcomer")
    for command, code in ((["status"], 1), (["deploy", "--yes"], 0)):
        assert "policy older" in " ".join(project.run(*command, "-t", "minio", code=code).text.split())
    tenant.mc("admin", "user", "remove", "it", "newcomer")
    tenant.mc("admin", "policy", "remove", "it", "older")


METADATA = [
    ("X-Amz-Meta-MixedCase", "Value"),
    ("x-amz-meta-under_score.dot", "a+b c&d=%41;#"),
    ("x-amz-meta-accented", "grüße 😀"),
    ("x-amz-meta-empty", ""),
    ("x-amz-meta-template", '{{fail "x"}}'),
    ("x-amz-meta-placeholder", r"{env.HOME} {http.request.uri} \{x\}"),
]


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_metadata_comes_back_as_the_engine_spells_it(tenant, method):
    others = [("Content-Disposition", "inline; filename={env.HOME}"), ("Content-Type", "text/{env.HOME}")]
    repeated = [("x-amz-meta-repeated", "one"), ("x-amz-meta-repeated", "two")]
    alone = tenant.ask("PUT", "/data/meta", repeated, direct=True).code
    assert tenant.ask("PUT", "/data/meta", repeated).code == alone
    others += repeated if alone == 200 else []  # Garage cannot verify the signature of a repeated header
    stored = tenant.ask("PUT", "/data/meta", METADATA + others, b"{{.}} body")
    assert stored.status == 200

    whole = tenant.same(method, "/data/meta")
    assert whole.values("x-amz-meta-mixedcase") == ["Value"]
    assert whole.values("x-amz-meta-template") == ['{{fail "x"}}']
    assert tenant.same(method, "/data/meta", [("Range", "bytes=1-3")]).status in (200, 206)
    assert tenant.same(method, "/data/meta", [("If-None-Match", *stored.values("etag"))]).status == 304
    assert tenant.same(method, "/data/meta?response-content-type=a%2Fb").status == 200


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("body", [b"<html><script>alert(1)</script></html>", b""], ids=["html", "empty"])
def test_no_content_type_is_guessed(tenant, method, body):
    assert tenant.ask("PUT", "/data/untyped", body=body).status == 200
    assert "text/html" not in str(tenant.same(method, "/data/untyped").headers)


@pytest.mark.parametrize("accepted", [None, "gzip", "identity", "br, zstd"])
def test_nothing_is_packed_or_unpacked(tenant, accepted):
    text = b"text " * 2000
    packed, accept = gzip.compress(text), [("Accept-Encoding", accepted)] if accepted else []
    tenant.ask("PUT", "/data/packed", [("Content-Encoding", "gzip")], packed)
    tenant.ask("PUT", "/data/plain", [("Content-Type", "text/plain")], text)

    answer = tenant.same("GET", "/data/packed", accept)  # the signature covers Accept-Encoding
    assert (answer.body, answer.values("content-encoding")) == (packed, ["gzip"])
    assert tenant.same("GET", "/data/plain", accept).body == text


LONGEST = "/".join(["k" * 204] * 5)
AWKWARD = [
    "a//b", "/a", "a/./b", "a/../b", "..", "a/.", "a%2Fb", "100%", "%s", "a;b=c",
    "{x}", "{env.HOME}", "a\\b", "a b+",
]  # fmt: skip


@pytest.mark.parametrize("key", [*AWKWARD, LONGEST, f"{LONGEST}k"], ids=lambda key: f"{key:.10}-{len(key)}")
def test_an_awkward_key_fares_as_it_does_directly(tenant, key):
    """Also as a browser would send it, and with its slashes escaped."""
    canonical = f"/data/{quote(key)}"

    def life(target, direct):
        def ask(method, body=b""):
            return tenant.ask(method, target, body=body, direct=direct, signed_as=canonical)

        stored, read = ask("PUT", b"content"), ask("GET")
        listed = [each["Key"] for each in tenant.s3.list_objects_v2(Bucket="data").get("Contents", ())]
        return stored.code, read.code, read.body == b"content", listed, ask("DELETE").code

    for target in {canonical, f"/data/{quote(key, '/;=+')}", f"/data/{quote(key, '')}"}:
        assert life(target, direct=False) == life(target, direct=True), target


@pytest.mark.parametrize("query", ["a=1;b=2", "a=100%", "utm_source=x&name=y", "{env.HOME}", ""])
def test_a_link_with_odd_parameters_fares_as_it_does_directly(tenant, query):
    """Such as a page adds to the address of a public object."""
    tenant.s3.put_object(Bucket="data", Key="public", Body=b"content")

    def fetched(direct):
        with closing(tenant.connect(direct)) as link:
            link.sendall(f"GET /data/public?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            return answer_on(link, "GET").status

    assert fetched(direct=False) == fetched(direct=True)


@pytest.mark.parametrize("expect", [True, False], ids=["expect", "at-once"])
@pytest.mark.full
def test_an_early_refusal_of_a_large_upload_is_the_engines_own(tenant, expect):
    credentials = tenant.project.credentials(tenant.name, "--user", "reader")
    reader, body = (credentials["access_key"], credentials["secret_key"]), bytes(16 << 20)
    headers = [("Expect", "100-continue")] * expect
    refusals = [("/data/big", reader, "AccessDenied")]
    if not expect:  # MinIO asks for the body before it looks for the bucket
        refusals.append(("/absent/big", None, "NoSuchBucket"))
    for target, keys, code in refusals * 5:
        with closing(tenant.connect()) as link:
            link.sendall(tenant.head("PUT", target, headers, len(body), keys))
            if not expect:
                with suppress(ConnectionError, ssl.SSLError):  # as clients do, it then looks for an answer
                    link.sendall(body)
            assert answer_on(link, "PUT").code == code


def test_refused_requests_fail_no_upload_on_the_same_connections(tenant):
    client = s3_client(tenant.credentials, max_pool_connections=3)
    stranger = tenant.client((tenant.root[0], "wrong"))
    client.put_object(Bucket="data", Key="there", Body=b"x")
    refused = [
        lambda: client.get_object(Bucket="data", Key="absent"),
        lambda: client.head_object(Bucket="absent", Key="absent"),
        lambda: client.get_object(Bucket="data", Key="there", IfMatch='"other"'),
        lambda: client.get_object(Bucket="data", Key="there", Range="bytes=9-"),
        lambda: client.delete_bucket(Bucket="data"),
        lambda: client.put_object(Bucket="absent", Key="absent", Body=b"x"),
        lambda: client.copy_object(Bucket="data", Key="copy", CopySource="data/absent"),
        lambda: stranger.get_object(Bucket="data", Key="there"),
    ]

    def turn(number):
        with pytest.raises(ClientError) as refusal:
            refused[number % len(refused)]()
        assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] < 500
        client.put_object(Bucket="data", Key=f"mixed/{number}", Body=bytes(4096))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(turn, range(64)))
    assert client.list_objects_v2(Bucket="data", Prefix="mixed/")["KeyCount"] == 64


def children_of(pid):
    """Process ids, by program."""
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{each}/exe").readlink().name: int(each) for each in pids}


def test_no_request_reaches_the_log_even_when_the_engine_dies(tenant):
    """It ends the tenant's server, so it comes last."""
    target, size = "/data/private-name", 32 << 20
    tenant.s3.put_object(Bucket="data", Key="private-name", Body=bytes(size))

    def begun(method, rest="\r\n"):
        link, host = tenant.connect(), urlsplit(tenant.endpoint).netloc
        link.sendall(f"{method} {tenant.presign(method, target)} HTTP/1.1\r\nHost: {host}\r\n{rest}".encode())
        return link

    def download():
        link = begun("GET")
        assert link.recv(12) == b"HTTP/1.1 200"
        return link

    def upload():
        link = begun("PUT", f"Content-Length: {size}\r\nExpect: 100-continue\r\n\r\n")
        assert link.recv(4096).startswith(b"HTTP/1.1 100")
        link.sendall(bytes(1 << 20))
        return link

    download().close()
    upload().close()
    begun("PUT", "Transfer-Encoding: chunked\r\n\r\nnot a chunk\r\n").close()
    assert tenant.ask("GET", f"{target}-absent").status == 404
    assert tenant.ask("PUT", target, keys=(tenant.root[0], "wrong")).status == 403

    launcher = tenant.project.pid(tenant.name)
    with closing(download()) as reading, closing(upload()) as writing:
        os.kill(children_of(launcher)[tenant.name], signal.SIGKILL)
        with suppress(OSError):
            writing.sendall(bytes(size - (1 << 20)))
        with suppress(OSError):
            while reading.recv(1 << 20):
                pass
    eventually(lambda: tenant.project.pid(tenant.name) != launcher)

    log = tenant.log.read_text()
    assert "http.log.error" in log
    private = ("private-name", "x-amz-signature", "x-amz-credential", *tenant.root)
    assert [line for line in log.splitlines() if any(each.lower() in line.lower() for each in private)] == []
