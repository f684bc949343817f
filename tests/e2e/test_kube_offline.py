"""The commands for cloud-scale tenants that need no cluster."""

import hashlib
import json
import socket
import tarfile
from pathlib import Path

import pytest
import yaml

from orchestrator.spec.load import load_spec
from tests import binaries
from tests.driver import Project
from tests.lab.kube_project import cloud
from tests.unit.test_binaries_packages import silo


@pytest.fixture
def project(tmp_path):
    made = Project(
        tmp_path, "prod", tenants={"a": cloud(limits={"cpu": 1}, env={"MINIO_COMPRESSION_ENABLE": "off"})}
    )
    del made.spec["inventory"]
    made.save()
    return made


def test_the_example_is_valid(tmp_path):
    project = Project(tmp_path)
    project.run("init", "new", "--topology", "cloud-scale")
    said = project.run("validate", "-f", "new/fleet.yml").text
    assert "main: 4 pods" in said and "1 tenant on Kubernetes" in said
    [tenant] = load_spec(tmp_path / "new/fleet.yml").tenants.values()
    assert tenant.binary.package == "silo" and not tenant.accept_known_holes


def test_via_must_name_a_host(project):
    project.tenants["a"]["kubernetes"]["via"] = "bastion"
    project.save()
    said = project.run("validate", code=2).err
    assert "via" in said and "inventory" in said


def test_render_writes_manifests_with_secrets_masked(project):
    (project.folder / "token").write_text("HIDDEN")
    project.tenants["a"]["env"]["TOKEN"] = {"file": "token"}
    project.save()
    project.run("render", "--out", "out")
    text = (project.folder / "out/a/manifests.yml").read_text()
    found = {each["kind"]: each for each in yaml.safe_load_all(text)}
    kinds = "Namespace Service PodDisruptionBudget NetworkPolicy Secret StatefulSet ResourceQuota"
    assert list(found) == kinds.split()
    assert found["Secret"]["stringData"]["TOKEN"] == "<secret>" and "HIDDEN" not in text
    assert "MINIO_COMPRESSION_ENABLE: 'off'" in text  # bare, Kubernetes would read it as false


def test_render_is_no_way_around_the_check_for_known_holes(project):
    project.tenants["a"]["accept_known_holes"] = False
    project.save()
    assert "`accept_known_holes: true`" in project.run("render", "--out", "out", code=2).err
    assert not (project.folder / "out").exists()
    project.tenants["a"]["kubernetes"]["image"] = "r.example/undated:1"
    project.save()
    warned = project.run("render", "--out", "out").err
    first_line = (project.folder / "out/a/manifests.yml").read_text().partition("\n")[0]
    assert all("only `s3fleet deploy` checks its image" in text for text in (warned, first_line))


@pytest.mark.parametrize(("release", "refused"), [("2026-11-12", False), ("2026-10-18", True)])
def test_silo_is_packed_under_the_name_that_its_trial_must_print(project, release, refused):
    (project.folder / "server").write_bytes(silo(release))
    project.tenants["a"] |= {"binary": {"path": "server"}, "accept_known_holes": False}
    project.save()
    project.env["XDG_CACHE_HOME"] = str(project.folder / "cache")
    warned = project.run("image", "--out", "image.tar", "--tag", "r.example/silo:1").err
    assert ("`deploy` will refuse this image" in warned) is refused
    with tarfile.open(project.folder / "image.tar") as tar:
        [image] = json.load(tar.extractfile("manifest.json"))
        assert json.load(tar.extractfile(image["Config"]))["config"]["Entrypoint"] == ["/usr/bin/silo"]


def test_an_image_is_reproducible(project):
    project.tenants["a"]["binary"] = {"path": str(binaries.minio())}
    project.save()
    digests = set()
    for file in ("one.tar", "two.tar"):
        project.run("image", "--out", file, "--tag", "r.example/minio:1")
        digests.add(hashlib.sha256((project.folder / file).read_bytes()).digest())
        (project.folder / file).unlink()
    assert len(digests) == 1
    assert "with a tag" in project.run("image", "--out", "x.tar", "--tag", "minio", code=2).err


def test_without_the_extra_only_the_cluster_is_out_of_reach(project):
    (project.folder / "hiding").mkdir()
    (project.folder / "hiding/sitecustomize.py").write_text("import sys\nsys.modules['kubernetes'] = None\n")
    project.env["PYTHONPATH"] = f"{project.folder}/hiding:{Path(__file__).parents[2]}"
    project.run("render", "--out", "out")
    assert "`kubernetes` extra" in project.run("plan", code=2).err


@pytest.mark.parametrize(
    ("cluster", "context", "code", "says"),
    [
        (None, None, 2, "set KUBECONFIG"),
        ({}, "typo", 2, "kubernetes.context"),
        ({"insecure-skip-tls-verify": True}, None, 2, "does not verify"),
        ({}, None, 1, "cannot reach the API server"),
    ],
)
def test_a_kubeconfig_that_leads_nowhere(project, cluster, context, code, says):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if cluster is not None:
            server = f"https://127.0.0.1:{closed.getsockname()[1]}"
            config = {
                "current-context": "c",
                "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
                "clusters": [{"name": "c", "cluster": {"server": server, **cluster}}],
                "users": [{"name": "u", "user": {"token": "HIDDEN"}}],
            }
            (project.folder / "kubeconfig").write_text(json.dumps(config))
        project.env["KUBECONFIG"] = str(project.folder / "kubeconfig")
        project.tenants["a"]["kubernetes"]["context"] = context
        result = project.deploy(code=code)
    [error] = result.json["errors"]
    assert says in str(error) and "HIDDEN" not in result.text
