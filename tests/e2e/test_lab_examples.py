"""The examples for hosts, deployed as they are but for addresses, logins and the binaries' sources."""

import json
import re

import pytest

from tests import binaries
from tests.lab.project import LabProject
from tests.manual import ROOT, replaced

pytestmark = [pytest.mark.lab, pytest.mark.full]


@pytest.mark.parametrize(
    ("example", "nodes"),
    [("standalone", {"acme": 1, "globex": 1}), ("distributed", {"acme": 4, "initech": 4})],
    ids=["standalone", "distributed"],
)
def test_the_example_deploys_and_passes_smoke(lab, lab_programs, tmp_path, example, nodes):
    source = ROOT / "inventories" / example
    login = lab.inventory.read_text().partition("[lab:vars]\n")[2]
    inventory = replaced((source / "hosts.ini").read_text(), {"ansible_user=deploy\n": login})
    inventory = re.sub(
        r"node(\d)\.example\.com", lambda found: lab.address(lab.hosts[int(found[1]) - 1]), inventory
    )
    assert "example.com" not in inventory
    binary = json.dumps({"path": str(binaries.minio())})  # the lab cannot reach conda-forge
    spec = replaced((source / "fleet.yml").read_text(), {"{conda: latest}": binary})

    with LabProject(lab, tmp_path, re.search(r"^name: (\S+)", spec, re.M)[1]) as project:
        # Over the project's own spec, which `project.deploy` would write again.
        (tmp_path / "fleet.yml").write_text(f"{spec}tools: {json.dumps(project.spec['tools'])}\n")
        (tmp_path / "hosts.ini").write_text(inventory)
        project.run("deploy", "--yes")
        smoked = project.run("smoke", "--json").json["tenants"]
        passed = {
            name: {check["endpoint"] for check in found["checks"] if check["result"] == "passed"}
            for name, found in smoked.items()
        }
        assert {name: len(endpoints) for name, endpoints in passed.items()} == nodes
        project.run("plan", "--check")
