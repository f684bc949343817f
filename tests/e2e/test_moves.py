"""Drains of a tenant whose clients are at work, with the drives read by the host or by the servers."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import Mock

import boto3
import pytest

from orchestrator.engines.minio.admin.admin import MinioAdmin
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Failure
from orchestrator.model.plan import Drain
from orchestrator.rollout.moves import pools as pool_moves
from orchestrator.rollout.moves.safekeeping import obstacles
from tests.e2e.test_hidden_keys import LATER, VERSIONED, add_pool, described, in_pods, put
from tests.minio_server import ADMIN, eventually, running_minio, sdk

ODD = "é +%41?/"
ADMIN_START = ADMIN.start_drain
full = pytest.mark.full


@pytest.fixture
def server(tmp_path):
    with running_minio(tmp_path, pools=(4,)) as server:
        s3 = server.s3 = server.client.s3
        for bucket in ("plain", "kept"):
            s3.create_bucket(Bucket=bucket)
        s3.put_bucket_versioning(Bucket="kept", **VERSIONED)
        server.step = Drain("main", 1, tmp_path / "record")
        yield server


def grown(server, source):
    probe = add_pool(server)
    return in_pods(probe) if source == "servers" else probe


def drain(probe, step, before=lambda: None, after=lambda: None):
    """Clients act between the last search and the start, and between the servers' end and the proof."""

    def start(client, index):
        before()
        ADMIN_START(client, index)
        eventually(lambda: ADMIN.drains(client)[index].state == "complete")
        after()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MinioAdmin, "start_drain", staticmethod(start))
        pool_moves.drain(probe, step, reporter := Mock())
    return reporter


def tags(s3, bucket, key, **which):
    return {t["Key"]: t["Value"] for t in s3.get_object_tagging(Bucket=bucket, Key=key, **which)["TagSet"]}


def tag(s3, key, value):
    s3.put_object_tagging(Bucket="plain", Key=key, Tagging={"TagSet": [{"Key": "class", "Value": value}]})


def destroy(server, name):
    """As the server does to a hidden key: no client asks for it."""
    for file in server.folder.glob(f"pool*/d*/{name}/xl.meta"):
        file.unlink()


@pytest.mark.parametrize("source", [pytest.param("drives", marks=full), "servers"])
def test_what_clients_do_meanwhile_stands_and_is_no_loss(server, source, monkeypatch):
    monkeypatch.setattr("orchestrator.engines.minio.admin.listed_objects._PAGE", 2)
    s3 = server.s3
    for key in ("still", "retagged", "untagged", "untagged later", "deleted", "replaced", ODD, "gone/"):
        put(s3, "plain", key, Body=b"", Tagging="class=public")
    old, older, _ = (put(s3, "kept", "many", Tagging=f"v={n}") for n in range(3))
    s3.delete_object(Bucket="kept", Key="many")
    s3.delete_object(Bucket="kept", Key="never there")
    s3.create_bucket(Bucket="doomed")
    put(s3, "doomed", "a")
    probe = grown(server, source)

    def before():
        tag(s3, "retagged", "secret")
        tag(s3, ODD, "odd")
        s3.delete_object_tagging(Bucket="plain", Key="untagged")
        s3.delete_object(Bucket="plain", Key="deleted")
        s3.delete_object(Bucket="doomed", Key="a")
        s3.delete_bucket(Bucket="doomed")

    def after():
        s3.delete_object_tagging(Bucket="plain", Key="untagged later")
        put(s3, "plain", "replaced", Body=b"new")
        gone = [{"Key": "many", "VersionId": older}]
        s3.delete_objects(Bucket="kept", Delete={"Objects": gone})
        s3.delete_objects(Bucket="plain", Delete={"Objects": [{"Key": "gone/"}]})

    reporter = drain(probe, server.step, before, after)
    found = {key: tags(s3, "plain", key).get("class") for key in ("still", "retagged", ODD)}
    assert found == {"still": "public", "retagged": "secret", ODD: "odd"}
    assert [tags(s3, "plain", key) for key in ("untagged", "untagged later", "replaced")] == [{}] * 3
    assert tags(s3, "kept", "many", VersionId=old) == {"v": "0"}
    assert not reporter.warn.called and not server.step.record.exists()


@full
@pytest.mark.parametrize("source", ["drives", "servers"])
def test_a_loss_fails_the_drain_until_it_is_accepted_by_name(server, source):
    for key in ("lost", "deleted", "safe"):
        put(server.s3, "plain", key)
    probe = grown(server, source)

    def after():
        destroy(server, "plain/lost")
        server.s3.delete_object(Bucket="plain", Key="deleted")

    with pytest.raises(Failure, match=r"seen to delete them: plain/lost(?!,)"):
        drain(probe, server.step, after=after)
    with pytest.raises(Failure, match="plain/lost"):
        drain(probe, server.step)
    assert list(ADMIN.path_keys.unproved(server.client)) == ["drain-main"]

    destroy(server, "plain/safe")
    accepting = replace(server.step, accept_unproved=True)
    with pytest.raises(Failure, match=r"seen to delete them: plain/safe(?!,)"):
        drain(probe, accepting)
    drain(probe, accepting)
    assert not ADMIN.path_keys.unproved(server.client)


@full
@pytest.mark.parametrize("source", ["drives", "servers"])
def test_what_has_expired_is_no_loss_and_its_history_stays(server, source):
    s3 = server.s3
    put(s3, "plain", "logs/old", Tagging="a=b")
    put(s3, "plain", "lost")
    version = put(s3, "kept", "logs/old")
    probe = grown(server, source)
    rule = {"Status": "Enabled", "Filter": {"Prefix": "logs/"}}
    rule["Expiration"] = {"Date": datetime(2020, 1, 1, tzinfo=UTC)}

    def expire(bucket):
        s3.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration={"Rules": [rule]})

    expire("kept")
    with pytest.raises(Failure, match=r"seen to delete them: plain/lost(?!,)"):
        drain(probe, server.step, lambda: expire("plain"), lambda: destroy(server, "plain/lost"))
    history = s3.list_object_versions(Bucket="kept")
    assert [each["VersionId"] for each in history["Versions"]] == [version]


def overwritable(server, source):
    for key in (*map(str, range(300)), "z", "z deleted", "z deleted with others"):
        put(server.s3, "plain", key, Tagging="old=yes")
    return grown(server, source)


@full
@pytest.mark.parametrize("source", ["drives", "servers"])
def test_an_overwrite_outlives_the_move_of_what_it_replaced(server, source, monkeypatch):
    s3, probe, written = server.s3, overwritable(server, source), []

    def start(client, index):
        ADMIN_START(client, index)
        for key in ("z", "z", "z deleted", "z deleted with others"):
            put(s3, "plain", key, Body=b"new", Tagging="new=yes", Metadata={"a": "b"}, Expires=LATER)
        written.append(described(s3, "plain", "z", None))
        s3.delete_object(Bucket="plain", Key="z deleted")
        s3.delete_objects(Bucket="plain", Delete={"Objects": [{"Key": "z deleted with others"}]})

    monkeypatch.setattr(MinioAdmin, "start_drain", staticmethod(start))
    pool_moves.drain(probe, server.step, Mock())
    assert [described(s3, "plain", "z", None)] == written
    assert [each["Key"] for each in s3.list_objects_v2(Bucket="plain", Prefix="z")["Contents"]] == ["z"]
    assert not s3.list_objects_v2(Bucket=PROBE_BUCKET)["KeyCount"]


@full
@pytest.mark.parametrize("source", ["drives", "servers"])
def test_an_interrupt_halts_the_drain_and_an_overwrite_before_the_next_run_is_kept(server, source):
    s3, probe = server.s3, overwritable(server, source)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool_moves, "_follow", Mock(side_effect=KeyboardInterrupt))
        pool_moves.drain(probe, server.step, Mock())
    assert ADMIN.drains(server.client)[0].state == "failed"
    put(s3, "plain", "z", Body=b"new")
    pool_moves.drain(probe, server.step, Mock())
    assert s3.get_object(Bucket="plain", Key="z")["Body"].read() == b"new"
    assert tags(s3, "plain", "z") == {}


@full
@pytest.mark.parametrize("source", ["drives", "servers"])
def test_an_overwrite_that_is_undone_before_it_is_saved_is_named(server, source, monkeypatch):
    probe = overwritable(server, source)

    def start(client, index):
        ADMIN_START(client, index)
        put(server.s3, "plain", "z", Body=b"new")
        eventually(lambda: ADMIN.drains(client)[index].state == "complete")

    monkeypatch.setattr(MinioAdmin, "start_drain", staticmethod(start))
    with pytest.raises(Failure, match=r"what they wrote is gone: plain/z(?!,)"):
        pool_moves.drain(probe, server.step, Mock())
    put(server.s3, "plain", "z", Body=b"new")
    pool_moves.drain(probe, server.step, Mock())


def test_the_servers_show_all_that_the_drives_do(server, monkeypatch):
    monkeypatch.setattr("orchestrator.engines.minio.admin.listed_objects._PAGE", 2)
    s3, large, uuid = server.s3, {"Body": b"1" * 2**20}, "0b1f6c1e-8a52-4c57-9d1b-0e7f3a9c2d44"
    above = ("a", "[x]", "*", "**", "b\\c", "é +%41?")
    below = ("b", "b/c", "d/e/f", "g/", "[", uuid, f"{uuid}/page1", f"{uuid}/part.7", f"{uuid}/part.0.csv/x")
    hidden = {f"plain/{a}/{b}" for a in above for b in below} | {"kept/gone/inside"}
    for name in sorted(hidden, reverse=True):
        put(s3, *name.split("/", 1), **(large if name.startswith("plain/a/") else {}))
    for key in (*above, "x", "open/door", "folder/"):
        put(s3, "plain", key, Tagging="a=b", Expires=LATER, **(large if key == "a" else {}))
    for _ in range(3):
        put(s3, "kept", "gone", **large)
    s3.delete_object(Bucket="kept", Key="gone")
    for drive in server.folder.glob("pool0/d*"):  # the data of an overwrite that was cut short
        (drive / "plain/x" / uuid).mkdir()
        (drive / "plain/x" / uuid / "part.1").write_bytes(b"1")
    shutil.rmtree(server.folder / "pool0/d2/plain/a/d")
    on_host = grown(server, "drives")

    def found(probe, **options):
        batches = list(probe.search.find(**options))
        versions = {name: them for batch, _ in batches for name, them in batch.items()}
        return sorted(name for _, names in batches for name in names), versions

    for options in ({}, {"hidden_only": False}):
        names, versions = found(in_pods(on_host), **options)
        assert names == sorted(hidden) and (names, versions) == found(on_host, **options)
        assert [name for name, them in versions.items() if not them[0].whole] == ["plain/a/d/e/f"]
    assert found(in_pods(on_host), pools=on_host.layout.pools[1:]) == ([], {})
    assert in_pods(on_host).search.inspect(["plain/absent"]) == {}

    shutil.rmtree(server.folder / "pool0/d1")
    with pytest.raises(Failure, match=r"cannot be searched: drive .*d1 of node1 does not answer"):
        replace(in_pods(on_host), timeout=0).search.inspect(["plain/absent"])
    tolerant = replace(in_pods(on_host).search, tolerant=True)
    assert {name for _, names in tolerant.find() for name in names} == hidden
    assert tolerant.unread() == {("node1", f"{server.folder}/pool0/d1")}


@full
def test_a_drain_waits_for_the_uploads_in_its_pool(server):
    s3 = server.s3

    def begin(key):
        where = {"Bucket": "plain", "Key": key}
        where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
        part = {"PartNumber": 1, "ETag": s3.upload_part(**where, PartNumber=1, Body=b"x")["ETag"]}
        return lambda: s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [part]})

    finishers = [begin("before the restart")]
    probe = grown(server, "drives")
    while not any(server.folder.glob("pool1/d1/.minio.sys/multipart/*/*")) or len(finishers) < 40:
        finishers.append(begin(f"é/{len(finishers)}"))
    with pytest.raises(Failure, match=r"multipart uploads in pool main: one begun at .*, plain/é/"):
        drain(replace(probe, timeout=2), server.step)
    assert ADMIN.drains(server.client)[0].state == "idle"

    def tick(text):
        while text.startswith("waiting for") and "multipart" in text and finishers:
            finishers.pop()()

    drain(replace(probe, tick=tick), server.step)
    assert s3.list_objects_v2(Bucket="plain")["KeyCount"] >= 40


@full
@pytest.mark.parametrize("holder", ["service account", "session"])
def test_a_policy_inside_a_key_guards_tags_too(server, holder, tmp_path):
    put(server.s3, "plain", "secret", Tagging="class=secret")
    probe, admin = grown(server, "drives"), sdk(server.client)
    admin.user_add("someone", "their-secret")
    admin.policy_set("readwrite", user="someone")
    allow = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::plain/*"]}
    deny = {
        **allow,
        "Effect": "Deny",
        "Condition": {"StringEquals": {"s3:ExistingObjectTag/class": "secret"}},
    }
    (tmp_path / "ca").write_text(server.access.trust)
    sts = boto3.client(
        "sts", "us-east-1", endpoint_url=server.endpoint.url, verify=str(tmp_path / "ca"),
        aws_access_key_id="someone", aws_secret_access_key="their-secret",
    )  # fmt: skip
    for statements, refused in (([allow], []), ([allow, deny], ["plain/secret"])):
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        if holder == "session":
            sts.assume_role(RoleArn="arn:xxx:xxx:xxx:xxxx", RoleSessionName="any", Policy=policy)
        else:
            (tmp_path / "policy").write_text(policy)
            admin.add_service_account(policy_file=str(tmp_path / "policy"))
        assert [p.problem.rpartition(": ")[2] for p in obstacles(probe, probe.layout.pools)] == refused
