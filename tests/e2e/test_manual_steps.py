"""The guides whose commands need no hosts, run as printed on local tenants."""

import os
import re
import shutil
from pathlib import Path

import platformdirs
import pytest
from botocore.exceptions import ClientError

from tests import backups, binaries
from tests.conda_channel import serving_channel
from tests.driver import PROGRAM, LocalProject, s3_client
from tests.following import Reader
from tests.installing import copy_checkout
from tests.manual import blocks_under, example, section

pytestmark = pytest.mark.full


@pytest.fixture
def project(tmp_path):
    with LocalProject(
        tmp_path / "prod", "23410-23419", "acme", name="prod", tools=backups.tools()
    ) as project:
        yield project


def reader_of(project, **env):
    cache = str(platformdirs.user_cache_path())
    return Reader(project.folder, project.folder.parent / "home", XDG_CACHE_HOME=cache, **project.env | env)


def read(keys, bucket, key):
    return s3_client(keys).get_object(Bucket=bucket, Key=key)["Body"].read()


def aws_keys(keys):
    """In place of the dots that the pages show."""
    dots = "AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=..."
    return {dots: f"AWS_ACCESS_KEY_ID={keys['access_key']} AWS_SECRET_ACCESS_KEY={keys['secret_key']}"}


def test_the_install_gives_the_command(tmp_path):
    reader = Reader(
        copy_checkout(tmp_path / "checkout"), tmp_path / "home", PIP_DISABLE_PIP_VERSION_CHECK="1"
    )
    reader.follow("docs/tutorial.md", "Install s3fleet")
    assert reader.run("cd; which s3fleet; s3fleet init").startswith(
        "/home/you/s3fleet-env/bin/s3fleet\nWrote"
    )


def test_a_lost_controller_is_recovered(project):
    project.tenants["acme"] = {"buckets": {"logs": {}}, "users": {"app": {"read_write": ["logs"]}}}
    project.env = {}
    project.deploy()
    reader, folder = reader_of(project), project.folder

    # A new controller has neither the generated passphrase in its place, nor the CA bundles.
    shutil.move(f"{os.environ['XDG_CONFIG_HOME']}/s3fleet/prod.passphrase", reader.home)
    shutil.rmtree(folder / ".s3fleet/ca", ignore_errors=True)
    assert "Passed" in reader.follow("docs/controller.md", "A new controller")

    (reader.home / "new.passphrase").write_text("another one\n")
    reader.follow("docs/controller.md", "Changing the passphrase")
    project.env["S3FLEET_PASSPHRASE"] = (reader.home / "prod.passphrase").read_text().strip()
    project.run("plan", code=2)
    project.env["S3FLEET_PASSPHRASE"] = "another one"

    locked = (folder / "fleet.lock").read_text()
    (folder / "fleet.lock").write_text("<<<<<<< HEAD\n" + locked)
    reader.follow("docs/controller.md", "A lost lock file")
    assert (folder / "fleet.lock").read_text() == locked

    old = project.credentials("acme", "--user", "app")
    s3_client(old).put_object(Bucket="logs", Key="kept", Body=b"through it all")
    shutil.rmtree(folder / "fleet.secrets")
    project.env["S3FLEET_PASSPHRASE"] = "a third"
    project.run("deploy", "--yes", code=2)
    reader_of(project).follow("docs/controller.md", "Lost secrets")
    new = project.credentials("acme", "--user", "app")
    assert (new["access_key"], new["secret_key"]) == (old["access_key"], old["secret_key"])
    assert read(new, "logs", "kept") == b"through it all"
    project.run("plan", "--check")


def test_a_tenant_is_given_users_changed_and_watched(project):
    binaries.installed("promtool", "prometheus")
    project.tenants["acme"] = example("docs/buckets-and-users.md", "Add buckets and users")
    (project.folder / "etl.json").write_text(
        '{"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::logs/*"}]}'
    )
    project.save()
    reader = reader_of(project)
    printed = reader.follow("docs/buckets-and-users.md", "Add buckets and users")
    rotated = project.credentials("acme", "--user", "app")
    assert "AWS_SECRET_ACCESS_KEY" in printed and rotated["secret_key"] not in printed
    s3_client(rotated).put_object(Bucket="logs", Key="a", Body=b"")

    project.tenants["acme"]["region"] = "eu-west-1"
    project.save()
    assert "eu-west-1" in reader.follow("docs/operations.md", "Change or troubleshoot a tenant")
    assert project.credentials("acme")["region"] == "us-east-1"
    assert "acme  rollback by" in reader.follow("docs/operations.md", "When a tenant is unwell")
    project.deploy("--allow-downtime")
    keys = project.credentials("acme")

    assert "1 healthy" in reader.follow("docs/monitoring.md", "`status`")
    assert "acme" in (project.folder / "fleet.html").read_text()
    for_a_while = 'serve() { timeout 10 prometheus --web.listen-address=127.0.0.1:0 "$@" || [ $? = 124 ]; }'
    changes = {"prometheus --config": f"{for_a_while}; serve --config"}
    assert "Server is ready" in reader.follow("docs/monitoring.md", "Prometheus", changes=changes)

    shutil.copy(keys["ca_bundle"], project.folder / "ca.pem")
    changes = aws_keys(keys) | {"https://s3.example.com:9001": keys["endpoint"]}
    assert "Passed" in reader.follow("docs/ci.md", "Without a spec", changes=changes)


def test_a_tenant_is_backed_up_restored_and_exported(project):
    project.spec["backup_stores"] = {"nas": {"host": "localhost", "path": "/backups"}}
    project.spec["defaults"]["buckets"] = {"photos": {}}
    project.tenants["acme"]["backup"] = {"to": "nas"}
    project.deploy()
    keys = project.credentials("acme")
    s3_client(keys).put_object(Bucket="photos", Key="cat.jpg", Body=b"meow")
    reader = reader_of(project, PATH=f"{PROGRAM.parent}:{binaries.rclone().parent}:{os.defpath}")
    reader.follow("docs/backup.md", "Back up and restore")

    backups.erase(s3_client(keys), "photos")
    (taken,) = project.run("backup", "acme", "--list", "--json").json["tenants"]["acme"]["backups"]
    reader.follow("docs/backup.md", "Restore a deleted bucket", changes={"2026-05-01T09:00Z": taken["time"]})
    assert read(keys, "photos", "cat.jpg") == b"meow"

    project.tenants["acme2"] = {}
    project.save()
    reader.follow("docs/backup.md", "Restore a lost tenant", "With rclone alone", "Export")
    assert read(project.credentials("acme2"), "photos", "cat.jpg") == b"meow"
    for file in ("cat.jpg", "acme-files/photos/cat.jpg"):
        assert (project.folder / file).read_bytes() == b"meow"


def test_objects_are_copied_from_a_tenant_and_from_a_url(project):
    project.spec["tenants"] = {"old": {"buckets": {"photos": {}}}, "new": {}}
    project.deploy()
    old = project.credentials("old")
    s3_client(old).put_object(Bucket="photos", Key="a", Body=b"meow")
    shutil.copy(old["ca_bundle"], project.folder / "ca.pem")
    reader, changes = reader_of(project), aws_keys(old) | {"https://minio.example.com:9000": old["endpoint"]}
    reader.follow("docs/migration.md", "Copy objects to another tenant", changes=changes)
    assert read(project.credentials("new"), "photos", "a") == b"meow"

    s3_client(old).put_object(Bucket="photos", Key="a/b", Body=b"")
    reader.run("cd .s3fleet/local/data/old")
    assert reader.follow("docs/migration.md", "Keys that MinIO hides") == "photos/a/b\n"


def test_clients_are_moved_to_another_tenant_and_back(project):
    access = {"buckets": {"photos": {}}, "users": {"app": {"read_write": ["photos"]}}}
    project.spec["tenants"] = {"old": access, "new": access}
    project.deploy()
    s3_client(project.credentials("old")).put_object(Bucket="photos", Key="a", Body=b"meow")
    *there, back = re.findall(
        r"`(s3fleet [^`]+)`", section("docs/migration.md", "Move clients to the new tenant")
    )
    reader = reader_of(project)
    reader.run("\n".join(there).replace("USER", "app"))
    new = project.credentials("new", "--user", "app")
    assert read(new, "photos", "a") == b"meow"
    s3_client(new).put_object(Bucket="photos", Key="b", Body=b"purr")
    reader.run(back)
    assert read(project.credentials("old"), "photos", "b") == b"purr"


def test_a_customer_signs_up(project):
    project.spec |= {"include": "customers", "tenants": {}}
    project.save()
    (project.folder / "customers").mkdir()
    printed = reader_of(project, name="globex").follow("docs/spec.md", "A file for each tenant")
    keys = project.credentials("globex", "--user", "app")
    assert keys["secret_key"] in printed
    s3_client(keys).put_object(Bucket="files", Key="a", Body=b"")


def test_a_play_deploys_and_the_collection_installs(project, tmp_path):
    play = blocks_under("docs/ansible.md", "Deploy from Ansible")[0].text
    (project.folder / "deploy.yml").write_text(play)
    reader = reader_of(project, LC_ALL="C.UTF-8")
    assert reader.follow("docs/ansible.md", "Deploy from Ansible").count("changed=1") == 2
    project.run("plan", "--check")

    reader.run(f"cd {copy_checkout(tmp_path / 'checkout')}")
    # With --offline, Galaxy's server is never asked.
    reader.follow("docs/ansible.md", "Installing it", changes={"install ": "install --offline "})
    assert (reader.home / ".ansible/collections/ansible_collections/s3fleet/storage/MANIFEST.json").exists()


def test_an_image_and_manifests_are_made_for_kubernetes(tmp_path):
    silo = binaries.pretend_silo(tmp_path / "silo", "2026-11-12")
    with serving_channel(tmp_path / "channel") as channel:
        channel.publish("silo", "20261112000000.0.0", {"bin/silo": silo.read_bytes()})
        env = {"S3FLEET_CONDA_MIRROR": channel.url, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        reader = Reader(tmp_path, tmp_path / "home", **env, NO_PROXY="127.0.0.1")
        reader.follow("docs/kubernetes.md", "Run tenants on Kubernetes")
    assert (tmp_path / "silo.tar").stat().st_size > 10_000_000
    assert {"manifests.yml", "rbac.yml"} <= {path.name for path in tmp_path.glob("review/**/*")}


def test_each_step_after_a_leak_ends_what_leaked(project):
    project.tenants["acme"] = {"buckets": {"logs": {}}, "users": {"app": {"read_write": ["logs"]}}}
    project.deploy()
    steps = re.findall(r"`(s3fleet [^`]+)`", section("docs/security.md", "After a leak"))
    reader = reader_of(project)
    for step, who in zip(steps, (("--user", "app"), (), ()), strict=True):
        leaked = project.credentials("acme", *who)
        authority = Path(leaked["ca_bundle"]).read_text()
        s3_client(leaked).put_object(Bucket="logs", Key="kept", Body=step)
        reader.run(step.replace("TENANT", "acme").replace("LABEL", "app"))
        new = project.credentials("acme", *who)
        assert read(new, "logs", "kept") == step.encode()
        with pytest.raises(ClientError, match=r"SignatureDoesNotMatch|InvalidAccessKeyId"):
            read(leaked, "logs", "kept")
        assert (authority in Path(new["ca_bundle"]).read_text()) == ("--ca" not in step)
