"""The guides whose commands need hosts, run as printed on the lab."""

import re
import time

import platformdirs
import pytest

from tests import backups, binaries
from tests.driver import s3_client
from tests.edge import DOMAIN, resolving
from tests.following import Reader
from tests.lab import by_hand
from tests.lab.packages import is_upgraded, upgrade_offered
from tests.lab.project import distributed, standalone
from tests.manual import example
from tests.playing import write_playbook

pytestmark = [pytest.mark.lab, pytest.mark.full]
BUCKETS = {"buckets": {"photos": {}}}


@pytest.fixture(scope="module")
def tools():
    return backups.tools()


@pytest.fixture
def project(lab, lab_project, tools):
    lab_project.hosts = lab.every_host
    lab_project.spec |= {"inventory": "hosts.ini", "tools": tools}
    return lab_project


@pytest.fixture
def reader(project, tmp_path, tmp_path_factory):
    env = {"XDG_CACHE_HOME": str(platformdirs.user_cache_path()), "LC_ALL": "C.UTF-8", **project.env}
    env["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(tmp_path_factory.mktemp("ssh"))  # too long a path in the home
    return Reader(project.folder, tmp_path / "home", **env)


def write_inventory(project, **groups):
    """Under the pages' names: node1 is the lab's first host, and node9 its last."""
    lab, lines = project.lab, []
    for group, numbers in groups.items():
        hosts = {number: lab.every_host[-1 if number == 9 else number - 1] for number in numbers}
        lines += [f"[{group}]", *(f"node{n} ansible_host={lab.address(host)}" for n, host in hosts.items())]
    login = lab.inventory.read_text().partition("[lab:vars]")[2]
    (project.folder / "hosts.ini").write_text("\n".join([*lines, "[all:vars]"]) + login)


def store_on(lab, host):
    """Afterwards removes the backups and their users, which outlast a purge."""
    users = "for user in $(ls /var/lib/s3fleet-store); do userdel -f $user; done"
    return lab.altered(host, "true", f"{users}; rm -rf /srv/backups /var/lib/s3fleet-store")


def put_cat(keys):
    s3_client(keys).put_object(Bucket="photos", Key="cat.jpg", Body=b"meow")


def has_cat(keys):
    return backups.client(keys).get_object(Bucket="photos", Key="cat.jpg")["Body"].read() == b"meow"


def test_hosts_are_checked_and_trusted(lab, project, reader):
    write_inventory(project, rack1=[1, 2])
    assert reader.follow("docs/inventory.md", "Connect to your hosts").count('"ping": "pong"') == 2
    reader.follow("docs/inventory.md", "Host keys", changes={"node1.example.com": lab.address("pt1")})
    assert lab.known_hosts.read_text().split()[2] in (project.folder / "known_hosts").read_text()


def test_a_tenant_is_billed_shared_and_restored_under_its_name(lab, project, reader):
    write_inventory(project, rack1=[1, 2, 3])
    project.spec["edge"] = {"hosts": "node2", "domain": DOMAIN}
    project.spec["backup_stores"] = {"nas": {"host": "node3", "path": "/srv/backups"}}
    project.tenants["acme"] = standalone("node1", publish=True, audit=True, backup={"to": "nas"}, **BUCKETS)
    with store_on(lab, "pt3"), resolving(lab.address("pt2")):
        project.deploy()
        put_cat(project.credentials("acme"))
        month = {"2026-11": time.strftime("%Y-%m", time.gmtime())}
        assert '"acme","photos",4,' in reader.follow("docs/usage.md", "What to bill", changes=month)
        assert reader.follow("docs/usage.md", "Who did what").count("cat.jpg") == 2

        try:
            assert '"acme","photos",4,' in reader.follow("docs/sharing.md", "Give read-only access")
        finally:
            assert "finance" in reader.follow("docs/sharing.md", "Revoking")
        project.run("usage", "-f", reader.home / "finance.access", code=1)

        def choose_another_host():
            project.tenants["acme"]["hosts"] = "node2"
            project.save()

        project.run("backup", "acme")
        with lab.dead("pt1"):
            reader.follow("docs/backup.md", "Under the same name", before={"deploy": choose_another_host})
        assert has_cat(project.credentials("acme"))


def test_a_server_is_adopted(lab, project, reader):
    write_inventory(project, rack1=[1])
    head = f"version: 1\nname: {project.name}\ninventory: hosts.ini\ntools: {project.spec['tools']}\n"
    (project.folder / "fleet.yml").write_text(head + "tenants: {}\n")
    service = (
        "User=minio-user\nEnvironment=MINIO_ROOT_USER=keeper MINIO_ROOT_PASSWORD=old-secret MINIO_UPDATE=off"
    )
    service += f"\nExecStart={by_hand.PROGRAM} server /disk1/byhand"
    with by_hand.installed(project, ["pt1"], binaries.NEW_MINIO):
        lab.ssh("pt1", "install -d -o minio-user /disk1/byhand\n" + by_hand.starting("byhand", service))
        old = by_hand.keys_for(f"http://{lab.address('pt1')}:9000", "keeper", "old-secret")
        by_hand.await_bucket(old, "photos")
        put_cat(old)
        unit = {"minio.service": "byhand.service"}
        assert "old-secret" in reader.follow("docs/adopting.md", "Take over a running MinIO", changes=unit)
        assert has_cat(project.credentials("legacy"))


def test_a_host_is_replaced_and_a_drive_refilled(lab, project, reader):
    write_inventory(project, rack1=[1, 2, 3])
    project.tenants["initech"] = distributed(["rack1"], **BUCKETS)
    project.deploy()
    put_cat(project.credentials("initech"))
    assert "initech" in reader.follow("docs/resizing.md", "Maintenance")
    assert project.state("initech") == "healthy"

    write_inventory(project, rack1=[1, 2, 9], retired=[3])
    reader.follow("docs/resizing.md", "Replace a host")
    assert project.objects_on(lab.every_host[-1], "/disk1/data/initech")

    lab.ssh("pt2", f"systemctl stop {project.unit('initech')}; rm -rf /disk1/data/initech")
    reader.follow("docs/resizing.md", "Refill a drive or a reinstalled host")
    assert project.objects_on("pt2", "/disk1/data/initech") and has_cat(project.credentials("initech"))


def test_a_pool_is_added_and_the_first_removed(project, reader):
    write_inventory(project, rack1=[1, 2], rack2=[3, 4])
    initech = project.tenants["initech"] = example("docs/resizing.md", "Add a pool")["initech"] | BUCKETS
    pools = initech["pools"]
    initech["pools"] = {"main": pools["main"]}
    project.deploy()
    put_cat(project.credentials("initech"))
    initech["pools"] = pools
    project.save()
    reader.follow("docs/resizing.md", "Add a pool")

    def delete_the_pool():
        del pools["main"]
        project.save()

    reader.follow("docs/resizing.md", "Remove a pool", before={"deploy": delete_the_pool})
    assert has_cat(project.credentials("initech")) and not project.holds("pt1", "test -e /disk1/data/initech")


def test_hosts_are_patched_in_turn(lab, project, reader):
    hosts = lab.hosts[:3]
    write_inventory(project, rack1=[1, 2, 3])
    project.tenants["initech"] = distributed(["rack1"])
    project.deploy()
    write_playbook(project.folder / "firmware.yml", {"ping": {}})
    with upgrade_offered(lab, hosts):
        printed = reader.follow("docs/resizing.md", "A playbook on each host")
        assert all(is_upgraded(lab, host) for host in hosts)
    assert re.findall(r"Done with (\d) hosts", printed) == ["3", "2"]
    assert project.state("initech") == "healthy"
