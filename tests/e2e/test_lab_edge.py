"""The edge on real hosts: one port 443, under systemd, through restarts and power cuts."""

import contextlib

import pytest

from tests import binaries
from tests.driver import default_client, s3_client
from tests.edge import DOMAIN, Pebble, resolving
from tests.lab.load import BUCKET, Load, body_of
from tests.lab.project import distributed, eventually, served_certificate, standalone

pytestmark = pytest.mark.lab
PUBLISHED = {"publish": True, "buckets": {BUCKET: {}}}
FIGURES = ("requests", "received_bytes", "sent_bytes")


@pytest.fixture(scope="module")
def garage():
    return {"engine": "garage", "binary": {"path": str(binaries.garage())}}


def move_some(keys, prefix):
    """Returns the FIGURES that it should be billed."""
    s3, names = (
        s3_client(keys, response_checksum_validation="when_required"),
        [f"{prefix}{n}" for n in range(10)],
    )
    for key in names:
        s3.put_object(Bucket=BUCKET, Key=key, Body=body_of(key))
        assert s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() == body_of(key)
    return 2 * len(names), *[sum(len(body_of(key)) for key in names)] * 2


def billed(project, name, code=0):
    entry = project.run("usage", "-t", name, "--json", code=code).json["tenants"][name]
    return tuple(entry[figure] for figure in FIGURES), [gap["what"] for gap in entry["gaps"]]


def added(*amounts):
    return tuple(map(sum, zip(*amounts, strict=True)))


def answers(keys):
    with contextlib.suppress(OSError):
        return served_certificate(f"{keys['endpoint']}:443", keys["ca_bundle"])["serialNumber"]


def test_two_hosts_serve_and_their_bill_outlasts_a_power_cut(lab, lab_project, garage):
    lab_project.spec["edge"] = {"hosts": ["pt1", "pt5"], "domain": DOMAIN}
    lab_project.tenants["acme"] = standalone("pt1", **garage, **PUBLISHED)
    assert f"cannot resolve acme.{DOMAIN}" in lab_project.deploy().err
    keys = lab_project.credentials("acme")
    assert keys["endpoint"] == f"https://acme.{DOMAIN}"
    with resolving(lab.address("pt1")):
        first = move_some(keys, "first")
    with resolving(lab.address("pt5")):
        second = move_some(keys, "second")
        assert billed(lab_project, "acme") == (added(first, second), [])
        lab.power_cycle("pt5")
        eventually(lambda: answers(keys))
        third = move_some(keys, "third")
    assert billed(lab_project, "acme") == (added(first, second, third), ["traffic"])

    lab_project.spec["edge"]["hosts"] = ["pt1"]
    lab_project.deploy("--allow-downtime")
    assert not lab_project.holds("pt5", f"test -e {lab_project.home('_edge')} || grep s3f-_edge /etc/passwd")
    assert billed(lab_project, "acme")[0] == added(first, second, third)


@pytest.mark.full
def test_a_dead_host_of_the_edge_stops_no_tenant_and_shows_everywhere(lab, lab_project, garage):
    lab_project.spec["edge"] = {"hosts": ["pt4", "pt5"], "domain": DOMAIN}
    lab_project.tenants["acme"] = standalone("pt1", **garage, **PUBLISHED)
    lab_project.tenants["gone"] = standalone("pt2", **garage, **PUBLISHED)
    lab_project.deploy()
    lab_project.tenants["acme"]["suspended"] = True
    with resolving(lab.address("pt4")):
        move_some(lab_project.credentials("gone"), "last")
    with lab.dead("pt5"):
        assert "keeps its old routes" in lab_project.deploy(code=1).err
        assert (
            "still serves the name of gone"
            in lab_project.run("destroy", "gone", "--purge-data", "--yes", code=1).err
        )
        del lab_project.tenants["gone"]
        lab_project.save()
        assert lab_project.state("acme") == "degraded"
        assert billed(lab_project, "acme", code=1)[1] == ["traffic"]
    assert "disagree" in lab_project.run("status", code=1).err
    assert [change["host"] for change in lab_project.deploy().changes("acme")] == ["pt5"]
    assert not lab_project.holds("pt5", f"ls {lab_project.home('_edge')}/routes/gone.*")
    assert "gone" in lab_project.run("usage", "--json").json["tenants"]
    assert lab_project.state("acme") == "suspended"
    assert not lab_project.run("maintenance", "pt5", "--check", "--json").json["errors"]


@pytest.mark.full
@pytest.mark.timeout(900)
def test_three_tenants_share_a_port_by_acme_through_a_roll_a_fourth_tenant_and_a_reboot(
    lab, lab_project, garage
):
    project, edge = lab_project, lab.address("pt5")
    pebble = Pebble(project.folder, edge.rpartition(".")[0] + ".1", 14000, edge, 443, lifetime=60)
    project.spec["edge"] = {"hosts": "pt5", "domain": DOMAIN, "tls": {"acme": pebble.acme}}
    project.tenants["acme"] = distributed(**PUBLISHED, audit=True)
    project.tenants["globex"] = distributed(["pt1", "pt2", "pt3"], "/disk2/data", **garage, **PUBLISHED)
    project.tenants["initech"] = standalone("pt4", **PUBLISHED)
    with pebble.running(), resolving(edge), contextlib.ExitStack() as running:
        project.deploy()
        project.run("smoke")
        keys = {name: project.credentials(name) for name in project.tenants}
        issued = answers(keys["acme"])
        eventually(lambda: answers(keys["acme"]) != issued)

        before = {name: move_some(keys[name], "before") for name in keys}
        project.run("usage")
        lab.ssh("pt5", "systemctl stop s3fleet-scratch._edge.gateway")  # as a shutdown does
        lab.power_cycle("pt5")
        eventually(lambda: all(map(answers, keys.values())))
        for name, amounts in before.items():
            total = added(amounts, move_some(keys[name], "after"))
            assert billed(project, name) == (total, [])

        loads = {name: Load([default_client(keys[name])]) for name in keys}
        for name, load in loads.items():
            running.enter_context(load.running(f"{name} through the edge"))
        for name in ("acme", "globex"):
            assert "draining pt1 at the edge" in project.run("restart", name, "--yes").err
        assert (
            "holding new requests at the edge"
            in project.run("restart", "initech", "--yes", "--allow-downtime").err
        )
        project.tenants["hooli"] = standalone("pt1", **PUBLISHED)
        project.deploy()
        running.close()
        assert {name: load.failures for name, load in loads.items()} == {name: [] for name in loads}
        for load in loads.values():
            load.check_nothing_lost()
        project.run("status")
        project.run("audit", "acme", "--limit", "5")
