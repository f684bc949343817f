"""What the front of a MinIO node decides while peers or drives are away."""

from contextlib import nullcontext

import pytest

from playbooks.files.s3fleet_front.minio_isolation import _renew_lease, could_write
from playbooks.files.s3fleet_front.minio_quorum import lacks_own_first_drive
from playbooks.files.s3fleet_front.request import Refused, Request
from tests.checking import rules, subrequest

THREE, FOUR, FIFTEEN = ({"sets": [[None] * size]} for size in (3, 4, 15))
TWO_SETS = {"sets": [[None] * 4] * 2}


@pytest.mark.parametrize(
    ("pools", "unreachable", "expected"),
    [
        ([THREE], {}, False),
        ([THREE], {(0, 0): 1}, False),
        ([THREE], {(0, 0): 2}, True),
        ([FOUR], {(0, 0): 2}, False),
        ([FOUR], {(0, 0): 3}, True),
        ([FIFTEEN], {(0, 0): 7}, False),
        ([FIFTEEN], {(0, 0): 8}, True),  # settings have the greatest parity, whatever objects have
        ([TWO_SETS], {(0, 0): 2, (0, 1): 2}, False),
        ([TWO_SETS], {(0, 1): 3}, True),
        ([THREE, THREE], {(1, 0): 3}, False),
        ([THREE, THREE], {(0, 0): 2, (1, 0): 3}, True),
        ([FOUR, FOUR], {(0, 0): 2, (1, 0): 3}, True),
    ],
)
def test_only_peers_that_could_write_by_themselves_count(pools, unreachable, expected):
    slots = [(*members, place) for members, count in unreachable.items() for place in range(count)]
    assert could_write(pools, slots) == expected


@pytest.mark.parametrize(
    ("away", "method", "target", "is_refused"),
    [
        ("a1", "PUT", "/vault/key?legal-hold", True),
        ("b1", "PUT", "/vault/key?versionId=1&r%65tention=", True),
        ("a2", "PUT", "/vault/key?legal-hold", False),
        ("a1", "GET", "/vault/key?retention", False),
        ("a1", "PUT", "/vault/key?tagging", False),
        ("a1", "PUT", "/vault/key", False),
    ],
)
def test_a_lone_server_changes_no_lock_without_the_first_drive_of_a_set(
    tmp_path, away, method, target, is_refused
):
    sets = [["a1", "a2"], ["b1", "b2"]]
    for drive in {*sets[0], *sets[1]} - {away}:
        (tmp_path / drive / ".minio.sys").mkdir(parents=True)
        (tmp_path / drive / ".minio.sys/format.json").touch()
    pools = [{"sets": [[str(tmp_path / drive) for drive in drives] for drives in sets]}]
    check = rules(lacks_first_drive=lambda: lacks_own_first_drive(pools))
    with pytest.raises(Refused, match="must record") if is_refused else nullcontext():
        check(Request(subrequest(method, target)))


def test_a_lease_that_cannot_be_renewed_is_logged(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    _renew_lease(1000)
    assert "clients get 503" in capsys.readouterr().err
