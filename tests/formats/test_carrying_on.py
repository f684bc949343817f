"""Today's command carries on with a MinIO and a Garage tenant that version 1 deployed and filled."""

import json

import pytest
from botocore.exceptions import ClientError

from orchestrator.spec.load import load_spec
from playbooks.module_utils.s3fleet_host import binaries
from playbooks.module_utils.s3fleet_host.site import Site
from tests.binaries import minio
from tests.driver import s3_client
from tests.formats.interface import replay
from tests.formats.stored import PASSPHRASE, listing, local_project
from tests.formats.test_project import check_lock_and_secrets
from tests.formats.values import LAYOUTS, SECRETS

CLIENTS = {"acme": (28110, "eu-west-1"), "globex": (28112, "us-east-1")}


def old_client(tmp_path, tenant, **other_keys):
    """With the port, keys and CA that it was given then."""
    port, region = CLIENTS[tenant]
    files = listing("local/host.yml")
    trust = json.loads(files[f"/etc/s3fleet/local/{tenant}/manifest.json"]["text"])["trust"]
    (tmp_path / "ca.pem").write_text(trust)
    place = {"endpoint": f"https://127.0.0.1:{port}", "region": region, "ca_bundle": str(tmp_path / "ca.pem")}
    return s3_client(SECRETS[tenant]["users"]["app"] | place | other_keys)


def read_as_an_old_client(tmp_path, tenant):
    return old_client(tmp_path, tenant).get_object(Bucket="logs", Key="kept.txt")["Body"].read()


def test_a_deploy_keeps_ports_keys_and_objects_and_refuses_a_wrong_secret(tmp_path, monkeypatch):
    """The spec's range begins at 28100, so a port that was chosen anew would differ."""
    with local_project(tmp_path / "project") as project:
        replay(project, "deploying")
        for tenant in CLIENTS:
            # Version 1's MinIO stored this, since boto3 uploads in a mode whose signature it skips.
            impostor = old_client(tmp_path, tenant, secret_key="not the secret key")
            with pytest.raises(ClientError) as refusal:
                impostor.put_object(Bucket="logs", Key="kept.txt", Body=b"overwritten")
            assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] == 403
            assert read_as_an_old_client(tmp_path, tenant) == b"stored by version 1\n" * 500
            old_client(tmp_path, tenant).put_object(Bucket="logs", Key="new.txt", Body=b"text")
    monkeypatch.setenv("S3FLEET_PASSPHRASE", PASSPHRASE)
    check_lock_and_secrets(load_spec(project.folder / "fleet.yml"))


@pytest.mark.full
def test_the_hosts_rebuild_a_lost_lock_file(tmp_path, monkeypatch):
    with local_project(tmp_path) as project:
        (project.folder / "fleet.lock").unlink()
        project.run("lock")
    monkeypatch.setenv("S3FLEET_PASSPHRASE", PASSPHRASE)
    check_lock_and_secrets(load_spec(project.folder / "fleet.yml"))


@pytest.mark.full
def test_a_rollback_starts_a_generation_as_version_1_wrote_it(tmp_path):
    with local_project(tmp_path / "project") as project:
        with minio().open("rb") as program:  # v1/ leaves programs out, and only a deploy sends them
            sha256 = LAYOUTS["acme"]["builds"]["x86_64"]["sha256"]
            binaries.install(Site("local", str(project.root)), sha256, "minio", program)
        project.run("rollback", "acme", "--yes", "--allow-downtime")
        assert (project.root / "etc/s3fleet/local/acme/server/current").resolve().name == "351f8f5a386b"
        assert read_as_an_old_client(tmp_path, "acme") == b"stored by version 1\n" * 500
