"""A distributed tenant grows and shrinks, and keeps every object."""

from signal import SIGKILL

import pytest

from tests.driver import s3_client
from tests.lab import false_start
from tests.lab.corpus import BUCKETS, Corpus
from tests.lab.project import NODES, distributed, eventually, served_certificate, standalone

pytestmark = pytest.mark.lab
DATA = "/disk1/data/acme"
OUTAGE = ("--yes", "--allow-downtime")


def pool(*hosts, drives="/disk1/data"):
    return {"hosts": list(hosts), "drives": drives}


def grow(project, extra):
    """From the shorthand, whose pool is `main`."""
    tenant = project.tenants["acme"]
    tenant["pools"] = {"main": {key: tenant.pop(key) for key in ("hosts", "drives")}, "extra": extra}
    project.save()


@pytest.mark.full
def test_grow_drain_and_remove_behind_a_gateway(lab, lab_project):
    project = lab_project
    project.use_spares(
        {host: f"s3fleet_zone={'east' if host in NODES else 'west'}" for host in lab.every_host}
    )
    acme = project.tenants["acme"] = distributed(["pt1", "pt2"], gateway={"hosts": "pt5"}, buckets=BUCKETS)
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 60, multipart=1)

    grow(project, pool("pt6", "pt7"))
    plan = project.run("plan").out
    assert "before: 3.9 GiB usable" in plan and "after:  7.9 GiB usable" in plan
    assert "acme does not survive losing a zone: it is down without zone east or west" in plan
    project.deploy("--allow-downtime")
    keys = project.credentials("acme")
    for endpoint in (keys["endpoint"], *keys["endpoints"]):
        names = served_certificate(endpoint, keys["ca_bundle"])["subjectAltName"]
        assert ("IP Address", lab.address("pt7")) in names

    main = acme["pools"].pop("main")
    assert "s3fleet drain acme main" in project.deploy("--allow-downtime", code=2).err
    project.run("drain", "acme", "main", "--yes")
    acme["pools"]["main"] = main
    project.save()
    project.run("plan", "--check")

    del acme["pools"]["main"]
    project.save()
    project.run("deploy", *OUTAGE)
    assert list(project.pids("acme")) == ["pt6", "pt7"]
    corpus.check()  # through the gateway, which has none of the nodes that it began with
    assert project.holds("pt1", f"test -d {DATA}/.minio.sys")
    project.run("destroy", "acme", "--pool", "main", "--purge-data", "--yes")
    assert project.holds("pt1", f"! test -e {DATA} && ! test -e {project.home('acme')}")
    project.run("plan", "--check")


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_a_tenant_outlives_its_first_pool_and_two_hosts(lab, lab_project):
    project = lab_project
    project.use_spares()
    users = {"app": {"read": ["plain"]}}
    acme = project.tenants["acme"] = distributed(["pt5", "pt6", "pt7", "pt8"], buckets=BUCKETS, users=users)
    project.tenants.update(left=standalone("pt8"), right=standalone("pt1"))
    project.deploy()
    bystanders = project.pids("left"), project.pids("right")
    corpus = Corpus(project.credentials("acme")).add("first", 1900, multipart=4)
    through = f"https://{lab.address('pt1')}:{corpus.keys['endpoint'].rpartition(':')[2]}"

    def check():
        corpus.check(through)
        assert (project.pids("left", ["pt8"]), project.pids("right", ["pt1"])) == bystanders

    grow(project, pool(*NODES))
    project.run("deploy", *OUTAGE)
    corpus.add("second", 150, multipart=1)
    check()

    drain, so_far = ("drain", "acme", "main", "--yes"), project.objects_on("pt1", DATA)
    project.interrupt(
        *drain, by=SIGKILL, after="draining", once=lambda: project.objects_on("pt1", DATA) - so_far
    )
    assert project.run(*drain, "--accept-unproved", "--json").json["tenants"]["acme"]["result"] == "done"
    assert project.run(*drain, "--json").json["tenants"]["acme"]["result"] == "unchanged"
    assert project.objects_on("pt5", DATA) == set()
    check()

    del acme["pools"]["main"]
    project.deploy("--allow-downtime")
    project.run("destroy", "acme", "--pool", "main", "--purge-data", "--yes")
    check()

    with lab.dead("pt2"):
        check()
        acme["pools"]["extra"]["hosts"] = ["pt1", "pt3", "pt4", "pt8"]
        assert "s3fleet replace-host pt2 pt8" in project.deploy(code=2).err
        assert "rotate acme" in project.run("replace-host", "pt2", "pt8", *OUTAGE).err
        assert project.holds("pt8", f"grep extra/2/1 {DATA}/.s3fleet")
        check()
        assert project.objects_on("pt8", DATA) == project.objects_on("pt1", DATA)
        with lab.dead("pt3"):
            check()

    project.run("deploy", "--yes")
    assert list(project.pids("acme")) == ["pt1", "pt3", "pt4", "pt8"]
    assert project.holds("pt2", f"! systemctl is-enabled {project.unit('acme')}")
    app = s3_client(project.credentials("acme", "--user", "app"))
    assert app.list_objects_v2(Bucket="plain", MaxKeys=1)["KeyCount"] == 1
    project.run("plan", "--check")


@pytest.mark.full
def test_growing_waits_for_nodes_that_exit_because_they_could_not_save_the_pools(lab, lab_project):
    project, hosts, saved = lab_project, ["pt1", "pt2", "pt3"], f"{DATA}/{false_start.POOL_LIST}"
    project.tenants["acme"] = distributed(hosts, buckets=BUCKETS)
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 10)

    for host, dump in project.everywhere(f"od -An -v -tx1 {saved}/xl.meta", hosts).items():
        link = f"{saved}/{false_start.backup_of(bytes.fromhex(dump))}"
        lab.ssh(host, f"install -d -m 777 $(dirname {link}) && ln -s {false_start.NOWHERE} {link}")
    grow(project, pool(*hosts, drives="/disk2/data"))
    restarted = f"test $(systemctl show --value -p NRestarts {project.unit('acme')}) -gt 0"
    with project.midway("deploy", *OUTAGE, after="waiting for S3") as deploy:
        eventually(lambda: deploy.poll() is not None or project.holds("pt1", restarted))
        project.everywhere(f"find {saved} -type l -delete", hosts)

    assert deploy.returncode == 0
    assert false_start.LAST_WORDS in project.run("logs", "acme", "-n", "1000").out
    corpus.check()
    project.run("plan", "--check")


@pytest.mark.full
def test_rebalance_and_a_drain_that_lacks_room_with_both_pools_on_the_same_hosts(lab, lab_project):
    project, hosts = lab_project, ["pt1", "pt2", "pt3"]
    acme = project.tenants["acme"] = distributed(hosts, buckets=BUCKETS)
    project.deploy()
    corpus = Corpus(project.credentials("acme")).add("first", 60, multipart=2)
    assert "it has one pool" in project.run("rebalance", "acme", "--yes", code=2).err
    grow(project, pool(*hosts, drives="/disk2/data"))
    project.deploy("--allow-downtime")

    project.run("status")  # the servers now have the free space of empty drives cached
    with lab.all_filled(hosts, "/disk2", leaving=2 * 1024**2):
        assert "the others have room for" in project.run("drain", "acme", "main", "--yes", code=2).err
    with lab.all_filled(hosts, "/disk1", leaving=2 * 1024**3):
        project.run("rebalance", "acme", "--yes")
    assert project.objects_on("pt1", "/disk2/data/acme")
    corpus.check()

    project.run("drain", "acme", "extra", "--yes")
    extra = acme["pools"].pop("extra")
    project.deploy("--allow-downtime")
    acme["pools"]["again"] = extra
    assert "destroy acme --pool extra --purge-data" in project.deploy("--allow-downtime", code=2).err
    project.run("destroy", "acme", "--pool", "extra", "--purge-data", "--yes")
    project.deploy("--allow-downtime")
    corpus.check()
