"""A local edge before a tenant of each engine, as customers and the operator meet it."""

import csv
import html
import http.server
import io
import json
import random
import re
import ssl
import threading
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from tests import binaries, prometheus
from tests.driver import LocalProject, default_client, s3_client
from tests.e2e.test_status_page import chromium
from tests.edge import DOMAIN, ask, connect, exchange, resolving
from tests.lab.load import BUCKET, Load
from tests.lab.project import eventually

PORT, PAGE_PORT = 26719, 26718
ORIGIN = f"http://127.0.0.1:{PAGE_PORT}"
ENGINES = pytest.mark.parametrize("name", ["minio", "garage"])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    edge = {"hosts": "localhost", "domain": DOMAIN, "port": PORT}
    folder = tmp_path_factory.mktemp("edge")
    with resolving("127.0.0.1"), LocalProject(folder, "26700-26709", "private", edge=edge) as project:
        for name, binary in (("minio", binaries.minio()), ("garage", binaries.garage())):
            project.tenants[name] = {
                "engine": name,
                "binary": {"path": str(binary)},
                "publish": True,
                "audit": True,
                "buckets": {"site": {"cors": [ORIGIN, "https://*.example.com"]}, "bill": {}, BUCKET: {}},
                "users": {"app": {"read_write": ["site"]}},
            }
        project.save()
        project.planned = project.run("plan").out
        project.deploy()
        project.keys = {name: project.credentials(name) for name in project.tenants}
        yield project


def client(project, name, style="path", **config):
    """Garage cannot give boto3 the checksums that it asks for by default."""
    checksums = {"response_checksum_validation": "when_required"}
    return s3_client(
        project.keys[name], signature_version="s3v4", s3={"addressing_style": style}, **checksums, **config
    )


def usage(project, name):
    return project.run("usage", "-t", name, "--json").json["tenants"][name]


def test_probes_are_not_billed_and_a_second_deploy_changes_nothing(project):
    assert f"*.{DOMAIN}  A  127.0.0.1" in project.planned
    assert project.keys["minio"]["endpoint"] == f"https://minio.{DOMAIN}:{PORT}"
    again = project.deploy().json
    assert {entry["result"] for entry in (*again["tenants"].values(), again["services"]["edge"])} == {
        "unchanged"
    }
    checks = project.run("smoke", "--json").json["tenants"]["garage"]["checks"]
    assert {"multipart", "virtual-host style"} <= {c["name"] for c in checks if c["role"] == "edge"}
    assert project.run("status", "--json").json["tenants"]["minio"]["edges"] == {"localhost": {"state": "up"}}
    for entry in project.run("usage", "--json").json["tenants"].values():
        assert (entry["stored_bytes"], entry["requests"], entry["sent_bytes"], entry["gaps"]) == (0, 0, 0, [])
    assert project.run("audit", "minio", "--json").json["tenants"]["minio"]["events"] == []


def test_the_edge_has_a_log_and_a_history_under_its_own_name(project):
    assert "Starting s3fleet-test._edge." in project.run("logs", "_edge").out
    assert re.search(r"_edge  deploy .*\n +install and start the edge", project.run("history").out)


@ENGINES
def test_both_styles_reach_the_same_objects(project, name):
    by_path, by_name = client(project, name), client(project, name, "virtual")
    for key in ("bill/x.txt", "minio/notes", "_garage/notes", "a b+é%20?#/=x"):
        by_name.put_object(Bucket="site", Key=key, Body=key.encode(), Metadata={"lower": "yes"})
        found = by_path.get_object(Bucket="site", Key=key)
        assert (found["Body"].read(), found["Metadata"]) == (key.encode(), {"lower": "yes"})
    assert by_path.list_objects_v2(Bucket="bill")["KeyCount"] == 0
    direct = project.credentials(name, "--direct")
    assert direct["endpoint"] == direct["endpoints"][0] == project.keys[name]["endpoints"][0]


def test_no_other_name_and_no_other_route_reaches_a_tenant(project):
    keys = project.keys["minio"]
    for stranger in ("private", "nobody", "site.private"):
        with pytest.raises(ssl.SSLError):
            ask({**keys, "endpoint": f"https://{stranger}.{DOMAIN}:{PORT}"})
    for host in (f"private.{DOMAIN}", f"Site.minio.{DOMAIN}", f"site.MINIO.{DOMAIN}", "127.0.0.1", DOMAIN):
        assert "NoSuchEndpoint" in ask(keys, Host=host).text
    paths = {
        "minio": [
            "/minio/health/live",
            "/minio/admin/v3/info",
            "/minio/v2/metrics/cluster",
            "/%6dinio/grid/v1",
            "/minio/peer-s3/v1/health",
        ],
        "garage": ["/_garage/health", "//_garage/v2/ListKeys", "/_garage/metrics", "/?s3fleet=certificate"],
    }
    for name, private in paths.items():
        for path in private:
            for host in (f"{name}.{DOMAIN}", f"site.{name}.{DOMAIN}"):
                assert "Only S3 is served" in ask(project.keys[name], "GET", path, Host=host).text
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        s3_client(project.keys["private"] | {"ca_bundle": keys["ca_bundle"]}, keys["endpoint"]).list_buckets()


@ENGINES
def test_the_bill_is_what_clients_moved_and_stored(project, name):
    s3, before, body = client(project, name), usage(project, name), random.Random(0).randbytes(300_000)
    for number in range(5):
        s3.put_object(Bucket="bill", Key=str(number), Body=body[: 100 if number else None])
    for _ in range(3):
        assert client(project, name, "virtual").get_object(Bucket="bill", Key="0")["Body"].read() == body
    s3.get_object(Bucket="bill", Key="0", Range="bytes=0-999")["Body"].read()
    assert ask(project.keys[name], "GET", "/bill/0").status == 403
    after = usage(project, name)
    expected = {"stored_bytes": 300_400, "received_bytes": 300_400, "sent_bytes": 901_000, "requests": 9}
    for figure, amount in expected.items():
        assert after["buckets"]["bill"][figure] - before["buckets"]["bill"][figure] == amount
        assert after[figure] - before[figure] == amount
    rows = csv.DictReader(io.StringIO(project.run("usage", "--format", "csv").out))
    assert [row["stored_bytes"] for row in rows if (row["tenant"], row["bucket"]) == (name, "bill")] == [
        "300400"
    ]


def test_an_abandoned_download_is_counted_and_an_unpublished_tenant_is_sampled(project):
    s3, size = client(project, "minio"), 40 << 20
    s3.put_object(Bucket="site", Key="large", Body=bytes(size))
    before = usage(project, "minio")["sent_bytes"]
    with closing(s3.get_object(Bucket="site", Key="large")["Body"]) as body:
        body.read(1 << 20)
    assert 1 << 20 <= eventually(lambda: usage(project, "minio")["sent_bytes"] - before) < size
    private = s3_client(project.keys["private"])
    private.create_bucket(Bucket="quiet")
    private.put_object(Bucket="quiet", Key="k", Body=bytes(1234))
    assert (usage(project, "private")["stored_bytes"], usage(project, "private")["requests"]) == (1234, 0)
    project.run("status", "--html", "page.html")
    assert (project.folder / "page.html").read_text().count("<svg") == 3 * 4


@pytest.mark.full
def test_a_client_that_stalls_in_a_body_that_is_held_in_memory_is_not_waited_for(project):
    with ExitStack() as stack:
        links = []
        for name, target in product(["minio", "garage"], ["/site?delete", "/site/key?select"]):
            links.append(stack.enter_context(connect(project.keys[name])))
            links[-1].sock.settimeout(120)  # twice the limit
            links[-1].request("POST", target, b"<", {"Content-Length": "1000000"})
        assert all(link.getresponse().status >= 400 for link in links)


@ENGINES
def test_the_audit_names_who_deleted_and_holds_no_secret(project, name):
    keys, odd = project.credentials(name, "--user", "app"), '=cmd|"x"\x1b[31m\n<b>'
    app, root = s3_client(keys, signature_version="s3v4"), client(project, name)
    for key in (odd, "one", "two & three"):
        root.put_object(Bucket="site", Key=key, Body=b"x")
    url = app.generate_presigned_url("get_object", {"Bucket": "site", "Key": "one"})
    assert ask(keys, "GET", url.split(str(PORT), 1)[1]).text == "x"
    app.delete_object(Bucket="site", Key="one")
    app.delete_objects(Bucket="site", Delete={"Objects": [{"Key": "two & three"}]})
    assert ask(keys, "DELETE", "/site/one").status == 403

    def trail(key):
        found = project.run("audit", name, "--bucket", "site", "--key", key, "--since", "1h", "--json")
        return [
            (e["user"], e["method"], e["status"], e["address"]) for e in found.json["tenants"][name]["events"]
        ]

    here = "127.0.0.1"
    written = ("root", "PUT", 200, here)
    eventually(lambda: len(trail("one")) == 4)
    assert trail("one") == [
        written,
        ("app", "GET", 200, here),
        ("app", "DELETE", 204, here),
        ("(anonymous)", "DELETE", 403, here),
    ]
    assert trail("two & three") == [written, ("app", "POST", 200, here)]
    assert trail(odd) == [written]
    table, sheet = (
        project.run("audit", name, "--key", odd, "--format", form).out for form in ("table", "csv")
    )
    assert 'site/=cmd|"x"\\x1b[31m\\n<b>' in table
    assert [row["key"] for row in csv.DictReader(io.StringIO(sheet))] == ['\'=cmd|"x"\\x1b[31m\\n<b>']
    kept = b"".join(path.read_bytes() for path in (project.root / "var").rglob("*") if path.is_file())
    assert b"two & three" in kept
    for secret in (keys["access_key"], keys["secret_key"], url.partition("X-Amz-Signature=")[2]):
        assert secret.encode() not in kept


@ENGINES
def test_cors_allows_only_the_listed_origins_of_that_bucket(project, name):
    def allowed(method, path, origin, **more):
        reply = ask(
            project.keys[name], method, path, Origin=origin, Access_Control_Request_Method="PUT", **more
        )
        return reply.headers.get_all("Access-Control-Allow-Origin")

    for method in ("OPTIONS", "GET"):
        assert allowed(method, "/site/k", "https://a.example.com") == ["https://a.example.com"]
        assert allowed(method, "/k", ORIGIN, Host=f"site.{name}.{DOMAIN}:{PORT}") == [ORIGIN]
        assert allowed(method, "/site/k", "https://a.example.com.evil.test") is None
        assert allowed(method, "/bill/k", ORIGIN) is None
        assert allowed(method, "/site/k", ORIGIN, Host=f"bill.{name}.{DOMAIN}:{PORT}") is None


def test_a_browser_uploads_with_a_presigned_url_where_cors_allows_it(project, tmp_path):
    urls = {
        f"{name} {bucket}": client(project, name).generate_presigned_url(
            "put_object", {"Bucket": bucket, "Key": "web"}
        )
        for name in ("minio", "garage")
        for bucket in ("site", BUCKET)
    }
    (tmp_path / "index.html").write_text(
        f"""<body><script>
        const outcomes = {{}};
        for (const [title, url] of Object.entries({json.dumps(urls)})) {{
            const request = new XMLHttpRequest();
            request.open("PUT", url, false);
            try {{ request.send("hello"); outcomes[title] = request.getResponseHeader("ETag"); }}
            catch {{ outcomes[title] = "blocked"; }}
        }}
        document.body.textContent = JSON.stringify(outcomes);
        </script></body>"""
    )
    files = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", PAGE_PORT), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rules = f"--host-resolver-rules=MAP *.{DOMAIN} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        flags = rules, "--ignore-certificate-errors", "--no-proxy-server", "--dump-dom"
        dom = chromium(tmp_path, ORIGIN, "light", *flags)
        server.shutdown()
    etag = '"5d41402abc4b2a76b9719d911017c592"'
    outcomes = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert outcomes == {title: etag if title.endswith("site") else "blocked" for title in urls}


def test_a_suspension_restarts_nothing_and_leaves_the_fleet_green(project):
    pids = [project.pid(name) for name in ("minio", "garage", "_edge.gateway")]
    minio, garage = client(project, "minio"), client(project, "garage")
    minio.put_object(Bucket="site", Key="kept", Body=b"kept")
    project.tenants["minio"]["suspended"], project.tenants["garage"]["suspended"] = "read-only", True
    assert "must stay closed to customers" in project.deploy().changes("garage")[0]["what"]
    assert minio.get_object(Bucket="site", Key="kept")["Body"].read() == b"kept"
    for call in (
        partial(minio.put_object, Key="new", Body=bytes(3 << 20)),
        partial(minio.delete_object, Key="kept"),
    ):
        with pytest.raises(ClientError, match="suspended, and is read-only"):
            call(Bucket="site")
    with pytest.raises(ClientError, match="This account is suspended"):
        garage.list_buckets()
    assert s3_client(project.credentials("garage", "--direct")).list_buckets()["Buckets"]
    assert project.run("status", "--json").json["tenants"]["garage"]["state"] == "suspended"
    project.run("smoke", "-t", "minio", "-t", "garage")
    del project.tenants["minio"]["suspended"], project.tenants["garage"]["suspended"]
    project.deploy()
    garage.put_object(Bucket="site", Key="again", Body=b"")
    assert [project.pid(name) for name in ("minio", "garage", "_edge.gateway")] == pids


def test_publishing_and_withdrawing_drop_no_connection_of_another(project):
    def deploy(publish):
        project.tenants["private"]["publish"] = publish
        project.save()
        project.open().deploy("private")

    pid, load = project.pid("private"), Load([client(project, "minio")])
    with load.running("publishing"), connect(project.keys["garage"]) as idle:
        deploy(True)
        keys = project.credentials("private")
        assert s3_client(keys).list_buckets()["Buckets"]
        with connect(keys) as open_one:
            deploy(False)
            assert exchange(open_one).status == 404
        assert exchange(idle).status == 403
    assert load.failures == [] and project.pid("private") == pid
    assert project.credentials("private") == project.keys["private"]
    edge = project.pid("_edge.gateway")
    eventually(lambda: len(Path(f"/proc/{edge}/task/{edge}/children").read_text().split()) == 1)


def test_a_new_port_and_a_new_ca_fail_no_call(project):
    load = Load([default_client(project.keys["minio"])])
    with load.running("a new port and CA"):
        project.tenants["minio"]["port"] = 26717
        project.save()
        project.open().deploy("minio", allow_downtime=True)
        project.open().rotate("minio", ca=True)
    assert load.failures == []
    load.check_nothing_lost()
    project.run("plan", "--check")


def test_a_stopped_tenant_is_suspended_before_it_starts_again(project):
    project.run("stop", "garage", "--yes")
    project.tenants["garage"]["suspended"] = True
    assert project.deploy("-t", "garage").json["tenants"]["garage"]["result"] == "stopped"
    project.run("start", "garage", "--yes")
    assert "This account is suspended" in ask(project.keys["garage"]).text
    project.run("plan", "--check", "-t", "garage")


def test_a_change_to_the_edge_that_is_not_deployed_reaches_no_route(project):
    edge = project.spec["edge"]
    project.spec["edge"] = {**edge, "port": 26716}
    assert "affects garage too" in project.deploy("-t", "minio", "--allow-downtime", code=2).err
    assert "are not deployed" in project.run("rotate", "minio", "--user", "app", "--yes", code=2).err
    assert project.credentials("minio")["endpoint"] == project.keys["minio"]["endpoint"]
    project.run("heal", "private", "--yes")
    project.spec["edge"] = edge
    project.save()


def test_prometheus_learns_when_each_certificate_ends(project):
    project.run("metrics-config")
    with prometheus.running(project.folder / "fleet.metrics") as server:
        left = server.wait_for("s3fleet_certificate_expiry_timestamp_seconds - time()", count=6)
        assert all(rule["health"] != "err" for rule in server.rules())
    assert {(labels["tenant"], labels["scope"]) for labels, _ in left} == {
        *((name, "certificate") for name in project.tenants),
        *((name, "edge") for name in ("minio", "garage", "_edge")),
    }
    assert {int(seconds // 86400) for _, seconds in left} == {396}


def test_a_second_fleet_is_refused_its_port_by_name(project):
    rival = {**project.spec, "name": "rival", "tenants": {}}
    (project.folder / "rival.yml").write_text(json.dumps(rival))
    refusal = project.run("deploy", "-f", "rival.yml", "--yes", code=2).err
    assert f"the edge of fleet test has port {PORT} on localhost" in refusal


def test_a_purged_tenant_and_a_removed_edge_still_give_the_last_bill(project):
    before = {name: usage(project, name) for name in ("minio", "garage")}
    project.run("destroy", "garage", "--purge-data", "--yes")
    del project.spec["edge"]
    project.tenants["garage"] = {key: project.tenants["garage"][key] for key in ("engine", "binary")}
    project.tenants["minio"]["publish"] = False
    pid = project.pid("minio")
    assert "the edge: this change needs an outage" in project.deploy(code=2).err
    project.deploy("--allow-downtime")
    assert project.pid("_edge.gateway") is None and project.pid("minio") == pid
    assert project.credentials("minio")["endpoint"] == "https://127.0.0.1:26717"
    bills = project.run("usage", "--json").json["tenants"]
    (purged,) = (name for name in bills if name.startswith("garage."))
    for name, title in (("minio", "minio"), ("garage", purged)):
        assert bills[title]["sent_bytes"] == before[name]["sent_bytes"] > 0
    assert bills[purged]["stored_bytes"] == bills["garage"]["requests"] == 0 < bills[purged]["byte_hours"]
    assert project.run("audit", purged, "--key", "one", "--json").json["tenants"][purged]["events"]
