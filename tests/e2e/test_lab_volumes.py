"""Tenants with a `size`, and with `encryption` in their volumes."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from signal import SIGKILL

import pytest

from playbooks.module_utils.s3fleet_host.volume import INSIDE, Volume, loop_devices
from tests import binaries
from tests.lab.load import BUCKET as LOAD
from tests.lab.load import Load
from tests.lab.project import NODES, distributed, eventually, standalone
from tests.lab.sized import BUCKET, MIB, Filler, free_bytes, on_raw_drive

pytestmark = pytest.mark.lab
THREE = NODES[:3]
DATA = "/disk1/data/acme"
OUTAGE = ("--yes", "--allow-downtime")


@pytest.fixture(scope="module")
def engines():
    return {"minio": {}, "garage": {"engine": "garage", "binary": {"path": str(binaries.garage())}}}


def sized(mib, **more):
    return {"size": f"{mib}MiB", "buckets": {BUCKET: {}}, **more}


def status(project, name, code=0):
    found = project.run("status", "--json", "-t", name, code=code).json
    return found["tenants"][name], found["errors"]


def neighbour(project, **layout):
    project.tenants["next-door"] = {**layout, "buckets": {LOAD: {}}}
    project.deploy()
    return Load.failing_over(project.credentials("next-door"))


def trim_limits(device):
    """The one in force, and the device's own."""
    queue = Path("/sys/block", Path(device).name, "queue")
    return [int((queue / f"discard_max_{name}").read_text()) for name in ("bytes", "hw_bytes")]


@contextmanager
def next_loop_device_trims(folder):
    """Occupies the free ones that cannot. Once trims are off on one, Linux may refuse to turn them on."""
    image = folder / "placeholder"
    image.write_bytes(bytes(MIB))
    with ExitStack() as held:
        while True:
            device = subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()
            with ExitStack() as attached:
                attached.callback(subprocess.check_call, ["losetup", "--detach", device])
                in_force, own = trim_limits(device)
                if in_force == own:
                    break
                held.push(attached.pop_all())
        yield


def key_of(project, host, name):
    return project.lab.ssh(host, f"cat {project.home(name)}/volumes/key").stdout.encode()


def test_each_engine_fills_its_size_beside_a_neighbour_loses_power_and_grows(lab, lab_project, engines):
    project = lab_project
    for name, engine in engines.items():
        project.tenants[name] = standalone(drives="/disk1/data", **sized(64, encryption=True), **engine)
    load = neighbour(project, **standalone(drives="/disk1/data"))
    fillers = [Filler(project, name) for name in engines]
    load.clients[0].put_object(Bucket=LOAD, Key="plain", Body=b"the neighbour's text, in clear")

    before = free_bytes(lab, "pt1", "/disk1")
    with load.running("a neighbour of two tenants that fill up", longest_gap=15):
        assert all(0.9 <= filler.fill(64 * MIB) <= 1.15 for filler in fillers)
    assert load.failures == []
    assert before - free_bytes(lab, "pt1", "/disk1") < 0.5 * MIB * len(load.acknowledged) + 8 * MIB

    lab.power_cycle("pt1")
    full = eventually(
        lambda: (
            (found := project.run("status", "--json", code=1).json)
            and {error["code"] for error in found["errors"]} == {"full"}
            and found
        )
    )
    assert [error["where"] for error in full["errors"]] == sorted(engines)
    for filler in fillers:
        filler.check()
        filler.delete(1)
        project.tenants[filler.name]["size"] = "128MiB"
    project.deploy("--allow-downtime")
    for filler in fillers:
        filler.connect().fill_to(80 * MIB)
    texts = [filler.marker for filler in fillers] + [key_of(project, "pt1", name) for name in engines]
    assert on_raw_drive(lab, "pt1", "/disk1", b"neighbour's text", *texts) == {b"neighbour's text"}


@pytest.mark.full
@pytest.mark.parametrize("engine", ["minio", "garage"])
def test_a_distributed_tenant_fills_loses_power_grows_by_a_roll_and_is_purged(
    lab, lab_project, engines, engine
):
    project, empty = lab_project, free_bytes(lab, "pt2", "/disk1")
    acme = project.tenants["acme"] = distributed(**sized(400, encryption=True), **engines[engine])
    project.save()
    assert "Reserved on /disk1 of pt1, pt2, pt3, pt4: acme " in project.run("plan").out
    load = neighbour(project, **standalone("pt2", "/disk1/data"))
    filler = Filler(project, "acme").fill_to(280 * MIB)
    entry, _ = status(project, "acme")
    assert (entry["warnings"], entry["size_bytes"], entry["clear_bytes"]) == ([], 400 * MIB, 0)
    filler.fill_to(324 * MIB)
    assert "acme is nearly full" in status(project, "acme")[0]["warnings"][0]

    before = free_bytes(lab, "pt3", "/disk1")
    with load.running(f"a neighbour of a {engine} that fills up", longest_gap=15):
        assert 0.9 <= filler.fill(400 * MIB) <= 1.15
    lab.power_cycle(*NODES)
    assert load.failures == [] and abs(before - free_bytes(lab, "pt3", "/disk1")) < MIB
    eventually(lambda: [error["code"] for error in status(project, "acme", 1)[1]] == ["full"])
    filler.check()

    acme["size"] = "600MiB"
    assert project.deploy().json["tenants"]["acme"]["disruption"] == "rolling"
    project.run("plan", "--check")
    checks = project.run("smoke", "--json", "-t", "acme").json["tenants"]["acme"]["checks"]
    assert [c["result"] for c in checks if c["name"] == "old encrypted object"] == ["passed"] * 4
    assert 0.9 <= filler.connect().fill(600 * MIB, 4 * MIB) <= 1.15
    filler.check()
    key = key_of(project, "pt1", "acme")
    assert not any(on_raw_drive(lab, host, "/disk1", filler.marker, key) for host in NODES)

    del project.tenants["acme"]
    project.save()
    project.run("destroy", "acme", "--yes")
    project.run("destroy", "acme", "--purge-data", "--yes")
    gone = f"! grep -rqF -- {key.decode()} /etc /var/lib && ! ls -d {DATA}* /etc/systemd/system/*.acme.*"
    assert all(project.holds(host, gone) for host in NODES)
    assert not (project.folder / "fleet.secrets/acme.vault").exists()
    eventually(lambda: empty - free_bytes(lab, "pt3", "/disk1") < 16 * MIB, 20)


def test_a_volume_forbids_trims_and_its_loop_devices_next_user_has_them(tmp_path):
    """On this machine, since the lab's hosts may not change a device."""
    volume = Volume(tmp_path / "acme")
    volume.folder.mkdir()
    (tmp_path / "top" / INSIDE).mkdir(parents=True)
    subprocess.check_call(["mkfs.ext4", "-q", "-d", tmp_path / "top", volume.image, "16M"])
    try:
        with next_loop_device_trims(tmp_path):
            volume.open(tmp_path / "no-key")
        [device] = loop_devices(volume.image)
        assert trim_limits(device)[0] == 0
    finally:
        volume.close()
    subprocess.check_call(["losetup", device, volume.image])
    try:
        assert trim_limits(device)[0] > 0
    finally:
        subprocess.check_call(["losetup", "--detach", device])


@pytest.mark.full
def test_it_never_starts_without_its_volume_or_its_key_and_keeps_its_room(lab, lab_project, tmp_path):
    project, unit = lab_project, lab_project.unit("acme")
    acme = project.tenants["acme"] = standalone(drives="/disk1/data", **sized(5000, encryption=True))
    assert "needs 5.3 GiB more of /disk1" in project.deploy(code=2).err
    acme.update(size="100MiB", drives="/data")
    assert "would protect nothing" in project.deploy(code=2).err
    acme["drives"] = "/disk1/data"
    with next_loop_device_trims(tmp_path):
        project.deploy()
    filler, key = Filler(project, "acme").fill_to(5 * MIB), f"{project.home('acme')}/volumes/key"

    def is_refused():
        eventually(lambda: project.holds("pt1", f"journalctl -b -u {unit} | grep -q 'refuses to start'"))
        assert not project.pids("acme")
        assert status(project, "acme", 1)[0]["nodes"]["pt1"]["drives"][DATA]["state"] == "unmounted"
        project.deploy()
        filler.check()
        project.run("plan", "--check")

    reserved = f"test $(( $(stat -c '%b * %B - %s' {DATA}.volume/image) )) -ge 0"
    assert "trimmed" in lab.ssh("pt1", f"fstrim -v {DATA}").stdout
    eventually(lambda: project.holds("pt1", reserved), 10)

    lab.ssh("pt1", f"systemctl stop {unit}; umount {DATA}; systemctl start {unit} || true")
    is_refused()
    for change in (f"head -c 32 /dev/urandom | base64 >{key}", f"rm {key}"):
        lab.ssh("pt1", f"{change}; journalctl --rotate --vacuum-time=1s; sync -f /etc")
        lab.power_cycle("pt1")
        is_refused()

    for setting, words in (("size", "cannot do without a size"), ("encryption", "cannot be turned off")):
        kept = acme.pop(setting)
        assert words in project.deploy("--allow-downtime", code=2).err
        acme[setting] = kept

    shutil.rmtree(project.folder / "fleet.secrets")
    assert "its encryption key" in project.run("recover").out
    project.deploy()
    project.run("share", "finance", "--out", "finance.access", "--yes")
    try:
        seen = project.run("status", "--json", "-f", "finance.access").json["tenants"]["acme"]
    finally:
        project.run("share", "finance", "--revoke", "--yes")
    assert (seen["size_bytes"], seen["encrypted"], seen["warnings"]) == (100 * MIB, True, [])

    # A reinstalled system, with the drive kept.
    units = "s3fleet-scratch.*"
    lab.ssh("pt1", f"systemctl stop '{units}'; rm -r /etc/s3fleet/scratch /etc/systemd/system/{units}")
    lab.ssh("pt1", "sync -f /etc")
    lab.power_cycle("pt1")
    project.deploy()
    filler.check()


@pytest.mark.full
@pytest.mark.parametrize("engine", ["minio", "garage"])
def test_a_tenant_with_data_gets_a_size_then_encryption_then_a_smaller_size(
    lab, lab_project, engines, engine
):
    project = lab_project
    acme = project.tenants["acme"] = distributed(
        THREE, "/disk2/data", buckets={BUCKET: {}}, **engines[engine]
    )
    project.deploy()
    filler = Filler(project, "acme").fill_to(140 * MIB)
    acme["size"] = "130MiB"
    assert "delete objects first, or give it a size of" in project.deploy("--allow-downtime", code=2).err

    acme.update(size="300MiB", encryption=True)
    assert on_raw_drive(lab, "pt3", "/disk2", filler.marker)
    copying = lambda: project.holds("pt2", "test -e /disk2/data/acme.volume/image.new")  # noqa: E731
    with project.midway("deploy", *OUTAGE, after="restarting pt2", once=copying):
        lab.power_cycle("pt2")
    entry, _ = status(project, "acme", 1)
    assert entry["clear_bytes"] is None and "/disk2/data/acme on pt3" in entry["warnings"][-1]
    project.deploy("--allow-downtime")
    filler.check()
    assert status(project, "acme")[0]["clear_bytes"] == 0
    assert not any(on_raw_drive(lab, host, "/disk2", filler.marker) for host in THREE)

    before, acme["size"] = free_bytes(lab, "pt1", "/disk2"), "160MiB"
    project.interrupt("deploy", "--yes", by=SIGKILL, after="restarting pt2")
    assert project.deploy().json["tenants"]["acme"]["disruption"] == "rolling"
    project.run("plan", "--check")
    eventually(lambda: free_bytes(lab, "pt1", "/disk2") > before + 60 * MIB, 20)
    assert 0.9 <= filler.connect().fill(160 * MIB) <= 1.15
    filler.check()


@pytest.mark.full
def test_heal_replace_host_pools_and_the_search_for_hidden_keys_know_of_volumes(lab, lab_project):
    project = lab_project
    project.use_spares()
    acme = project.tenants["acme"] = distributed(THREE, **sized(160, encryption=True))
    project.deploy()
    filler = Filler(project, "acme").fill_to(20 * MIB)
    for key in ("a", "a/b"):
        filler.s3.put_object(Bucket=BUCKET, Key=key, Body=key.encode())
    everything = project.objects_on("pt3", DATA)
    assert f"./{BUCKET}/a/b/xl.meta" in everything

    lab.ssh("pt1", f"systemctl stop {project.unit('acme')}; umount {DATA}; rm -r {DATA} {DATA}.volume")
    assert "s3fleet heal acme" in project.deploy(code=2).err
    project.run("heal", "acme", "--yes")
    acme["hosts"] = ["pt1", "pt6", "pt3"]
    project.save()
    project.run("replace-host", "pt2", "pt6", *OUTAGE)
    for host in ("pt1", "pt6"):
        assert project.objects_on(host, DATA) == everything
        assert not on_raw_drive(lab, host, "/disk1", filler.marker)
    for key in ("a/b", "a"):
        filler.connect().s3.delete_object(Bucket=BUCKET, Key=key)

    main = {key: acme.pop(key) for key in ("hosts", "drives")}
    acme["pools"] = {"main": main, "extra": {"hosts": ["pt3", "pt4", "pt5"], "drives": "/disk2/data"}}
    assert "raise it by what the new pool is to hold" in project.deploy("--allow-downtime", code=2).err
    acme["size"] = "320MiB"
    project.deploy("--allow-downtime")
    project.run("drain", "acme", "main", "--yes")
    del acme["pools"]["main"]
    acme["size"] = "160MiB"
    assert "volume" not in json.dumps(project.deploy("--allow-downtime").changes("acme")).replace(
        "its volumes", ""
    )
    project.run("destroy", "acme", "--pool", "main", "--purge-data", "--yes")
    assert all(project.holds(host, f"! ls -d {DATA}*") for host in ("pt1", "pt3", "pt6"))
    assert project.holds("pt1", f"! test -e {project.home('acme')}")
    project.run("plan", "--check")
    assert 0.9 <= filler.connect().fill(160 * MIB) <= 1.15
    filler.check()


@pytest.mark.full
def test_garage_spreads_its_data_by_its_volumes_after_it_has_grown(lab, lab_project, engines):
    project = lab_project
    pools = {"main": {"hosts": THREE, "drives": "/disk1/data"}}
    acme = project.tenants["acme"] = {
        "topology": "distributed",
        "pools": pools,
        **sized(80),
        **engines["garage"],
    }
    project.deploy()
    acme["size"] = "200MiB"
    project.deploy()
    pools["extra"], acme["size"] = {"hosts": ["pt4", "pt5"], "drives": "/disk1/data"}, "300MiB"
    project.deploy("--allow-downtime")
    assert 0.9 <= Filler(project, "acme").fill(300 * MIB) <= 1.15


@pytest.mark.full
def test_a_first_size_that_is_cut_short_can_be_taken_back_and_small_objects_get_a_warning(lab, lab_project):
    project = lab_project
    acme = project.tenants["acme"] = standalone(drives="/disk1/data", buckets={BUCKET: {}})
    project.deploy()
    filler = Filler(project, "acme").fill_to(3 * MIB)
    acme["size"] = "64MiB"
    broken = "printf '#!/bin/sh\\necho broken >&2; exit 1' | install /dev/stdin /usr/local/bin/cp"
    with lab.altered("pt1", broken, "rm /usr/local/bin/cp"):
        assert "broken" in project.deploy("--allow-downtime", code=1).err
    eventually(lambda: project.state("acme") == "healthy")
    del acme["size"]
    project.deploy("--allow-downtime")
    assert project.holds("pt1", f"! ls -d {DATA}.volume && ! ls /etc/systemd/system/*.acme.volumes.service")

    acme["size"] = "64MiB"
    project.deploy("--allow-downtime")
    filler.check()
    lab.ssh("pt1", f"mkdir {DATA}/.many && cd {DATA}/.many && seq 7000 | xargs touch")
    assert "acme is nearly full" in status(project, "acme")[0]["warnings"][0]
