"""While an object `a` exists, MinIO's own walk misses `a/b`. Its moves also drop tags and Expires."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Failure
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Drain
from orchestrator.platforms.hosts import Hosts
from orchestrator.probes import drive_search
from orchestrator.probes.probe import Probe
from orchestrator.rollout.moves import pools as pool_moves
from orchestrator.rollout.moves.safekeeping import Keeper, obstacles
from orchestrator.state.move_record import open_record
from playbooks.module_utils.s3fleet_host import stored_keys
from playbooks.module_utils.s3fleet_host.dispatch import handle
from tests.binaries import garage
from tests.driver import LocalProject, s3_client
from tests.minio_server import ADMIN, RELEASES, eventually, running_minio, sdk

PORTS = "26500-26539"
LATER = datetime(2040, 1, 2, tzinfo=UTC)
ODD = "reports/é +%41?#&.csv"
VERSIONED = {"VersioningConfiguration": {"Status": "Enabled"}}


def put(s3, bucket, key, **more):
    return s3.put_object(Bucket=bucket, Key=key, **{"Body": key.encode(), **more}).get("VersionId")


def hosts_here():
    def call(requests):
        return {host: json.loads(json.dumps(handle(request))) for host, request in requests.items()}

    return Hosts(SimpleNamespace(call=call), "test", "")


def test_the_search_finds_each_key_once_however_it_is_paged(tmp_path, monkeypatch):
    plain = ["b/a", "b/a-", "b/a__XLDIR__", "b/d/e", "b/d/xl.meta", "c/z"]
    hidden = ["b/a/b", "b/a/b/c", "b/a/x/y__XLDIR__", "b/a/é\n"]
    for name in (*plain, *hidden, ".minio.sys/a", ".minio.sys/a/b"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "xl.meta").touch()
    (tmp_path / "b/a/link").symlink_to(tmp_path / "c")
    monkeypatch.setattr(stored_keys, "_NAMES_AT_ONCE", 2)
    for limit, seconds in ((1, 60), (100, 60), (100, -1)):
        found, after = [], ""
        while after is not None:
            request = {"bucket": "", "hidden_only": False, "limit": limit, "seconds": seconds}
            reply = hosts_here().ask("search", {"h": {**request, "after": {str(tmp_path): after}}})
            page = reply.complete()["h"]["drives"][str(tmp_path)]
            found, after = found + page["found"], page["after"]
        assert sorted(found) == sorted([n.replace("__XLDIR__", "/"), n in hidden] for n in plain + hidden)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("hidden"), PORTS, "old", "new") as project:
        project.tenants["old"] = {"drives": "/disk{1...4}", "shared_drives": True}
        project.tenants["new"] = {"engine": "garage", "binary": {"path": str(garage())}}
        project.deploy()
        s3 = project.s3 = s3_client(project.credentials("old"))
        for bucket in ("plain", "kept"):
            s3.create_bucket(Bucket=bucket)
        s3.put_bucket_versioning(Bucket="kept", **VERSIONED)
        for key in ("reports", ODD, "reports/x/deep", "reports/folder/"):
            put(s3, "plain", key, **({"Body": b""} if key.endswith("/") else {}))
        put(s3, "kept", "gone")
        project.first = put(s3, "kept", "gone/big", Body=b"1" * 2**20)
        put(s3, "kept", "gone/big")
        s3.delete_object(Bucket="kept", Key="gone")
        yield project


def stored(project, disk):
    top = project.root / f"disk{disk}/old"
    return {str(p.relative_to(top)) for b in ("plain", "kept") for p in (top / b).rglob("*") if p.is_file()}


def test_migrate_copies_hidden_keys(project):
    result = project.run("migrate", "old", "new", "--yes", "--leave-behind", "--json")
    assert "Not seen" not in result.text
    assert "kept/gone/big" in result.json["tenants"]["new"]["left_behind"]["history"]["examples"]
    s3 = s3_client(project.credentials("new"))
    for bucket, key in (("plain", ODD), ("plain", "reports/x/deep"), ("kept", "gone/big")):
        assert s3.get_object(Bucket=bucket, Key=key)["Body"].read() == key.encode()


def test_heal_restores_every_version_of_hidden_keys(project):
    before = stored(project, 2)
    for name in ("plain/reports", "kept/gone"):
        shutil.rmtree(project.root / "disk2/old" / name)
    project.run("heal", "old", "--yes", "--allow-downtime")
    assert stored(project, 2) == before


@pytest.mark.full
def test_migrate_names_the_hidden_keys_that_the_destination_would_hide_too(project):
    project.tenants["third"] = {}
    project.deploy()
    migrate = ("migrate", "old", "third", "--yes", "--bucket", "plain")
    assert "plain/reports/x/deep" in project.run(*migrate, code=2).text


@pytest.mark.full
def test_hidden_keys_outlive_the_replacement_of_every_drive(project):
    for disk in range(1, 5):
        project.run("stop", "old", "--yes", "--allow-downtime")
        shutil.rmtree(project.root / f"disk{disk}/old")
        project.run("heal", "old", "--yes", "--allow-downtime")
    assert project.s3.get_object(Bucket="plain", Key=ODD)["Body"].read() == ODD.encode()
    old = project.s3.get_object(Bucket="kept", Key="gone/big", VersionId=project.first)
    assert old["Body"].read() == b"1" * 2**20


@pytest.mark.full
def test_heal_names_what_the_server_will_not_heal_and_its_advice_works(project):
    put(project.s3, "kept", "gone/deleted")
    project.s3.delete_object(Bucket="kept", Key="gone/deleted")
    shutil.rmtree(project.root / "disk3/old/kept/gone/deleted")
    heal = ("heal", "old", "--yes", "--allow-downtime")
    assert "kept/gone/deleted" in project.run(*heal, code=1).err
    put(project.s3, "kept", "gone/", Body=b"")
    project.run(*heal)


def add_pool(server):
    """The server has run with its first pool only, so that all objects are there."""
    server.stop()
    server._pools.append(f"{server.folder}/pool1/d{{1...4}}")
    server.start()
    pools = tuple(
        Pool(name, ("node1",), tuple(f"{server.folder}/pool{index}/d{n}" for n in range(1, 5)), 4)
        for index, name in enumerate(("main", "extra"))
    )
    layout = Layout("id", "minio", "distributed", pools, 2)
    return Probe("acme", layout, {("node1", SERVER): server.client}, hosts_here(), 20, lambda _: None)


def in_pods(probe):
    return replace(probe, layout=replace(probe.layout, cluster=ClusterPlace("acme")), platform=None)


def described(s3, bucket, key, version):
    which = {"Bucket": bucket, "Key": key, "VersionId": version or "null"}
    reply = s3.get_object(**which)
    body, headers = reply["Body"].read(), reply["ResponseMetadata"]["HTTPHeaders"]
    varying = ("date", "x-amz-request-id", "x-amz-id-2", "x-ratelimit", "x-amz-checksum")
    kept = {name: value for name, value in headers.items() if not name.startswith(varying)}
    return hash(body), kept, sorted(map(str, s3.get_object_tagging(**which)["TagSet"]))


@pytest.mark.parametrize("release", [RELEASES[0], pytest.param(RELEASES[1], marks=pytest.mark.full)])
def test_a_drain_refuses_what_it_would_harm_and_keeps_the_rest(tmp_path, monkeypatch, release):
    monkeypatch.setattr(drive_search, "BATCH", 2)
    with running_minio(tmp_path, release, pools=(4,)) as server:
        s3 = server.client.s3
        for bucket in ("plain", "kept"):
            s3.create_bucket(Bucket=bucket)
        s3.put_bucket_versioning(Bucket="kept", **VERSIONED)
        s3.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
        rich = {"Expires": LATER, "CacheControl": "no-cache", "ContentType": "a/b", "Metadata": {"x": "y"}}
        objects = [
            (bucket, key, put(s3, bucket, key, **more))
            for bucket, key, more in (
                ("plain", "secret", {"Tagging": "class=secret&a%20b=c%2Bd&empty="}),
                ("plain", "é +%41?", {"Tagging": "a=b", "Body": b"1" * 2**20, **rich}),
                ("plain", "folder/", {"Tagging": "a=b", "Body": b"", **rich}),
                ("kept", "twice", {"Tagging": "v=1", **rich}),
                ("kept", "twice", {"Tagging": "v=2"}),
                ("locked", "tagged", {"Tagging": "a=b"}),
            )
        ]
        where = {"Bucket": "plain", "Key": "parts"}
        where["UploadId"] = s3.create_multipart_upload(**where, **rich)["UploadId"]
        part = {"PartNumber": 1, "ETag": s3.upload_part(**where, PartNumber=1, Body=b"x")["ETag"]}
        s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [part]})
        objects.append(("plain", "parts", None))
        s3.delete_object(Bucket="kept", Key="twice")
        s3.delete_object(Bucket="kept", Key="never-there")
        for key in ("reports", "reports/2024.csv", "doomed"):
            put(s3, "plain", key)
        dated = put(s3, "locked", "dated", Expires=LATER)
        statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
        statement["Resource"] = "arn:aws:s3:::plain/*"
        secret = {"StringEquals": {"s3:ExistingObjectTag/class": "secret"}}
        statements = [statement, {**statement, "Effect": "Deny", "Condition": secret}]
        s3.put_bucket_policy(
            Bucket="plain", Policy=json.dumps({"Version": "2012-10-17", "Statement": statements})
        )
        before = [described(s3, *each) for each in objects]
        probe, reporter = add_pool(server), Mock()
        step = Drain("main", 1, tmp_path / "record")

        with pytest.raises(Failure) as stopped:
            pool_moves.drain(probe, step, reporter)
        assert [problem.problem.rpartition(": ")[2] for problem in stopped.value.problems[:3]] == [
            "plain/reports/2024.csv",
            "plain/folder/, plain/secret, plain/é +%41?",
            "locked/dated",
        ]
        assert obstacles(in_pods(probe), probe.layout.pools) == list(stopped.value.problems[:3])
        assert ADMIN.drains(server.client)[0].state == "idle"

        s3.delete_object(Bucket="plain", Key="reports")
        s3.delete_object(Bucket="locked", Key="dated", VersionId=dated)
        s3.delete_bucket_policy(Bucket="plain")
        # A run is killed once the drain has begun, and the server finishes alone.
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(ADMIN.path_keys, "halt", Mock(side_effect=KeyboardInterrupt))
            patch.setattr(pool_moves, "_follow", Mock(side_effect=KeyboardInterrupt))
            pool_moves.drain(probe, step, reporter)
        eventually(lambda: ADMIN.drains(server.client)[0].state == "complete")
        assert s3.get_object_tagging(Bucket="plain", Key="secret")["TagSet"] == []
        s3.delete_object(Bucket="plain", Key="doomed")  # with no command there to hear of it
        with pytest.raises(
            Failure, match=r"seen to delete them: plain/doomed(?!,)(.|\n)*no command was watching"
        ):
            pool_moves.drain(probe, step, reporter)
        pool_moves.drain(probe, replace(step, accept_unproved=True), reporter)

        for each, was in zip(objects, before, strict=True):
            assert described(s3, *each) == was
        assert s3.get_object(Bucket="plain", Key="reports/2024.csv")["Body"].read() == b"reports/2024.csv"
        history = s3.list_object_versions(Bucket="kept", Prefix="twice")
        assert len(history["Versions"]) == 2 and history["DeleteMarkers"][0]["IsLatest"]
        assert not step.record.exists()

        # A copy onto itself would now mark plain data as compressed.
        sdk(server.client).config_set("compression", {"enable": "on"})
        assert "Expires" in obstacles(probe, probe.layout.pools[1:])[0].problem


@pytest.mark.full
def test_a_drain_under_way_is_stopped_for_a_key_that_it_would_destroy(tmp_path):
    with running_minio(tmp_path, pools=(4,)) as server:
        s3 = server.client.s3
        s3.create_bucket(Bucket="plain")
        for key in (*map(str, range(600)), "z", "z/late"):
            put(s3, "plain", key, Tagging="a=b")
        probe, step = add_pool(server), Drain("main", 1, tmp_path / "record")
        with open_record(step.record) as record:
            Keeper(probe, probe.layout.pools[:1], record).search()
            ADMIN.path_keys.mark(server.client, "drain-main", record["token"])
        ADMIN.start_drain(server.client, 0)
        with pytest.raises(Failure, match="plain/z/late"):
            pool_moves.drain(probe, step, Mock())
        assert ADMIN.drains(server.client)[0].state == "failed"
        s3.delete_object(Bucket="plain", Key="z")
        pool_moves.drain(probe, step, Mock())
        for key in (*map(str, range(600)), "z/late"):
            assert s3.get_object_tagging(Bucket="plain", Key=key)["TagSet"] == [{"Key": "a", "Value": "b"}]
