"""Damage that Garage itself would start on, or call healthy."""

import shutil

import pytest

from tests import binaries
from tests.driver import LocalProject, s3_client

pytestmark = pytest.mark.full


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path, "24620-24639") as project:
        project.tenant = project.tenants["acme"] = {
            "engine": "garage",
            "binary": {"path": str(binaries.garage())},
        }
        project.tenant["buckets"] = {"logs": {}}
        project.data = project.root / "data/acme"
        yield project


@pytest.mark.parametrize("part", ["data", "meta/db.sqlite"])
def test_it_does_not_start_without_a_part_of_its_data(project, part):
    project.deploy()
    s3_client(project.credentials("acme")).put_object(Bucket="logs", Key="kept", Body=bytes(9000))
    project.run("stop", "acme", "--yes")
    (project.data / part).rename(project.folder / "aside")
    assert f"{part} should hold this tenant's data" in project.run("start", "acme", "--yes", code=1).err
    (project.folder / "aside").rename(project.data / part)
    project.run("start", "acme", "--yes")
    found = s3_client(project.credentials("acme")).get_object(Bucket="logs", Key="kept")
    assert found["Body"].read() == bytes(9000)


def test_a_deploy_fails_when_only_the_metadata_can_be_written(project):
    project.deploy()
    shutil.rmtree(project.data / "data")
    (project.data / "data").write_text("")
    assert "does not serve S3" in project.deploy("--timeout", 1, code=1).err


def test_an_access_key_that_it_has_had_is_refused_before_a_restart(project):
    def use(digit, secret):
        (project.folder / "key").write_text(secret * 64)
        project.tenant["root"] = {"access_key": "GK" + digit * 24, "secret_key_file": "key"}

    use("1", "a")
    project.deploy()
    use("2", "b")
    project.deploy("--allow-downtime")
    pid = project.pid("acme")
    for keys in (("1", "a"), ("2", "c")):
        use(*keys)
        assert "only once" in project.deploy("--allow-downtime", code=2).err
    assert project.pid("acme") == pid
    assert "makes no image" in project.run("image", "-t", "acme", "--out", "x", "--tag", "a:1", code=2).err
