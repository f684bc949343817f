"""What was acknowledged is still there after every host has lost power at once."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from tests import binaries
from tests.driver import s3_client
from tests.lab import last_writes
from tests.lab.corpus import BUCKETS, Corpus
from tests.lab.last_writes import await_tenants
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, LabProject, distributed, eventually, standalone

pytestmark = pytest.mark.lab
# The root of a host is an overlay on ext4, and its drives are XFS. No two tenants share a filesystem,
# since one's sync would save the other's writes.
ON_EXT4 = {"drives": "/data", "shared_drives": True}
WITHOUT_FRONT = {"env": {"MINIO_IDENTITY_TLS_ENABLE": "on"}, "accept_known_holes": True}
MINIO_ON_XFS = ("minio-xfs", "minio-xfs-one", "minio-xfs-bare")


@pytest.fixture(scope="module")
def fleet(lab, lab_programs, tmp_path_factory):
    garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    tenants = {
        "minio-xfs": distributed(NODES, "/disk1/data"),
        "minio-xfs-one": standalone("pt5", "/disk1/data"),
        "minio-xfs-bare": standalone("pt5", "/disk2/data", **WITHOUT_FRONT),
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


def test_only_minio_on_xfs_syncs_its_host_and_the_plan_names_the_way_out(fleet):
    syncing = {
        name
        for name in fleet.tenants
        for host in list(fleet.pids(name))[:1]
        if "MINIO_FS_OSYNC" in fleet.environment(name, host)
    }
    assert syncing == set(MINIO_ON_XFS)
    warned = {text.split(", MinIO")[0] for text in fleet.deployed.json["warnings"] if "`dirsync`" in text}
    assert warned == {"For /disk1 on pt1, pt2, pt3, pt4", "For /disk1 on pt5", "For /disk2 on pt5"}
    assert fleet.everywhere("lsattr -d / /data | cut -d' ' -f1 | tr -cd DT", NODES) == dict.fromkeys(
        NODES, ""
    )


def test_three_garage_nodes_pass_smoke_and_roll_without_a_failure(fleet):
    """Here, because these tenants are deployed already."""
    fleet.run("smoke", "-t", "garage-xfs")
    before, load = fleet.pids("garage-xfs"), Load.failing_over(fleet.keys["garage-xfs"]).fill(5)
    with load.running("rolling restart of Garage"):
        fleet.run("restart", "garage-xfs", "--yes")
    assert load.failures == [] and not set(before.items()) & set(fleet.pids("garage-xfs").items())
    load.check_nothing_lost()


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


@contextlib.contextmanager
def guest(project, tenant):
    project.tenants["guest"] = {"buckets": {BUCKET: {}}, **tenant}
    try:
        deployed = project.deploy("-t", "guest")
        project.keys["guest"] = project.credentials("guest")
        yield deployed
    finally:
        del project.tenants["guest"]
        project.save()
        project.run("destroy", "guest", "--purge-data", "--yes")


@pytest.mark.full
def test_with_dirsync_xfs_needs_no_other_means_and_keeps_deletes_at_once(fleet):
    with (
        fleet.lab.booted_with("pt5", "/disk3", "dirsync"),
        guest(fleet, standalone("pt5", "/disk3/data")) as new,
    ):
        assert "dirsync" not in new.text and "MINIO_FS_OSYNC" not in fleet.environment("guest", "pt5")
        for change in (last_writes.puts, last_writes.deletes):
            assert faults_after_a_cut(fleet, side_by_side(fleet, change, ["guest"])) == {}


@pytest.mark.full
@pytest.mark.parametrize("engine", ["minio", "garage"])
def test_a_relaxed_tenant_loses_its_last_writes_until_one_deploy_makes_it_strict(fleet, engine):
    tenant = standalone("pt5", "/disk4/data", durability="relaxed", engine=engine)
    tenant["binary"] = {"path": str(getattr(binaries, engine)())}

    def faults():
        return faults_after_a_cut(fleet, side_by_side(fleet, last_writes.overwrite, ["guest"]))

    with guest(fleet, tenant):
        assert any(faults() for _ in range(3))  # another tenant's sync may happen to save them
        del fleet.tenants["guest"]["durability"]
        fleet.deploy("-t", "guest", "--allow-downtime")
        assert faults() == {}


@pytest.mark.full
@pytest.mark.timeout(900)  # the servers wait three minutes before they go on
def test_objects_that_a_drain_is_moving_survive(fleet):
    pools = {"old": {"hosts": NODES[:2], "drives": "/disk3/data"}}
    with guest(fleet, {"topology": "distributed", "pools": pools, "buckets": BUCKETS}):
        corpus = Corpus(fleet.keys["guest"]).add("first", 400)
        pools["new"] = {"hosts": NODES[2:], "drives": "/disk4/data"}
        fleet.deploy("-t", "guest", "--allow-downtime")
        drain = ("drain", "guest", "old", "--yes")
        with fleet.midway(*drain, after="draining") as draining:
            eventually(lambda: len(fleet.objects_on("pt3", "/disk4/data/guest")) > 20)
            fleet.lab.kill(*fleet.lab.hosts)
            draining.kill()
        fleet.lab.boot(*fleet.lab.hosts)
        assert fleet.objects_on("pt1", "/disk3/data/guest"), "the drain had ended before the cut"
        await_tenants(fleet)
        [error] = fleet.run(*drain, "--json", code=1).json["errors"]
        assert "no command was watching" in error["problem"]
        fleet.run(*drain, "--accept-unproved")
        del pools["old"]
        fleet.deploy("-t", "guest", "--allow-downtime")
        corpus.check(fleet.credentials("guest")["endpoint"])


@pytest.mark.full
def test_garage_starts_again_after_a_cut_just_after_its_first_start(fleet, lab, lab_project):
    garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
    lab_project.tenants["fresh"] = standalone("pt5", "/disk4/data", **garage)
    with lab_project.midway("deploy", "--yes", after="installing") as deploying:
        layout = "/disk4/data/fresh/meta/data_layout"
        lab.ssh("pt5", f"until test -s {layout}; do sleep 0.02; done; sync -d {layout}")  # as its front does
        lab.kill("pt5")
        deploying.kill()
    lab.boot("pt5")
    lab_project.deploy()
