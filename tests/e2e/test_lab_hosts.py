"""Hosts that are not as they should be, and hosts that are hard to reach."""

import socket

import pytest

from tests.driver import Terminal
from tests.lab.load import BUCKET, Load
from tests.lab.project import distributed, eventually, standalone
from tests.lab.reaching import Reach

pytestmark = pytest.mark.lab
WITH_BUCKET = {"buckets": {BUCKET: {}}}


def untouched(project):
    written = project.everywhere(f"ls -d /etc/s3fleet/{project.name}/*", check=False)
    return not any(written.values()) and not (project.folder / "fleet.lock").exists()


def use_inventory(project, hosts, ssh_config=""):
    reach = Reach(project.lab, project.folder)
    reach.write(hosts, ssh_config)
    project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    return reach


@pytest.mark.parametrize(
    ("inventory", "named"),
    [
        ("[rack]\npt1\n", "rakc"),
        ("[rakc\npt1\n", "hosts.ini"),
        ("[rakc]\npt1 ansible_host=\n", "pt1"),
    ],
    ids=["misspelt group", "syntax error", "empty address"],
)
def test_a_faulty_inventory_is_refused(lab_project, inventory, named):
    (lab_project.folder / "hosts.ini").write_text(inventory)
    lab_project.spec["inventory"] = "hosts.ini"
    lab_project.tenants["acme"] = standalone("rakc")
    assert named in lab_project.deploy(code=2).err
    assert untouched(lab_project)


def test_a_changed_host_key_stops_the_tenants_of_that_host(lab, lab_project):
    reach = use_inventory(lab_project, {host: f"ansible_host={lab.address(host)}" for host in ("pt1", "pt2")})
    keys = reach.known_hosts.read_text()
    reach.known_hosts.write_text(keys.replace(reach.host_key(1), reach.host_key(2)))
    lab_project.tenants.update(acme=standalone("pt1"), globex=standalone("pt2"))
    (error,) = lab_project.deploy("-t", "globex", code=2).json["errors"]
    assert "pt2" in error["where"] and "key" in error["problem"]
    assert untouched(lab_project)

    deployed = lab_project.deploy(code=1).json
    assert deployed["errors"] == [error] and deployed["tenants"]["acme"]["result"] == "done"
    assert not lab_project.holds("pt2", f"ls -d /etc/s3fleet/{lab_project.name}/*")
    assert lab_project.run("status", "--json", code=1).json["tenants"]["acme"]["state"] == "healthy"
    lab_project.deploy(code=2)


def test_preflight_finds_a_firewall_between_peers(lab, lab_project):
    lab_project.tenants["acme"] = distributed(port=9550)
    with lab.firewall("pt3", f"ip saddr {lab.address('pt2')} tcp dport 9550 reject with tcp reset"):
        (error,) = lab_project.deploy(code=2).json["errors"]
    assert "pt3" in error["where"] and "port 9550 cannot be reached from pt2" in error["problem"]
    assert untouched(lab_project)


def test_a_server_that_exits_is_named_with_its_last_log_lines(lab_project):
    lab_project.tenants["acme"] = standalone("pt2", env={"MINIO_DOMAIN": "not..a..domain"})
    (error,) = lab_project.deploy(code=1).json["errors"]
    assert error["where"] == "acme on pt2"
    assert "exited" in error["problem"] and "MINIO_DOMAIN" in error["problem"]


def test_a_host_behind_a_bastion_is_deployed_to_and_probed_through_it(lab, lab_project):
    inner, gate = lab.address("pt2"), lab.address("pt5")
    route = f"Host inner\n HostName {inner}\n Port 2222\n ProxyJump gate\nHost gate\n HostName {gate}\n"
    reach = use_inventory(lab_project, {"inner": ""}, route)
    with reach.known_hosts.open("a") as file:
        file.write(f"[{inner}]:2222 {reach.host_key(1)}\n")
    lab_project.tenants["acme"] = standalone("inner", port=9550)
    only_from_gate = f'iifname "eth0" ip saddr != {gate} tcp dport {{ 2222, 9550 }} drop'
    with reach.second_sshd(1), lab.firewall("pt2", only_from_gate):
        assert lab_project.deploy().json["tenants"]["acme"]["tunnelled"]
        with pytest.raises(TimeoutError):
            socket.create_connection((inner, 9550), timeout=0.2)
        assert lab_project.state("acme") == "healthy"


def test_ansible_carries_a_tenant_from_deploy_to_purge(lab, lab_project):
    journal = Reach(lab, lab_project.folder).journal_from_now(1)
    lab_project.spec["connection"] = "ansible"
    lab_project.tenants["acme"] = standalone("pt2", **WITH_BUCKET)
    assert "starting a playbook on pt2" in lab_project.deploy("-v").err
    load = Load.failing_over(lab_project.credentials("acme")).fill(3)
    lab_project.tenants["acme"]["env"] = {"MINIO_SITE_NAME": "changed"}
    lab_project.deploy("--allow-downtime")
    assert lab_project.environment("acme", "pt2")["MINIO_SITE_NAME"] == "changed"
    load.check_nothing_lost()
    lab_project.run("destroy", "acme", "--purge-data", "--yes")
    assert not lab_project.holds("pt2", f"test -e /data/acme -o -e {lab_project.home('acme')}")
    # sudo logs what it runs: Ansible's modules, and none of s3fleet's own sessions.
    assert "BECOME-SUCCESS" in journal() and "s3fleet-ready" not in journal()


@pytest.mark.full
def test_a_deploy_with_a_become_password(lab, lab_project):
    variables = f"ansible_host={lab.address('pt2')} ansible_user=asker ansible_become_password=hunter2"
    reach = use_inventory(lab_project, {"pt2": variables})
    lab_project.tenants["acme"] = standalone("pt2", **WITH_BUCKET)
    with reach.user(1, "asker", "ALL"):
        assert "hunter2" not in lab_project.deploy("-v").text
        Load.failing_over(lab_project.credentials("acme")).fill().check_nothing_lost()
        assert lab_project.deploy().changes("acme") == []


@pytest.mark.full
def test_a_power_cut_straight_after_the_first_deploy_undoes_nothing(lab, lab_project):
    lab_project.tenants["acme"] = standalone("pt5", "/disk1/data", **WITH_BUCKET)
    lab_project.deploy()
    lab.power_cycle("pt5")
    eventually(lambda: lab_project.state("acme") == "healthy")
    lab_project.run("plan", "--check")


@pytest.fixture
def on_drives(lab_project):
    lab_project.tenants["one"] = standalone("pt5", "/disk1/data", **WITH_BUCKET)
    lab_project.tenants["four"] = standalone("pt5", "/disk{1...4}/data", **WITH_BUCKET)
    return lab_project


def deploy_and_fill(project):
    project.deploy()
    return {name: Load.failing_over(project.credentials(name)).fill() for name in project.tenants}


def check_refused_for_disk1(project):
    errors = project.deploy(code=2).json["errors"]
    assert {error["where"] for error in errors} == {f"{n} on pt5: /disk1/data/{n}" for n in project.tenants}
    assert all("/disk1 is not mounted" in error["problem"] for error in errors)
    assert project.lab.ssh("pt5", "find /disk1 -mindepth 1").stdout == ""


def guard_refuses(project, tenant, reason):
    return project.holds(
        "pt5", f"journalctl -b -u {project.unit(tenant)} | grep 'refuses to start.*{reason}'"
    )


def test_a_drive_that_is_unmounted_after_the_first_plan_gets_no_tenant(lab, on_drives):
    """Only the plan knows of this mount: it is not in fstab, and there is no manifest yet."""
    on_drives.save()
    with Terminal(on_drives, "deploy") as terminal:
        terminal.read_until("[y/N]")
        with lab.unmounted("pt5", "/disk1"):
            terminal.type("y\n")
            assert "/disk1 is not mounted" in terminal.finish(code=1)
            check_refused_for_disk1(on_drives)
    deploy_and_fill(on_drives)


@pytest.mark.full
def test_an_unmounted_drive_at_deploy_and_at_a_restart(lab, on_drives):
    project, restart = on_drives, "systemctl restart 's3fleet-scratch.*' || true"
    in_fstab = "cp /etc/fstab /run/fstab; echo '/dev/sdz /disk1 xfs noauto 0 0' >>/etc/fstab"
    with (
        lab.unmounted("pt5", "/disk1"),
        lab.altered("pt5", in_fstab, "cp /run/fstab /etc/fstab; sync -f /etc"),
    ):
        check_refused_for_disk1(project)
    loads = deploy_and_fill(project)

    with lab.unmounted("pt5", "/disk1"):
        lab.ssh("pt5", restart)
        eventually(lambda: guard_refuses(project, "one", "/disk1/data/one is missing"))
        eventually(lambda: project.state("four") == "degraded")
        loads["four"].fill().check_nothing_lost()
        check_refused_for_disk1(project)
        with lab.altered("pt5", "mkdir -p /disk1/data/{one,four}", "rm -r /disk1/data"):
            lab.ssh("pt5", restart)
            for name in loads:
                eventually(lambda name=name: guard_refuses(project, name, "lacks this tenant.s mark"))
            assert lab.ssh("pt5", "find /disk1 -type f").stdout == ""
        eventually(lambda: project.state("four") == "degraded")

    assert "it started without /disk1/data/four" in str(project.deploy("--allow-downtime").changes("four"))
    project.run("status")
    for load in loads.values():
        load.check_nothing_lost()
    shards = lab.ssh("pt5", f"ls /disk1/data/four/{BUCKET}").stdout.split()
    assert set(shards) == set(loads["four"].acknowledged)


@pytest.mark.full
def test_a_drive_that_is_missing_after_a_reboot(lab, on_drives):
    loads = deploy_and_fill(on_drives)
    lab.ssh("pt5", "sync -f /disk?")
    with lab.booted_without("pt5", "/disk1"):
        eventually(lambda: guard_refuses(on_drives, "one", "/disk1/data/one is missing"))
        eventually(lambda: on_drives.state("four") == "degraded")
        assert on_drives.state("one") == "down"
        loads["four"].check_nothing_lost()
        check_refused_for_disk1(on_drives)
    eventually(lambda: on_drives.run("status", code=None).code == 0)
    for load in loads.values():
        load.check_nothing_lost()
