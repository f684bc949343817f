"""Health, drive checks and healing, against real erasure-coded servers."""

import shutil
import threading
from contextlib import closing

import pytest

from orchestrator.engines.minio.admin import heal
from orchestrator.engines.minio.admin.admin import parse_report
from orchestrator.engines.minio.admin.api import call
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.health import DriveReport
from orchestrator.s3.errors import ProbeError
from orchestrator.state.generate import new_keys
from tests.minio_server import ADMIN, RELEASES, eventually, running_minio


@pytest.fixture(scope="module", params=RELEASES)
def server(request, tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("admin"), request.param, pools=(4,)) as server:
        yield server


def fill(server, bucket, count):
    server.client.s3.create_bucket(Bucket=bucket)
    for number in range(count):
        assert server.client.request("PUT", f"/{bucket}/{number}", body=b"data").status == 200


def offline(drives):
    return [DriveReport(None, str(drive), "offline") for drive in drives]


def break_drive(drive):
    drive.rename(drive.with_suffix(".gone"))
    drive.touch()


def no_progress(_):
    pass


def test_a_healthy_server(server):
    assert ADMIN.service(server.client.with_keys(new_keys())) == "read-write"
    assert not ADMIN.safe_to_stop(server.client)  # it is the only node
    assert ADMIN.unseen_drives(server.client, 4) == []
    assert server.client.s3.list_objects_v2(Bucket=PROBE_BUCKET)["KeyCount"] == 0
    drives = ADMIN.report(server.client).drives
    assert [(each.address, each.path, each.state) for each in drives] == [
        (None, str(drive), "ok") for drive in server.drives
    ]
    assert all(0 < each.used_bytes < each.total_bytes for each in drives)


def test_wrong_keys_are_denied(server):
    stranger = server.client.with_keys(new_keys())
    for ask in (ADMIN.report, lambda client: ADMIN.unseen_drives(client, 4)):
        with pytest.raises(ProbeError) as caught:
            ask(stranger)
        assert caught.value.kind == "denied"


def test_fewer_drives_than_expected_is_not_redundant(server):
    with pytest.raises(ProbeError, match="knows 4 of 5 drives"):
        ADMIN.unseen_drives(server.client, 5)


def test_heal_restores_objects_and_configuration(server):
    fill(server, "missed", 20)
    whole, configuration = server.stored("missed"), server.drives[1] / ".minio.sys/config/config.json"
    shutil.rmtree(server.drives[1] / "missed")
    shutil.rmtree(configuration)
    counts = []
    ADMIN.heal(server.client, lambda text: counts.append(int(text.split()[0])))
    assert server.stored("missed") == whole
    assert configuration.exists()
    assert counts == sorted(counts)
    assert counts[-1] >= 20


def test_objects_that_come_and_go_do_not_fail_a_heal(server):
    fill(server, "busy", 30)
    done = threading.Event()

    def churn():
        while not done.is_set():
            for number in range(30):
                server.client.request("DELETE", f"/busy/{number}")
                server.client.request("PUT", f"/busy/{number}", body=b"new")

    writer, counts = threading.Thread(target=churn), []
    writer.start()
    try:
        for _ in range(5):
            ADMIN.heal(server.client, lambda text: counts.append(int(text.split()[0])))
    finally:
        done.set()
        writer.join()
    assert max(counts) >= 29


def test_heal_reports_a_shard_that_it_cannot_write(tmp_path):
    with running_minio(tmp_path, pools=(4,)) as server:
        fill(server, "stuck", 1)
        shutil.rmtree(server.drives[0] / "stuck")
        (server.drives[0] / "stuck").touch()
        with pytest.raises(ProbeError, match=r"heal: could not restore the shards of .* in stuck"):
            ADMIN.heal(server.client, no_progress)


def test_a_heal_that_the_server_forgot_is_not_taken_as_finished(server, monkeypatch):
    start = heal._start

    def start_and_lose(client, path, options):
        token = start(client, path, options)
        heal._stop(client, path)
        return token

    monkeypatch.setattr(heal, "_start", start_and_lose)
    with pytest.raises(ProbeError, match="interrupted"):
        ADMIN.heal(server.client, no_progress)


def test_a_stalled_heal_is_given_up(server, monkeypatch):
    stuck = {"Summary": "running", "StartTime": "2025", "Items": None, "clientToken": "t"}
    monkeypatch.setattr(heal, "call", lambda *_: stuck)
    with pytest.raises(ProbeError, match="no progress"), closing(heal._sequence(None, "", 0)) as polls:
        list(polls)


def test_a_killed_runs_heal_blocks_nothing(tmp_path):
    with running_minio(tmp_path, pools=(4,)) as server:
        fill(server, "large", 1)
        for drive in server.drives:  # a sequence pauses once 1,000 results are unread
            for number in range(1, 1010):
                (drive / f"large/{number}").mkdir()
                (drive / f"large/{number}/xl.meta").hardlink_to(drive / "large/0/xl.meta")
        counts = []
        call(server.client, "POST", "heal/", {}, {"recursive": True})
        assert ADMIN.unseen_drives(server.client, 4) == []
        call(server.client, "POST", "heal/large", {}, {"recursive": True})
        ADMIN.heal(server.client, lambda text: counts.append(int(text.split()[0])))
        assert counts[-1] >= 1010


@pytest.mark.parametrize("release", [RELEASES[0], pytest.param(RELEASES[1], marks=pytest.mark.full)])
def test_case_5_service_follows_the_drives_while_live_stays_200(tmp_path, release):
    with running_minio(tmp_path, release, pools=(4,)) as server:
        break_drive(server.drives[0])
        eventually(lambda: ADMIN.unseen_drives(server.client, 4) == offline(server.drives[:1]))
        states = ["offline", "ok", "ok", "ok"]  # MinIO reports a drive from a cache that lasts a second
        eventually(lambda: [drive.state for drive in ADMIN.report(server.client).drives] == states)
        assert ADMIN.service(server.client) == "read-write"
        ADMIN.heal(server.client, no_progress)  # an offline drive is not heal's to mend
        for drive, service in zip(server.drives[1:], ("read-only", "offline"), strict=False):
            break_drive(drive)
            eventually(lambda service=service: ADMIN.service(server.client) == service)
        assert server.client.request("GET", "/minio/health/live", signed=False).status == 200


@pytest.mark.full
def test_every_set_of_every_pool_is_covered(tmp_path, monkeypatch):
    with running_minio(tmp_path, pools=(4, 18)) as server:
        fill(server, "old", 40)
        broken = [server.drives[0], server.drives[-1]]
        for drive in broken:
            break_drive(drive)
        eventually(lambda: ADMIN.unseen_drives(server.client, 22) == offline(broken))
        monkeypatch.setattr(heal, "_PROBES_PER_DRIVE", 0)  # as when a pool takes no new objects
        assert ADMIN.unseen_drives(server.client, 22) == offline(broken)


def test_one_drive_has_nothing_to_heal(tmp_path):
    with running_minio(tmp_path) as server:
        assert ADMIN.unseen_drives(server.client, 1) == []
        ADMIN.heal(server.client, no_progress)
        server.stop()
        with pytest.raises(ProbeError) as caught:
            ADMIN.service(server.client)
        assert caught.value.kind == "connection"


def test_a_report_of_several_nodes():
    # MinIO cannot run distributed on loopback; this is the shape that its getServerInfo gives.
    info = {
        "usage": {"size": 7},
        "objects": {"count": 2},
        "servers": [
            {"drives": [{"endpoint": "https://b:9001/my%20disk", "state": "offline"}]},
            {"drives": [{"endpoint": "https://[fd00::1]:9001/d", "state": "ok", "healing": True}]},
            {"drives": [{"endpoint": "https://a:9001/d", "state": "ok", "usedspace": 1, "totalspace": 9}]},
            {"state": "initializing"},
        ],
    }
    report = parse_report(info)
    assert (report.stored_bytes, report.objects) == (7, 2)
    assert report.drives == (
        DriveReport("a", "/d", "ok", 1, 9),
        DriveReport("b", "/my disk", "offline"),
        DriveReport("fd00::1", "/d", "healing"),
    )
