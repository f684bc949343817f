"""What was acknowledged is still there after every host has lost power at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from tests import binaries
from tests.driver import s3_client
from tests.lab import last_writes
from tests.lab.last_writes import await_tenants
from tests.lab.load import BUCKET
from tests.lab.project import NODES, LabProject, distributed, standalone

pytestmark = pytest.mark.lab
# The root of a host is an overlay on ext4, and its drives are XFS. No two tenants share a filesystem,
# since one's sync would save the other's writes.
ON_EXT4 = {"drives": "/data", "shared_drives": True}
MINIO_ON_XFS = ("minio-xfs", "minio-xfs-one")


@pytest.fixture(scope="module")
def fleet(lab, lab_programs, tmp_path_factory):
    garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    tenants = {
        "minio-xfs": distributed(NODES, "/disk1/data"),
        "minio-xfs-one": standalone("pt5", "/disk1/data"),
        "minio-ext4": distributed(NODES[:3], **ON_EXT4),
        "minio-ext4-one": standalone("pt4", "/data"),
        "garage-xfs": distributed(NODES[1:], "/disk2/data", **garage),
        "garage-ext4-one": standalone("pt5", "/data", **garage),
    }
    with lab.inside(), LabProject(lab, tmp_path_factory.mktemp("cuts"), "cuts") as project:
        for name, tenant in tenants.items():
            users = {label: {"read_write": [BUCKET]} for label in ("app", "leaver")}
            project.tenants[name] = {**tenant, "buckets": {BUCKET: {}}, "users": users}
        project.deployed = project.deploy()
        project.keys = {name: project.credentials(name, "--user", "app") for name in tenants}
        yield project


def faults_after_a_cut(project, checks):
    project.lab.power_cycle(*project.lab.hosts)
    await_tenants(project)
    faults = {}
    for name, check in checks.items():
        try:
            check(s3_client(project.keys[name]))
        except (AssertionError, ClientError, pytest.fail.Exception) as error:
            faults[name] = str(error)
    return faults


def side_by_side(project, change, names):
    clients = [s3_client(project.keys[name]) for name in names]
    with ThreadPoolExecutor(len(names)) as pool:
        return dict(zip(names, pool.map(change, clients), strict=True))


@pytest.mark.parametrize(
    "change",
    [
        last_writes.puts,
        pytest.param(last_writes.overwrite, marks=pytest.mark.full),
        pytest.param(last_writes.multipart_upload, marks=pytest.mark.full),
    ],
)
def test_the_last_write_survives(fleet, change):
    # These go first: the lab has one kernel, so their sync would also flush the other tenants.
    checks = side_by_side(fleet, change, MINIO_ON_XFS)
    checks |= side_by_side(fleet, change, sorted(fleet.tenants.keys() - MINIO_ON_XFS))
    assert faults_after_a_cut(fleet, checks) == {}


@pytest.mark.full
def test_deletes_survive_at_once_or_for_minio_on_xfs_within_a_second(fleet):
    checks = side_by_side(fleet, last_writes.deletes_a_second_ago, MINIO_ON_XFS)
    assert faults_after_a_cut(fleet, checks) == {}
    checks = side_by_side(fleet, last_writes.deletes, sorted(fleet.tenants.keys() - MINIO_ON_XFS))
    assert faults_after_a_cut(fleet, checks) == {}


@pytest.mark.full
def test_changes_of_users_survive(fleet):
    leavers = {name: fleet.credentials(name, "--user", "leaver") for name in fleet.tenants}
    for tenant in fleet.tenants.values():
        tenant["users"]["joiner"] = tenant["users"].pop("leaver")
    fleet.deploy()
    assert faults_after_a_cut(fleet, {}) == {}
    for name, leaver in leavers.items():
        s3_client(fleet.credentials(name, "--user", "joiner")).list_objects_v2(Bucket=BUCKET)
        with pytest.raises(ClientError, match=r"InvalidAccessKeyId|AccessDenied"):
            s3_client(leaver).list_objects_v2(Bucket=BUCKET)
    fleet.run("plan", "--check")
