"""A distributed Garage tenant on real hosts."""

import signal

import pytest

from tests import binaries
from tests.driver import s3_client
from tests.lab.load import BUCKET, Load, body_of
from tests.lab.project import distributed, eventually, standalone

pytestmark = [pytest.mark.lab, pytest.mark.full]

THREE = ["pt1", "pt2", "pt3"]


@pytest.fixture(scope="module")
def garage():
    return {"engine": "garage", "binary": {"path": str(binaries.garage())}, "buckets": {BUCKET: {}}}


def blocks_on(project, host):
    script = "find /disk*/data/acme/data -type f -regex '.*/[0-9a-f]+\\(.zst\\)?' -printf '%f\\n'"
    return set(project.lab.ssh(host, script, check=False).stdout.split())


def test_three_nodes_pass_smoke_roll_without_a_failure_and_outlast_a_frozen_node(lab, lab_project, garage):
    project = lab_project
    users = {"app": {"read_write": [BUCKET]}}
    project.tenants["acme"] = distributed(THREE, gateway={"hosts": "pt5"}, users=users, **garage)
    project.tenants["lone"] = standalone("pt4", **garage)
    project.save()
    assert "3 copies on 3 hosts; writes survive 1 failed host" in project.run("plan").out
    with lab.firewall("pt2", "tcp dport 9500-9599 ip saddr != 127.0.0.1 tcp dport != 9500 reject"):
        assert "port 9501 cannot be reached" in project.deploy("-t", "acme", code=2).err
    project.deploy()
    project.run("smoke")
    assert project.deploy().changes("acme") == []

    keys, before = project.credentials("acme", "--user", "app"), project.pids("acme")
    direct, plain = Load.failing_over(keys).fill(20), Load([s3_client(keys)])
    with direct.running("rolling restart, failing over"), plain.running("rolling restart, at the gateway"):
        project.run("restart", "acme", "--yes")
    assert (direct.failures, plain.failures) == ([], [])
    assert not set(before.items()) & set(project.pids("acme").items())

    server = f"$(pgrep -P {project.pids('acme')['pt3']} -x garage)"
    with lab.altered("pt3", f"kill -STOP {server}", f"kill -CONT {server}"):
        Load([s3_client(keys, keys["endpoints"][0])]).fill(5).check_nothing_lost()
        eventually(lambda: project.state("acme") == "degraded")

    lab.power_cycle("pt4", *THREE)
    eventually(lambda: project.state("acme") == project.state("lone") == "healthy")
    project.run("rotate", "acme", "--root", "--yes", "--allow-downtime")
    direct.check_nothing_lost()
    plain.check_nothing_lost()


def test_a_node_whose_peers_lost_power_behind_a_partition_rejoins_before_garage_would(
    lab, lab_project, garage
):
    project = lab_project
    project.tenants["acme"] = distributed(THREE, **garage)
    project.deploy()
    with lab.partitioned("pt1", peers=True):
        lab.power_cycle("pt2", "pt3")
    eventually(lambda: project.state("acme") == "healthy", 25)


@pytest.mark.timeout(1200)
def test_nodes_join_and_leave_only_with_their_data(lab, lab_project, garage):
    project = lab_project
    project.use_spares()
    pools = {"main": {"hosts": THREE, "drives": "/disk1/data"}}
    project.tenants["acme"] = {"topology": "distributed", "pools": pools, **garage}
    project.deploy()
    keys = project.credentials("acme")
    probes = set().union(*(blocks_on(project, host) for host in THREE))
    load = Load.failing_over(keys).fill(60)
    blocks = (blocks_on(project, "pt1") | blocks_on(project, "pt2")) - probes
    assert len(blocks) == sum(len(body_of(key)) > 3072 for key in load.acknowledged) > 10

    pools["extra"] = {"hosts": ["pt4", "pt5", "pt6"], "drives": "/disk{1...2}/data"}
    with load.running("three more nodes, failing over"):
        project.deploy()
    main = pools.pop("main")
    assert "s3fleet drain acme main" in project.deploy(code=2).err
    pools["main"] = main
    project.interrupt("drain", "acme", "main", "--yes", after="draining pool", by=signal.SIGKILL)
    project.run("drain", "acme", "main", "--yes")
    assert all(blocks_on(project, host) >= blocks for host in ("pt4", "pt5", "pt6"))
    assert "add a pool" in project.run("drain", "acme", "extra", "--yes", code=2).err
    del pools["main"]
    project.deploy()
    assert list(project.pids("acme")) == ["pt4", "pt5", "pt6"]

    with lab.dead("pt5"):
        pools["extra"]["hosts"] = ["pt4", "pt7", "pt6"]
        project.save()
        project.run("replace-host", "pt5", "pt7", "--yes")
        assert blocks_on(project, "pt7") >= blocks

    project.run("maintenance", "pt4", "--begin", "--yes")
    with lab.swapped("pt4", "/disk1"):
        project.run("maintenance", "pt4", "--end", "--yes")
        assert blocks_on(project, "pt4") >= blocks
        load.clients = Load.failing_over(project.credentials("acme")).clients
        load.check_nothing_lost()


def test_a_replacement_that_is_killed_before_the_new_node_has_joined_is_finished(lab, lab_project, garage):
    project = lab_project
    project.tenants["acme"] = distributed(THREE, **garage)
    project.deploy()
    load = Load.failing_over(project.credentials("acme")).fill(10)
    project.tenants["acme"]["hosts"] = ["pt1", "pt2", "pt4"]
    replace = ("replace-host", "pt3", "pt4", "--yes")
    uncallable = lab.firewall("pt4", "tcp dport 9500-9599 reject")  # so that it is given no role
    with project.midway(*replace, after="installing") as first, uncallable:
        eventually(lambda: "pt4" in project.pids("acme"))
        first.kill()
    project.run(*replace, "--timeout", 30)
    assert list(project.pids("acme")) == ["pt1", "pt2", "pt4"]
    assert len(blocks_on(project, "pt4")) >= sum(len(body_of(key)) > 3072 for key in load.acknowledged)
    load.check_nothing_lost()
