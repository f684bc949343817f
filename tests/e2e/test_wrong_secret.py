"""A server that passes for fixed gets no front, so only trying a wrong secret can find it out."""

from orchestrator.s3.probe import WRONG_SECRET_TAKEN
from tests import binaries
from tests.driver import LocalProject, s3_client


def test_deploy_and_smoke_fail_on_an_endpoint_that_takes_a_wrong_secret(tmp_path):
    silo = binaries.pretend_silo(tmp_path / "silo", "2026-12-01")
    with LocalProject(tmp_path / "project", "24410-24419", "acme") as project:
        project.tenants["acme"]["binary"] = {"path": str(silo)}
        for _ in ("installing", "with nothing to change"):
            assert WRONG_SECRET_TAKEN in project.deploy(code=1).json["errors"][0]["problem"]
        [error] = project.run("smoke", "--json", code=1).json["errors"]
        assert WRONG_SECRET_TAKEN in error["problem"]
        assert "Contents" not in s3_client(project.credentials("acme")).list_objects_v2(
            Bucket="s3fleet-probe"
        )
