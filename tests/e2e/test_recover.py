"""`recover` on real local servers of both engines."""

import base64
import shutil
from pathlib import Path

import pytest
from botocore.exceptions import ClientError, SSLError

from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.edge import DOMAIN, resolving
from tests.lab.project import eventually

BOTH = ("acme", "globex")


def keys_of(found):
    return found["access_key"], found["secret_key"]


def read(keys):
    s3 = s3_client(keys, response_checksum_validation="when_required")
    return s3.get_object(Bucket="files", Key="kept")["Body"].read()


def deployed(project):
    """Returns each tenant's root keys and its user's."""
    project.spec["defaults"] |= {"buckets": {"files": {}}, "users": {"app": {"read_write": ["files"]}}}
    project.tenants["globex"] = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    project.deploy()
    had = {name: (project.credentials(name), project.credentials(name, "--user", "app")) for name in BOTH}
    for _, app in had.values():
        s3_client(app).put_object(Bucket="files", Key="kept", Body=b"kept")
    return had


def test_every_key_comes_back_and_no_server_restarts(tmp_path):
    with LocalProject(tmp_path / "prod", "23600-23609", *BOTH) as project:
        # Its mask is on the hosts, and a deploy refuses any change to it.
        project.tenants["acme"]["env"] = {"MINIO_KMS_SECRET_KEY": f"k:{base64.b64encode(bytes(32)).decode()}"}
        had, vaults = deployed(project), project.folder / "fleet.secrets"
        old_ca = shutil.copy(had["acme"][0]["ca_bundle"], tmp_path / "old.pem")
        project.run("metrics-config", "--out", "before")
        saved, pids = (vaults / "acme.vault").read_bytes(), list(map(project.pid, BOTH))

        assert "still opens" in project.run("recover", "acme", code=2).err
        assert "No vault file is missing" in project.run("recover").out
        project.env["S3FLEET_PASSPHRASE"] = "a new one"
        assert "ever overwritten" in project.run("recover", "acme", code=2).err
        assert "move fleet.secrets/ away" in project.run("recover", code=2).err
        assert (vaults / "acme.vault").read_bytes() == saved

        vaults.rename(tmp_path / "lost")
        project.tenants["new"] = {}
        project.save()
        result = project.run("recover", "--json")
        assert list(result.json["tenants"]) == list(BOTH)
        for name, entry in result.json["tenants"].items():
            assert [what.partition(":")[0] for what in entry["lost"]] == ["the CA's key"]
            assert not any(key in result.text for keys in had[name] for key in keys_of(keys))
        del project.tenants["new"]
        between = {name: project.credentials(name, "--user", "app") for name in BOTH}
        for name, keys in between.items():
            keys["ca_bundle"] = shutil.copy(keys["ca_bundle"], tmp_path / f"{name}.pem")
            assert keys_of(keys) == keys_of(had[name][1]) and read(keys) == b"kept"

        project.deploy()
        assert list(map(project.pid, BOTH)) == pids
        for name in BOTH:
            assert read(between[name]) == b"kept"
            root = project.credentials(name)
            assert keys_of(root) == keys_of(had[name][0])
            assert Path(root["ca_bundle"]).read_text().count("BEGIN") == 1
        with pytest.raises(SSLError):
            read({**had["acme"][1], "ca_bundle": str(old_ca)})
        project.run("plan", "--check")
        project.run("metrics-config", "--out", "after")
        for token in (f"tokens/{name}.token" for name in BOTH):
            assert (project.folder / "before" / token).read_text() == (
                project.folder / "after" / token
            ).read_text()

        (vaults / "acme.vault").write_bytes(saved)  # it turns up again
        project.env["S3FLEET_PASSPHRASE"] = "correct horse"
        assert project.run("plan", "-t", "acme", "--json", code=2).json["errors"][0]["code"] == "stale"


@pytest.mark.full
@pytest.mark.parametrize("halt", ["stop", "destroy"])
def test_servers_that_do_not_answer_cost_their_keys_only_with_consent(tmp_path, halt):
    with LocalProject(tmp_path, "23610-23619", *BOTH) as project:
        had = deployed(project)
        for name in BOTH:
            project.run(halt, name, "--yes")
        shutil.rmtree(project.folder / "fleet.secrets")
        assert "--accept-loss" in project.run("recover", code=2).err
        assert not (project.folder / "fleet.secrets").exists()
        lost = {
            name: " ".join(each["lost"])
            for name, each in project.run("recover", "--accept-loss", "--json").json["tenants"].items()
        }
        assert "user app" in lost["acme"] and "root keys" in lost["globex"]
        assert ("root keys" in lost["acme"]) == (halt == "destroy")
        for name in BOTH:
            project.run("heal", name, "--yes", "--allow-downtime")
            assert (
                read(project.credentials(name, "--user", "app")) == read(project.credentials(name)) == b"kept"
            )
            with pytest.raises(ClientError):
                read(had[name][1])
        project.run("rotate", "globex", "--root", "--yes", "--allow-downtime")
        project.run("plan", "--check")


@pytest.mark.full
def test_the_edge_serves_each_tenant_until_and_after_it_gets_the_new_ca(tmp_path):
    edge = {"hosts": "localhost", "domain": DOMAIN, "port": 23629}
    with resolving("127.0.0.1"), LocalProject(tmp_path / "prod", "23620-23628", *BOTH, edge=edge) as project:
        project.spec["defaults"]["publish"] = True
        had = deployed(project)
        old = {**had["globex"][1], "ca_bundle": str(shutil.copy(had["globex"][1]["ca_bundle"], tmp_path))}
        shutil.rmtree(project.folder / "fleet.secrets")
        assert "recover _edge" in project.run("plan", code=2).err
        assert list(project.run("recover", "--json").json["tenants"]) == [*BOTH, "_edge"]
        project.deploy("-t", "acme")
        assert read(project.credentials("acme", "--user", "app")) == read(old) == b"kept"
        project.deploy()
        assert read(project.credentials("globex", "--user", "app")) == b"kept"
        project.run("plan", "--check")


@pytest.mark.full
def test_neither_maintenance_nor_a_reinstalled_host_is_a_dead_end(tmp_path):
    with LocalProject(tmp_path, "23610-23619", *BOTH) as project:
        had, vaults = deployed(project), project.folder / "fleet.secrets"
        project.run("maintenance", "localhost", "--begin", "--yes", "--allow-downtime")
        shutil.rmtree(vaults)
        project.run("maintenance", "localhost", "--end", "--yes", code=1)
        eventually(lambda: project.run("recover", code=None).code == 0)
        assert keys_of(project.credentials("acme", "--user", "app")) == keys_of(had["acme"][1])

        for name in BOTH:
            project.run("stop", name, "--yes")
        for folder in (vaults, project.root / "etc"):
            shutil.rmtree(folder)
        assert "purge" not in project.run("recover", code=2).err
        assert "its data depends on them" in project.run("recover", "--accept-loss", code=1).err
        project.run("heal", "acme", "--yes")
        assert read(project.credentials("acme")) == b"kept"
