"""Changes to running tenants: those that fail, those that are refused, and drift."""

import contextlib
import copy
import shlex
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.spec.load import load_spec
from orchestrator.state.secret_store import SecretStore
from orchestrator.tls import certificates
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, LabProject, distributed, eventually, served_certificate, standalone

pytestmark = pytest.mark.lab
TENANTS = {"dist": distributed(), "solo": standalone("pt1")}
FATAL_TO_MINIO = {"MINIO_DOMAIN": "not..a..domain"}
FATAL_TO_GO = {"GOMEMLIMIT": "plenty"}  # peers do not compare it, so it rolls


@pytest.fixture(scope="module")
def deployed(lab, lab_programs, tmp_path_factory):
    with lab.inside(), LabProject(lab, tmp_path_factory.mktemp("live"), "live") as project:
        project.spec["defaults"]["buckets"] = {BUCKET: {}}
        project.tenants.update(copy.deepcopy(TENANTS))
        project.deploy()
        project.keys = {name: project.credentials(name) for name in TENANTS}
        project.loads = {name: Load.failing_over(keys).fill() for name, keys in project.keys.items()}
        yield project


@pytest.fixture
def fleet(deployed):
    """Each test leaves the tenants as it found them, with every object."""
    yield deployed
    deployed.spec["tenants"] = copy.deepcopy(TENANTS)
    deployed.save()
    for load in deployed.loads.values():
        load.check_nothing_lost()


@pytest.mark.parametrize(
    ("name", "env", "disruption"),
    [
        pytest.param("solo", FATAL_TO_MINIO, "downtime", marks=pytest.mark.full),
        pytest.param("dist", FATAL_TO_MINIO, "downtime", marks=pytest.mark.full),
        ("dist", FATAL_TO_GO, "rolling"),
    ],
    ids=["standalone", "together", "rolling"],
)
def test_a_fatal_setting_is_rolled_back_and_no_other_tenant_restarts(fleet, name, env, disruption):
    (other,) = TENANTS.keys() - {name}
    before, load = {tenant: fleet.pids(tenant) for tenant in TENANTS}, fleet.loads[name]
    fleet.tenants[name]["env"] = env
    with load.running(f"rollback of {name}, {disruption}"):
        failed = fleet.deploy("--allow-downtime", code=1)
    entry = failed.json["tenants"][name]
    assert (entry["disruption"], entry["result"]) == (disruption, "rolled-back")
    assert all(variable in failed.json["errors"][0]["problem"] for variable in env)
    assert fleet.pids(other) == before[other]
    assert not env.keys() & fleet.environment(name, "pt1").keys()
    if disruption == "rolling":
        assert load.failures == []
        assert len(set(before[name].items()) - set(fleet.pids(name).items())) == 1
    del fleet.tenants[name]["env"]
    fleet.save()
    fleet.run("plan", "--check")


@pytest.mark.full
def test_a_rolling_change_is_refused_while_a_node_is_down(fleet):
    fleet.lab.ssh("pt3", f"systemctl stop {fleet.unit('dist')}")
    before = fleet.pids("dist")
    assert "pt3 is down" in fleet.run("restart", "dist", "--yes", code=2).err
    assert fleet.pids("dist") == before
    missed = fleet.loads["dist"].fill().acknowledged

    assert fleet.state("dist") == "degraded"
    assert [change["host"] for change in fleet.deploy().changes("dist")] == ["pt3"]
    assert before.items() < fleet.pids("dist").items()
    assert set(missed) <= set(fleet.lab.ssh("pt3", f"ls /disk1/data/dist/{BUCKET}").stdout.split())


def test_an_unreachable_host_blocks_only_its_tenants(fleet):
    for tenant in fleet.tenants.values():
        tenant["buckets"] = {BUCKET: {}, "more": {}}
    with fleet.lab.firewall("pt4", "tcp dport 22 ct state new reject with tcp reset"):
        reply = fleet.deploy(code=1).json
    assert {name: entry["result"] for name, entry in reply["tenants"].items()} == {
        "dist": "skipped",
        "solo": "done",
    }
    assert [error["where"] for error in reply["errors"]] == ["pt4"]


@pytest.mark.parametrize("edit", [{"hosts": [*NODES, "pt5"]}, {"drives": "/disk{1...2}/data"}], ids=str)
def test_a_pool_cannot_be_resized(fleet, edit):
    before = fleet.pids("dist")
    fleet.tenants["dist"] |= edit
    (error,) = fleet.deploy("--allow-downtime", code=2).json["errors"]
    assert "pools:" in error["fix"]
    assert fleet.pids("dist") == before


def test_drift_is_reported_and_repaired_without_a_restart(fleet):
    before, env = fleet.pids("dist"), f"{fleet.home('dist')}/server/current/env"
    fleet.lab.ssh("pt2", f"sed -i 's/^MINIO_ROOT_PASSWORD=.*/MINIO_ROOT_PASSWORD=typed-by-hand/' {env}")
    fleet.lab.ssh("pt3", f"systemctl disable {fleet.unit('dist')}")
    fleet.lab.ssh("pt4", f"chmod 755 /disk1/data/dist; chown deploy {env}")
    shown = fleet.run("plan", "--check", code=3).text
    assert "typed-by-hand" not in shown and fleet.keys["dist"]["secret_key"] not in shown
    changes = fleet.deploy().changes("dist")
    for host, words in [
        ("pt2", "edited (MINIO_ROOT_PASSWORD)"),
        ("pt3", "disabled"),
        ("pt4", "owner and mode of /disk1/data/dist"),
        ("pt4", "env has the wrong owner"),
    ]:
        assert words in shown and any(c["host"] == host and words in c["what"] for c in changes)
    assert fleet.pids("dist") == before
    fleet.run("plan", "--check")


def test_a_certificate_with_five_days_left_is_renewed_under_frozen(fleet, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", fleet.env["S3FLEET_PASSPHRASE"])
    secrets = SecretStore(load_spec(fleet.folder / "fleet.yml"), print).load("dist")
    keys, before = fleet.keys["dist"], fleet.pids("dist")

    def served():
        return [served_certificate(url, keys["ca_bundle"]) for url in keys["endpoints"]]

    def days_left():
        return {(ssl.cert_time_to_seconds(found["notAfter"]) - time.time()) // 86400 for found in served()}

    names = [name for _, name in served()[0]["subjectAltName"]]
    issued = datetime.now(UTC) - certificates.LIFE + timedelta(days=5, hours=12)
    ageing = shlex.quote(certificates.issue(secrets.authority, secrets.server_key, names, issued))
    place = f"{fleet.home('dist')}/tls/current/public.crt"
    fleet.everywhere(f"printf %s {ageing} >{place}; systemctl reload {fleet.unit('dist')}", NODES)
    eventually(lambda: days_left() == {5})
    assert "certificate expires" in fleet.run("status").err
    assert "expires in 5 days" in str(fleet.deploy("--frozen").changes("dist"))
    assert min(days_left()) > 300 and fleet.pids("dist") == before


@pytest.mark.full
def test_a_staged_change_does_not_strand_a_node_that_reboots(fleet):
    folder = f"{fleet.home('dist')}/server"
    fleet.tenants["dist"]["env"] = {"MINIO_API_REQUESTS_MAX": 500}
    with fleet.lab.altered("pt4", f"mount --bind -o ro {folder} {folder}", f"umount {folder}"):
        assert "Read-only" in fleet.deploy("--allow-downtime", code=1).err
    assert fleet.holds("pt2", f"grep -r MINIO_API_REQUESTS_MAX {folder}")
    fleet.lab.power_cycle("pt2")
    eventually(lambda: fleet.state("dist") == "healthy")
    assert "MINIO_API_REQUESTS_MAX" not in fleet.environment("dist", "pt2")
    fleet.deploy("--allow-downtime")
    assert fleet.environment("dist", "pt2")["MINIO_API_REQUESTS_MAX"] == "500"
    fleet.run("rollback", "dist", "--yes", "--allow-downtime")
    assert "MINIO_API_REQUESTS_MAX" not in fleet.environment("dist", "pt2")


@pytest.mark.full
def test_a_process_on_an_old_generation_is_drift(fleet):
    unit = f"/etc/systemd/system/{fleet.unit('solo')}"
    restart = f"systemctl daemon-reload; systemctl restart {fleet.unit('solo')}"
    fleet.lab.ssh("pt1", f"cp {unit} /run/old-unit")
    fleet.tenants["solo"]["env"] = {"GOGC": 80}
    fleet.deploy("--allow-downtime")
    fleet.lab.ssh(
        "pt1", f"cp {unit} /run/new-unit; cp /run/old-unit {unit}; {restart}; cp /run/new-unit {unit}"
    )
    assert "still runs an old generation" in fleet.run("plan", "--check", code=3).out
    fleet.deploy("--allow-downtime")
    assert fleet.environment("solo", "pt1")["GOGC"] == "80"
    del fleet.tenants["solo"]["env"]
    fleet.deploy("--allow-downtime")


@pytest.mark.full
def test_a_host_that_dies_during_a_probe_is_named_and_its_peers_are_not(fleet):
    with contextlib.ExitStack() as faults:
        restart = ("restart", "dist", "--yes", "--timeout", "10")
        with fleet.midway(*restart, after="checking that pt1") as run:
            faults.enter_context(fleet.lab.partitioned("pt4", controller=True, peers=True))
    assert "error: dist on pt4: unreachable" in run.printed and "last log lines" not in run.printed
    fleet.deploy()


def test_heal_refills_a_drive_that_was_emptied(fleet):
    data = "/disk1/data/dist"
    everything = fleet.objects_on("pt1", data)
    fleet.lab.ssh("pt2", f"find {data} -mindepth 1 -delete", check=False)  # the server goes on writing there
    assert "s3fleet heal dist" in fleet.deploy(code=2).err
    fleet.run("heal", "dist", "--yes")
    assert everything and fleet.objects_on("pt2", data) == everything
    fleet.run("plan", "--check")


def test_adding_a_pool_keeps_every_object(fleet):
    """The last test, since a pool stays."""
    load, tenant = fleet.loads["dist"], fleet.tenants["dist"]
    main = {key: tenant.pop(key) for key in ("hosts", "drives")}
    tenant["pools"] = {"main": main, "extra": {"hosts": [*NODES[1:], "pt5"], "drives": "/disk2/data"}}
    with load.running("adding a pool"):
        fleet.deploy("--allow-downtime")
    load.fill(40).check_nothing_lost()
    assert fleet.holds("pt5", f"ls /disk2/data/dist/{BUCKET}/*/xl.meta")
    entry = fleet.run("status", "--json").json["tenants"]["dist"]
    assert [len(node["drives"]) for node in entry["nodes"].values()] == [1, 2, 2, 2, 1]
    fleet.run("plan", "--check")
