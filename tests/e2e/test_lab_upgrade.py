"""A fleet that the released version 1 deployed, carried on by this one."""

import subprocess
import tarfile
from io import BytesIO

import pytest

from tests import binaries
from tests.driver import PROGRAM, s3_client
from tests.installing import CHECKOUT, install
from tests.lab import last_writes
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, LabProject, distributed, served_certificate, standalone

pytestmark = [pytest.mark.lab, pytest.mark.full]
VERSION_1 = "129b447"


@pytest.fixture(scope="module")
def version_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version-1")
    archive = subprocess.run(["git", "archive", VERSION_1], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder / "source", filter="data")
    binaries.garage()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        return install(folder / "source", folder / "venv")


@pytest.fixture
def fleet(lab, lab_programs, version_1, tmp_path):
    with LabProject(lab, tmp_path, "old", program=version_1) as project:
        access = {"buckets": {BUCKET: {}}, "users": {"app": {"read_write": [BUCKET]}}}
        project.tenants.update(
            acme=distributed(
                drives="/data", shared_drives=True, gateway={"hosts": "pt5", "port": 443}, **access
            ),
            xfs=distributed(NODES[:3], "/disk2/data", **access),
            copies=distributed(NODES[:3], engine="garage", binary={"path": str(binaries.garage())}, **access),
            solo=standalone("pt5", console=True, **access),
            idle=standalone("pt4", **access),
        )
        project.env["PYTHONPATH"], tools = None, project.spec.pop("tools")
        project.deploy()
        project.run("stop", "idle", "--yes")
        project.program, project.spec["tools"] = PROGRAM, tools
        del project.env["PYTHONPATH"]
        project.save()
        yield project


@pytest.mark.timeout(1200)
def test_one_deploy_makes_tenants_guarded_and_durable_with_the_same_endpoints_keys_and_data(fleet, version_1):
    running = ("acme", "xfs", "copies", "solo")
    keys = {name: fleet.credentials(name, "--user", "app") for name in running}
    certificates = {name: served_certificate(k["endpoint"], k["ca_bundle"]) for name, k in keys.items()}
    loads = {name: Load.failing_over(keys[name]).fill() for name in running}
    at_gateway = Load.through_gateway(keys["acme"])
    assert 200 in fleet.wrong_secret_answers("acme").values()
    assert "acme has no front" in fleet.run("status").err
    assert "deploy -t acme" in fleet.run("restart", "acme", "--yes", code=2).err

    changes = {name: found["changes"] for name, found in fleet.run("plan", "--json").json["tenants"].items()}
    costs = {(n, c["host"], c["disruption"]) for n in running for c in changes[n] if "front" in c["what"]}
    assert costs == {
        *(("acme", host, "rolling") for host in NODES),
        *(("copies", host, "rolling") for host in NODES[:3]),
        *(("xfs", host, "downtime") for host in NODES[:3]),  # its nodes must agree on MINIO_FS_OSYNC
        ("acme", "pt5", "downtime"),
        ("solo", "pt5", "downtime"),
    }
    fleet.run("plan")
    with (
        at_gateway.running("gaining a front, through the gateway"),
        loads["acme"].running("gaining a front, failing over"),
        loads["copies"].running("Garage's new front, failing over"),
    ):
        fleet.deploy("--allow-downtime")
    assert loads["acme"].failures == loads["copies"].failures == []
    # The outage that the plan named: for a moment, neither the old gateway nor the new one listens.
    assert all("Could not connect" in error for (error,) in at_gateway.failures)

    assert "s3fleet heal idle" in fleet.run("start", "idle", "--yes", code=2).err
    fleet.run("heal", "idle", "--yes")
    for name in fleet.tenants:
        answers = fleet.wrong_secret_answers(name)
        assert 403 in answers.values() and not [at for at, status in answers.items() if 200 <= status < 300]
    for name, before in keys.items():
        assert fleet.credentials(name, "--user", "app") == before
        assert served_certificate(before["endpoint"], before["ca_bundle"]) == certificates[name]
        loads[name].check_nothing_lost()
    at_gateway.check_nothing_lost()
    assert set(fleet.everywhere("pgrep -c haproxy", check=False).values()) == {"0"}
    fleet.run("smoke")
    # MinIO on XFS goes first, since its sync would also flush the others.
    checks = {
        name: last_writes.overwrite(s3_client(keys[name])) for name in ("xfs", "copies", "solo", "acme")
    }
    fleet.lab.power_cycle(*fleet.hosts)
    last_writes.await_tenants(fleet)
    for name, check in checks.items():
        check(s3_client(keys[name]))
    fleet.run("plan", "--check")
    assert "take away the front" in fleet.run("rollback", "acme", "--yes", code=2).err

    fleet.program, fleet.env["PYTHONPATH"] = version_1, None
    del fleet.spec["tools"]
    assert "upgrade s3fleet" in fleet.deploy(code=2).err
