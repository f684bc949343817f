"""Read-only access to real hosts, from an installed wheel, by somebody who has nothing but the file."""

import json
import os
import shutil
import subprocess

import pytest

import s3fleet
from orchestrator.model.paths import reader_user
from orchestrator.state import vault
from tests.driver import Project, s3_client
from tests.e2e.test_lab_backup import programs, project
from tests.edge import DOMAIN, resolving
from tests.lab.project import NODES, distributed, standalone
from tests.lab.reaching import Reach

__all__ = ["programs", "project"]
pytestmark = [pytest.mark.lab, pytest.mark.full]
FILE, PRIVATE = "finance.access", "looks-harmless-but-is-not"


class Colleague(Project):
    def __init__(self, folder, program):
        super().__init__(folder, program=program)
        (self.folder / "fleet.yml").unlink()
        self.env, self.file = {}, self.folder / FILE

    def look(self, *arguments, code=0):
        result = self.run(*arguments, "-f", FILE, code=code)
        print(f"\n$ s3fleet {' '.join(arguments)}\n{result.err if '--json' in arguments else result.text}")
        return result

    def states(self, code=0):
        return {
            name: each["state"]
            for name, each in self.look("status", "--json", code=code).json["tenants"].items()
        }


@pytest.fixture
def colleague(wheel_program, project, tmp_path):
    project.program = wheel_program
    yield Colleague(tmp_path / "colleague", wheel_program)
    unit, user = f"s3fleet-reader-{project.name}", reader_user(project.name)
    project.everywhere(
        f"systemctl stop {unit}.socket; userdel -f {user}; cd /etc/systemd/system\n"
        f"rm -rf {unit}* sockets.target.wants/{unit}.socket /var/lib/s3fleet-reader",
        check=False,
    )


def share(project, colleague):
    return project.run("share", "finance", "--out", colleague.file, "--yes")


class Key:
    """The file's SSH key, used without s3fleet on one of the lab's hosts."""

    def __init__(self, lab, project, colleague, host):
        path = colleague.folder / "key"
        path.write_text(json.loads(colleague.file.read_text())["key"])
        path.chmod(0o600)
        self.options = ["-F", os.devnull, "-i", path, "-oBatchMode=yes", "-oIdentitiesOnly=yes"]
        self.options += [f"-oUserKnownHostsFile={lab.known_hosts}", "-oExitOnForwardFailure=yes"]
        self.address, self.user = lab.address(host), reader_user(project.name)

    def argv(self, *options, command=(), user=None):
        return ["ssh", *self.options, *options, f"{user or self.user}@{self.address}", *command]

    def run(self, *options, text=b"", **more):
        return subprocess.run(
            self.argv(*options, **more), input=text, capture_output=True, timeout=60, check=False
        )

    def session(self):
        process = subprocess.Popen(self.argv(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"s3fleet-ready\n"
        return process


def ask(session, **request):
    body = json.dumps({"request": request}).encode()
    session.stdin.write(len(body).to_bytes(4, "big") + body)
    session.stdin.flush()
    while not (reply := session.stdout.read(int.from_bytes(session.stdout.read(4), "big"))):
        assert session.poll() is None
    return json.loads(reply)


def secrets_of(project):
    """Every secret of the vault and the spec, and each one that a server was given."""
    found = {PRIVATE, "correct horse"}
    for path in project.folder.glob("fleet.secrets/*.vault"):
        held = json.loads(vault.decrypt(path.read_bytes(), b"correct horse"))
        found |= {
            key for keys in (held["root"], held["metrics"], *held["users"].values()) for key in keys.values()
        }
        found |= {
            held["salt"],
            *(pem.splitlines()[2] for pem in (held["server_key"], held["authority"]["key"])),
        }
        found |= {held["backup"]["key"]} if held["backup"] else set()
    env = project.environment("globex", "pt1")
    return found | {env[name] for name in ("GARAGE_ADMIN_TOKEN", "GARAGE_RPC_SECRET", "GARAGE_METRICS_TOKEN")}


def test_a_colleague_sees_status_and_usage_and_can_do_nothing_else(lab, project, colleague, programs):
    access = {"buckets": {"files": {}}, "users": {"app": {"read_write": ["files"]}}}
    project.spec["edge"] = {"hosts": "pt4", "domain": DOMAIN}
    project.tenants["acme"] = distributed(
        env={"HOOK": PRIVATE}, gateway={"hosts": "pt1"}, backup={"to": "nas", "every": "28d"}, **access
    )
    project.tenants["globex"] = distributed(
        NODES[:3], "/disk{2...3}/data", publish=True, **programs[1], **access
    )
    project.deploy()
    with resolving(lab.address("pt4")):
        for name in project.tenants:
            s3_client(project.credentials(name)).put_object(Bucket="files", Key=PRIVATE, Body=bytes(1000))
    project.run("backup", "acme")
    share(project, colleague)
    assert colleague.file.stat().st_mode & 0o777 == 0o600

    # It agrees with the operator in all but what it cannot prove.
    own, seen = project.run("status", "--json").json, colleague.look("status", "--json").json
    assert "no write or read was tried" in " ".join(seen["warnings"])
    for name, entry in own["tenants"].items():
        theirs = seen["tenants"][name]
        assert (entry["state"], theirs["state"], theirs["in_spec"]) == ("healthy", "up", None)
        assert theirs.keys() == entry.keys()
        same = entry.keys() - {"state", "in_spec", "nodes", "free_bytes", "usable_bytes", "backup"}
        assert {key: theirs[key] for key in same} == {key: entry[key] for key in same}
    assert seen["tenants"]["acme"]["backup"]["id"] == own["tenants"]["acme"]["backup"]["id"]
    colleague.look("status", "--html", "fleet.html")
    page = (colleague.folder / "fleet.html").read_text()
    assert "The last 30 days" in page and "no write or read was tried" in page and ">healthy<" not in page
    figures = ("stored_bytes", "received_bytes", "requests", "gaps")
    bills = [
        each.json["tenants"] for each in (colleague.look("usage", "--json"), project.run("usage", "--json"))
    ]
    for bill in bills:
        assert {name: [entry[key] for key in figures] for name, entry in bill.items()} == {
            "acme": [1000, 0, 0, []],
            "globex": [1000, 1000, 1, []],
        }
    for command in (["credentials", "acme"], ["deploy", "--yes"], ["logs", "acme"], ["audit", "acme"]):
        assert "read-only access" in colleague.look(*command, code=2).err

    # Neither the file nor any answer has a secret, and its key runs no command and opens no tunnel.
    key = Key(lab, project, colleague, "pt1")
    with key.session() as session:
        names = {"tenants": ["acme", "globex", "../scratch/acme"], "directories": ["/root"], "root": "/root"}
        period = {"start": 0, "end": 2**32, "fresh": []}
        replies = [ask(session, op=op, **names, **period) for op in ("observe", "health", "metered")]
        assert "/root" not in replies[0]["directories"] and list(replies[1]["tenants"]) == ["acme", "globex"]
        for op in ("held-secrets", "logs", "apply", "acquire", "share", "search", "unmanaged-read", "audit"):
            assert ask(session, op=op, tenant="acme")["error"]["problem"] == "a reader may not ask that"
    with Key(lab, project, colleague, "pt4").session() as session:
        replies += [ask(session, op=op, **names, **period) for op in ("observe", "certificates", "metered")]
    assert not any("error" in reply for reply in replies)
    everything = colleague.file.read_text() + json.dumps(replies) + page
    assert [secret for secret in secrets_of(project) if secret in everything] == []
    assert key.run(command=["touch /tmp/ran; id"], text=b"touch /tmp/ran\n").stdout == b"s3fleet-ready\n"
    assert key.run("-s", command=["sftp"]).stdout == b"s3fleet-ready\n"
    assert b"PTY allocation request failed" in key.run("-tt").stderr
    assert b"prohibited" in key.run("-W", "127.0.0.1:22").stderr
    assert b"forwarding failed" in key.run("-N", "-R", "127.0.0.1:2299:127.0.0.1:9").stderr
    assert all(b"Permission denied" in key.run(user=user).stderr for user in ("root", "deploy"))
    assert not project.holds("pt1", "test -e /tmp/ran")
    # Even a shell as that user could do nothing.
    home = f"/var/lib/s3fleet-reader/{project.name}"
    for attempt in ("sudo -n true", "ls /disk1/data/acme", f"ls {project.home('acme')}", f"touch {home}/x"):
        assert not project.holds("pt1", f"runuser -u {key.user} -- {attempt}")
    assert project.holds("pt1", f'test -z "$(runuser -u {key.user} -- find {home} -writable 2>/dev/null)"')

    # Faults show, and access outlasts a power cut.
    with lab.altered(
        "pt2", f"systemctl stop {project.unit('acme')}", f"systemctl start {project.unit('acme')}"
    ):
        assert colleague.states(code=1) == {"acme": "degraded", "globex": "up"}
    lab.power_cycle("pt3")
    assert "pt3" not in {e["where"] for e in colleague.look("status", "--json", code=None).json["errors"]}

    # Revoked, it ends at once: in a session that is open too.
    assert project.run("share", "--list", "--json").json["readers"] == {"finance": NODES}
    project.run("share", "audit", "--out", "audit.access", "--yes")
    with key.session() as session:
        project.run("share", "finance", "--revoke", "--yes")
        assert "revoked" in ask(session, op="observe")["error"]["problem"]
    assert "may have been revoked" in colleague.look("usage", code=1).err
    assert set(s3fleet.open(project.folder / "audit.access").usage().tenants) == {"acme", "globex"}
    project.run("share", "audit", "--revoke", "--yes")
    left = f"id {key.user}; ls -d {home} /etc/systemd/system/*reader* /run/*reader*"
    assert set(project.everywhere(left, check=False).values()) == {""}
    assert "readers" not in json.loads((project.folder / "fleet.lock").read_text())


def test_the_file_follows_the_fleet_and_says_where_it_cannot(lab, project, colleague, programs):
    project.tenants["acme"] = standalone("pt1", **programs[1])
    project.tenants["gone"] = standalone("pt2", **programs[1])
    project.deploy()
    share(project, colleague)
    del project.tenants["gone"]
    project.tenants["new"] = standalone("pt2")
    project.tenants["wide"] = distributed(NODES[:3], **programs[1])
    assert "finance's read-only file does not cover pt3" in project.deploy().err
    project.run("destroy", "gone", "--purge-data", "--yes")
    project.run("stop", "acme", "--yes")
    assert colleague.states(code=1) == {"acme": "stopped", "new": "up", "wide": "degraded"}
    assert "pt3: this file does not cover it" in colleague.look("status", code=1).err

    earlier = shutil.copy(colleague.file, colleague.folder / "earlier.access")
    share(project, colleague)
    assert colleague.states() == {"acme": "stopped", "new": "up", "wide": "up"}
    assert colleague.run("status", "-f", earlier, code=1).err.count("may have been revoked") == 1
    manifest = f"{project.home('wide')}/manifest.json"
    for damage in (f"rm {manifest}", f"echo >{manifest}"):
        with lab.altered("pt2", f"cp -p {manifest} /root/kept; {damage}", f"mv /root/kept {manifest}"):
            assert colleague.states(code=1) == {"acme": "stopped", "new": "up", "wide": "degraded"}
    with lab.partitioned("pt2", controller=True):
        assert colleague.states(code=1)["new"] == "unknown"
        assert "may still work there" in project.run("share", "finance", "--revoke", "--yes", code=1).err
    assert project.run("share", "--list", "--json").json["readers"] == {"finance": ["pt2"]}
    project.run("share", "finance", "--revoke", "--yes")
    assert "no reader finance" in project.run("share", "finance", "--revoke", "--yes", code=2).err


def test_a_bastion_ansible_and_an_sshd_that_keeps_the_reader_out(lab, project, colleague, programs):
    route = f"Host node\n HostName {lab.address('pt2')}\n ProxyJump {lab.address('pt1')}\n"
    Reach(lab, project.folder).write({"node": ""}, route)
    project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts", "backup_stores": {}}
    project.tenants["acme"] = standalone("node", **programs[1])
    project.deploy()
    project.spec["connection"] = "ansible"
    project.save()
    only = "/etc/ssh/sshd_config.d/only.conf"
    with lab.altered(
        "pt2", f"echo AllowUsers deploy >{only}; systemctl reload ssh", f"rm {only}; systemctl reload ssh"
    ):
        assert "AllowUsers" in project.run("share", "finance", "--out", colleague.file, "--yes", code=1).err
    assert "login of their own" in share(project, colleague).err

    # The colleague's own ssh_config, which has their login to the bastion.
    (colleague.folder / "ssh").write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} -F {lab.state}/ssh_config "$@"\n'
    )
    (colleague.folder / "ssh").chmod(0o755)
    colleague.env["PATH"] = f"{colleague.folder}:{os.defpath}"
    with lab.partitioned("pt2", controller=True):
        assert colleague.states() == {"acme": "up"}
