"""s3fleet works away from the checkout, with its environment's bin not on PATH."""

import os

import pytest

from tests.driver import LocalProject, s3_client
from tests.installing import git_url, install


def deploys(program, folder):
    with LocalProject(folder, "21000-21019", "acme", program=program) as project:
        project.env["PATH"] = os.defpath
        project.run("init", "example", "--topology", "distributed")
        assert project.run("validate", "-f", "example/fleet.yml", "--json").json["hosts"]
        project.tenants["acme"]["buckets"] = {"logs": {}}
        project.deploy()
        client = s3_client(project.credentials("acme"))
        client.put_object(Bucket="logs", Key="a", Body=b"stored")
        assert client.get_object(Bucket="logs", Key="a")["Body"].read() == b"stored"


def test_a_wheel_deploys(wheel_program, tmp_path):
    deploys(wheel_program, tmp_path)


@pytest.mark.full
def test_a_git_url_deploys(git_program, tmp_path):
    deploys(git_program, tmp_path)


@pytest.mark.full
def test_the_declared_dependencies_are_enough(tmp_path):
    deploys(install(git_url(tmp_path / "source"), tmp_path / "venv", borrow=False), tmp_path / "fleet")
