"""Inventories and logins as sites really have them. Where `ansible -m ping -b` works, so must s3fleet."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.project import standalone
from tests.lab.reaching import Reach, kinds, ping, pong

pytestmark = [pytest.mark.lab, pytest.mark.full]
BIN = Path(sys.executable).parent


@pytest.fixture
def reach(lab, tmp_path):
    return Reach(lab, tmp_path)


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_ansible_reaches(reach):
    """By itself, sharing no connection and taking no setting from s3fleet."""
    ssh = f"-o StrictHostKeyChecking=yes -o GlobalKnownHostsFile={reach.known_hosts}"
    env = {"ANSIBLE_SSH_ARGS": ssh, "LC_ALL": "C.UTF-8", "PATH": f"{BIN}:{os.environ['PATH']}"}
    command = [BIN / "ansible", "-i", "hosts.ini", "all", "-m", "ping", "-b"]
    run(*command, cwd=reach.folder, env=os.environ | env, stdin=subprocess.DEVNULL)


def check_both_reach(reach, hosts, *arguments, **options):
    with reach.connect(hosts, *arguments, **options) as transport:
        check_ansible_reaches(reach)
        assert transport.call(ping(hosts)) == pong(hosts)
        assert transport.change(ping(hosts)) == pong(hosts)
        for host in hosts:
            reach.check_upload_and_dial(transport, host)


@contextlib.contextmanager
def agent(folder, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", str(folder / "agent"))
    with subprocess.Popen(["ssh-agent", "-D", "-a", folder / "agent"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            process.terminate()


def encrypted_key(reach):
    key = reach.folder / "encrypted"
    key.touch(0o600)
    key.write_bytes(reach.lab.key.read_bytes())
    run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", key)
    return key


def test_legacy_variables_vaulted_passwords_and_a_banner(reach, monkeypatch):
    (reach.folder / "password").write_text("vault key")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(reach.folder / "password"))
    sealed = run(BIN / "ansible-vault", "encrypt_string", "--stdin-name", "secret", input="hunter2")
    (reach.folder / "group_vars").mkdir()
    (reach.folder / "group_vars/all.yml").write_text(sealed)
    place = f"ansible_ssh_host={reach.lab.address(reach.lab.hosts[0])} ansible_ssh_port=2222"
    typist = "ansible_ssh_user=typist ansible_sudo_pass='{{ secret }}'"
    hosts = {
        "key": f"{place} ansible_ssh_user=deploy ansible_ssh_private_key_file={reach.lab.key}",
        "typed": f"{place} {typist} ansible_ssh_pass='{{{{ secret }}}}'",
    }
    banner = "printf 'sudo: Authorised use only\\nPermission denied (to others)\\n' >/run/banner"
    with (
        reach.user(0, "typist", "ALL"),
        reach.altered(0, banner, "rm /run/banner"),
        reach.second_sshd(0, "PasswordAuthentication=yes", "Banner=/run/banner"),
    ):
        check_both_reach(reach, hosts, identity=False)


def test_sudo_as_sites_restrict_it(reach):
    def wants_tty(name):
        return f"echo 'Defaults:{name} requiretty' >>/etc/sudoers.d/{name}"

    hosts = {
        "tty": reach.at(0, "ansible_user=tty1"),
        "tty-password": reach.at(1, "ansible_user=tty2 ansible_become_password=hunter2"),
        "only-sh": reach.at(2, "ansible_user=shell"),
        "login-shell": reach.at(3, "ansible_become_flags='-i -n'"),
    }
    with (
        reach.user(0, "tty1", "NOPASSWD: ALL", wants_tty("tty1")),
        reach.user(1, "tty2", "ALL", wants_tty("tty2")),
        reach.user(2, "shell", "NOPASSWD: /bin/sh"),
    ):
        check_both_reach(reach, hosts)
        assert reach.lab.ssh(reach.lab.hosts[0], "find /home/tty1/.ansible/tmp -type f").stdout == ""


def test_encrypted_keys(reach, monkeypatch):
    key = encrypted_key(reach)
    hosts = {"a": reach.at(0, f"ansible_ssh_private_key_file={key}")}
    with agent(reach.folder, monkeypatch):
        with reach.connect(hosts, identity=False) as transport:
            assert "must be in an agent" in transport.call(ping(hosts))["a"].problem.fix
        run("ssh-add", "-q", reach.lab.key)
        hosts["only"] = f"{hosts['a']} ansible_ssh_extra_args='-o IdentitiesOnly=yes'"
        check_both_reach(reach, hosts, identity=False)


def test_a_key_and_its_passphrase_in_variables(reach, monkeypatch):
    monkeypatch.setenv("ANSIBLE_SSH_AGENT", "auto")
    (reach.folder / "host_vars").mkdir()
    (reach.folder / "host_vars/a.yml").write_text(
        f"ansible_private_key: \"{{{{ lookup('file', '{encrypted_key(reach)}') }}}}\"\n"
        "ansible_private_key_passphrase: open sesame\n"
    )
    check_both_reach(reach, {"a": reach.at(0)}, identity=False)


def test_hashed_known_hosts_a_user_certificate_and_one_session_a_login(reach):
    folder = reach.folder
    run("ssh-keygen", "-H", "-f", reach.known_hosts)
    for name in ("ca", "signed"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
    run("ssh-keygen", "-q", "-s", folder / "ca", "-I", "user", "-n", "deploy", folder / "signed.pub")
    hosts = {
        "hashed": reach.at(0, f"ansible_ssh_private_key_file={reach.lab.key}"),
        "signed": reach.at(1, "ansible_port=2222 ansible_ssh_private_key_file=signed"),
    }
    with (
        reach.altered(1, f"echo '{(folder / 'ca.pub').read_text()}' >/run/ca.pub", "rm /run/ca.pub"),
        reach.second_sshd(1, "TrustedUserCAKeys=/run/ca.pub", "MaxSessions=1"),
    ):
        check_both_reach(reach, hosts, identity=False)
    assert reach.through_paramiko() == {"hashed"}


def test_a_changed_host_key_is_told_from_a_wrong_password(reach):
    good, changed = map(reach.lab.address, reach.lab.hosts[:2])
    reach.known_hosts.write_text(f"[{good}]:2222,{changed} {reach.host_key(0)}\n")
    hosts = {
        "mistyped": reach.at(0, "ansible_port=2222 ansible_user=stranger ansible_password=wrong"),
        "changed": reach.at(1, "ansible_password=hunter2"),
        "unknown": reach.at(2, "ansible_password=hunter2"),
        "become": reach.at(1, "ansible_become_password=hunter2"),
        "su": reach.at(1, "ansible_become_method=su"),
    }
    with reach.second_sshd(0, "PasswordAuthentication=yes"), reach.connect(hosts) as transport:
        replies = transport.call(ping(hosts))
    assert kinds(replies) == dict.fromkeys(hosts, "host-key") | {"mistyped": "unreachable"}, replies
    assert "login refused" in replies["mistyped"].problem.problem


HARDEN = """
echo 'Defaults umask=077, umask_override' >/etc/sudoers.d/umask
cp /home/deploy/.bashrc /run/bashrc; sed -i '1i umask 077; echo Welcome' /home/deploy/.bashrc
for d in /tmp /var/tmp /home; do mount --bind $d $d; mount -o remount,bind,noexec $d; done
"""
SOFTEN = "umount -l /tmp /var/tmp /home; rm /etc/sudoers.d/umask; cp /run/bashrc /home/deploy/.bashrc"


def test_a_deploy_to_a_hardened_host_under_two_names(lab, lab_project):
    reach = Reach(lab, lab_project.folder)
    reach.write({"[inner]\nweb[1:2]": reach.at(1), "[site:children]\ninner": ""})
    lab_project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    lab_project.tenants.update(acme=standalone("site[0]"), globex=standalone("site[1]"))
    with reach.altered(1, HARDEN, SOFTEN):
        check_ansible_reaches(reach)
        lab_project.deploy()
        lab_project.run("plan", "--check")
    assert lab_project.credentials("acme")["endpoint"] != lab_project.credentials("globex")["endpoint"]


def test_a_deploy_over_ipv6_with_requiretty(lab, lab_project):
    reach = Reach(lab, lab_project.folder)
    reach.known_hosts.write_text(f"fd77::12 {reach.host_key(1)}\n")
    reach.write({"six": "ansible_host=fd77::12 ansible_user=tty6"})
    lab_project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    lab_project.tenants["acme"] = standalone("six")
    ours = ["fd77::1/64", "dev", lab.hosts[0].removesuffix("1") + "br0"]
    run("ip", "address", "add", *ours, "nodad")
    try:
        with (
            reach.altered(
                1, "ip address add fd77::12/64 dev eth0 nodad", "ip address del fd77::12/64 dev eth0"
            ),
            reach.user(1, "tty6", "NOPASSWD: ALL", "echo 'Defaults:tty6 requiretty' >>/etc/sudoers.d/tty6"),
        ):
            check_ansible_reaches(reach)
            lab_project.deploy()
            reach.write({"six": "ansible_host=fd77::12"})
            lab_project.run("plan", "--check")
            assert lab_project.credentials("acme")["endpoint"].startswith("https://[fd77::12]:")
    finally:
        run("ip", "address", "del", *ours)
