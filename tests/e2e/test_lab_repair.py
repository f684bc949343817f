"""Empty drives and new hosts are refilled on request, and only then."""

import re
from signal import SIGKILL

import pytest

from tests.lab.corpus import BUCKETS, Corpus
from tests.lab.project import NODES, distributed, standalone

pytestmark = [pytest.mark.lab, pytest.mark.full]
DATA = "/disk1/data/acme"
OUTAGE = ("--yes", "--allow-downtime")


def test_heal_refills_a_swapped_drive_a_wiped_directory_and_a_reinstalled_host(lab, lab_project):
    project = lab_project
    project.tenants["acme"] = distributed(NODES[:3], buckets=BUCKETS)
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 60, multipart=1)
    everything = project.objects_on("pt1", DATA)

    def heal(host):
        project.run("heal", "acme", "--yes")
        assert project.objects_on(host, DATA) == everything

    with lab.unmounted("pt1", "/disk1"):
        assert "/disk1 is not mounted" in project.run("heal", "acme", "--yes", code=2).err
    with lab.swapped("pt1", "/disk1"):
        assert "s3fleet heal acme" in project.deploy(code=2).err
        heal("pt1")
        lab.ssh("pt2", f"find {DATA} -mindepth 1 -delete", check=False)  # the server goes on writing there
        heal("pt2")
        project.wipe("pt3")
        heal("pt3")
        corpus.check()  # from shards of which none is an original
        project.run("status")
        project.run("plan", "--check")
        project.wipe("pt1")


def test_heal_of_standalone_tenants(lab, lab_project):
    project = lab_project
    project.tenants.update(acme=standalone(drives="/disk{1...4}/data", buckets=BUCKETS), solo=standalone())
    project.deploy()
    corpus, solo = Corpus(project.credentials("acme")).add("first", 30), project.pids("solo")
    assert "no redundancy" in project.run("heal", "solo", "--yes").err
    with lab.swapped("pt1", "/disk2"):
        project.run("heal", "acme", *OUTAGE)
        assert project.objects_on("pt1", "/disk2/data/acme") == project.objects_on("pt1", DATA)
        corpus.check()
        assert project.pids("solo") == solo

        project.wipe("pt1")
        assert "too few drives" in project.run("heal", "solo", *OUTAGE, code=2).err


def test_a_second_replacement_waits_for_the_first(lab, lab_project):
    project = lab_project
    project.use_spares()
    acme = project.tenants["acme"] = distributed(buckets=BUCKETS, gateway={"hosts": "pt5"})
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 60, multipart=1)
    everything = project.objects_on("pt1", DATA)

    acme["hosts"] = ["pt2", "pt3", "pt4", "pt6"]
    project.interrupt("replace-host", "pt1", "pt6", *OUTAGE, by=SIGKILL, after="waiting for S3")
    acme["hosts"] = ["pt3", "pt4", "pt6", "pt7"]
    with project.midway("replace-host", "pt2", "pt7", *OUTAGE, after="staging") as second:
        assert project.objects_on("pt6", DATA) == everything
    assert second.returncode == 0
    assert list(project.pids("acme")) == acme["hosts"]

    # Two at once: with either still in the tenant, nothing could change.
    acme["hosts"] = ["pt5", "pt6", "pt7", "pt8"]
    with lab.dead("pt3", "pt4"):
        assert "replace-host pt3 pt5 pt4 pt8" in project.deploy(code=2).err
        project.run("replace-host", "pt3", "pt5", "pt4", "pt8", *OUTAGE)
        assert project.objects_on("pt8", DATA) == everything
        corpus.check()


def test_a_damaged_manifest_is_mended_as_its_error_says(lab, lab_project):
    project = lab_project
    project.tenants.update(acme=distributed(NODES[:3], buckets=BUCKETS, gateway={"hosts": "pt1"}))
    project.tenants["solo"] = standalone(drives="/disk2/data", buckets=BUCKETS)
    project.deploy()
    corpora = [Corpus(project.credentials(name)).add("first", 5) for name in project.tenants]
    for name in project.tenants:
        path = f"{project.home(name)}/manifest.json"
        lab.ssh("pt1", f": > {path}")
        (error,) = project.deploy(code=1).json["errors"]
        stop, deploy = re.findall("`(.*?)`", error["fix"])
        assert path in error["problem"]
        lab.ssh("pt1", f"{stop} && rm {path}")
        project.run(*deploy.split()[1:], "--yes")
    for corpus in corpora:
        corpus.check()
    project.run("status")
    project.run("plan", "--check")


def test_a_tenant_that_cannot_move_holds_up_no_other(lab, lab_project):
    project, three = lab_project, NODES[:3]
    project.tenants.update(acme=distributed(three), idle=distributed(three, "/disk2/data"))
    project.deploy()
    project.run("stop", "idle", "--yes")
    for tenant in project.tenants.values():
        tenant["hosts"] = ["pt1", "pt2", "pt4"]
    project.save()
    done = project.run("replace-host", "pt3", "pt4", *OUTAGE, "--json", code=1).json
    assert {name: found["result"] for name, found in done["tenants"].items()} == {
        "acme": "done",
        "idle": "skipped",
    }
    assert [error["where"] for error in done["errors"]] == ["idle"]
    assert list(project.pids("acme")) == ["pt1", "pt2", "pt4"] and project.pids("idle") == {}
