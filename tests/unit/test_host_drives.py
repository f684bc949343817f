import json
import os
from pathlib import Path

import pytest

from playbooks.module_utils.s3fleet_host import drives, mounts
from playbooks.module_utils.s3fleet_host.accounts import Account
from playbooks.module_utils.s3fleet_host.manifest import Work
from playbooks.module_utils.s3fleet_host.site import HostProblem, Site

ME = Account(os.geteuid(), os.getegid())


@pytest.fixture
def site(tmp_path):
    return Site("prod", str(tmp_path.resolve()))


@pytest.fixture(autouse=True)
def tables(monkeypatch, tmp_path):
    """Lines of the mount table and of fstab, in place of this machine's, and a folder of units."""
    lines = {"/proc/self/mountinfo": ["20 1 8:1 / / rw - ext4 /dev/sda1 rw"], "/etc/fstab": []}
    read = mounts._lines
    monkeypatch.setattr(mounts, "_lines", lambda path: lines[str(path)] if str(path) in lines else read(path))
    monkeypatch.setattr(mounts, "_UNIT_FOLDERS", (str(tmp_path),))
    return tuple(lines.values())


def manifest(tenant="a"):
    return {"tenant": tenant, "layout": {"id": f"id-{tenant}"}, "mounts": {}}


def claim(site, *directories, tenant="a"):
    work = Work(site, tenant, {}, manifest(tenant), ME)
    drives.claim(work, {"claim": dict.fromkeys(directories, "main/1/1")})


def purge(site, *directories):
    drives.purge(Work(site, "a", {}, manifest()), {"purge": directories})


def put(site, path):
    site.path(path).parent.mkdir(parents=True, exist_ok=True)
    site.path(path).write_text("data")
    return site.path(path)


def test_a_claim_marks_and_closes_the_directory_and_can_be_repeated(site):
    site.path("/d1/lost+found").mkdir(parents=True)
    claim(site, "/d1")
    assert drives.inspect(site, "/d1", mounts.Mounts(), {}, ME)["empty"]
    put(site, "/d1/object").parent.chmod(0o755)
    assert not drives.inspect(site, "/d1", mounts.Mounts(), {}, ME)["owned"]
    claim(site, "/d1")
    found = drives.inspect(site, "/d1", mounts.Mounts(), {}, ME)
    assert found["mark"] == {"fleet": "prod", "tenant": "a", "id": "id-a", "slot": "main/1/1"}
    assert (found["owned"], found["empty"]) == (True, False)


@pytest.mark.parametrize(
    "prepare",
    [lambda s: put(s, "/d2/photo"), lambda s: put(s, "/d2"), lambda s: claim(s, "/d2", tenant="b")],
    ids=["files", "a file", "a mark"],
)
def test_one_foreign_directory_stops_the_whole_claim(site, prepare):
    prepare(site)
    with pytest.raises(HostProblem, match="d2 holds data that is not this tenant's"):
        claim(site, "/d1", "/d2")
    assert not site.path("/d1").exists()


def test_inspection_sees_through_a_symlink_into_another_server(site):
    claim(site, "/d1")
    site.path("/link").symlink_to("d1")
    found = drives.inspect(site, "/link/b", mounts.Mounts(), {}, None)
    assert (found["real_path"], found["inside"]) == (f"{site.root}/d1/b", f"{site.root}/d1")


def test_nothing_is_created_under_a_missing_mount(site, tables):
    tables[1].append(f"/dev/sdb {site.root}/d1 xfs defaults 0 0")
    with pytest.raises(HostProblem, match="d1 is not mounted"):
        claim(site, "/d1/a")
    assert not site.path("/d1").exists()


@pytest.mark.parametrize(("planned", "recorded"), [("/d1", None), ("/d1", "/"), ("/", "/d1")])
def test_a_mount_that_the_plan_or_the_manifest_knows_is_required(tmp_path, planned, recorded):
    host, directory, saved = Site("prod", ""), f"{tmp_path.resolve()}/d1/a", manifest()
    points = {"/": "/", "/d1": directory.removesuffix("/a")}
    saved["mounts"] = {directory: points[recorded]} if recorded else {}
    work = Work(host, "a", {}, saved | {"revision": 1}, ME)
    drives.check(work, {"mounts": {directory: points[planned]}})
    with pytest.raises(HostProblem, match="d1 is not mounted"):
        drives.claim(work, {"claim": {directory: "main/1/1"}})
    assert not (tmp_path / "d1").exists()


def test_purge_deletes_only_what_carries_the_mark_and_follows_no_link(site):
    claim(site, "/ours")
    claim(site, "/theirs", tenant="b")
    kept = [put(site, path) for path in ("/theirs/object", "/unmarked/object", "/borrowed/object")]
    put(site, "/ours/bucket/object")
    site.path("/ours/link").symlink_to("../theirs")
    site.path("/ours/bucket/link").symlink_to("../../unmarked")
    site.path("/borrowed/.s3fleet").symlink_to("../ours/.s3fleet")
    purge(site, "/borrowed", "/ours", "/theirs", "/unmarked", "/absent")
    assert not site.path("/ours").exists()
    assert all(path.exists() for path in kept)


def test_purge_stops_at_a_mount_inside_and_leaves_a_mount_point(site, tables):
    claim(site, "/d1")
    stored = put(site, "/d1/object")
    tables[0].extend(f"30 20 8:2 / {site.root}{path} rw - xfs /dev/sdb rw" for path in ("/d1", "/d1/inner"))
    with pytest.raises(HostProblem, match="inner is mounted inside"):
        purge(site, "/d1")
    assert json.loads(site.path("/d1/.s3fleet").read_text())["id"] == "id-a"
    assert stored.exists()
    tables[0].pop()
    purge(site, "/d1")
    assert list(site.path("/d1").iterdir()) == []


@pytest.mark.parametrize(
    ("path", "recorded", "missing"),
    [
        ("/my disk/a", None, None),
        ("/my disk/inner/a", None, "/my disk/inner"),
        ("/disk1/a", None, "/disk1"),
        ("/disk10/a", None, None),
        ("/commented/a", None, None),
        ("/by-unit/a", None, "/by-unit"),
        ("/by-hand/a", "/by-hand", "/by-hand"),
    ],
)
def test_mounts_that_are_expected(tmp_path, tables, path, recorded, missing):
    tables[0].append(r"30 20 8:2 / /my\040disk rw shared:1 - xfs /dev/sdb rw")
    tables[1].extend(["", "#/dev/x /commented xfs", "/swapfile none swap", "UUID=1\t/disk1/\txfs"])
    tables[1].extend([r"/dev/sdb /my\040disk xfs", r"/dev/sdc /my\040disk/inner xfs"])
    Path(tmp_path, "by.mount").write_text("[Mount]\nWhere = /by-unit\n")
    assert mounts.Mounts().missing(path, recorded) == missing


def test_the_bare_folders_that_a_server_puts_in_a_wiped_directory_are_no_data(site):
    site.path("/d1/.minio.sys/tmp/.trash").mkdir(parents=True)
    assert drives.inspect(site, "/d1", mounts.Mounts(), {}, ME)["empty"]
    put(site, "/d1/.minio.sys/config/xl.meta")
    assert not drives.inspect(site, "/d1", mounts.Mounts(), {}, ME)["empty"]
