"""Faults of one host that need systemd, or a second host, to show."""

import pytest

from tests.driver import Terminal
from tests.lab.project import eventually, standalone

pytestmark = [pytest.mark.lab, pytest.mark.full]
PROGRAMS = "/opt/s3fleet/bin"


def test_a_root_filesystem_that_fills_after_the_plan_stops_only_its_own_tenant(lab, lab_project):
    project = lab_project
    project.tenants.update(cramped=standalone("pt1"), roomy=standalone("pt2"))
    project.save()
    with Terminal(project, "deploy") as terminal:
        terminal.read_until("[y/N]")
        with lab.filled("pt1", "/"):
            terminal.type("y\n")
            assert "No space left on device" in terminal.finish(code=1)
    project.run("status", "-t", "roomy")
    project.deploy()


def test_one_deploy_frees_a_host_from_the_python_that_it_was_deployed_with(lab, lab_project):
    project = lab_project
    project.tenants["acme"] = standalone("pt1")
    project.deploy()
    pids = project.pids("acme", ["pt1"])
    lab.ssh("pt1", f"cd {PROGRAMS}; ln -sf /usr/bin/python3.0 python3")
    lab.ssh("pt1", f"sed -i '1c #!/usr/bin/python3.0 -IS' {PROGRAMS}/start-guard-1")
    assert [change["what"] for change in project.deploy().changes("acme")] == ["restore the start guard"]
    assert project.pids("acme", ["pt1"]) == pids

    lab.ssh("pt1", f"sed -i '/^\\[ -x/s/python3[.0-9]*/python3.0/g' {PROGRAMS}/python3")
    lab.ssh("pt1", f"grep -F python3.0 {PROGRAMS}/python3 && systemctl restart {project.unit('acme')}")
    eventually(lambda: project.run("status", code=None).code == 0)
    assert project.pids("acme", ["pt1"]) != pids
