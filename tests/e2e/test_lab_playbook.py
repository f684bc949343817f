"""`maintenance --playbook` on real hosts, from an installed wheel."""

import json
import re
import shutil
from signal import SIGINT

import pytest

from tests import binaries
from tests.driver import Project, default_client
from tests.edge import DOMAIN, resolving
from tests.lab.load import BUCKET, Load
from tests.lab.packages import is_upgraded, upgrade_offered
from tests.lab.project import NODES, distributed, eventually, standalone
from tests.lab.reaching import Reach
from tests.playing import ansible, write_playbook

pytestmark = [pytest.mark.lab, pytest.mark.full, pytest.mark.timeout(1800)]
BUCKETS = {"buckets": {BUCKET: {}}}
NOTE = {"shell": "echo {{ inventory_hostname }} >>{{ playbook_dir }}/visits", "delegate_to": "localhost"}
ALL_STOPPED = {"shell": "! systemctl list-units --state=active 's3fleet-*' | grep s3fleet-"}


@pytest.fixture(scope="module")
def garage():
    return {"engine": "garage", "binary": {"path": str(binaries.garage())}}


@pytest.fixture
def project(wheel_program, lab_project):
    lab_project.program = wheel_program
    yield lab_project
    lab_project.everywhere("rm -f /var/lib/s3fleet/scratch/played.json")


def visits(project):
    return (project.folder / "visits").read_text().split()


def outcomes(entries):
    return {name: entry["result"] for name, entry in entries.items()}


def test_four_hosts_are_patched_and_rebooted_with_no_failed_call(project, lab, garage):
    project.spec["edge"] = {"hosts": ["pt3", "pt4"], "domain": DOMAIN}
    project.tenants["acme"] = distributed(gateway={"hosts": ["pt1", "pt2"], "port": 443}, **BUCKETS)
    project.tenants["globex"] = distributed(NODES[:3], "/disk2/data", publish=True, **garage, **BUCKETS)
    project.deploy()
    boots, gateways = list(map(lab.boot_id, NODES)), [f"https://{lab.address(h)}" for h in ("pt1", "pt2")]
    at_gateways = Load.through_gateways(project.credentials("acme"), gateways)
    at_edges = Load([default_client(project.credentials("globex"))])
    with upgrade_offered(lab, NODES), resolving(lab.address("pt3"), lab.address("pt4")):
        with (
            at_gateways.running("patching, through two gateways"),
            at_edges.running("patching, through two edges"),
        ):
            shipped = "playbooks/patch-and-reboot.yml"
            done = project.run("maintenance", "lab:!pt5", "--playbook", shipped, "--yes", "--json").json
        assert at_gateways.failures == at_edges.failures == []
        assert all(is_upgraded(lab, host) for host in NODES)
        at_gateways.check_nothing_lost()
        at_edges.check_nothing_lost()
    assert not set(boots) & set(map(lab.boot_id, NODES))
    assert outcomes(done["tenants"] | done["services"]) == dict.fromkeys(["acme", "globex", "edge"], "done")
    held = [project.objects_on(host, "/disk1/data/acme") for host in NODES]
    assert all(objects == held[0] for objects in held)
    project.run("status")
    project.run("plan", "--check")
    assert project.run("usage", "-t", "globex", "--json").json["tenants"]["globex"]["gaps"] == []


def test_it_stops_at_a_failure_and_resumes_from_another_checkout(project, lab, garage, tmp_path):
    project.tenants["acme"] = distributed(NODES[:3], **BUCKETS)
    project.tenants["solo"] = standalone("pt3", **garage)
    project.deploy()
    broken = {"name": "Mend it", "shell": "test ! -e /run/broken || { echo no luck >&2; exit 3; }"}
    write_playbook(project.folder / "work.yml", ALL_STOPPED, NOTE, broken)
    command = "maintenance", "pt1,pt2,pt3", "--playbook", "work.yml", "--yes", "--json"

    pids = project.pids("acme")
    (error,) = project.run(*command, code=2).json["errors"]
    assert (error["where"], error["code"]) == ("solo", "downtime")
    assert "leave out -t" in project.run(*command, "--allow-downtime", "-t", "acme", code=2).err
    with lab.altered(
        "pt3", f"systemctl stop {project.unit('acme')}", f"systemctl start {project.unit('acme')}"
    ):
        assert project.run(*command, "--allow-downtime", code=2).json["errors"][0]["code"] == "unsafe"
    assert not (project.folder / "visits").exists() and project.pids("acme")["pt1"] == pids["pt1"]
    eventually(lambda: project.state("acme") == "healthy")

    # As a round that was given up long ago would have left it.
    old = {"pattern": command[1], "playbook": "work.yml", "digest": "", "time": 1, "succeeded": True}
    lab.ssh("pt3", f"echo '{json.dumps(old)}' >/var/lib/s3fleet/scratch/played.json")
    with lab.altered("pt2", "touch /run/broken", "rm /run/broken"):
        failed = project.run(*command, "--allow-downtime", code=1)
    assert "at the task 'Mend it'" in failed.err and "| no luck" in failed.err and "still out" in failed.err
    assert failed.json["hosts"] == {"pt1": "done", "pt2": "failed", "pt3": "not-attempted"}
    assert outcomes(failed.json["tenants"]) == {"acme": "failed", "solo": "not-attempted"}
    assert list(project.pids("acme")) == ["pt1", "pt3"] and visits(project) == ["pt1", "pt2"]
    load = Load.failing_over(project.credentials("acme")).fill()

    project.folder = shutil.copytree(project.folder, tmp_path / "clone", ignore=lambda *_: [".s3fleet"])
    project.run(*command[:-1], "--allow-downtime")
    assert visits(project) == ["pt1", "pt2", "pt2", "pt3"]
    assert project.objects_on("pt2", "/disk1/data/acme") == project.objects_on("pt1", "/disk1/data/acme")
    load.check_nothing_lost()
    assert not any(project.everywhere("ls /var/lib/s3fleet/scratch/played.json", check=False).values())
    assert "(for work.yml)" in project.run("history").out
    project.run("status")


def test_it_waits_for_a_reboot_that_the_playbook_left_behind(project, lab, garage):
    later = {
        "pt1": {"shell": "sleep 8; systemctl reboot", "async": 60, "poll": 0},
        "pt2": {"command": "systemd-run --on-active=8 --timer-property=AccuracySec=1 systemctl reboot"},
        "pt3": {"command": "busctl call org.freedesktop.login1 /org/freedesktop/login1"},
    }
    later["pt3"]["command"] += " org.freedesktop.login1.Manager ScheduleShutdown st reboot"
    later["pt3"]["command"] += " {{ (now().timestamp() | int + 8) * 1000000 }}"
    project.tenants["acme"] = distributed(later, **garage)
    project.deploy()
    tasks = [task | {"when": f"inventory_hostname == '{host}'"} for host, task in later.items()]
    write_playbook(project.folder / "later.yml", *tasks, become=True)
    boots = set(map(lab.boot_id, later))
    said = project.run("maintenance", ",".join(later), "--playbook", "later.yml", "--yes").err
    assert re.findall(r"later.yml has run on (pt\d), which has rebooted", said) == list(later)
    assert not boots & set(map(lab.boot_id, later))
    project.run("status")


def test_an_interrupted_playbook_has_the_users_settings_and_keeps_a_rival_out(project, lab, garage, tmp_path):
    """Through a jump host that only the spec's known_hosts knows, with variables from beside the spec."""
    reach = Reach(lab, project.folder)
    jump = f"Host {lab.address('pt1')}\n ProxyJump {lab.address('pt5')}\n"
    reach.write({"pt1": reach.at(0), "pt2": reach.at(1), "stranger": reach.at(2)}, jump)
    reach.known_hosts.write_text(reach.known_hosts.read_text().replace(reach.host_key(2), reach.host_key(3)))
    (project.folder / "inventory").mkdir()
    (project.folder / "inventory/hosts.ini").write_text("\ufeff" + reach.spec.inventory.read_text())
    (project.folder / "group_vars").mkdir()
    (project.folder / "group_vars/all.yml").write_text("hold: /run/hold\n")
    project.spec |= {"inventory": "inventory/hosts.ini", "known_hosts": "known_hosts"}
    project.tenants["acme"] = standalone("pt1", gateway={"hosts": "pt2"}, **garage)
    project.deploy()
    rival = Project(tmp_path / "rival", program=project.program)
    shutil.copytree(project.folder, rival.folder, dirs_exist_ok=True)
    holding = {"name": "Hold on", "shell": "while test -e {{ hold }}; do sleep 0.2; done"}
    stray = {"ping": {}, "delegate_to": "stranger"}
    command = (
        "maintenance",
        "pt1",
        "--playbook",
        str(tmp_path / "plays/work.yml"),
        "--yes",
        "--allow-downtime",
    )

    write_playbook(tmp_path / "plays/work.yml", holding)
    with (
        lab.altered("pt1", "touch /run/hold", "rm /run/hold"),
        project.midway(*command, after="Hold on") as first,
    ):
        assert "holds the lease" in rival.run("maintenance", "pt1", "--end", "--yes", code=2).err
        first.send_signal(SIGINT)
    assert first.returncode == 130 and project.pids("acme") == {}

    write_playbook(tmp_path / "plays/work.yml", holding, stray)
    assert "Host key verification failed" in project.run(*command, code=1).err
    assert not (project.folder / "own_known_hosts").exists()
    write_playbook(tmp_path / "plays/work.yml", holding)
    project.run(*command[:-1])
    project.run("status")


def test_a_host_with_a_vaulted_sudo_password_is_not_called_patched_without_a_source(project, lab, garage):
    reach = Reach(lab, project.folder)
    reach.write({"pt1": reach.at(0, "ansible_user=typist")})
    (project.folder / "host_vars").mkdir()
    (project.folder / "host_vars/pt1.yml").write_text("ansible_become_password: hunter2\n")
    (project.folder / "key").write_text(project.env["S3FLEET_PASSPHRASE"])
    sealing = "encrypt", "--vault-password-file", "key", "host_vars/pt1.yml"
    ansible(project.program, "vault", *sealing, cwd=project.folder)
    project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    project.tenants["acme"] = standalone("pt1", **garage)
    command = "maintenance", "all", "--playbook", "patch-and-reboot.yml", "--yes", "--allow-downtime", "-v"
    closed = "echo deb http://127.0.0.1:9/ bookworm main >/etc/apt/sources.list.d/closed.list"
    with reach.user(0, "typist", "ALL"), upgrade_offered(lab, ["pt1"]):
        project.deploy()
        with lab.altered("pt1", closed, "rm /etc/apt/sources.list.d/closed.list"):
            assert "at the task 'Upgrade the packages with apt'" in project.run(*command, code=1).err
        said = project.run(*command).text
        assert "which has rebooted" in said and "hunter2" not in said and is_upgraded(lab, "pt1")
        project.run("status")


def test_the_edge_stays_out_across_a_deploy_and_returns_with_the_new_routes(project, lab, garage):
    project.spec["edge"] = {"hosts": ["pt4", "pt5"], "domain": DOMAIN}
    project.tenants["acme"] = standalone("pt1", publish=True, **garage, **BUCKETS)
    project.deploy()
    with lab.firewall("pt1", f"ip saddr {lab.address('pt4')} reject with tcp reset"):
        eventually(lambda: "no other host" in project.run("maintenance", "pt5", "--check", code=None).err)
    eventually(lambda: project.state("acme") == "healthy")
    assert "Done" in project.run("maintenance", "pt5", "--begin", "--yes").out
    assert "only running host" in project.run("maintenance", "pt4", "--check", code=1).out
    assert "--allow-downtime" in project.run("maintenance", "pt4", "--begin", "--yes", code=2).err
    assert "maintenance pt5 --end" in project.run("status", code=1).err
    lab.power_cycle("pt5")
    project.run("plan", "--check")
    project.tenants["globex"] = standalone("pt2", publish=True, **garage, **BUCKETS)
    project.deploy()
    assert list(project.pids("_edge.gateway")) == ["pt4"]
    project.spec["edge"]["port"] = 8443
    assert "pt5 is in maintenance" in project.deploy("--allow-downtime", code=2).err
    del project.spec["edge"]["port"]
    project.save()

    project.run("maintenance", "pt5", "--end", "--yes")
    with resolving(lab.address("pt5")):
        Load([default_client(project.credentials("globex"))]).fill(1)
    project.run("plan", "--check")
    project.run("status")
