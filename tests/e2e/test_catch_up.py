"""What a roll heals after each node, on one real server that runs for a while without one of its drives."""

import os
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock

import pytest

from orchestrator.engines.minio.admin import heal
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Heal
from orchestrator.model.stored import SECOND
from orchestrator.platforms.base import Proof
from orchestrator.probes import catch_up, drive_search, stale_copies
from orchestrator.probes.probe import Probe
from orchestrator.probes.stale_copies import next_to_replace
from orchestrator.rollout import steps
from playbooks.module_utils.s3fleet_host import lease, machine
from playbooks.module_utils.s3fleet_host.site import Site
from tests.binaries import NEW_MINIO, OLD_MINIO
from tests.e2e.test_hidden_keys import hosts_here, in_pods
from tests.minio_server import ADMIN, running_minio, sdk
from tests.missed_writes import LARGE, ODD, TAGS, UNTIL, Writes, uneven

PROOF = Proof("token", {"node1": machine.identity()})
RETAG = {"put_object_tagging": {"Tagging": {"TagSet": TAGS}}}


@pytest.fixture(autouse=True)
def _leased(tmp_path, monkeypatch):
    monkeypatch.setattr(Site, "leases", tmp_path / "leases")
    lease.acquire(Site("test"), {"token": PROOF.token, "holder": "test", "ttl": 1000}, [])


def probe_of(server):
    pool = Pool("main", ("node1",), tuple(map(str, server.drives)), 4)
    layout = Layout("id", "minio", "distributed", (pool,), 2)
    return Probe("acme", layout, {("node1", SERVER): server.client}, hosts_here(), 20, lambda _: None)


def differences(server):
    def files(drive):
        paths = (
            path
            for top in ("[!.]*", ".minio.sys/config", ".minio.sys/buckets")
            for path in drive.glob(f"{top}/**/*")
        )
        return {str(path.relative_to(drive)): path.read_bytes() for path in paths if path.is_file()}

    return uneven([files(drive) for drive in server.drives])


@contextmanager
def without(server, drive):
    server.stop()
    aside = drive.rename(drive.with_suffix(".aside"))
    drive.touch()
    server.start()
    yield
    server.stop()
    drive.unlink()
    aside.rename(drive)
    server.start()


def heal_after_restart(probe, before):
    """Returns the lines that it printed."""
    job, reporter = steps.Job(Mock(), probe, drives=before), Mock()
    steps._heal(job, probe, Heal(after_restart=True), (), reporter, PROOF)
    assert not job.problems and not job.aside
    return [call.args[0] for call in reporter.step.call_args_list]


# The server answers from the first drive, and its heals do not list the last.
@pytest.mark.parametrize(
    ("release", "away"),
    [
        (NEW_MINIO, 0),
        pytest.param(NEW_MINIO, 2, marks=pytest.mark.full),
        pytest.param(NEW_MINIO, 3, marks=pytest.mark.full),
        pytest.param(OLD_MINIO, 0, marks=pytest.mark.full),
    ],
)
def test_a_drive_gets_every_kind_of_write_that_it_missed(tmp_path, monkeypatch, release, away):
    monkeypatch.setattr(catch_up, "_IN_FLIGHT", 0)
    monkeypatch.setitem(drive_search._PAGE, "limit", 7)
    monkeypatch.setattr(catch_up, "sample", list)  # a node's drives go together, and here one goes alone
    with running_minio(tmp_path, release, pools=(4,)) as server:
        s3, probe = server.client.s3, probe_of(server)
        writes = Writes(s3, "acme")
        sdk(server.client).user_add("app", "its first secret")
        before = probe.drive_states()
        with without(server, server.drives[away]):
            writes.while_away(s3)
            writes.change_locks(s3)
            sdk(server.client).user_add("app", "its second secret")
        writes.afterwards(s3)
        assert {f"acme-plain/{key}" for key in ("small", "parts", "tagged", "deleted")} <= differences(server)

        by_name = Mock(side_effect=heal._heal_path)
        monkeypatch.setattr(heal, "_heal_path", by_name)
        # The heal of the configuration runs on into the buckets for a moment, and these are small.
        left = []
        last = Mock(
            side_effect=lambda client: (left.extend(differences(server)), heal.heal_configuration(client))
        )
        monkeypatch.setattr(type(ADMIN.path_keys), "heal_configuration", last)
        assert heal_after_restart(probe, before) == []
        assert set(left) - {"acme-plain/a/hidden"} == {".minio.sys/config/iam/users/app/identity.json"}
        assert differences(server) == set()
        paths = [call.args[1] for call in by_name.call_args_list]
        assert "acme-plain/small" in paths and not any("acme-plain/untouched".startswith(p) for p in paths)
        writes.check_served(s3)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("catch-up"), pools=(4,)) as server:
        server.client.s3.create_bucket(Bucket="files")
        yield server


def miss_an_overwrite(server):
    meta = server.drives[1] / "files/key/xl.meta"
    server.client.s3.put_object(Bucket="files", Key="key", Body=b"old")
    old = meta.read_bytes()
    server.client.s3.put_object(Bucket="files", Key="key", Body=b"new")
    meta.write_bytes(old)
    assert differences(server) == {"files/key"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"booted": 0}, "its clock was set"), ({"identity": [0, 0]}, "made anew"), (None, None)],
)
def test_everything_is_healed_when_file_times_cannot_be_trusted(server, change, reason):
    probe = probe_of(server)
    miss_an_overwrite(server)
    future = {"written": time.time_ns() + 100 * SECOND}
    before = change and {drive: state | future | change for drive, state in probe.drive_states().items()}
    printed = heal_after_restart(probe, before)
    assert differences(server) == set()
    assert [reason in line for line in printed] == [True] * bool(reason)


def test_a_heal_of_everything_mends_the_settings_of_buckets_too(server):
    meta = server.drives[1] / ".minio.sys/buckets/files/.metadata.bin/xl.meta"
    old, tags = meta.read_bytes(), [{"Key": "state", "Value": "new"}]
    server.client.s3.put_bucket_tagging(Bucket="files", Tagging={"TagSet": tags})
    meta.write_bytes(old)
    assert differences(server) == {".minio.sys/buckets/files/.metadata.bin"}
    heal_after_restart(probe_of(server), None)
    assert differences(server) == set()
    assert server.client.s3.get_bucket_tagging(Bucket="files")["TagSet"] == tags


def miss_changes(server, bucket, key, changes, **first):
    """On the drive that the server answers from."""
    s3, place = server.client.s3, {"Bucket": bucket, "Key": key}
    s3.put_object(**place, Body=LARGE, **first)
    old = (meta := server.drives[0] / bucket / key / "xl.meta").read_bytes()
    for call, values in changes.items():
        getattr(s3, call)(**place, **values)
    meta.write_bytes(old)


def miss_a_change_of_tags(server, key):
    miss_changes(server, "files", key, RETAG, Tagging="state=old")
    assert differences(server) == {f"files/{key}"}


def test_a_heal_of_everything_mends_tags_too(server):
    miss_a_change_of_tags(server, "tagged")
    heal_after_restart(probe_of(server), None)
    assert differences(server) == set()
    assert server.client.s3.get_object_tagging(Bucket="files", Key="tagged")["TagSet"] == TAGS
    assert server.client.s3.get_object(Bucket="files", Key="tagged")["Body"].read() == LARGE


def test_in_pods_the_tags_holds_and_retention_that_a_drive_missed_are_set_again(server):
    s3, lock = server.client.s3, {"Bucket": "pods"}
    s3.create_bucket(**lock, ObjectLockEnabledForBucket=True)
    hold = {"put_object_legal_hold": {"LegalHold": {"Status": "ON"}}}
    retain = {"put_object_retention": {"Retention": {"Mode": "COMPLIANCE", "RetainUntilDate": UNTIL}}}
    release = {"put_object_retention": {"Retention": {}, "BypassGovernanceRetention": True}}
    miss_changes(server, "pods", "all", RETAG | hold | retain, Tagging="a=b", ObjectLockLegalHoldStatus="OFF")
    miss_changes(
        server, "pods", "released", release, ObjectLockMode="GOVERNANCE", ObjectLockRetainUntilDate=UNTIL
    )
    miss_changes(server, "pods", ODD, {"delete_object_tagging": {}}, Tagging="a=b")
    miss_changes(server, "pods", "all/hidden", hold)
    miss_changes(server, "files", "unversioned", RETAG)
    assert s3.get_object_legal_hold(**lock, Key="all")["LegalHold"] == {"Status": "OFF"}
    assert len(differences(server)) == 5

    heal_after_restart(in_pods(probe_of(server)), None)
    assert differences(server) == set()
    for key in ("all", "all/hidden"):
        assert s3.get_object_legal_hold(**lock, Key=key)["LegalHold"] == {"Status": "ON"}
    assert (
        s3.get_object_retention(**lock, Key="all")["Retention"] == retain["put_object_retention"]["Retention"]
    )
    assert "ObjectLockMode" not in s3.head_object(**lock, Key="released")
    for bucket, key, tags in (("pods", "all", TAGS), ("pods", ODD, []), ("files", "unversioned", TAGS)):
        assert s3.get_object_tagging(Bucket=bucket, Key=key)["TagSet"] == tags


def test_in_pods_a_value_that_a_client_has_changed_since_the_search_stays(server, monkeypatch):
    place, latest = {"Bucket": "files", "Key": "busy"}, [{"Key": "state", "Value": "latest"}]
    miss_a_change_of_tags(server, "busy")
    change = partial(server.client.s3.put_object_tagging, **place, Tagging={"TagSet": latest})
    monkeypatch.setattr(stale_copies, "time", Mock(sleep=lambda _: change()))
    assert in_pods(probe_of(server)).mend_headers(PROOF) is None
    assert server.client.s3.get_object_tagging(**place)["TagSet"] == latest


def test_in_pods_a_value_that_cannot_be_set_again_is_named(server):
    """The first drive alone has a lock that the server will not lift."""
    s3, place = server.client.s3, {"Bucket": "strict", "Key": "key"}
    s3.create_bucket(Bucket="strict", ObjectLockEnabledForBucket=True)
    s3.put_object(**place, ObjectLockMode="GOVERNANCE", ObjectLockRetainUntilDate=UNTIL)
    saved = {meta: meta.read_bytes() for meta in (d / "strict/key/xl.meta" for d in server.drives[1:])}
    lock = {"Retention": {"Mode": "COMPLIANCE", "RetainUntilDate": UNTIL}, "BypassGovernanceRetention": True}
    s3.put_object_retention(**place, **lock)
    for meta, content in saved.items():
        meta.write_bytes(content)
    assert in_pods(probe_of(server)).mend_headers(PROOF).problem.endswith("settings: strict/key")
    s3.put_object_retention(**place, **lock)
    assert in_pods(probe_of(server)).mend_headers(PROOF) is None


def test_a_copy_that_cannot_be_rebuilt_is_put_back_and_named(server):
    miss_a_change_of_tags(server, "rotten")
    metadata = (server.drives[0] / "files/rotten/xl.meta").read_bytes()
    for drive in server.drives[1:3]:
        (part,) = drive.glob("files/rotten/*/part.1")
        part.write_bytes(bytes(part.stat().st_size))
    problem = probe_of(server).mend_headers(PROOF)
    assert problem.problem.endswith("settings: files/rotten")
    assert (server.drives[0] / "files/rotten/xl.meta").read_bytes() == metadata
    assert server.client.s3.get_object(Bucket="files", Key="rotten")["Body"].read() == LARGE
    assert not list(server.drives[0].glob(".minio.sys/tmp/s3fleet-*"))
    server.client.s3.delete_object(Bucket="files", Key="rotten")


def test_a_copy_is_put_back_when_only_some_of_its_versions_heal(server):
    s3, place = server.client.s3, {"Bucket": "history", "Key": "key"}
    s3.create_bucket(Bucket="history", ObjectLockEnabledForBucket=True)
    first = s3.put_object(**place, Body=LARGE)["VersionId"]
    for drive in server.drives[1:3]:
        (part,) = drive.glob("history/key/*/part.1")
        part.write_bytes(bytes(part.stat().st_size))
    second = s3.put_object(**place, Body=b"second")["VersionId"]
    old = (meta := server.drives[0] / "history/key/xl.meta").read_bytes()
    s3.put_object_tagging(**place, Tagging={"TagSet": TAGS})
    meta.write_bytes(old)
    assert probe_of(server).mend_headers(PROOF).problem.endswith("settings: history/key")
    assert s3.get_object(**place, VersionId=first)["Body"].read() == LARGE
    for version in (first, second):
        s3.delete_object(**place, VersionId=version)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_clients_change_in_the_same_instant_stays(server, monkeypatch, moment):
    probe, s3, latest = probe_of(server), server.client.s3, [{"Key": "state", "Value": "latest"}]
    before, set_aside = probe.drive_states(), probe.hosts.set_aside
    miss_a_change_of_tags(server, moment)

    def with_a_change(*arguments):
        work = [
            lambda: s3.put_object_tagging(Bucket="files", Key=moment, Tagging={"TagSet": latest}),
            lambda: set_aside(*arguments),
        ]
        for each in work if moment == "before" else reversed(work):
            each()

    monkeypatch.setattr(probe.hosts, "set_aside", with_a_change)
    assert heal_after_restart(probe, before) == []
    assert differences(server) == set()
    assert s3.get_object_tagging(Bucket="files", Key=moment)["TagSet"] == latest


def test_a_node_that_started_without_a_buckets_settings_loads_them(server):
    s3, names = server.client.s3, ".minio.sys/buckets/kept/.metadata.bin/xl.meta"
    s3.create_bucket(Bucket="kept", ObjectLockEnabledForBucket=True)
    server.stop()
    saved = {drive / names: (drive / names).read_bytes() for drive in server.drives}
    for path in saved:
        path.unlink()
    server.start()
    assert "Status" not in s3.get_bucket_versioning(Bucket="kept")
    for path, content in saved.items():
        path.write_bytes(content)
    heal_after_restart(probe_of(server), None)
    assert s3.get_bucket_versioning(Bucket="kept")["Status"] == "Enabled"


def test_everything_is_healed_when_heals_by_name_take_too_long(server, monkeypatch):
    monkeypatch.setattr(catch_up, "_LEAST_SECONDS", -100)
    probe = probe_of(server)
    before = probe.drive_states()
    miss_an_overwrite(server)
    assert heal_after_restart(probe, before) == ["healing every object: 1 object did not heal by name"]
    assert differences(server) == set()


def test_everything_is_healed_when_a_host_cannot_search(server, monkeypatch):
    probe = probe_of(server)
    before = probe.drive_states()
    miss_an_overwrite(server)
    monkeypatch.setattr(os, "lstat", Mock(side_effect=OSError(5, "Input/output error")))
    with pytest.raises(catch_up.Incomplete, match="Input/output error"):
        probe.catch_up(before, before, PROOF)


@pytest.mark.parametrize(("hosts", "drives"), [(4, 1), (4, 4), (3, 3), (5, 2), (2, 8), (16, 1)])
def test_every_host_and_every_quorum_has_a_drive_that_is_walked(hosts, drives):
    [members] = Pool(
        "main", tuple(map(str, range(hosts))), tuple(map(str, range(drives))), hosts * drives
    ).sets
    walked = catch_up.sample(members)
    assert {host for host, _ in walked} == {host for host, _ in members}
    assert 2 * len(set(walked)) >= len(members) and set(walked) <= set(members)


def copy(tags="new", lacking=(), data_shards=2, modified=1, id="null"):
    fields = {"headers": {"tags": tags}, "lacking": lacking, "data_shards": data_shards}
    return [{"id": id, "modified": modified, **fields}]


NEW, OLD = copy(), copy("old")


@pytest.mark.parametrize(
    ("copies", "chosen"),
    [
        ([OLD, NEW, NEW, NEW], [0]),
        ([NEW, OLD, NEW, OLD, NEW, NEW], [1]),  # one at a time
        ([OLD, OLD, NEW, NEW, NEW, NEW], [0, 1]),  # or the heal would copy the second
        ([NEW, copy(modified=0), NEW, copy(modified=0), NEW, NEW], [1, 3]),
        ([NEW + copy(id="2"), OLD + copy(id="2"), NEW + copy("old", id="2"), NEW + copy(id="2")], [1]),
        ([NEW, NEW, NEW, []], []),
        ([OLD, OLD, NEW, NEW], []),  # no majority
        ([OLD, NEW, NEW, None], []),
        ([OLD, copy(lacking=["part.1"]), copy(lacking=["part.1"]), NEW], []),
        ([copy("old", data_shards=4), *[copy(data_shards=4)] * 3], []),  # it has no parity
        ([copy(modified=2), NEW, NEW, NEW], []),  # a write is under way
        ([copy(id="2") + OLD, NEW, NEW, NEW], []),
        ([[], [], [], []], []),
    ],
)
def test_a_copy_is_replaced_only_if_the_other_drives_can_rebuild_it(copies, chosen):
    assert next_to_replace(dict(enumerate(copies)), len(copies)) == chosen
