"""What a later release stored on a host is refused, and left as it is."""

import json
from dataclasses import asdict

import pytest

from playbooks.module_utils.s3fleet_host import dispatch, drives, files, lease, machine, mounts
from playbooks.module_utils.s3fleet_host.accounts import find
from playbooks.module_utils.s3fleet_host.formats import NewerFormat
from playbooks.module_utils.s3fleet_host.manifest import Work
from playbooks.module_utils.s3fleet_host.site import Site

NEWER = '{"version": 3, "of": "another shape"}'
LEASE = {"token": "ann", "holder": "ann@desk", "ttl": 1000}
MANIFEST = {"tenant": "a", "layout": {"id": "id-a"}, "mounts": {}, "directories": ["/data"]}


@pytest.fixture
def site(tmp_path):
    return Site("prod", str(tmp_path.resolve()))


def ask(site, op, **request):
    return dispatch.handle({"op": op, **asdict(site), **request})


@pytest.mark.parametrize(
    ("place", "op"),
    [
        ("/etc/s3fleet/prod/a/manifest.json", "observe"),
        ("/etc/s3fleet/other/a/manifest.json", "observe"),
        ("/run/s3fleet/leases/prod.json", "observe"),
        ("/run/s3fleet/leases/prod.json", "acquire"),
        ("/var/lib/s3fleet/prod/history.jsonl", "history"),
    ],
)
def test_a_newer_record_stops_the_request(site, place, op):
    files.write(site.path(place), NEWER, 0o600)
    assert ask(site, op, directories=[], lease=LEASE, dead_tokens=[]) == {
        "kind": "newer",
        "error": {
            "problem": f"{site.path(place)} was written by a newer s3fleet",
            "fix": "upgrade s3fleet on this controller",
        },
    }
    assert site.path(place).read_text() == NEWER


def test_another_fleets_newer_lease_counts_as_held(site):
    files.write(site.leases / "other.json", NEWER, 0o600)
    assert lease.held_by_another_fleet(site)


def test_a_newer_mark_closes_only_its_own_directory(site):
    mark = site.path("/data") / drives.MARK
    files.write(mark, NEWER, 0o644)
    seen = ask(site, "observe", directories=["/data", "/other"])["directories"]
    assert "newer s3fleet" in seen["/data"]["fault"]
    assert "fault" not in seen["/other"]
    work = Work(site, "a", {}, MANIFEST, find(site, ""))
    with pytest.raises(NewerFormat):
        drives.claim(work, {"claim": {"/data": "main/1/1"}})
    with pytest.raises(NewerFormat):
        drives.purge(work, {"purge": ["/data"]})
    assert mark.read_text() == NEWER
    assert drives.inspect(site, "/data", mounts.Mounts(), {}, None)["fault_fix"].startswith("upgrade s3fleet")


def test_leases_and_history_carry_their_version(site):
    assert lease.acquire(site, LEASE, []) is None
    ask(site, "record", token="ann", machine=machine.identity(), verified={}, history=[{"run": "ann"}])
    assert json.loads((site.leases / "prod.json").read_text()) == {**LEASE, "version": 2}
    assert "version" not in lease.current(site)
    with site.history.open("a") as stream:
        stream.write('\n7\n{"run": "cut sh')
    assert ask(site, "history") == {"entries": [{"run": "ann", "version": 2}]}
