"""Shared by the transport's lab tests: inventories for the lab's hosts, and changes that are undone."""

import hashlib
import shlex
from dataclasses import replace

import pytest

from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec

CONNECTIONS = ["auto", "ansible"]
ECHO = "é {{ 6*7 }} $HOME '\"\\\n"


def ping(hosts, echo=ECHO):
    return {host: {"op": "ping", "echo": echo} for host in hosts}


def pong(hosts, echo=ECHO):
    return {host: {"echo": echo, "uid": 0, "payload_sha256": None} for host in hosts}


def kinds(replies):
    return {host: getattr(reply, "kind", "ok") for host, reply in replies.items()}


class Reach:
    """A project whose ssh_config and inventory both ask for host keys not to be checked."""

    def __init__(self, lab, folder):
        self.lab, self.folder, self.log = lab, folder, []
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(lab.known_hosts.read_text())
        self.spec = Spec(folder / "fleet.yml", "test", {}, folder / "hosts.ini", self.known_hosts)

    def write(self, hosts, ssh_config="", identity=True):
        (self.folder / "included").write_text(ssh_config)
        (self.folder / "ssh_config").write_text(
            f"Include {self.folder}/included\nHost *\n User deploy\n StrictHostKeyChecking no\n"
            f" UserKnownHostsFile {self.folder}/own_known_hosts\n"
            f" IdentityFile {self.lab.key if identity else 'absent'}\n"
        )
        lines = [f"{name} {variables}" for name, variables in hosts.items()]
        lines += ["[all:vars]", "ansible_host_key_checking=false"]
        lines += ["ansible_ssh_common_args='-F ssh_config -o StrictHostKeyChecking=accept-new'"]
        self.spec.inventory.write_text("\n".join(lines))

    def connect(self, *arguments, forks=20, connection="auto", **options):
        self.write(*arguments, **options)
        spec = replace(self.spec, connection=connection)
        return Transport(spec, load_inventory(spec, {("all",): "test"}), forks, self.log.append)

    def at(self, index, more=""):
        return f"ansible_host={self.lab.address(self.lab.hosts[index])} {more}"

    def host_key(self, index):
        return self.lab.known_hosts.read_text().splitlines()[index].split(" ", 1)[1]

    def through_paramiko(self):
        return {line.partition(":")[0] for line in self.log if "connected with paramiko" in line}

    def playbooks(self):
        return sum("starting a playbook" in line for line in self.log)

    def journal_from_now(self, index):
        """Returns a function that gives what the host has logged since."""
        host = self.lab.hosts[index]
        cursor = self.lab.ssh(host, "journalctl --sync; journalctl -n0 --show-cursor").stdout.split()[-1]
        return lambda: (
            self.lab.ssh(host, f"journalctl --sync; journalctl -a --after-cursor='{cursor}'").stdout
        )

    def altered(self, index, script, undo):
        return self.lab.altered(self.lab.hosts[index], script, undo)

    def user(self, index, name, sudoers=None, script=""):
        """Its password is hunter2, and it accepts the lab's key."""
        create = f"useradd -m -s /bin/bash {name}; echo {name}:hunter2 | chpasswd\n"
        create += f"cp -r ~deploy/.ssh /home/{name}; chown -R {name} /home/{name}\n"
        if sudoers:
            create += f"echo {shlex.quote(f'{name} ALL=(ALL) {sudoers}')} >/etc/sudoers.d/{name}\n"
        return self.altered(index, create + script, f"userdel -rf {name}; rm -f /etc/sudoers.d/{name}")

    def second_sshd(self, index, *settings):
        """Listens on port 2222."""
        options = shlex.join(f"-o{setting}" for setting in ["PidFile=none", *settings])
        start = f"systemd-run -q --collect -u second-sshd -p Type=notify /usr/sbin/sshd -D -p 2222 {options}"
        return self.altered(index, start, "systemctl stop second-sshd")

    def check_upload_and_dial(self, transport, host):
        content = bytes(range(256)) * 20_000
        (self.folder / "upload").write_bytes(content)
        reply = transport.upload(host, {"op": "ping"}, self.folder / "upload")
        assert reply == {"echo": None, "uid": 0, "payload_sha256": hashlib.sha256(content).hexdigest()}
        with transport.dial(host, "127.0.0.1", 22) as tunnel, tunnel.makefile("rb") as lines:
            assert lines.readline().startswith(b"SSH-2.0-")
            tunnel.sendall(b"hello\r\n")
            assert lines.read().startswith(b"Invalid SSH identification")
        with pytest.raises(OSError, match="cannot connect"):
            transport.dial(host, "127.0.0.1", 9)
