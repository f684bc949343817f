"""Servers turn away requests signed for another region, and the spec does not always say which they have."""

import pytest

from orchestrator.engines import ENGINES
from tests import binaries
from tests.driver import LocalProject, s3_client

pytestmark = pytest.mark.full

CONSENT = ("--yes", "--allow-downtime", "--timeout", "20")


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path, "28940-28949") as project:
        project.tenants["acme"] = {"region": "eu-west-1", "buckets": {"kept": {}}}
        yield project


@pytest.mark.parametrize("engine", sorted(ENGINES))
def test_commands_sign_for_the_region_that_is_served(project, engine):
    project.tenants["acme"] |= {"engine": engine, "binary": {"path": str(getattr(binaries, engine)())}}
    project.deploy()
    project.tenants["acme"]["region"] = "eu-west-2"
    project.save()
    project.run("restart", "acme", *CONSENT)
    changes = project.deploy(*CONSENT).changes("acme")
    assert len(changes) == 1 and "S3 region eu-west-1 -> eu-west-2" in changes[0]["what"]
    project.run("rollback", "acme", *CONSENT)
    assert "checked in its deployed region eu-west-1" in project.run("smoke").err

    del project.tenants["acme"]
    project.save()
    project.run("start", "acme", *CONSENT)
    keys = project.credentials("acme")
    assert keys["region"] == "eu-west-1"
    s3_client(keys).put_object(Bucket="kept", Key="k", Body=b"value")


def test_a_failed_change_of_region_is_rolled_back(project):
    project.deploy()
    project.tenants["acme"] |= {"region": "eu-west-2", "env": {"MINIO_SERVER_URL": "ftp://x/y"}}
    assert project.deploy(*CONSENT, code=1).json["tenants"]["acme"]["result"] == "rolled-back"
