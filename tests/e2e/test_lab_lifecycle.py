"""Stopping, destroying, purging and growing a tenant on real hosts."""

import pytest

from tests.lab.load import BUCKET, Load
from tests.lab.project import distributed, standalone

pytestmark = pytest.mark.lab


def deploy_and_fill(project, tenant):
    project.tenants["acme"] = tenant | {"buckets": {BUCKET: {}}}
    project.deploy()
    return Load.failing_over(project.credentials("acme")).fill(20)


def test_stop_lasts_across_a_deploy_and_a_reboot(lab, lab_project):
    load = deploy_and_fill(lab_project, standalone("pt5"))
    lab_project.run("stop", "acme", "--yes")
    assert lab_project.deploy().changes("acme") == []
    lab.power_cycle("pt5")
    assert lab_project.pids("acme") == {} and lab_project.state("acme") == "stopped"
    lab_project.run("plan", "--check")
    lab_project.run("start", "acme", "--yes")
    load.check_nothing_lost()


@pytest.mark.full
def test_destroy_keeps_the_data_and_purge_leaves_nothing(lab, lab_project):
    load = deploy_and_fill(lab_project, distributed(gateway={"hosts": "pt5"}))
    tenant = lab_project.tenants.pop("acme")
    assert lab_project.deploy().json["tenants"]["acme"]["result"] == "left-spec"
    lab_project.run("destroy", "acme", "--yes")
    assert lab_project.pids("acme") == lab_project.pids("acme.gateway") == {}

    lab_project.tenants["acme"] = tenant
    lab_project.deploy()
    load.check_nothing_lost()

    lab.ssh("pt1", "mkdir /disk1/data/neighbour")
    user = lab.ssh("pt1", f"systemctl show --value -p User {lab_project.unit('acme')}").stdout.strip()
    lab_project.run("destroy", "acme", "--purge-data", "--yes")
    lab.ssh("pt1", "rmdir /disk1/data/neighbour")
    places = f"/disk1/data/acme {lab_project.home('acme')} /etc/systemd/system/{{,*/}}s3fleet-scratch.*"
    assert not any(lab_project.everywhere(f"ls -d {places}; getent passwd {user}", check=False).values())
    history = lab_project.run("history", "--json").json["tenants"]["acme"]["history"]
    assert [entry["command"] for entry in history] == ["deploy", "destroy", "deploy", "destroy --purge-data"]
