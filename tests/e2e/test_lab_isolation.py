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


def test_no_command_mistakes_a_swapped_machine_and_a_dead_one_can_be_retired(lab, lab_project):
    project = lab_project
    project.use_spares()
    project.tenants.update(left=standalone("pt1"), right=standalone("pt2"), third=standalone("pt3"))
    project.deploy()
    inventory, lock = project.folder / "hosts.ini", project.folder / "fleet.lock"
    right, locked, pids = inventory.read_text(), lock.read_text(), project.pids("left", ["pt1"])
    one, two = (f"={lab.address(host)}\n" for host in ("pt1", "pt2"))
    purge = ("destroy", "left", "--purge-data", "--yes")

    inventory.write_text(right.replace(one, "\0").replace(two, one).replace("\0", two))
    for command in (purge, (*purge, "--gone", "pt1"), ("heal", "left", "--yes"), ("plan",)):
        assert "--purge-data" not in project.run(*command, code=2).err
    assert lock.read_text() == locked and (project.folder / "fleet.secrets/left.vault").exists()
    assert project.pids("left", ["pt1", "pt2"]) == pids
    project.tenants["third"]["buckets"] = {"files": {}}
    results = {name: entry["result"] for name, entry in project.deploy(code=1).json["tenants"].items()}
    assert results == {"left": "skipped", "right": "skipped", "third": "done"}

    # The name now leads to a machine that never had the tenant, and nothing leads to the old one.
    lines = [line for line in right.splitlines(keepends=True) if not line.startswith("pt4 ")]
    inventory.write_text("".join(lines).replace(one, f"={lab.address('pt4')}\n"))
    assert "--gone pt1" in project.run(*purge, code=2).err
    project.run(*purge, "--gone", "pt1")
    assert "left" not in lock.read_text() and project.pids("left", ["pt1", "pt4"]) == pids
