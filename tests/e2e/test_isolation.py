"""One tenant's fault stops no command for another, and `status` tells the truth about a full drive."""

import json
import os
import socket
from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError

from tests.driver import LocalProject, s3_client
from tests.small_drives import small_drives


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("isolation"), "26000-26019", "frail", "sound") as project:
        (project.folder / "motto").write_text("fragile")
        project.tenants["frail"] = {"env": {"MOTTO": {"file": "motto"}}}
        project.deploy()
        yield project


@contextmanager
def holding(path, text):
    """With None, the file is missing meanwhile."""
    kept = path.read_bytes()
    path.unlink() if text is None else path.write_text(text)
    try:
        yield
    finally:
        path.write_bytes(kept)


def states(result):
    return {name: entry["state"] for name, entry in result.json["tenants"].items()}


def deploy_skips_frail(project, bucket, cause):
    pid = project.pid("frail")
    project.tenants["sound"].setdefault("buckets", {})[bucket] = {}
    deployed = project.deploy(code=1).json
    assert {name: entry["result"] for name, entry in deployed["tenants"].items()} == {
        "frail": "skipped",
        "sound": "done",
    }
    (error,) = deployed["errors"]
    assert cause in f"{error['where']}: {error['problem']}"
    assert project.pid("frail") == pid


def test_a_missing_file_stops_only_the_tenant_that_names_it(project):
    with holding(project.folder / "motto", None):
        assert project.credentials("sound")["secret_key"]
        deploy_skips_frail(project, "one", "`motto` does not exist")
        status = project.run("status", "--json").json["tenants"]
        assert "`motto` does not exist" in status["frail"]["warnings"][0]
        assert (status["sound"]["state"], status["sound"]["warnings"]) == ("healthy", [])
        for command in ("validate", "deploy --yes -t frail", "rotate frail --root --yes"):
            assert "`motto` does not exist" in project.run(*command.split(), code=2).err


def test_a_missing_vault_stops_only_its_tenant(project):
    with holding(project.folder / "fleet.secrets/frail.vault", None):
        deploy_skips_frail(project, "two", "frail.vault: it is missing")
        project.run("deploy", "--yes", "-t", "frail", code=2)


def test_a_damaged_vault_stops_no_command_for_another(project, tmp_path):
    vault = project.folder / "fleet.secrets/frail.vault"
    project.run("metrics-config", "--out", tmp_path)
    with holding(vault, vault.read_text()[:200]):
        project.tenants["sound"].setdefault("buckets", {})["four"] = {}
        project.tenants["sound"]["users"] = {"app": {"read": ["four"]}}  # so its own vault must be saved
        project.save()
        assert project.run("plan", "--json", code=2).changes("sound")
        assert list(project.run("lock", "--json", code=1).json["tenants"]) == ["sound"]
        deploy_skips_frail(project, "four", "frail.vault")
        assert project.deploy(code=2).json["tenants"]["sound"]["result"] == "unchanged"
        smoked = project.run("smoke", "--json", code=1).json["tenants"]
        assert (smoked["sound"]["ok"], smoked["frail"]["ok"]) == (True, False)
        (tmp_path / "tokens/sound.token").unlink()
        assert "frail.vault" in project.run("metrics-config", "--out", tmp_path, code=1).err
        assert {path.stem for path in tmp_path.glob("tokens/*.token")} == {"frail", "sound"}


def test_a_missing_file_under_defaults_stops_only_those_who_inherit_it(project, tmp_path):
    own, project.tenants["frail"] = project.tenants["frail"], {}
    project.spec["defaults"]["env"] = own["env"]
    project.tenants["sound"]["env"] = None
    try:
        with holding(project.folder / "motto", None):
            deploy_skips_frail(project, "five", "`motto` does not exist")
            assert list(project.run("render", "--out", tmp_path, "--json", code=1).json["tenants"]) == [
                "sound"
            ]
            project.run("validate", code=2)
    finally:
        project.tenants["frail"] = own
        del project.spec["defaults"]["env"]
        project.save()


@pytest.mark.parametrize(
    "fault",
    ["port", *(pytest.param(each, marks=pytest.mark.full) for each in ("drive", "binary", "download"))],
)
def test_a_refused_tenant_is_skipped_and_not_locked(project, fault):
    (project.root / "taken/late").mkdir(parents=True, exist_ok=True)
    (project.root / "taken/late/file").touch()
    project.tenants["late"], cause = {
        "port": ({"port": 26019}, "in use by something else"),
        "drive": ({"drives": "/taken"}, "files that s3fleet did not put there"),
        "binary": ({"binary": {"path": "./nowhere"}}, "nowhere"),
        "download": ({"binary": {"url": "http://127.0.0.1:26018/minio", "sha256": "a" * 64}}, "26018"),
    }[fault]
    project.tenants["sound"].setdefault("buckets", {})[fault] = {}
    try:
        with socket.create_server(("127.0.0.1", 26019)):
            deployed = project.deploy(code=1).json
    finally:
        del project.tenants["late"]
        project.save()
    assert [deployed["tenants"][name]["result"] for name in ("late", "sound")] == ["skipped", "done"]
    assert cause in str(deployed["errors"])
    assert "late" not in json.loads((project.folder / "fleet.lock").read_text())["tenants"]
    assert not (project.folder / "fleet.secrets/late.vault").exists()


def test_a_damaged_manifest_stops_only_its_tenant(project):
    path = project.root / "etc/s3fleet/test/frail/manifest.json"
    whole = path.read_text()
    with holding(path, whole[:100]):
        deploy_skips_frail(project, "three", "manifest.json is damaged")
        assert "is damaged" in project.run("destroy", "frail", "--purge-data", "--yes", code=1).err
        checked = project.run("maintenance", "localhost", "--check", "--json", code=1).json["tenants"]
        assert "is damaged" in checked["frail"]["reason"]
        assert checked["sound"]["reason"] == "this is its only host"
    with holding(path, json.dumps({**json.loads(whole), "epoch": "first"})):
        status = project.run("status", "--json", code=1)
        assert states(status) == {"frail": "degraded", "sound": "healthy"}
        assert "is damaged" in status.json["errors"][0]["problem"]


def test_heal_ends_the_maintenance_of_a_standalone_tenant(project):
    project.run("maintenance", "localhost", "--begin", "-t", "frail", "--yes", "--allow-downtime")
    assert "end its maintenance" in project.run("heal", "frail", "--yes").text
    assert states(project.run("status", "-t", "frail", "--json")) == {"frail": "healthy"}


@pytest.mark.full
def test_nobody_is_healthy_on_a_drive_that_one_tenant_has_filled(tmp_path):
    program = tmp_path / "s3fleet"
    project = LocalProject(tmp_path / "project", "26020-26039", "greedy", "modest", program=program)
    with small_drives([project.root / "data"], program), project:
        project.spec["defaults"]["buckets"] = {"files": {}}
        project.deploy()
        client, keys = s3_client(project.credentials("greedy")), []
        for size in (2**21, 2**17, 2**12):
            with pytest.raises(ClientError):
                while True:
                    keys.append(str(len(keys)))
                    client.put_object(Bucket="files", Key=keys[-1], Body=os.urandom(size))

        status = project.run("status", "--json", code=1)
        assert states(status) == {"greedy": "read-only", "modest": "read-only"}
        modest = status.json["tenants"]["modest"]
        assert modest["nodes"]["localhost"]["drives"]["/data/modest"]["state"] == "full"
        said = "\n".join(e["problem"] for e in status.json["errors"] if e["where"] == "modest on localhost")
        assert "drive /data/modest is full" in said and "largest tenant is greedy" in said
