"""A host is taken out for all its tenants, and comes back healed."""

import pytest

from tests.lab.corpus import BUCKETS, Corpus
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, distributed, standalone

pytestmark = pytest.mark.lab
DATA = "/disk1/data/acme"


def verdicts(project, host, code):
    tenants = project.run("maintenance", host, "--check", "--json", code=code).json["tenants"]
    return {name: entry["reason"] for name, entry in tenants.items()}


@pytest.mark.full
def test_a_host_stays_out_across_a_deploy_and_a_reboot_and_catches_up(lab, lab_project):
    project = lab_project
    project.tenants["acme"] = distributed(NODES[:3], gateway={"hosts": "pt5"}, buckets={BUCKET: {}})
    project.tenants["solo"] = standalone("pt2")
    project.deploy()
    assert verdicts(project, "pt2", code=1) == {"acme": None, "solo": "this is its only host"}
    assert "--allow-downtime" in project.run("maintenance", "pt2", "--begin", "--yes", code=2).err

    load = Load.through_gateway(project.credentials("acme"))
    with load.running("taking a host out"):
        project.run("maintenance", "pt2", "--begin", "--yes", "--allow-downtime")
    assert load.failures == []
    assert "pt2 is in maintenance" in project.run("maintenance", "pt1", "--check", code=1).out
    lab.power_cycle("pt2")
    project.run("plan", "--check")
    project.run("deploy", "--yes")
    assert "pt2" not in project.pids("acme") | project.pids("solo")
    load.fill()
    assert project.objects_on("pt2", DATA) < project.objects_on("pt1", DATA)

    project.run("maintenance", "pt2", "--end", "--yes")
    assert project.objects_on("pt2", DATA) == project.objects_on("pt1", DATA)
    load.check_nothing_lost()
    project.run("status")


@pytest.mark.full
def test_a_drive_is_swapped_during_maintenance_and_another_host_dies_meanwhile(lab, lab_project):
    project = lab_project
    project.tenants["acme"] = distributed(buckets=BUCKETS)
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 60)
    with lab.swapped("pt2", "/disk1"):
        project.run("maintenance", "pt2", "--begin", "--yes")
        with lab.dead("pt4"):
            assert "pt4 is unreachable" in project.run("maintenance", "pt2", "--end", "--yes").err
            assert project.objects_on("pt2", DATA) == project.objects_on("pt1", DATA)
            corpus.add("second", 10).check()
            assert verdicts(project, "pt3", code=1) == {"acme": "pt4 is unreachable"}
        project.wipe("pt2")
