"""Each example under inventories/, as `init` writes it, is valid and renders. Nothing is connected to."""

import re

import pytest
import yaml

from tests.driver import Project
from tests.manual import ROOT

EXAMPLES = sorted(folder.name for folder in (ROOT / "inventories").iterdir())
NODES = ["node1", "node2", "node3", "node4"]
SERVERS = {
    "local": {"tenant1": ["localhost"], "tenant2": ["localhost"], "tenant3": ["localhost"]},
    "standalone": {"acme": ["node1"], "globex": ["node1"]},
    "distributed": {"acme": NODES, "initech": NODES},
}


def initialised(folder, example):
    project = Project(folder)
    (folder / "fleet.yml").unlink()
    project.run("init", "--topology", example)
    assert (folder / "fleet.yml").read_text() == (ROOT / "inventories" / example / "fleet.yml").read_text()
    return project


@pytest.mark.parametrize("example", [name for name in EXAMPLES if name != "cloud-scale"])
def test_each_server_gets_a_unit(tmp_path, example):
    project = initialised(tmp_path, example)
    tenants = project.run("validate", "--json").json["tenants"]
    assert {name: found["pools"]["main"]["hosts"] for name, found in tenants.items()} == SERVERS[example]
    project.run("render", "--out", "out")
    for name, hosts in SERVERS[example].items():
        for host in hosts:
            (unit,) = (tmp_path / "out" / name / host / "server").glob("*.service")
            assert all(drive in unit.read_text() for drive in tenants[name]["pools"]["main"]["drives"])


def test_cloud_scale_gets_manifests(tmp_path):
    project = initialised(tmp_path, "cloud-scale")
    assert list(project.run("validate", "--json").json["tenants"]) == ["hooli"]
    project.run("render", "--out", "out")
    manifests = yaml.safe_load_all((tmp_path / "out/hooli/manifests.yml").read_bytes())
    (pool,) = (each for each in manifests if each["kind"] == "StatefulSet")
    (server,) = pool["spec"]["template"]["spec"]["containers"]
    assert (pool["metadata"]["namespace"], pool["spec"]["replicas"]) == ("prod-hooli", 4)
    assert server["image"] == "registry.example/silo:1"


@pytest.mark.parametrize("example", [name for name in EXAMPLES if name != "local"])
def test_the_keys_that_are_commented_out_are_valid_too(tmp_path, example):
    project = initialised(tmp_path, example)
    spec = (tmp_path / "fleet.yml").read_text()
    spec, count = re.subn(r"^( +)# (?= *[a-z_]+:)", r"\1", spec, flags=re.M)
    if "via: bastion" in spec:
        spec += "inventory: hosts.ini\n"
        (tmp_path / "hosts.ini").write_text("bastion\n")
    (tmp_path / "fleet.yml").write_text(spec)
    assert count > 3 and project.run("validate", "--json").json["tenants"]
