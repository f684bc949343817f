"""`backup`, `restore` and `export` on local tenants of both engines, with the real rclone."""

import json
import os
import random
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import urllib3

from orchestrator.engines.garage.keys import admin_token
from orchestrator.model.keys import Keys
from tests import backups, binaries, manual, prometheus
from tests.backups import MARKER, client, content, current, history
from tests.driver import LocalProject, read_until
from tests.small_drives import small_drives


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """`acme` and `garage` are backed up. `spare` takes restores, and holds the stores that are buckets."""
    folder = tmp_path_factory.mktemp("backup")
    with LocalProject(folder / "project", "27400-27449", tools=backups.tools()) as project:
        project.store = folder / "store"
        project.spec["backup_stores"] = {"disk": {"host": "localhost", "path": str(project.store)}}
        project.spec["defaults"] |= {"backup": {"to": "disk"}, "durability": "relaxed"}
        garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.tenants.update(acme={"buckets": {"site": {}}, "users": {"app": {"read": "site"}}})
        project.tenants.update(spare={"backup": False}, garage=garage)
        project.deploy()
        project.keys = {name: project.credentials(name) for name in project.tenants}
        project.s3 = {name: client(keys) for name, keys in project.keys.items()}
        yield project


@pytest.fixture
def bucket(fleet, request):
    """A new one in `acme`. Afterwards, no tenant has it."""
    name = f"b{random.Random(request.node.name).getrandbits(32):x}"
    fleet.s3["acme"].create_bucket(Bucket=name)
    yield name
    for tenant, s3 in fleet.s3.items():
        if name in [each["Name"] for each in s3.list_buckets()["Buckets"]]:
            if tenant == "garage":
                for key in current(s3, name):
                    s3.delete_object(Bucket=name, Key=key)
            else:
                backups.erase(s3, name)
            s3.delete_bucket(Bucket=name)


def back_up(fleet, tenant="acme", *more, code=0):
    return fleet.run("backup", tenant, "--json", *more, code=code).json["tenants"][tenant]["backups"][0]


def listed(fleet, tenant="acme"):
    return [
        each["id"]
        for each in fleet.run("backup", tenant, "--list", "--json").json["tenants"][tenant]["backups"]
    ]


def restore(fleet, tenant, *more, code=0):
    return fleet.run("restore", tenant, "--yes", "--json", *more, code=code)


def restored(fleet, tenant, *more):
    return restore(fleet, tenant, *more).json["tenants"][tenant]


def object_files(fleet):
    return set(fleet.store.glob("*/objects/*/*"))


@contextmanager
def backing_up(fleet, tenant, **backup):
    fleet.tenants[tenant]["backup"] = {"to": "disk", **backup}
    try:
        fleet.deploy("-t", tenant)
        yield
    finally:
        del fleet.tenants[tenant]["backup"]
        fleet.deploy("-t", tenant)


def test_a_whole_tenant_comes_back_in_another(fleet, tmp_path):
    acme, spare = fleet.s3["acme"], fleet.s3["spare"]
    acme.create_bucket(Bucket="photos")
    backups.fill_with_history(acme, "photos")
    backups.fill_locked(acme, "records")
    for key in ("a", "a/hidden"):
        acme.put_object(Bucket="site", Key=key, Body=key.encode(), Tagging="k=v")
    public = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": "arn:aws:s3:::site/*",
    }
    acme.put_bucket_policy(Bucket="site", Policy=json.dumps({"Version": "2012-10-17", "Statement": [public]}))
    works = backups.add_identities(fleet.keys["acme"], tmp_path)
    assert "a/hidden" not in current(acme, "site")

    first = back_up(fleet)
    assert first["copied_bytes"] == first["bytes"] > 15 << 20 and first["missing"] == []
    for path in filter(Path.is_file, fleet.store.rglob("*")):
        seen = path.read_bytes() + os.fsencode(path.relative_to(fleet.store))
        assert not any(word in seen for word in (MARKER, b"secret-name", b"photos", b"alice", b"acme"))
    before = object_files(fleet)
    assert back_up(fleet)["copied_bytes"] == 0 and object_files(fleet) == before

    backups.admin_of(fleet.keys["acme"]).user_remove("carol")
    result = restore(fleet, "spare", "--from", "acme")
    for name in ("photos", "records", "site"):
        assert history(spare, name) == history(acme, name)
    assert content(spare, "site", "a/hidden") == content(acme, "site", "a/hidden")
    for ask, name in (("tagging", "photos"), ("versioning", "photos")):
        ours, theirs = (getattr(s3, f"get_bucket_{ask}")(Bucket=name) for s3 in (acme, spare))
        assert {**ours, "ResponseMetadata": 0} == {**theirs, "ResponseMetadata": 0}
    lock = spare.get_object_lock_configuration(Bucket="records")["ObjectLockConfiguration"]
    assert lock["Rule"] == {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 2}}
    with pytest.raises(spare.exceptions.ClientError, match="NoSuchBucketPolicy"):
        spare.get_bucket_policy(Bucket="site")
    assert "no restore opens a bucket" in result.text and "acme had the users app" in result.text
    assert backups.who_may_read(fleet.keys["spare"], works) == {**works, "carol": False}
    robot = client({**fleet.keys["spare"], "access_key": "robot", "secret_key": "robot-secret"})
    with pytest.raises(robot.exceptions.ClientError, match="AccessDenied"):
        robot.get_object(Bucket="site", Key="a")
    admin = backups.admin_of(fleet.keys["spare"])
    admin.user_enable("carol")
    assert backups.who_may_read(fleet.keys["spare"], ["carol"]) == {"carol": True}
    assert fleet.credentials("acme", "--user", "app")["access_key"] not in admin.user_list()

    again = restored(fleet, "spare", "--from", "acme")
    assert (again["objects"], again["identities"], again["newer"]["count"]) == (0, {}, 0)
    admin.user_remove("alice")
    admin.delete_service_account("robot")
    restore(fleet, "spare", "--from", "acme")
    assert backups.who_may_read(fleet.keys["spare"], ["alice", "robot"]) == {"alice": False, "robot": False}


def test_deleted_versions_and_objects_come_back_and_newer_ones_stay(fleet, bucket):
    s3 = fleet.s3["acme"]
    backups.fill_with_history(s3, bucket)
    before, moment = history(s3, bucket), back_up(fleet)["time"]
    s3.delete_object(Bucket=bucket, Key="parts")
    for key, version in before:
        if key in ("doc", "gone"):
            s3.delete_object(Bucket=bucket, Key=key, VersionId=version)
    back_up(fleet)
    assert restored(fleet, "acme", "--bucket", bucket, "--at", moment, "--prefix", "do")["objects"] == 1
    assert restored(fleet, "acme", "--bucket", bucket, "--at", moment)["objects"] == 2
    assert history(s3, bucket) == before

    was = content(s3, bucket, "doc")
    newer = s3.put_object(Bucket=bucket, Key="doc", Body=b"newer")["VersionId"]
    kept = restore(fleet, "acme", "--bucket", bucket, "--at", moment)
    assert "--overwrite" in kept.err and s3.get_object(Bucket=bucket, Key="doc")["Body"].read() == b"newer"
    for objects in (1, 0):
        assert (
            restored(fleet, "acme", "--bucket", bucket, "--at", moment, "--overwrite")["objects"] == objects
        )
    assert content(s3, bucket, "doc") == was and ("doc", newer) in history(s3, bucket)


def test_a_change_of_tags_is_taken_without_the_bytes_and_a_deleted_bucket_comes_back(fleet, bucket):
    s3 = fleet.s3["acme"]
    backups.fill_plainly(s3, bucket)
    back_up(fleet)
    for key in ("parts", "empty"):
        s3.put_object_tagging(Bucket=bucket, Key=key, Tagging={"TagSet": [{"Key": "new", "Value": "1"}]})
    before, good = history(s3, bucket), back_up(fleet)
    assert good["copied_bytes"] == 0
    backups.erase(s3, bucket)
    s3.delete_bucket(Bucket=bucket)
    back_up(fleet)
    assert f"--at {good['id']}" in restore(fleet, "acme", "--bucket", bucket, code=2).err
    unasked = fleet.run("restore", "acme", "--bucket", bucket, "--at", good["id"], code=2)
    assert f"buckets to create: {bucket}" in unasked.text and "--yes" in unasked.err
    restore(fleet, "acme", "--bucket", bucket, "--at", good["id"])
    assert history(s3, bucket) == before


def test_the_rule_that_may_have_emptied_a_bucket_comes_back_disabled_and_junk_stops_nothing(fleet, bucket):
    s3, rule = fleet.s3["acme"], {"ID": "oops", "Status": "Enabled", "Filter": {}, "Expiration": {"Days": 1}}
    s3.put_object(Bucket=bucket, Key="k", Body=b"k")
    s3.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration={"Rules": [rule]})
    junk = [
        runs / f"{name}.bin"
        for runs in fleet.store.glob("*/runs")
        for name in ("99999999T999999Z", "29990101T000000Z")
    ]
    for path in junk:
        path.write_text("junk")
    assert back_up(fleet)["id"] < "2999"
    s3.delete_object(Bucket=bucket, Key="k")
    s3.delete_bucket_lifecycle(Bucket=bucket)
    for tenant, status in (("acme", "Disabled"), ("spare", "Enabled")):
        assert "lifecycle rules come back" in restore(fleet, tenant, "--from", "acme", "--bucket", bucket).err
        assert (
            fleet.s3[tenant].get_bucket_lifecycle_configuration(Bucket=bucket)["Rules"][0]["Status"] == status
        )
    for path in junk:
        path.unlink()


def test_garages_own_keys_come_back_with_their_grants_unless_those_were_revoked(fleet):
    def ask(tenant, endpoint, body):
        keys = fleet.credentials(tenant)
        token = {"Authorization": f"Bearer {admin_token(Keys(keys['access_key'], keys['secret_key']))}"}
        reply = urllib3.PoolManager(ca_certs=keys["ca_bundle"]).request(
            "POST", f"{keys['endpoint']}/_garage/v2/{endpoint}", json=body, headers=token
        )
        assert reply.status == 200, reply.data
        return reply.json()

    garage = fleet.tenants["garage"]
    fleet.tenants.update(one={**garage}, two={**garage, "backup": False})
    fleet.deploy("-t", "one", "-t", "two")
    bucket = ask("one", "CreateBucket", {"globalAlias": "shared"})["id"]
    made = [ask("one", "CreateKey", {"name": name}) for name in ("kept", "narrowed")]
    assert "bucket shared: root may not read it" in fleet.run("backup", "one", code=1).err
    grants = [
        {"bucketId": bucket, "accessKeyId": key, "permissions": {"read": True, "write": True, "owner": True}}
        for key in (fleet.credentials("one")["access_key"], *(each["accessKeyId"] for each in made))
    ]
    for grant in grants:
        ask("one", "AllowBucketKey", grant)
    back_up(fleet, "one")
    ask("one", "DenyBucketKey", grants[-1])
    assert restored(fleet, "two", "--from", "one")["identities"] == {"keys": 2}
    kept, narrowed = (
        client(
            {
                **fleet.credentials("two"),
                "access_key": key["accessKeyId"],
                "secret_key": key["secretAccessKey"],
            }
        )
        for key in made
    )
    kept.put_object(Bucket="shared", Key="k", Body=b"k")
    with pytest.raises(narrowed.exceptions.ClientError, match="AccessDenied"):
        narrowed.list_objects_v2(Bucket="shared")


def test_each_engine_takes_the_others_backups_and_names_what_it_cannot_hold(fleet, bucket):
    acme, garage, spare = (fleet.s3[name] for name in ("acme", "garage", "spare"))
    backups.fill_with_history(acme, bucket)
    back_up(fleet)
    refused = restore(fleet, "garage", "--from", "acme", "--bucket", bucket, code=2)
    assert "leave behind: history, tags, settings" in refused.err and not garage.list_buckets()["Buckets"][1:]
    restore(fleet, "garage", "--from", "acme", "--bucket", bucket, "--leave-behind")
    before = current(garage, bucket)
    assert before == {key: {**found, "tags": []} for key, found in current(acme, bucket).items()}

    garage.put_object(Bucket=bucket, Key="a//b", Body=b"no path")
    back_up(fleet, "garage")
    garage.delete_object(Bucket=bucket, Key="parts")
    garage.put_object(Bucket=bucket, Key="doc", Body=b"newer")
    assert restored(fleet, "garage")["newer"]["examples"] == [f"{bucket}/doc"]
    assert garage.get_object(Bucket=bucket, Key="doc")["Body"].read() == b"newer"
    assert restored(fleet, "garage", "--overwrite")["objects"] == 1
    assert {key: found for key, found in current(garage, bucket).items() if key != "a//b"} == before
    assert "a//b" in restore(fleet, "spare", "--from", "garage", code=2).text
    restore(fleet, "spare", "--from", "garage", "--leave-behind")
    assert current(spare, bucket) == before


def test_what_cannot_be_read_fails_by_name_and_shows_in_status(fleet, bucket):
    s3 = fleet.s3["acme"]
    s3.put_object(
        Bucket=bucket, Key="sealed", Body=b"x", SSECustomerAlgorithm="AES256", SSECustomerKey="k" * 32
    )
    s3.put_object(Bucket=bucket, Key="plain", Body=b"plain")
    failed = fleet.run("backup", "acme", code=1)
    assert f"{bucket}/sealed" in failed.err and "incomplete" in failed.text
    status = fleet.run("status", "-t", "acme", "--json").json["tenants"]["acme"]
    assert status["backup"]["state"] == "failed" and f"{bucket}/sealed" in status["warnings"][-1]
    assert "unsaved" in restore(fleet, "spare", "--from", "acme", "--bucket", bucket, code=2).err
    s3.delete_object(Bucket=bucket, Key="sealed")
    taken = back_up(fleet)
    status = fleet.run("status", "-t", "acme", "--json").json["tenants"]["acme"]
    assert (status["backup"]["state"], status["backup"]["id"]) == ("ok", taken["id"])
    assert "BACKUP" in fleet.run("status", "-t", "acme").out


@pytest.mark.full
def test_status_and_prometheus_tell_of_a_backup_that_is_late_or_failed(fleet, tmp_path):
    store = fleet.spec["backup_stores"]["disk"]
    with backing_up(fleet, "garage", every="10s"):
        began = time.monotonic()
        back_up(fleet, "garage")
        fleet.run("metrics-config", "--out", tmp_path, "-t", "garage")
        with prometheus.running(tmp_path) as server:
            server.wait_for("s3fleet_backup_failed == 0")
            assert time.monotonic() > began + 20 or not server.query('ALERTS{alertname=~"S3Backup.*"}')
            store["path"] = "/dev/null/store"
            fleet.save()
            assert "store disk" in fleet.run("backup", "garage", code=1).err
            store["path"] = str(fleet.store)
            server.wait_for('ALERTS{tenant="garage", alertname=~"S3BackupLate|S3BackupFailed"}', 2)
        said = fleet.run("status", "-t", "garage").err
    assert "backup is late" in said and "last backup failed" in said


@pytest.mark.parametrize("damage", ["flipped", "cut", "deleted", "swapped"])
def test_a_damaged_store_is_found_restores_no_wrong_byte_and_is_repaired(fleet, damage):
    s3, bucket = fleet.s3["garage"], f"damage-{damage}"
    s3.create_bucket(Bucket=bucket)
    before, bodies = object_files(fleet), {key: os.urandom(600_000) for key in ("one", "two")}
    for key, body in bodies.items():
        s3.put_object(Bucket=bucket, Key=key, Body=body)
    back_up(fleet, "garage")
    victim, other = object_files(fleet) - before
    data = victim.read_bytes()
    worse = {
        "flipped": data[:-1] + bytes([data[-1] ^ 1]),
        "cut": data[:70_000],
        "swapped": other.read_bytes(),
    }
    victim.write_bytes(worse[damage]) if damage in worse else victim.unlink()
    found = fleet.run("backup", "garage", "--verify", code=1)
    assert victim.stem in found.err and "--repair" in found.err
    restore(fleet, "spare", "--from", "garage", "--bucket", bucket, code=1)
    (sound,) = current(fleet.s3["spare"], bucket)
    assert fleet.s3["spare"].get_object(Bucket=bucket, Key=sound)["Body"].read() == bodies[sound]
    assert back_up(fleet, "garage", "--repair")["copied_bytes"] == 600_000
    assert "is whole" in fleet.run("backup", "garage", "--verify").text
    for key in bodies:
        s3.delete_object(Bucket=bucket, Key=key)
    s3.delete_bucket(Bucket=bucket)


def test_old_backups_and_their_files_go_but_never_the_newest_whole_one(fleet, bucket):
    s3, before = fleet.s3["acme"], object_files(fleet)
    s3.put_object(Bucket=bucket, Key="old", Body=b"old")
    back_up(fleet)
    (old,) = object_files(fleet) - before
    s3.delete_object(Bucket=bucket, Key="old")
    good = back_up(fleet)["id"]
    s3.put_object(
        Bucket=bucket, Key="sealed", Body=b"x", SSECustomerAlgorithm="AES256", SSECustomerKey="k" * 32
    )
    with backing_up(fleet, "acme", keep="1s"):
        time.sleep(1)
        incomplete = back_up(fleet, code=1)["id"]
    s3.delete_object(Bucket=bucket, Key="sealed")
    assert listed(fleet) == [good, incomplete] and not old.exists()
    fleet.run("backup", "acme", "--verify", "--at", good)


@pytest.mark.full
def test_a_full_store_fails_by_name_and_is_pruned_all_the_same(tmp_path):
    project = LocalProject(tmp_path / "project", "27460-27469", tools=backups.tools())
    project.program = tmp_path / "s3fleet"
    with small_drives([tmp_path / "store"], project.program), project:
        project.spec["backup_stores"] = {"disk": {"host": "localhost", "path": str(tmp_path / "store")}}
        project.tenants["acme"] = {"buckets": {"files": {}}, "backup": {"to": "disk"}}
        project.deploy()
        s3 = client(project.credentials("acme"))
        for _ in range(2):
            s3.put_object(Bucket="files", Key="k", Body=os.urandom(30 << 20))
            back_up(project)
        project.tenants["acme"]["backup"]["keep"] = "1s"
        project.deploy()
        s3.put_object(Bucket="files", Key="k", Body=os.urandom(30 << 20))
        assert "disk space" in project.run("backup", "acme", code=1).err
        project.run("backup", "acme", "--verify")
        assert back_up(project)["copied_bytes"] == 30 << 20


@pytest.mark.parametrize("retention", [True, False], ids=["with a default retention", "without"])
def test_a_locked_bucket_keeps_the_backups_whatever_is_done_with_its_keys(fleet, retention):
    s3, store, name = fleet.s3["garage"], fleet.s3["spare"], f"vault-{retention}".lower()
    store.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    if retention:
        lock = {
            "ObjectLockEnabled": "Enabled",
            "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}},
        }
        store.put_object_lock_configuration(Bucket=name, ObjectLockConfiguration=lock)
    backups.bucket_store(fleet, name, fleet.keys["spare"], name)
    s3.create_bucket(Bucket=f"in-{name}")
    backups.fill_plainly(s3, f"in-{name}")
    before = current(s3, f"in-{name}")
    with backing_up(fleet, "garage", to=name):
        taken = back_up(fleet, "garage")["id"]
        for number, (key, version) in enumerate(history(store, name)):
            with pytest.raises(store.exceptions.ClientError):
                store.delete_object(Bucket=name, Key=key, VersionId=version)
            if number % 3:
                store.put_object(Bucket=name, Key=key, Body=b"ransom" * 20, ChecksumAlgorithm="CRC32")
            if number % 3 != 1:
                store.delete_object(Bucket=name, Key=key)
        for key in before:
            s3.delete_object(Bucket=f"in-{name}", Key=key)
        assert listed(fleet, "garage")[-1] == taken
        restore(fleet, "garage", "--bucket", f"in-{name}")
    assert current(s3, f"in-{name}") == before


def test_backups_take_turns_and_a_killed_one_harms_none(fleet, bucket):
    s3, earlier = fleet.s3["acme"], back_up(fleet)["id"]
    for number in range(40):
        s3.put_object(Bucket=bucket, Key=f"k{number}", Body=os.urandom(500_000))
    before, killed = object_files(fleet), fleet.start("backup", "acme", "--forks", "1")
    while len(object_files(fleet) - before) < 2:
        assert killed.poll() is None
    killed.kill()
    killed.communicate()
    assert listed(fleet)[-1] == earlier
    assert "cut short" in fleet.run("status", "-t", "acme").err
    both = [fleet.start("backup", "acme", "--json") for _ in range(2)]
    taken = [json.loads(each.communicate()[0])["tenants"]["acme"]["backups"][0] for each in both]
    assert (
        0
        == min(each["copied_bytes"] for each in taken)
        < max(each["copied_bytes"] for each in taken)
        < 20_000_000
    )
    assert listed(fleet)[-2:] == sorted(each["id"] for each in taken)

    restoring = fleet.start("restore", "spare", "--from", "acme", "--bucket", bucket, "--yes", "--forks", "1")
    read_until(restoring, "Restoring 40 objects", [])
    while (
        bucket not in str(fleet.s3["spare"].list_buckets())
        or not fleet.s3["spare"].list_objects_v2(Bucket=bucket)["KeyCount"]
    ):
        assert restoring.poll() is None
    restoring.kill()
    restoring.communicate()
    before = history(s3, bucket)
    s3.delete_object(Bucket=bucket, Key="k9")
    back_up(fleet)
    assert 0 < restored(fleet, "spare", "--from", "acme", "--bucket", bucket)["objects"] < 40
    assert history(fleet.s3["spare"], bucket) == before


def test_the_manuals_steps_get_an_object_back_with_rclone_alone(fleet, tmp_path):
    s3 = fleet.s3["acme"]
    if "photos" not in str(s3.list_buckets()):
        s3.create_bucket(Bucket="photos")
    backups.put_in_parts(s3, "photos", "cat.jpg", [5 << 20, 3])
    back_up(fleet)
    (tmp_path / "open-store.sh").write_text(fleet.run("credentials", "acme", "--format", "backup").out)
    (tmp_path / "rclone").symlink_to(binaries.rclone())
    _, reading = manual.blocks_under("docs/backup.md", "With rclone alone")
    env = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path)}
    subprocess.run(["bash", "-euo", "pipefail", "-c", reading.text], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "cat.jpg").read_bytes() == s3.get_object(Bucket="photos", Key="cat.jpg")["Body"].read()


def test_export_loses_no_key_and_stays_in_its_folder(fleet, tmp_path):
    s3, out = fleet.s3["garage"], tmp_path / "deep" / "out"
    keys = [
        "../../escape",
        "a",
        "a/b",
        "a//c",
        "./d",
        "e/",
        "e/f",
        "x" * 300,
        "..",
        "back\\..\\slash",
        "new\nline",
    ]
    keys += ["_catalogue.jsonl", "/".join("z" * 500), "plain/file.txt"]
    s3.create_bucket(Bucket="odd")
    for key in keys:
        s3.put_object(Bucket="odd", Key=key, Body=key.encode(), Metadata={"n": "1"})
    fleet.run("export", "garage", "--out", out)
    lines = [json.loads(line) for line in (out / "_catalogue.jsonl").read_text().splitlines()]
    files = {line["key"]: out / line["file"] for line in lines if line["bucket"] == "odd"}
    assert {key: path.read_bytes() for key, path in files.items()} == {key: key.encode() for key in keys}
    assert all(path.resolve().is_relative_to(out) for path in files.values())
    assert files["plain/file.txt"] == out / "odd/plain/file.txt" and os.listdir(out.parent) == ["out"]
    assert "not an empty folder" in fleet.run("export", "garage", "--out", out, code=2).err


def test_a_store_that_the_tenant_could_reach_or_lose_is_refused(fleet):
    backups.bucket_store(fleet, "own", fleet.keys["acme"], "site")
    fleet.spec["backup_stores"]["inside"] = {"host": "localhost", "path": str(fleet.root / "data")}
    try:
        for store, why in (("own", "holds the keys"), ("own", "own drives"), ("inside", "own drives")):
            fleet.tenants["acme"]["backup"] = {"to": store}
            assert why in fleet.deploy("-t", "acme", code=2).err
    finally:
        del fleet.tenants["acme"]["backup"]
        fleet.save()


def test_a_purged_tenants_backups_are_restored_in_a_new_one_of_any_name(fleet, bucket):
    fleet.s3["acme"].put_object(Bucket=bucket, Key="kept", Body=MARKER)
    taken = back_up(fleet)["id"]
    purged = fleet.run("destroy", "acme", "--purge-data", "--yes")
    assert "acme's backups stay" in purged.text and "fleet.secrets/acme.backup.vault" in purged.text
    acme = fleet.tenants.pop("acme")
    fleet.save()
    restore(fleet, "spare", "--from", "acme", "--bucket", bucket)
    fleet.tenants["acme"] = {**acme, "backup": {"to": "disk", "keep": "1h"}}
    fleet.deploy()
    fleet.s3["acme"] = client(fleet.credentials("acme"))
    back_up(fleet)
    assert f"--at {taken}" in restore(fleet, "acme", code=2).err
    fleet.s3["acme"].put_object(Bucket="site", Key="new", Body=b"a client was quicker")
    back_up(fleet)
    assert f"--at {taken} or" in restore(fleet, "acme", code=2).err
    assert "earlier tenant" in restore(fleet, "acme", "--at", taken, "--bucket", bucket).err
    for name in ("acme", "spare"):
        assert fleet.s3[name].get_object(Bucket=bucket, Key="kept")["Body"].read() == MARKER
