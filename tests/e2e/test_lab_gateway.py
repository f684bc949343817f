"""A four-node tenant with gateways, as its clients see it: those that fail over, and plain boto3."""

import contextlib
import io
import json
import random
import re
import shutil
import ssl
import time
from signal import SIGKILL

import pytest
import urllib3
from botocore.exceptions import BotoCoreError, ClientError

from tests import prometheus
from tests.binaries import NEW_MINIO, OLD_MINIO
from tests.driver import s3_client
from tests.lab.load import BUCKET, Load
from tests.lab.project import (
    NODES,
    LabProject,
    distributed,
    eventually,
    fetch,
    release,
    served_certificate,
    standalone,
)

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def fleet(lab, lab_programs, tmp_path_factory):
    with lab.inside(), LabProject(lab, tmp_path_factory.mktemp("front"), "front") as project:
        project.tenants["acme"] = distributed(
            binary=release(OLD_MINIO),
            gateway={"hosts": ["pt1", "pt5"], "port": 443},  # pt1 is a node as well
            buckets={BUCKET: {}, "logs": {}, "spare": {}},
            users={"app": {"read_write": [BUCKET]}, "audit": {"read": ["logs"]}},
        )
        project.deploy()
        project.keys = project.credentials("acme")
        yield project


@contextlib.contextmanager
def under_load(fleet, title):
    keys = fleet.credentials("acme", "--user", "app")
    direct, plain = Load.failing_over(keys).fill(20), Load.through_gateway(keys)
    with direct.running(f"{title}, failing over"), plain.running(f"{title}, through the gateway"):
        yield direct
    assert plain.failures == []
    direct.check_nothing_lost()
    plain.check_nothing_lost()


def test_an_upgrade_keeps_every_object_and_fails_no_call_through_the_gateway(fleet):
    before = fleet.pids("acme")
    fleet.tenants["acme"]["binary"] = release(NEW_MINIO)
    fleet.save()
    assert "OUTAGE" in fleet.run("plan").out
    assert "--allow-downtime" in fleet.deploy(code=2).err
    assert fleet.pids("acme") == before
    with under_load(fleet, "upgrade"):
        progress = fleet.deploy("--allow-downtime").err
    assert progress.index("staging") < progress.index("restarting all nodes together")
    assert "2025-01-20" in fleet.run("status", "--json").json["tenants"]["acme"]["release"]
    assert not set(before.items()) & set(fleet.pids("acme").items())

    fleet.tenants["acme"]["binary"] = release(OLD_MINIO)
    assert "roll forward" in fleet.deploy("--allow-downtime", code=2).err
    fleet.tenants["acme"]["binary"] = release(NEW_MINIO)
    fleet.save()
    assert "roll forward" in fleet.run("rollback", "acme", "--yes", "--allow-downtime", code=2).err


@pytest.mark.full
def test_a_rolling_restart_fails_no_request_and_keeps_a_rival_out(fleet, tmp_path):
    before = fleet.pids("acme")
    rival = LabProject(fleet.lab, tmp_path, fleet.name)
    shutil.copytree(fleet.folder, tmp_path, dirs_exist_ok=True)
    with (
        under_load(fleet, "rolling restart") as direct,
        fleet.midway("restart", "acme", "--yes", after="safe to stop") as restart,
    ):
        refusal = rival.run("stop", "acme", "--yes", code=2).err
    assert restart.returncode == 0 and direct.failures == []
    assert f"(pid {restart.pid}) holds the lease, for `restart" in refusal
    after = fleet.pids("acme")
    assert list(after) == NODES and not set(before.items()) & set(after.items())


def test_a_certificate_rotation_fails_no_request_and_restarts_nothing(fleet):
    endpoints = [*fleet.keys["endpoints"], *(f"https://{fleet.lab.address(h)}:443" for h in ("pt1", "pt5"))]

    def serials():
        return {served_certificate(url, fleet.keys["ca_bundle"])["serialNumber"] for url in endpoints}

    old, pids = serials(), (fleet.pids("acme"), fleet.pids("acme.gateway"))
    with under_load(fleet, "certificate rotation") as direct:
        fleet.run("rotate", "acme", "--certs", "--yes")
    assert direct.failures == []
    assert len(serials()) == 1 and serials() != old
    assert (fleet.pids("acme"), fleet.pids("acme.gateway")) == pids


def test_a_multipart_upload_and_a_presigned_url_pass_through(fleet):
    client, body = s3_client(fleet.keys, signature_version="s3v4"), random.Random(0).randbytes(100 * 1024**2)
    key = "a folder/é+%20?/large"
    assert fleet.keys["endpoint"] not in fleet.keys["endpoints"]
    client.upload_fileobj(io.BytesIO(body), BUCKET, key)
    url = client.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": key})
    # boto3 signs the host without a default port. Browsers and curl leave it out too, but urllib does not.
    assert ":443/" in url
    for spelling in (url, url.replace(":443/", "/")):
        with fetch(spelling, fleet.keys["ca_bundle"]) as reply:
            assert reply.headers["ETag"].endswith('-13"')
            assert reply.read() == body
    client.delete_object(Bucket=BUCKET, Key=key)


def test_grants_follow_the_spec_on_every_node(fleet):
    keys, pids = fleet.credentials("acme", "--user", "audit"), fleet.pids("acme")
    nodes, root = [s3_client(keys, url) for url in keys["endpoints"]], s3_client(fleet.keys)
    for bucket in ("logs", "spare"):
        root.put_object(Bucket=bucket, Key="kept", Body=b"kept")
    for node in nodes:
        assert node.get_object(Bucket="logs", Key="kept")["Body"].read() == b"kept"
        with pytest.raises(ClientError, match="AccessDenied"):
            node.put_object(Bucket="logs", Key="new", Body=b"")
        with pytest.raises(ClientError, match="AccessDenied"):
            node.get_object(Bucket="spare", Key="kept")

    def all_can_write():
        with contextlib.suppress(ClientError):
            return all(node.put_object(Bucket="logs", Key="new", Body=b"") for node in nodes)

    fleet.tenants["acme"]["users"]["audit"] = {"read_write": ["logs"]}
    del fleet.tenants["acme"]["buckets"]["spare"]
    fleet.deploy()
    eventually(all_can_write)
    assert root.get_object(Bucket="spare", Key="kept")["Body"].read() == b"kept"

    fleet.mc(fleet.keys, "admin", "user", "remove", "t", keys["access_key"]).check_returncode()
    assert not all_can_write()
    assert "audit" in str(fleet.deploy().changes("acme"))
    eventually(all_can_write)
    assert fleet.pids("acme") == pids


def test_a_policy_sees_the_clients_address_at_the_gateway_and_at_each_node(fleet):
    root, controller = s3_client(fleet.keys), fleet.lab.address("pt1").rpartition(".")[0] + ".1"
    root.create_bucket(Bucket="near")
    root.put_object(Bucket="near", Key="k", Body=b"k")

    def statuses(allowed):
        statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
        statement |= {
            "Resource": "arn:aws:s3:::near/*",
            "Condition": {"IpAddress": {"aws:SourceIp": allowed}},
        }
        root.put_bucket_policy(
            Bucket="near", Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        )
        forged = dict.fromkeys(("X-Forwarded-For", "X-Real-IP", "S3fleet-Proxy", "SourceIp"), "192.0.2.7")
        pool = urllib3.PoolManager(ca_certs=fleet.keys["ca_bundle"])
        urls = (fleet.keys["endpoint"], *fleet.keys["endpoints"])
        return {pool.request("GET", f"{url}/near/k", headers=forged).status for url in urls}

    assert statuses([controller]) == {200}
    assert statuses(["192.0.2.7", "127.0.0.0/8", *map(fleet.lab.address, fleet.hosts)]) == {403}


def test_smoke_passes_through_every_node_and_gateway(fleet):
    checks = fleet.run("smoke", "--json").json["tenants"]["acme"]["checks"]
    passed = {(check["host"], check["role"]) for check in checks if check["result"] == "passed"}
    assert passed == {*((host, "server") for host in NODES), ("pt1", "gateway"), ("pt5", "gateway")}


def test_prometheus_scrapes_every_node(fleet, tmp_path):
    fleet.run("metrics-config", "--out", tmp_path)
    with prometheus.running(tmp_path, interval=3) as server:
        scraped = server.wait_for('up{scope="node"} == 1', count=4)
        assert sorted(labels["host"] for labels, _ in scraped) == NODES
        server.wait_for('minio_cluster_drive_online_total{tenant="acme"} == 4')


@pytest.mark.full
def test_a_run_killed_during_a_hold_does_not_keep_clients_waiting(fleet):
    before = fleet.pids("acme", ["pt1"])
    fleet.tenants["acme"]["env"] = {"MINIO_API_REQUESTS_MAX": 500}
    with under_load(fleet, "a restart together, killed and run again"):
        fleet.interrupt(
            *("deploy", "--yes", "--allow-downtime"),
            by=SIGKILL,
            after="together",
            once=lambda: fleet.pids("acme", ["pt1"]) not in (before, {}),
        )
        fleet.deploy("--allow-downtime")
    fleet.run("plan", "--check")


@pytest.mark.full
def test_a_new_ca_rolls_in_without_a_failed_request(fleet, tmp_path):
    old = shutil.copy(fleet.keys["ca_bundle"], tmp_path)
    with under_load(fleet, "CA rotation") as direct:
        fleet.run("rotate", "acme", "--ca", "--yes")
    assert direct.failures == []
    for url in (fleet.keys["endpoint"], *fleet.keys["endpoints"]):
        assert served_certificate(url, fleet.keys["ca_bundle"])
        with pytest.raises(ssl.SSLCertVerificationError):
            served_certificate(url, old)
    trusted = fleet.everywhere(f"cat {fleet.home('acme')}/server/current/certs/CAs/ca.crt", NODES)
    assert {text.count("BEGIN CERTIFICATE") for text in trusted.values()} == {1}
    fleet.run("plan", "--check")


@pytest.mark.full
def test_while_one_node_is_frozen_the_other_three_serve(fleet):
    signal = f"kill -%s $(pgrep -x minio -P {fleet.pids('acme')['pt3']})"
    gateway = f"https://{fleet.lab.address('pt5')}:443"
    pool = urllib3.PoolManager(ca_certs=fleet.keys["ca_bundle"], retries=False, timeout=60)

    def said():
        return fleet.lab.ssh(
            "pt5", f"journalctl -o cat -u {fleet.unit('acme.gateway')} --since @{began}"
        ).stdout

    began = int(time.time()) + 1
    time.sleep(1)
    with fleet.lab.altered("pt3", signal % "STOP", signal % "CONT"):
        eventually(lambda: "pt3 is down" in said())
        for _ in range(100):  # past the 10 s for which the others wait for it
            assert pool.request("GET", f"{gateway}/minio/health/live").status == 200
            time.sleep(0.2)
        writing = time.monotonic()
        Load([s3_client(fleet.keys, gateway, read_timeout=60)]).fill(5).check_nothing_lost()
        print(
            f"measured: beside a frozen node, five writes and reads took {time.monotonic() - writing:.1f} s"
        )
        assert re.findall(r"(\w+) is down", said()) == ["pt3"]
    eventually(lambda: "pt3 is up" in said() and fleet.state("acme") == "healthy")


@pytest.mark.full
def test_a_restart_that_mc_asks_for_brings_every_node_back(fleet):
    def fronts():
        script = f"pgrep -x caddy -P $(systemctl show --value -p MainPID {fleet.unit('acme')})"
        return fleet.everywhere(script, NODES, check=False)

    before = fronts()
    fleet.mc(
        {**fleet.keys, "endpoint": fleet.keys["endpoints"][0]}, "--json", "admin", "service", "restart", "t"
    )
    eventually(lambda: all(pid and pid not in before[host] for host, pid in fronts().items()))
    eventually(lambda: fleet.state("acme") == "healthy")
    fleet.run("plan", "--check")


@pytest.mark.full
def test_a_gateway_that_boots_before_its_nodes_names_resolve_recovers(lab, lab_project):
    lab_project.use_spares({"pt2": "s3fleet_address=pt2"})
    lab_project.tenants["late"] = standalone("pt2", gateway={"hosts": "pt6"}, buckets={BUCKET: {}})
    lab_project.deploy()
    client, unit = s3_client(lab_project.credentials("late")), lab_project.unit("late.gateway")

    def answer():
        try:
            return client.list_buckets()["ResponseMetadata"]["HTTPStatusCode"]
        except (ClientError, BotoCoreError) as error:
            return getattr(error, "response", {}).get("Error", {}).get("Code")

    forget = f"cp /etc/hosts /run/hosts; sed -i /pt2/d /etc/hosts; systemctl restart {unit}"
    with lab.altered("pt6", forget, "cp /run/hosts /etc/hosts"):
        eventually(lambda: answer() == "ServiceUnavailable")
        started = lab_project.pids("late.gateway")
    eventually(lambda: answer() == 200)
    assert lab_project.pids("late.gateway") == started
