"""Other releases of Debian, and mounts as hardened hosts have them, from an installed wheel."""

import re

import pytest

from tests import backups, binaries
from tests.driver import default_client
from tests.edge import DOMAIN, resolving
from tests.lab.harness import build_image
from tests.lab.load import BUCKET, Load
from tests.lab.packages import is_upgraded, upgrade_offered
from tests.lab.project import distributed, eventually, standalone

pytestmark = [pytest.mark.lab, pytest.mark.full, pytest.mark.timeout(2400)]
HOSTS = ["pt6", "pt7", "pt8"]
RELEASES = {"bullseye": "11", "bookworm": "12", "trixie": "13"}


@pytest.fixture(scope="module")
def programs():
    for suite in RELEASES:
        build_image(suite)
    return backups.tools(), {"engine": "garage", "binary": {"path": str(binaries.garage())}}


@pytest.mark.parametrize(
    "suites", [["bullseye"] * 3, ["trixie"] * 3, list(RELEASES)], ids=["debian-11", "debian-13", "mixed"]
)
def test_a_deploy_a_roll_and_a_reboot(programs, wheel_program, lab, lab_project, suites):
    project, (tools, garage), buckets = lab_project, programs, {"buckets": {BUCKET: {}}}
    project.program = wheel_program
    project.use_spares()
    project.spec["tools"] |= tools
    project.spec["backup_stores"] = {"nas": {"host": "pt8", "path": "/disk3/backups"}}
    project.spec["edge"] = {"hosts": ["pt6", "pt8"], "domain": DOMAIN}
    project.tenants["acme"] = distributed(
        HOSTS, publish=True, backup={"to": "nas", "every": "28d"}, **buckets
    )
    project.tenants["globex"] = distributed(HOSTS, "/disk2/data", **garage, **buckets)
    with lab.reinstalled(dict(zip(HOSTS, suites, strict=True))), resolving(*map(lab.address, ("pt6", "pt8"))):
        running = project.everywhere("cut -d. -f1 /etc/debian_version", HOSTS)
        assert list(running.values()) == [RELEASES[suite] for suite in suites]
        project.deploy()
        project.run("plan", "--check")
        loads = (
            Load([default_client(project.credentials("acme"))]),
            Load.failing_over(project.credentials("globex")),
        )

        pids = {name: project.pids(name, HOSTS) for name in project.tenants}
        with loads[0].running(f"a roll on {suites}"), loads[1].running("the same, on Garage"):
            for tenant in project.tenants.values():
                tenant["limits"] = {"memory": "1GiB"}
            project.deploy()
        assert [load.failures for load in loads] == [[], []]
        assert all(
            project.pids(name, HOSTS)[host] != pid for name in pids for host, pid in pids[name].items()
        )

        with upgrade_offered(lab, HOSTS[::2]):
            project.run("maintenance", "pt6,pt8", "--playbook", "patch-and-reboot.yml", "--yes")
            assert is_upgraded(lab, "pt6") and is_upgraded(lab, "pt8")
        lab.power_cycle(*HOSTS)  # from which the services return by themselves
        eventually(lambda: project.run("status", code=None).code == 0)
        for load in loads:
            load.check_nothing_lost()
        assert project.run("backup", "acme", "--json").json["tenants"]["acme"]["backups"][-1]["objects"]
        project.run("smoke")
        project.run("plan", "--check")


def test_noexec_mounts_need_only_the_remedy_that_preflight_names(wheel_program, lab, lab_project):
    project = lab_project
    project.program = wheel_program
    project.use_spares()
    project.tenants["acme"] = standalone("pt6", buckets={BUCKET: {}})
    folders = "/opt /tmp /var/tmp /home /data"
    with lab.reinstalled({"pt6": "bookworm"}):
        lab.ssh("pt6", f"for d in {folders}; do mkdir -p $d; echo $d $d none bind,noexec >>/etc/fstab; done")
        lab.ssh("pt6", "mkdir -p /etc/needrestart/conf.d; mount -a; sync")
        (error,) = project.deploy(code=2).json["errors"]
        assert error["code"] == "unfit-host"
        (line,) = re.findall("`(.*?)`", error["fix"])
        lab.ssh(
            "pt6",
            f"mkdir /opt/s3fleet /usr/local/s3fleet; echo {line} >>/etc/fstab; mount /opt/s3fleet; sync",
        )
        project.deploy()
        load = Load.failing_over(project.credentials("acme")).fill()
        assert project.holds("pt6", "grep 's3fleet-' /etc/needrestart/conf.d/s3fleet.conf")
        lab.power_cycle("pt6")
        assert project.holds("pt6", "findmnt -no OPTIONS /opt | grep noexec")
        project.spec["connection"] = "ansible"
        project.save()
        eventually(lambda: project.state("acme") == "healthy")
        load.check_nothing_lost()
