"""Three tenants of each layout, mixed on the same hosts and deployed once from the installed wheel."""

import base64
import contextlib
import itertools
import re
import time
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from orchestrator.engines.minio.private_listener import ADDRESS
from tests.driver import s3_client
from tests.lab.load import BUCKET, Load
from tests.lab.project import (
    NODES,
    LabProject,
    distributed,
    eventually,
    fetch,
    repeating,
    served_certificate,
    standalone,
)

pytestmark = pytest.mark.lab
MARKER = "marker-5be1d07c-secret"
# As it is, and in base64 at each of the three alignments.
DISGUISES = [MARKER, *(base64.b64encode(MARKER.encode()[skip : skip + 18]).decode() for skip in range(3))]
MARKED = {"root": {"secret_key_file": "../key"}, "env": {"WEBHOOK_TOKEN": {"file": "../key"}}}
FOUR_DRIVES = "/disk{1...4}/data"
TENANTS = {
    "one-a": standalone(**MARKED),
    "one-b": standalone(limits={"memory": "512MiB", "cpu": 1.5}),
    "one-c": standalone(console=True),
    "four-a": standalone(drives=FOUR_DRIVES),
    "four-b": standalone(drives=FOUR_DRIVES),
    "four-c": standalone(drives=FOUR_DRIVES, port=9100),
    "dist-a": distributed(**MARKED),
    "dist-b": distributed(drives="/disk{1...2}/data"),
    "dist-c": distributed(drives="/disk3/data"),
}


def listening(project):
    """But for the address at which MinIO takes calls from its front."""
    found = project.everywhere(f"ss -Hltun | awk '$5 !~ /^{ADDRESS}:/ {{print $5}}'")
    return {host: {int(line.rpartition(":")[2]) for line in text.split()} for host, text in found.items()}


def contents(paths):
    for path in paths:
        with contextlib.suppress(OSError):  # a folder, a socket, or something that has just gone
            yield path.read_bytes().decode(errors="replace")


@pytest.fixture(scope="module")
def fleet(lab, lab_programs, wheel_program, tmp_path_factory):
    top = tmp_path_factory.mktemp("mixed")
    (top / "key").write_text(MARKER)
    (top / "tmp").mkdir()
    with lab.inside(), LabProject(lab, top / "project", "mixed", program=wheel_program) as project:
        project.env |= {"PATH": "/usr/bin:/bin", "TMPDIR": str(top / "tmp")}
        project.tenants.update(TENANTS)
        project.spec["defaults"]["buckets"] = {BUCKET: {}}
        project.save()
        project.ports_before, project.glimpsed = listening(project), set()
        project.plan = project.run("plan", "--json").json

        def glimpse():
            # The hosts' processes are visible from here too.
            project.glimpsed.update(contents([*Path("/proc").glob("[0-9]*/cmdline"), *top.glob("tmp/**/*")]))

        with repeating(glimpse, pause=0.2):
            project.first = project.run("deploy", "--yes", "-v")
        project.keys = {name: project.credentials(name) for name in TENANTS}
        yield project


def test_mc_writes_and_reads_every_tenant_with_verification_on(fleet, tmp_path):
    path = f"t/{BUCKET}/from-mc"
    for name, keys in fleet.keys.items():
        assert len(keys["endpoints"]) == (4 if name.startswith("dist") else 1)
        (tmp_path / "object").write_text(name)
        fleet.mc(keys, "cp", tmp_path / "object", path).check_returncode()
        assert fleet.mc(keys | {"endpoint": keys["endpoints"][-1]}, "cat", path).stdout == name
    refused = fleet.mc(keys | {"ca_bundle": fleet.keys["one-a"]["ca_bundle"]}, "cat", path)
    assert refused.returncode and "certificate" in refused.stderr


def test_one_tenants_keys_fail_on_another(fleet):
    for ours, theirs in itertools.pairwise(fleet.keys.values()):
        client = s3_client(ours | {"ca_bundle": theirs["ca_bundle"]}, theirs["endpoint"])
        with pytest.raises(ClientError, match="InvalidAccessKeyId"):
            client.list_buckets()


def test_every_chain_passes_strict_verification(fleet):
    endpoints = [(url, keys["ca_bundle"]) for keys in fleet.keys.values() for url in keys["endpoints"]]
    assert len({served_certificate(*endpoint)["serialNumber"] for endpoint in endpoints}) == len(TENANTS)


def test_a_second_deploy_changes_nothing_and_neither_starts_a_playbook(fleet):
    def snapshot():
        files = "find /etc/s3fleet /opt/s3fleet /etc/systemd/system -printf '%p %T@\\n'"
        lock = (fleet.folder / "fleet.lock").read_text()
        return fleet.everywhere(f"{files}; pgrep -x minio", NODES), lock

    before = snapshot()
    again = fleet.deploy("-v")
    assert all(again.changes(name) == [] for name in TENANTS)
    assert "connected with paramiko" in fleet.first.err and "playbook" not in fleet.first.err + again.err
    assert not any("converge.yml" in text and fleet.env["TMPDIR"] in text for text in fleet.glimpsed)
    assert snapshot() == before
    assert fleet.run("status").out.count("healthy") >= len(TENANTS)


def test_units_are_hardened(fleet):
    for name in ("one-c", "four-a", "dist-b"):
        report = fleet.lab.ssh("pt1", f"systemd-analyze security {fleet.unit(name)}").stdout
        score = float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1])
        print(f"measured: {name} has an exposure of {score}")
        assert score <= 3.0


def test_tenants_cannot_read_each_others_files(fleet):
    def readable(by, of):
        user = f"$(systemctl show --value -p User {fleet.unit(by)})"
        private = f"{fleet.home(of)}/server/current/env {fleet.home(of)}/tls/current/private.key"
        data = f"$(find /data/{of} /disk*/data/{of} -maxdepth 2 -name format.json)"
        script = f"for f in {private} {data}; do runuser -u {user} -- test -r $f && echo $f; done; true"
        return fleet.lab.ssh("pt1", script).stdout.split()

    for ours, theirs in [("one-a", "one-b"), ("four-a", "dist-a"), ("dist-a", "four-a")]:
        assert len(readable(theirs, theirs)) >= 3
        assert readable(ours, theirs) == []


def test_only_the_planned_ports_are_open(fleet):
    for host, ports in listening(fleet).items():
        entries = fleet.plan["tenants"].values()
        planned = {port for entry in entries for port in entry["ports"].get(host, {}).values()}
        assert ports - fleet.ports_before[host] == planned


def test_no_port_takes_a_wrong_secret_even_from_a_user_of_its_own_host(fleet):
    for name in ("one-c", "dist-a"):
        answers = fleet.wrong_secret_answers(name)
        assert {status for at, status in answers.items() if ADDRESS in at} == {0}
        assert 403 in answers.values() and not any(200 <= status < 300 for status in answers.values())


def test_limits_reach_the_kernel_and_go(fleet):
    def control(v1, v2):
        group = f"system.slice/{fleet.unit('one-b')}"
        script = f"cd /sys/fs/cgroup; cat {v1 % group} || cat {group}/{v2}"
        return int(fleet.lab.ssh("pt1", script).stdout.split()[0])

    assert control("memory/%s/memory.limit_in_bytes", "memory.max") == 512 * 1024**2
    assert control("cpu/%s/cpu.cfs_quota_us", "cpu.max") == 150_000
    env = fleet.environment("one-b", "pt1")
    assert env["GOMAXPROCS"] == "2" and 400 * 1024**2 < int(env["GOMEMLIMIT"]) < 448 * 1024**2


def test_no_secret_reaches_an_artifact_a_journal_or_a_process_list(fleet):
    assert fleet.keys["dist-a"]["secret_key"] == MARKER
    assert any("s3fleet-ready" in text for text in fleet.glimpsed)
    fleet.run("render", "--out", "rendered")
    on_hosts = "journalctl -a; find /tmp /var/tmp /var/lib/s3fleet* /home /root -type f -exec cat -v {} +"
    texts = [
        *fleet.glimpsed,
        *contents([*fleet.folder.rglob("*"), *Path(fleet.env["TMPDIR"]).rglob("*")]),
        *fleet.everywhere(on_hosts, NODES).values(),
        *(fleet.first.text, str(fleet.plan), fleet.run("logs", "dist-a").text, fleet.run("history").text),
    ]
    secrets = [*DISGUISES, *(keys["secret_key"] for keys in fleet.keys.values())]
    assert [secret for secret in secrets if any(secret in text for text in texts)] == []


@pytest.mark.full
def test_one_node_of_four_is_not_healthy_though_it_says_it_is_live(fleet):
    keys = fleet.keys["dist-c"]
    log = f"journalctl -o cat -u {fleet.unit('dist-c')} --since @{int(time.time())}"

    def says_it_is_live():
        with (
            contextlib.suppress(OSError),
            fetch(f"{keys['endpoints'][0]}/minio/health/live", keys["ca_bundle"]) as reply,
        ):
            return reply.status == 200

    fleet.everywhere(f"systemctl stop {fleet.unit('dist-c')}", NODES[1:])
    try:
        # Left alone, it starts anew.
        eventually(lambda: fleet.holds("pt1", f"{log} | grep 'localhost belongs to the front'"))
        eventually(says_it_is_live)
        assert (
            fleet.run("status", "--json", "-t", "dist-c", code=1).json["tenants"]["dist-c"]["state"] == "down"
        )
    finally:
        fleet.deploy("-t", "dist-c")


@pytest.mark.full
def test_data_survives_a_power_cut_and_tenants_come_back(fleet):
    loads = {name: Load.failing_over(keys).fill(4) for name, keys in fleet.keys.items()}
    fleet.lab.power_cycle(*NODES)
    eventually(lambda: fleet.run("status", "--json", code=None).code == 0)
    for load in loads.values():
        load.check_nothing_lost()
    fleet.run("plan", "--check")
