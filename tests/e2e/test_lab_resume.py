"""A run that is cut short is finished by running it again, and no acknowledged object is lost."""

from signal import SIGINT, SIGKILL

import pytest
from botocore.exceptions import ClientError

from tests.binaries import NEW_MINIO, OLD_MINIO
from tests.driver import s3_client
from tests.lab.load import BUCKET, Load
from tests.lab.project import distributed, release, served_certificate, standalone

pytestmark = pytest.mark.lab
DEPLOY = ("deploy", "--yes", "--allow-downtime")
ROTATE = ("rotate", "acme", "--yes", "--allow-downtime")
ACCESS = {"buckets": {BUCKET: {}}, "users": {"app": {"read_write": [BUCKET]}}}
# Three nodes are the fewest that can roll.
SMALL = distributed(["pt1", "pt2", "pt3"], **ACCESS)


def cut_short_and_rerun(project, command, signal, after, then=None):
    """`then` is something that must happen on pt1 first, after the line `after` is printed."""
    watched = {
        "claimed": f"cat {project.home('acme')}/manifest.json | grep -c tenant",
        "started": f"systemctl show --value -p MainPID {project.unit('acme')}",
        "certified": f"readlink {project.home('acme')}/tls/current",
    }

    def look():
        return project.lab.ssh("pt1", watched[then], check=False).stdout.strip()

    before = then and look()
    project.interrupt(*command, by=signal, after=after, once=lambda: not then or look() not in (before, "0"))
    assert "is still alive" not in project.run(*command, "-v").err  # no wait on the dead run's lease
    project.run("plan", "--check")


def writing(project):
    return Load.failing_over(project.credentials("acme", "--user", "app")).fill(5)


def upgrade(project, *cut):
    load = writing(project)
    project.tenants["acme"]["binary"] = release(NEW_MINIO)
    with load.running("an upgrade, cut short"):
        cut_short_and_rerun(project, DEPLOY, *cut)
    load.check_nothing_lost()
    assert project.run("status", "--json").json["tenants"]["acme"]["release"].startswith("2025-01-20")


def rotate_root(project, *cut):
    load, old = writing(project), project.credentials("acme")
    with load.running("a root rotation, cut short"):
        cut_short_and_rerun(project, (*ROTATE, "--root"), *cut)
    load.check_nothing_lost()
    new = project.credentials("acme")
    for endpoint in new["endpoints"]:
        assert s3_client(new, endpoint).list_buckets()["Buckets"]
        with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
            s3_client(old, endpoint).list_buckets()


def rotate_certificates(project, option, *cut):
    load, keys = writing(project), project.credentials("acme")

    def serials():
        return {served_certificate(url, keys["ca_bundle"])["serialNumber"] for url in keys["endpoints"]}

    old = serials()
    with load.running(f"rotate {option}, cut short"):
        cut_short_and_rerun(project, (*ROTATE, option), *cut)
    assert load.failures == []
    load.check_nothing_lost()
    assert len(serials()) == 1 and serials() != old


def test_a_killed_deploy_and_an_interrupted_root_rotation(lab_project):
    lab_project.tenants["acme"] = standalone(**ACCESS)
    cut_short_and_rerun(lab_project, DEPLOY, SIGKILL, "installing", "claimed")
    rotate_root(lab_project, SIGINT, "restarting", "started")


def moments(*cuts, marks=()):
    return pytest.param(*cuts, marks=marks, id=", ".join(" ".join([cut[0].name, *cut[1:]]) for cut in cuts))


@pytest.mark.parametrize(
    ("in_deploy", "in_upgrade", "in_rotation"),
    [
        moments(
            (SIGKILL, "installing", "claimed"),
            (SIGINT, "together", "started"),
            (SIGKILL, "together", "started"),
            marks=pytest.mark.full,
        ),
        moments(
            (SIGINT, "Sending binaries"),
            (SIGKILL, "Sending binaries"),
            (SIGINT, "staging"),
            marks=pytest.mark.soak,
        ),
        moments(
            (SIGINT, "installing"),
            (SIGKILL, "staging"),
            (SIGKILL, "together"),
            marks=pytest.mark.soak,
        ),
        moments(
            (SIGKILL, "installing", "started"),
            (SIGKILL, "together"),
            (SIGINT, "waiting for S3"),
            marks=pytest.mark.soak,
        ),
        moments(
            (SIGKILL, "Sending binaries"),
            (SIGKILL, "waiting for S3"),
            (SIGKILL, "healing"),
            marks=pytest.mark.soak,
        ),
        moments(
            (SIGINT, "installing", "started"),
            (SIGKILL, "healing"),
            (SIGKILL, "staging"),
            marks=pytest.mark.soak,
        ),
    ],
)
def test_a_deploy_an_upgrade_and_a_root_rotation(lab_project, in_deploy, in_upgrade, in_rotation):
    lab_project.everywhere("rm -rf /opt/s3fleet/bin/*/")  # so that sending them is a phase
    lab_project.tenants["acme"] = SMALL | {"binary": release(OLD_MINIO)}
    cut_short_and_rerun(lab_project, DEPLOY, *in_deploy)
    upgrade(lab_project, *in_upgrade)
    rotate_root(lab_project, *in_rotation)


@pytest.mark.soak
def test_certificate_and_ca_rotations(lab_project):
    lab_project.tenants["acme"] = SMALL
    lab_project.deploy()
    rotate_certificates(lab_project, "--certs", SIGINT, "updating")
    rotate_certificates(lab_project, "--certs", SIGKILL, "updating", "certified")
    rotate_certificates(lab_project, "--ca", SIGKILL, "restarting pt1", "started")
    rotate_certificates(lab_project, "--ca", SIGKILL, "updating", "certified")


@pytest.mark.full
def test_an_upgrade_of_three_tenants_killed_after_the_first(lab_project):
    lab_project.tenants.update({name: standalone(binary=release(OLD_MINIO)) for name in ("aa", "bb", "cc")})
    lab_project.deploy()
    for tenant in lab_project.tenants.values():
        tenant["binary"] = release(NEW_MINIO)
    lab_project.interrupt(*DEPLOY, by=SIGKILL, after="aa: done")
    first = lab_project.pids("aa")
    results = [entry["result"] for entry in lab_project.deploy("--allow-downtime").json["tenants"].values()]
    assert results == ["unchanged", "done", "done"] and lab_project.pids("aa") == first
    for entry in lab_project.run("status", "--json").json["tenants"].values():
        assert entry["release"].startswith("2025-01-20")


@pytest.mark.full
def test_a_power_cut_in_the_middle_of_an_upgrade(lab, lab_project):
    lab_project.tenants["acme"] = SMALL | {"binary": release(OLD_MINIO)}
    lab_project.deploy()
    load = writing(lab_project)
    lab_project.tenants["acme"]["binary"] = release(NEW_MINIO)
    with load.running("an upgrade with a power cut"):
        with lab_project.midway(*DEPLOY, after="together") as run:
            lab.power_cycle("pt2")
        assert run.returncode == 1
        assert "is still alive" not in lab_project.run(*DEPLOY, "-v").err
    load.check_nothing_lost()
    lab_project.run("status")
    lab_project.run("plan", "--check")
