"""`migrate` between real local tenants, checked with boto3."""

import base64
import io
import os
import re
import signal
import subprocess
import tarfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from botocore.exceptions import ClientError

from orchestrator.copier.objects import Copier
from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire
from orchestrator.engines import engine_named
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access, Keys
from orchestrator.planning.migration import key_fits
from orchestrator.s3.client import Network
from orchestrator.s3.errors import ProbeError
from tests.awkward_objects import MIB, NAMES, Bucket
from tests.binaries import garage
from tests.driver import LocalProject, Terminal
from tests.minio_server import eventually


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("migrate"), "27300-27319", "old") as project:
        (project.folder / "kms").write_text(f"key:{base64.b64encode(os.urandom(32)).decode()}")
        project.tenants["old"] = {
            "env": {"MINIO_KMS_SECRET_KEY": {"file": "./kms"}},
            "buckets": {"awkward": {}},
            "users": {"reader": {"read": ["awkward"]}},
        }
        project.tenants["new"] = {
            "engine": "garage",
            "binary": {"path": str(garage())},
            "region": "eu-west-1",
            "buckets": {"small": {"quota": "1MiB"}},
        }
        project.deploy()
        project.keys = {name: project.credentials(name) for name in project.tenants}
        yield project


def pair(project, name):
    return Bucket(project.keys["old"], name), Bucket(project.keys["new"], name)


def migrate(project, bucket, *options, code=0, way=("old", "new")):
    """The result, with `counts` and `lost` as numbers by name."""
    result = project.run("migrate", *way, "--bucket", bucket, "--json", "--yes", *options, code=code)
    entry = result.json["tenants"].get(way[1], {"objects": {}, "left_behind": {}})
    result.counts = {name: tally["count"] for name, tally in entry["objects"].items() if tally["count"]}
    result.lost = {name: tally["count"] for name, tally in entry["left_behind"].items()}
    return result


def bucket_names(bucket):
    return [found["Name"] for found in bucket.s3.list_buckets()["Buckets"]]


def on_disk(project, bucket):
    files = [path for path in (project.root / "data/old" / bucket).rglob("*") if path.is_file()]
    assert files
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}


def use_keys(monkeypatch, keys):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["access_key"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["secret_key"])
    monkeypatch.setenv("AWS_REGION", keys["region"])


def test_awkward_objects_arrive_identical_and_a_rerun_copies_the_difference(project, monkeypatch):
    source, copy = pair(project, "awkward")
    source.fill(2 * len(NAMES))
    source.put_parts("parts \x01+", [6 * MIB, 5 * MIB + 1, 7], {"x-amz-meta-blanks": "a  b"})
    source.put_parts("one part", [10])
    whole, before = 2 * len(NAMES) + 2, on_disk(project, "awkward")
    reader = project.credentials("old", "--user", "reader")
    use_keys(monkeypatch, reader)

    first = migrate(project, "awkward", "--ca-bundle", reader["ca_bundle"], way=(reader["endpoint"], "new"))
    assert first.counts == dict.fromkeys(("source", "new", "copied", "verified"), whole)
    assert copy.contents() == source.contents()
    assert on_disk(project, "awkward") == before
    assert reader["secret_key"] not in first.text and reader["access_key"] not in first.text

    source.put("plain", b"other bytes")
    source.put("a+b", source.get("a+b"), Metadata={"only": "metadata"})
    source.put_parts("late", [5 * MIB, 1])
    source.s3.delete_object(Bucket="awkward", Key="100%")
    copy.s3.create_multipart_upload(Bucket="awkward", Key="late")  # as a kill leaves it
    copy.s3.create_multipart_upload(Bucket="awkward", Key="later")
    second = migrate(project, "awkward", "--quick")
    assert second.counts == {
        "source": whole,
        "same": whole - 3,
        "new": 1,
        "differs": 2,
        "copied": 3,
        "verified": 3,
        "only_at_destination": 1,
    }
    arrived = copy.contents()
    assert arrived.pop("100%") and arrived == source.contents()
    assert [upload["Key"] for upload in copy.uploads("late")] == ["later"]


def test_losses_are_listed_and_need_their_own_consent(project):
    source, copy = pair(project, "losses")
    source.create(ObjectLockEnabledForBucket=True)
    for body in (b"first", b"second"):
        source.put("versions", body)
    source.put("deleted")
    source.s3.delete_object(Bucket="losses", Key="deleted")
    source.put("tagged", Tagging="a=b")
    until = datetime.now(UTC) + timedelta(days=1)
    source.put(
        "locked", ObjectLockMode="GOVERNANCE", ObjectLockRetainUntilDate=until, ChecksumAlgorithm="CRC32"
    )
    source.put("encrypted", ServerSideEncryption="aws:kms")
    source.put("secret", SSECustomerAlgorithm="AES256", SSECustomerKey="k" * 32)
    source.put("named", headers={"Content-Disposition": "attachment; filename=é"})

    refused = migrate(project, "losses", code=2)
    assert refused.lost == {
        "history": 3,
        "locks": 2,
        "tags": 1,
        "encryption": 1,
        "unreadable_objects": 1,
        "headers": 1,
    }
    assert "losses/tagged" in refused.err and refused.json["errors"][0]["fix"] == "add --leave-behind"
    assert "losses" not in bucket_names(copy)

    assert migrate(project, "losses", "--leave-behind").counts["new_etag"] == 1
    assert (copy.keys(), copy.get("versions")) == (
        ["encrypted", "locked", "named", "tagged", "versions"],
        b"second",
    )
    assert migrate(project, "losses", "--leave-behind").counts["same"] == 5

    back = migrate(project, "losses", way=("new", "old"))
    assert back.counts == dict.fromkeys(("source", "same", "verified"), 5) | {
        "only_at_destination": 1,
        "new_etag": 1,
    }
    assert source.s3.get_object_tagging(Bucket="losses", Key="tagged")["TagSet"] == [
        {"Key": "a", "Value": "b"}
    ]


def test_a_later_write_at_the_destination_is_not_destroyed(project):
    source, copy = pair(project, "conflict")
    source.create().put("key", b"stale")
    copy.create(CreateBucketConfiguration={"LocationConstraint": "eu-west-1"}).put("key", b"fresh")
    assert "--overwrite" in migrate(project, "conflict", code=2).err
    assert (
        "add --yes" in project.run("migrate", "old", "new", "--bucket", "conflict", "--overwrite", code=2).err
    )
    assert copy.get("key") == b"fresh"
    migrate(project, "conflict", "--overwrite")
    assert copy.get("key") == b"stale"


def test_a_change_on_either_side_after_the_question_fails_the_run(project):
    source, copy = pair(project, "moving")
    source.create()
    for key in ("steady", "rewritten", "deleted", "taken", "tagged"):
        source.put(key)
    with Terminal(project, "migrate", "old", "new", "--bucket", "moving") as terminal:
        terminal.read_until("Go ahead?")
        source.put("rewritten", b"y")
        source.put("added")
        tags = {"TagSet": [{"Key": "class", "Value": "secret"}]}
        source.s3.put_object_tagging(Bucket="moving", Key="tagged", Tagging=tags)
        source.s3.delete_object(Bucket="moving", Key="deleted")
        copy.create(CreateBucketConfiguration={"LocationConstraint": "eu-west-1"}).put("taken", b"fresh")
        terminal.type("y\n")
        assert "it changed during the run, in 4 objects" in terminal.finish(code=1)
    assert "moving/taken: it was written at new" in terminal.text
    assert (copy.keys(), copy.get("taken")) == (["steady", "tagged", "taken"], b"fresh")


@pytest.mark.parametrize("there", [False, True], ids=["new", "replaced"])
@pytest.mark.parametrize("write", ["put", "finish_upload"])
def test_minio_keeps_what_a_client_writes_just_before_the_copy(project, write, there):
    keys, name = project.keys["old"], f"race-{len(write)}-{int(there)}"
    source, copy = Bucket(keys, name), Bucket(keys, f"{name}-copy")
    source.create().put("key") if write == "put" else source.create().put_parts("key", [10])
    copy.create().put("key" if there else "other", b"older")
    url = urlsplit(keys["endpoint"])
    access = Access(
        Keys(keys["access_key"], keys["secret_key"]), keys["region"], Path(keys["ca_bundle"]).read_text()
    )

    class Destination(Store):
        def call(self, method, path, *more, **named):
            return super().call(method, path.replace(name, copy.name), *more, **named)

        def put(self, bucket, *more):
            copy.put("key", b"fresh")
            super().put(copy.name, *more)

        def put_part(self, bucket, *more):
            return super().put_part(copy.name, *more)

        def finish_upload(self, *more):
            copy.put("key", b"fresh")
            super().finish_upload(*more)

    with Network() as network:
        doors = [(url.netloc, network.client(Endpoint("old", url.hostname, url.port), access).connect)]
        stores = (kind(Wire("old", doors, access, writable=True)) for kind in (Store, Destination))
        with closing(Copier(*stores, 1)) as copier, pytest.raises(ProbeError, match="left alone"):
            found = copier.destination.describe(name, "key")
            copier.copy(name, "key", copier.source.describe(name, "key"), found and found.etag)
    assert copy.get("key") == b"fresh"


@pytest.mark.full
def test_metadata_that_the_destination_returns_encoded_is_the_same(project):
    """No release at hand encodes it, so the destination is given the spelling that later ones return."""
    source, copy = pair(project, "encoded")
    kind = {"Content-Type": "text/plain"}
    source.create().put("key", headers={**kind, "x-amz-meta-name": "Müller"})
    copy.create(CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    copy.put("key", headers={**kind, "x-amz-meta-name": "=?UTF-8?q?M=C3=BCller?="})
    assert migrate(project, "encoded").counts == {"source": 1, "same": 1, "verified": 1}


@pytest.mark.full
def test_reading_back_finds_a_copy_that_is_wrong(project):
    source, copy = pair(project, "spoilt")
    source.create()
    for key in ("bytes", "metadata", "gone", "sound"):
        source.put(key)
    source.put_parts("parts", [5 * MIB, 1])
    migrate(project, "spoilt")
    source.put("one more")
    with Terminal(project, "migrate", "old", "new", "--bucket", "spoilt", columns=200) as terminal:
        terminal.read_until("Go ahead?")
        kind = {"Content-Type": "binary/octet-stream"}
        copy.put("bytes", b"y", kind)
        copy.put("metadata", b"x", {**kind, "x-amz-meta-extra": "1"})
        copy.put_parts("parts", [5 * MIB, 1], kind, numbers=[1, 3])
        copy.s3.delete_object(Bucket="spoilt", Key="gone")
        terminal.type("y\n")
        text = terminal.finish(code=1)
    for key, wrong in (("bytes", "bytes"), ("metadata", "x-amz-meta-extra"), ("parts", "bytes")):
        assert f"spoilt/{key}: the copy differs from the source in: {wrong}\n" in text
    assert "spoilt/gone: new: HTTP 404" in text and "spoilt/sound" not in text


@pytest.mark.full
def test_the_way_back_leaves_out_what_paths_cannot_hold(project):
    copy, source = pair(project, "back")
    source.create(CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    unfit = ["a/b", "x//y", "x/../y", "n" * 300]
    for key in ("a", "a-b", *unfit):
        source.put(key, headers={"Content-Type": "text/plain", "x-amz-meta-v": "é"})
    source.put("wordy", Metadata={"text": "x" * 3000})
    source.put("untyped", headers={"Expires": "0"})
    source.put_parts("tiny parts", [10, 10])
    result = migrate(project, "back", "--leave-behind", way=("new", "old"))
    assert result.lost == {"unfit_objects": 5, "headers": 1} and result.counts["new_etag"] == 1
    assert copy.keys() == ["a", "a-b", "tiny parts", "untyped"]
    assert copy.get("tiny parts") == source.get("tiny parts")
    assert "copied" not in migrate(project, "back", "--leave-behind", way=("new", "old")).counts


@pytest.mark.full
def test_tags_go_where_they_are_kept(tmp_path):
    with LocalProject(tmp_path, "27320-27329", "old", "new") as project:
        project.deploy()
        source, copy = (Bucket(project.credentials(name), "tags") for name in ("old", "new"))
        source.create().put("one", Tagging="a%20b=c%2Bd&empty=", StorageClass="REDUCED_REDUNDANCY")
        source.put_parts("parts", [5 * MIB, 1], {"x-amz-tagging": "k=v"})
        source.put_parts("gaps", [5 * MIB, 6 * MIB, 1], numbers=[2, 5, 9])
        assert "Copied 3 objects to new and verified 3" in project.run("migrate", "old", "new", "--yes").out
        source.s3.put_object_tagging(
            Bucket="tags", Key="parts", Tagging={"TagSet": [{"Key": "k", "Value": "2"}]}
        )
        assert migrate(project, "tags").counts["copied"] == 1
        for key, tags in (("one", {"a b": "c+d", "empty": ""}), ("parts", {"k": "2"})):
            found = copy.s3.get_object_tagging(Bucket="tags", Key=key)["TagSet"]
            assert {tag["Key"]: tag["Value"] for tag in found} == tags
        assert copy.s3.head_object(Bucket="tags", Key="one")["StorageClass"] == "REDUCED_REDUNDANCY"
        assert copy.get("gaps") == source.get("gaps")


def test_the_manual_finds_the_keys_that_listings_hide(project):
    source = Bucket(project.keys["old"], "hiding").create()
    for key in ("a", "a/b", "a/c/d e", "seen/", "seen/too"):
        source.put(key, b"")
    assert source.keys() == ["a", "seen/", "seen/too"]
    manual = (Path(__file__).parents[2] / "docs/migration.md").read_text()
    (command,) = re.findall(r"^find .*\n.*", manual, re.MULTILINE)
    found = subprocess.check_output(command, shell=True, cwd=project.root / "data/old", text=True)
    assert sorted(found.splitlines()) == ["hiding/a/b", "hiding/a/c/d e"]


@pytest.mark.full
def test_a_bucket_that_was_copied_can_be_declared_later(project):
    source, _ = pair(project, "later")
    source.create().put("key", b"kept")
    migrate(project, "later")
    project.tenants["new"]["buckets"]["later"] = {}
    project.tenants["new"]["users"] = {"app": {"read": ["later"]}}
    project.deploy("-t", "new")
    assert Bucket(project.credentials("new", "--user", "app"), "later").get("key") == b"kept"


@pytest.mark.full
def test_refusals(project, monkeypatch):
    source, copy = pair(project, "small")
    source.create().put("big", bytes(2 * MIB))
    assert "would hold 2 MiB, more than its 1 MiB" in migrate(project, "small", code=2).err
    assert copy.keys() == []
    assert "has no bucket absent" in migrate(project, "absent", code=2).err
    assert "reserved" in migrate(project, "s3fleet-probe", code=2).err
    keys = project.keys["new"]
    for way, words in {
        ("old", "old"): "the same tenant",
        ("old", "nwe"): "no tenant nwe",
        ("old", keys["endpoint"]): "must be a tenant",
        (keys["endpoint"], "new"): "AWS_ACCESS_KEY_ID: it is not set",
        (keys["endpoint"] + "/small", "new"): "choose buckets with --bucket",
        (keys["endpoint"].replace("//", "//id:hunter2@"), "new"): "the URL holds keys",
    }.items():
        result = migrate(project, "small", way=way, code=2)
        assert words in result.err and "hunter2" not in result.text
    use_keys(monkeypatch, keys)
    itself, trust = (keys["endpoint"], "new"), ("--ca-bundle", keys["ca_bundle"])
    assert "is new itself" in migrate(project, "small", *trust, way=itself, code=2).err
    assert "certificate rejected" in migrate(project, "small", way=itself, code=1).err


@pytest.mark.full
def test_ten_thousand_objects_arrive_identical_across_a_kill(project):
    source, copy = pair(project, "many")
    source.create().fill(9_998)
    source.put_parts("0 early", [5 * MIB, 9 * MIB, 7 * MIB, 3])
    source.put_parts("z late", [6 * MIB, 5 * MIB])
    before = on_disk(project, "many")

    with project.start("migrate", "old", "new", "--bucket", "many", "--yes") as process:
        try:
            eventually(
                lambda: (
                    "many" in bucket_names(copy) and copy.s3.list_objects_v2(Bucket="many")["IsTruncated"]
                ),
                seconds=300,
            )
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL

    counts = migrate(project, "many").counts
    assert 1000 <= counts["same"] < 10_000
    assert (counts["same"] + counts["copied"], counts["verified"]) == (10_000, 10_000)
    expected = source.contents()
    assert len(expected) == 10_000 and copy.contents() == expected
    assert not copy.uploads("0 early") and not copy.uploads("z late")
    assert on_disk(project, "many") == before


@pytest.mark.parametrize("expired", [3, pytest.param(2400, marks=pytest.mark.full)])
def test_expired_objects_hide_no_others_and_are_no_change(project, expired):
    source, copy = pair(project, f"expired{expired}")
    live = [f"live/{number:02}" for number in range(50)]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for key in (*(f"expired/{number}" for number in range(expired)), *live):
            archive.addfile(tarfile.TarInfo(key))
    source.create().put("all.tar", packed.getvalue(), {"x-amz-meta-snowball-auto-extract": "true"})
    rule = {"Status": "Enabled", "Filter": {"Prefix": "expired/"}, "Expiration": {"Date": "2020-01-01"}}
    source.s3.put_bucket_lifecycle_configuration(Bucket=source.name, LifecycleConfiguration={"Rules": [rule]})
    counts = migrate(project, source.name).counts
    counts.pop("expired", None)  # the server is deleting them meanwhile
    assert counts == dict.fromkeys(("source", "new", "copied", "verified"), 50)
    assert copy.keys() == live


def test_the_keys_that_are_called_unfit_are_those_that_minio_refuses(project):
    bucket, can = Bucket(project.keys["old"], "edges").create(), engine_named("minio").capabilities
    deep = "/".join(["d" * 200] * 5)
    for key in (
        *("m" * length + "/" for length in (246, 247, 250)),
        *("f" * 255, "f" * 256, "p" * 255 + "/a/"),
        *(f"{deep}/{'x' * length}/" for length in (10, 11, 18, 19)),
    ):
        try:
            bucket.put(key, b"")
            taken = key in bucket.keys()  # noqa: SIM118 - no dict
        except ClientError:
            taken = False
        assert key_fits(key, can) == taken, (len(key), key)
