"""The fronts' arithmetic of free space. tests/e2e/test_full_drives.py has real servers on real drives."""

import hashlib
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.model import health
from orchestrator.planning.checks.drives import is_full
from playbooks.files.s3fleet_front.garage_drives import set_aside_stumps
from playbooks.files.s3fleet_front.garage_room import GarageRoom, Report, Upload
from playbooks.files.s3fleet_front.lingering import Head
from playbooks.files.s3fleet_front.minio_room import MinioRoom
from playbooks.files.s3fleet_front.polling import Poll
from playbooks.files.s3fleet_front.request import Refused
from playbooks.files.s3fleet_front.reserve import Drive, Reserve

MIB = 2**20
RESERVE = Reserve(**health.RESERVE)


def drive(free, inodes=None):
    """Its reserve is 100 MiB."""
    return Drive(10_000 * MIB, free * MIB, inodes)


def passes(step, *arguments):
    try:
        step(*arguments)
    except Refused as refusal:
        assert refusal.status == 507
        return False
    return True


@given(st.integers(1, 2**45), st.floats(0, 0.03), st.integers(0, 32 * MIB))
def test_status_and_the_fronts_call_the_same_drives_full(total, share, more):
    free = int(total * share) + more
    assert RESERVE.is_full(Drive(total, free, None)) == is_full(total, free)


def down():
    raise OSError


@pytest.mark.parametrize(
    ("peer", "size", "fits"),
    [
        (lambda: Report([drive(101)], 0, False), 2, True),
        (lambda: Report([drive(5000), drive(100)], 0, False), 0, False),
        (lambda: Report([drive(5000, inodes=999)], 0, False), 0, False),
        (lambda: Report([drive(150)], 0, False), 100, False),
        (lambda: Report([drive(150), drive(150)], 0, False), 100, True),
        (lambda: Report([drive(150)], 100 * MIB, False), 2, False),
        (lambda: Report([drive(5000)], 0, True), 2, False),
        (lambda: Report([], 0, False), 2, True),
        (down, 2, True),
    ],
    ids=["room", "one full", "inodes", "too large", "spread", "in flight", "damaged", "drained", "down"],
)
def test_garage_needs_room_on_each_peer(peer, size, fits):
    room = GarageRoom(RESERVE, lambda: ([drive(5000)], False), [peer])
    assert passes(Upload(room, size * MIB).begin) == fits


def test_garage_counts_bytes_that_have_arrived_and_not_those_announced():
    room = GarageRoom(RESERVE, lambda: ([drive(101)], False), [])
    uploads = [Upload(room, 40 * MIB) for _ in range(8)]
    assert all(passes(upload.begin) for upload in uploads)
    assert [passes(upload.passes, 7 * MIB) for upload in uploads] == [True] * 6 + [False] * 2
    for upload in uploads:
        upload.end()
    assert room.report().in_flight == 0


def test_garages_success_is_withheld_if_a_peer_has_run_out_meanwhile():
    drives = [drive(5000)]
    upload = Upload(GarageRoom(RESERVE, lambda: ([], False), [lambda: Report(drives[:], 0, False)]), MIB)
    upload.begin()
    assert passes(upload.confirm)
    drives[0] = drive(0)
    assert not passes(upload.confirm)


def test_nobody_waits_for_a_frozen_peer_beyond_its_time():
    thawed = threading.Event()
    poll = Poll(thawed.wait, patience=0.01)
    assert poll.answer(0) is None
    thawed.set()


@pytest.mark.parametrize(
    ("request_line", "header", "is_upload"),
    [
        ("PUT /files/key", "", True),
        ("PUT /files%2Fkey", "", True),
        ("PUT /key", "Host: files.S3.test:9000", True),
        ("POST /files", "Content-Type: Multipart/Form-Data; boundary=x", True),
        ("POST /files/key?uploads", "", True),
        ("PUT /files?lifecycle", "Host: s3.test", False),
        ("PUT /", "Host: files.s3.test", False),
        ("POST /files?delete", "", False),
        ("POST /files/key?uploadId=1", "", False),
        ("DELETE /files/key", "", False),
    ],
)
def test_which_requests_to_garage_are_uploads(request_line, header, is_upload):
    assert Head(f"{request_line} HTTP/1.1\r\n{header}\r\n\r\n".encode(), "s3.test").is_upload == is_upload


def test_only_blocks_that_were_cut_short_are_set_aside(tmp_path):
    (folder := tmp_path / "ab/cd").mkdir(parents=True)
    plain = bytes(8192)
    # One raw block and a checksum, 8,192 bytes in all.
    frame = b"\x28\xb5\x2f\xfd\x04\x48" + (8179 << 3 | 1).to_bytes(3, "little") + bytes(8179 + 4)
    whole = {hashlib.blake2b(plain).hexdigest()[:64]: plain, "1" * 64 + ".zst": frame, "other": b""}
    stumps = {"2" * 64: plain[:4096], "3" * 64 + ".zst": frame[:4096], "4" * 64 + ".zst": b""}
    for name, content in (whole | stumps).items():
        (folder / name).write_bytes(content)
    assert set_aside_stumps(tmp_path, 0) == 3
    assert {path.name for path in folder.iterdir()} == {*whole, *(f"{name}.corrupted" for name in stumps)}


def minio(*pools):
    """Each pool is one set of four drives on other nodes. None is a drive that is offline."""
    shape = {"sets": [[None] * 4], "data_drives": 2, "write_quorum": 3}
    report = {
        (pool, 0, slot): drive(free)
        for pool, drives in enumerate(pools)
        for slot, free in enumerate(drives)
        if free is not None
    }
    return MinioRoom({"reserve": health.RESERVE, "pools": [shape] * len(pools)}, lambda: report)


@pytest.mark.parametrize(
    ("pools", "size", "fits"),
    [
        ([[0, 150, 150, 150]], 199, True),
        ([[0, 150, 150, 900]], 200, False),
        ([[100, 100, 900, 900]], 0, False),
        ([[None, 100, 900, 900]], 0, False),
        ([[None, None, 900, 900]], 1, True),
        ([[0] * 4, [900] * 4], 1, True),
    ],
)
def test_minio_needs_a_write_quorum_of_drives_with_room(pools, size, fits):
    assert passes(minio(*pools).admit, size * MIB, lambda: True) == fits


@pytest.mark.parametrize("signed", [True, False])
def test_minio_counts_large_signed_uploads_in_flight_against_large_ones_only(signed):
    room = minio([150] * 4)
    room.admit(199 * MIB, lambda: signed)
    assert passes(room.admit, 100 * MIB, lambda: True) != signed
    assert passes(room.admit, 2 * MIB, lambda: True)
