"""The move from MinIO to Silo, with MinIO's own code under Silo's name, since Silo cannot be had."""

import json

import pytest

from tests import binaries
from tests.conda_channel import serving_channel
from tests.driver import LocalProject, s3_client


@pytest.mark.full
def test_one_line_moves_a_tenant_to_silo_for_good(tmp_path):
    # Of a day before the fixes, since it has MinIO's holes and must be guarded.
    silo = binaries.pretend_silo(tmp_path / "silo", "2026-08-06")
    with (
        serving_channel(tmp_path / "channel") as channel,
        LocalProject(tmp_path / "project", "21500-21519", "acme") as project,
    ):
        channel.publish("silo", "20260806000000.0.0", {"bin/silo": silo.read_bytes()})
        project.env |= {
            "S3FLEET_CONDA_MIRROR": channel.url,
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "NO_PROXY": "127.0.0.1",
        }
        project.tenants["acme"]["buckets"] = {"kept": {}}
        project.deploy()
        s3 = s3_client(project.credentials("acme"))
        s3.put_object(Bucket="kept", Key="old", Body=b"text")

        project.tenants["acme"]["binary"] = {"conda": "latest", "package": "silo"}
        changes = project.deploy("--allow-downtime").changes("acme")
        assert [c["reversible"] for c in changes if "from MinIO to Silo, for good" in c["what"]] == [False]
        assert s3.get_object(Bucket="kept", Key="old")["Body"].read() == b"text"
        locked = json.loads((project.folder / "fleet.lock").read_text())["tenants"]["acme"]
        assert locked["binary"]["package"] == "silo"
        assert [build["product"] for build in locked["builds"].values()] == ["silo"]
        project.run("plan", "--check")

        del project.tenants["acme"]["binary"]
        [error] = project.deploy("--allow-downtime", code=2).json["errors"]
        assert "stay on Silo" in error["fix"]
