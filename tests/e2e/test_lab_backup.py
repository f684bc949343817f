"""Backups on real hosts: under systemd's timers, into a host's directory, and back after the site is lost."""

import json
import os
import shutil
import time

import pytest

from tests import backups, binaries
from tests.backups import MARKER, client, content, current, history
from tests.lab.project import NODES, distributed, eventually, fetch, standalone
from tests.lab.reaching import Reach

pytestmark = pytest.mark.lab
NAS, STORE, HOMES = "pt5", "/disk2/backups", "/var/lib/s3fleet-store"


@pytest.fixture(scope="module")
def programs():
    return backups.tools(), {"engine": "garage", "binary": {"path": str(binaries.garage())}}


@pytest.fixture
def project(lab, lab_project, programs):
    lab_project.spec |= {"tools": programs[0], "backup_stores": {"nas": {"host": NAS, "path": STORE}}}
    yield lab_project
    lab.ssh(
        NAS,
        f"for user in $(ls {HOMES}); do userdel -f $user; done; rm -rf {STORE} {HOMES}",
        False,
    )


def backup_of(project, name):
    return project.run("status", "-t", name, "--json", code=None).json["tenants"][name]["backup"]


def state_on(project, host, name):
    return json.loads(
        project.lab.ssh(host, f"cat /var/lib/s3fleet-backup/{project.name}.{name}/state.json").stdout
    )


def test_an_emptied_tenant_whose_hosts_are_gone_comes_back_elsewhere(lab, project, tmp_path):
    access = {"buckets": {"site": {}}, "users": {"app": {"read": "site"}}}
    project.tenants["acme"] = distributed(backup={"to": "nas", "every": "28d"}, **access)
    project.deploy()
    project.run("plan", "--check")
    keys = project.credentials("acme")
    s3 = client(keys)
    s3.create_bucket(Bucket="photos")
    backups.fill_with_history(s3, "photos")
    for key in ("a", "a/hidden"):
        s3.put_object(Bucket="site", Key=key, Body=key.encode(), Tagging="k=v")
    works = backups.add_identities(keys, tmp_path)
    before, hidden = history(s3, "photos"), content(s3, "site", "a/hidden")
    project.run("backup", "acme")
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    backups.erase(s3, "photos")
    project.run("backup", "acme")
    assert backup_of(project, "acme")["state"] == "ok"
    assert (
        "s3fleet_backup_failed 0"
        in fetch(f"{keys['endpoint']}/?s3fleet=backup", keys["ca_bundle"]).read().decode()
    )
    assert not project.holds(NAS, f"grep -rqa -e {MARKER.decode()} -e photos {STORE}")
    job, owner = f"{project.home('acme')}/backup/job.json", "$(stat -c %U /disk1/data/acme)"
    assert project.holds("pt1", f"test -r {job} && ! runuser -u {owner} -- test -r {job}")

    project.wipe(*NODES)
    shutil.rmtree(project.folder / ".s3fleet")
    project.spec["tenants"] = {"heir": standalone(NAS, **access)}
    project.deploy("-t", "heir")
    project.run("restore", "heir", "--from", "acme", "--at", moment, "--yes")
    keys = project.credentials("heir")
    assert history(client(keys), "photos") == before and content(client(keys), "site", "a/hidden") == hidden
    assert backups.who_may_read(keys, works) == works


@pytest.mark.full
def test_the_timer_works_alone_catches_up_and_its_faults_show(lab, project, programs):
    project.tenants["acme"] = standalone(NAS, "/disk2/data", backup={"to": "nas"})
    assert "on acme's own drives" in project.deploy(code=2).err
    project.tenants["acme"] = standalone(
        "pt1", **programs[1], buckets={"site": {}}, backup={"to": "nas", "every": "20s"}
    )
    project.tenants["other"] = standalone("pt2", backup={"to": "nas", "every": "28d"})
    project.deploy()
    assert len(set(lab.ssh(NAS, f"stat -c %U:%a {STORE}/*").stdout.split(":700\n")) - {""}) == 2
    s3 = client(project.credentials("acme"))
    backups.fill_plainly(s3, "site")
    before, filled = current(s3, "site"), time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() + 5))
    eventually(lambda: (state_on(project, "pt1", "acme").get("good") or "") > filled)

    project.run("rotate", "acme", "--root", "--yes", "--allow-downtime")
    project.run("backup", "acme")
    with lab.dead(NAS):
        eventually(lambda: state_on(project, "pt1", "acme").get("problems"))
        assert backup_of(project, "acme")["state"] == "failed"
        project.tenants["acme"]["users"] = {"app": {"read": "site"}}
        assert "takes no backup" in project.deploy("-t", "acme", code=1).err
        assert current(client(project.credentials("acme", "--user", "app")), "site") == before
    project.run("backup", "acme", "--verify")  # after a power cut of the store
    eventually(lambda: backup_of(project, "acme")["state"] == "ok")  # by the timer's next turn

    # The last run of a timer that fires every four weeks is made to lie before its last turn.
    stamp = f"/var/lib/systemd/timers/stamp-s3fleet-{project.name}.other.backup.timer"
    lab.ssh("pt2", f"touch -d '60 days ago' {stamp} && sync")
    assert not state_on(project, "pt2", "other")["good"]
    lab.power_cycle("pt2")
    eventually(lambda: state_on(project, "pt2", "other")["good"])

    timer = f"s3fleet-{project.name}.acme.backup.timer"
    lab.ssh("pt1", f"systemctl disable --now {timer}")
    assert "No timer" in project.run("status", "-t", "acme").err
    eventually(lambda: backup_of(project, "acme")["state"] == "late")
    assert "back it up to nas every 20s" in project.deploy().changes("acme")[0]["what"]
    project.run("destroy", "acme", "--purge-data", "--yes")
    assert not project.holds("pt1", "ls -d /etc/systemd/system/*acme* || ls /var/lib/s3fleet-backup/*.acme")
    project.tenants["acme"]["hosts"] = "pt3"
    project.deploy()
    project.run("restore", "acme", "--at", "15s", "--yes")
    assert current(client(project.credentials("acme")), "site") == before


@pytest.mark.full
def test_a_bucket_takes_backups_from_hosts_and_one_node_may_be_dead(lab, project):
    project.tenants["vault"] = standalone(NAS, buckets={"vault": {"object_lock": True}})
    project.deploy()
    backups.bucket_store(project, "offsite", project.credentials("vault"), "nowhere")
    project.tenants["acme"] = distributed(buckets={"site": {}}, backup={"to": "offsite", "every": "28d"})
    assert "cannot be backed up: store offsite: HTTP 404 NoSuchBucket" in project.deploy(code=1).err
    project.spec["backup_stores"]["offsite"]["bucket"] = "vault"
    project.deploy()
    s3, body = client(project.credentials("acme")), os.urandom(70 << 20)
    s3.put_object(Bucket="site", Key="a", Body=b"a")
    for number in range(500):  # enough for the job's lists to spill to disk, within its sandbox
        s3.put_object(
            Bucket="site", Key=f"{number}/{('x' * 200 + '/') * 4}key", Body=b"", Metadata={"m": "m" * 1900}
        )
    with lab.dead("pt4"):
        s3.put_object(Bucket="site", Key="a/hidden", Body=body)
        assert project.run("backup", "acme", "--json").json["tenants"]["acme"]["backups"][0]["objects"] == 502
    s3.delete_object(Bucket="site", Key="a/hidden")
    project.run("restore", "acme", "--yes")
    assert s3.get_object(Bucket="site", Key="a/hidden")["Body"].read() == body


@pytest.mark.full
def test_a_store_behind_a_bastion_is_read_through_it(lab, project):
    nas, gate, node = (lab.address(host) for host in (NAS, "pt4", "pt1"))
    route = f"Host nas\n HostName {nas}\n ProxyJump gate\nHost gate\n HostName {gate}\n"
    route += f"Host node\n HostName {node}\n"
    Reach(lab, project.folder).write({"nas": "", "node": ""}, route)
    project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    project.spec["backup_stores"]["nas"]["host"] = "nas"
    project.tenants["acme"] = standalone("node", buckets={"site": {}}, backup={"to": "nas", "every": "28d"})
    project.deploy()
    backups.fill_plainly(client(project.credentials("acme")), "site")
    project.run("backup", "acme")
    assert "is whole" in project.run("backup", "acme", "--verify").out
    logins = lab.ssh(
        NAS, "journalctl -o cat -u ssh | grep 'Accepted publickey for s3f-store'"
    ).stdout.splitlines()
    assert " from 127.0.0.1 " in logins[-1]
