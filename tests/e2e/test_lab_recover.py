"""Lost secrets, rebuilt from real hosts by an installed wheel."""

import base64
import shutil

import pytest

from tests.driver import s3_client
from tests.e2e.test_lab_backup import NAS, programs, project
from tests.e2e.test_recover import keys_of, read
from tests.edge import DOMAIN, resolving
from tests.lab.project import NODES, distributed

__all__ = ["programs", "project"]
pytestmark = [pytest.mark.lab, pytest.mark.full]
ACCESS = {"buckets": {"files": {}}, "users": {"app": {"read_write": ["files"]}}}


def node_ids(project, hosts):
    return project.everywhere("sha256sum /disk1/data/globex/meta/node_key", hosts)


def test_both_engines_come_back_with_their_backups_and_no_outage(wheel_program, lab, project, programs):
    project.program, backup = wheel_program, {"to": "nas", "every": "28d"}
    kms = {"MINIO_KMS_SECRET_KEY": f"k:{base64.b64encode(bytes(32)).decode()}"}
    project.spec["edge"] = {"hosts": NAS, "domain": DOMAIN}
    project.tenants["acme"] = distributed(backup=backup, env=kms, gateway={"hosts": NAS}, **ACCESS)
    project.tenants["globex"] = distributed(NODES[:3], backup=backup, publish=True, **programs[1], **ACCESS)
    project.deploy()
    had = {name: project.credentials(name, "--user", "app", "--direct") for name in project.tenants}
    for name, keys in had.items():
        s3_client(keys).put_object(Bucket="files", Key="kept", Body=b"kept")
        project.run("backup", name)
    ids = node_ids(project, NODES[:3])

    shutil.rmtree(project.folder / "fleet.secrets")
    (project.folder / "fleet.lock").unlink()
    project.env["S3FLEET_PASSPHRASE"] = "a new one"
    with lab.partitioned("pt1", controller=True):  # it alone has the backup key
        assert "pt1: unreachable" in project.run("recover", "acme", code=2).err
    assert "the key of its backups in store nas" in project.run("recover").out
    changes = project.deploy().json["tenants"]
    assert {name: each["disruption"] for name, each in changes.items()} == {
        "acme": "rolling",
        "globex": "none",
    }
    assert node_ids(project, NODES[:3]) == ids
    for name, old in had.items():
        keys = project.credentials(name, "--user", "app", "--direct")
        assert keys_of(keys) == keys_of(old)
        s3_client(keys).delete_object(Bucket="files", Key="kept")
        project.run("restore", name, "--yes")
        assert read(keys) == b"kept"
    with resolving(lab.address(NAS)):
        assert read(project.credentials("globex", "--user", "app")) == b"kept"
    project.run("plan", "--check")
    project.run("status")


def test_garage_does_without_one_nodes_key_but_not_two(wheel_program, lab, project, programs):
    project.program = wheel_program
    project.tenants["globex"] = distributed(NODES[:3], **programs[1], **ACCESS)
    project.deploy()
    s3_client(project.credentials("globex")).put_object(Bucket="files", Key="kept", Body=b"kept")
    s3_client(project.credentials("globex")).put_object(Bucket="files", Key="large", Body=bytes(2**20))
    shutil.rmtree(project.folder / "fleet.secrets")
    project.wipe("pt3")
    with lab.partitioned("pt2", controller=True):
        assert "its data depends on them" in project.run("recover", "--accept-loss", code=2).err
    assert "the node key of pt3" in project.run("recover", "globex").out
    project.run("heal", "globex", "--yes")
    project.run("status")
    with lab.dead("pt1"):
        keys = project.credentials("globex", "--user", "app")
        assert read(keys | {"endpoint": keys["endpoints"][2]}) == b"kept"
        s3 = s3_client(keys, keys["endpoints"][2], response_checksum_validation="when_required")
        assert s3.get_object(Bucket="files", Key="large")["Body"].read() == bytes(2**20)
