"""Every way of reaching a real host, and every way of failing to."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.project import eventually
from tests.lab.reaching import CONNECTIONS, ECHO, Reach, kinds, ping, pong

pytestmark = pytest.mark.lab
WITHOUT_PARAMIKO = "ansible_ssh_extra_args='-o AddressFamily=inet'"


@pytest.fixture
def reach(lab, tmp_path):
    return Reach(lab, tmp_path)


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_plain_hosts_with_noisy_logins(reach, monkeypatch, connection):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    (reach.folder / "ansible.cfg").write_text(
        "[defaults]\nstdout_callback = absent\nstrategy = absent\ncallbacks_enabled = absent\n"
        "host_key_checking = False\n[tags]\nrun = other\n"
    )
    reach.known_hosts.write_bytes(b"\xef\xbb\xbf" + reach.known_hosts.read_bytes().replace(b"\n", b"\r\n"))
    noise = "echo 'umask 077; echo oops >&2; printf \"hello\\nno newline\"' >/home/noisy/.bashrc"
    hosts = {
        "a": reach.at(0, "ansible_user=noisy"),
        "b": reach.at(0, f"ansible_user=noisy {WITHOUT_PARAMIKO}"),
        "c": reach.at(1, "ansible_become=false ansible_become_user=nobody ansible_connection=paramiko"),
    }
    large = ECHO * 100_000
    sessions = connection == "auto"
    with (
        reach.user(0, "noisy", "NOPASSWD: ALL", noise),
        reach.connect(hosts, connection=connection) as transport,
    ):
        assert (
            transport.call(ping(hosts, large)) == transport.change(ping(hosts, large)) == pong(hosts, large)
        )
        assert reach.through_paramiko() == ({"a", "c"} if sessions else set())
        assert reach.playbooks() == (0 if sessions else 2)
        for host in "ab" if sessions else "a":
            assert transport.has_session(host) == sessions and not transport.behind_bastion(host)
            reach.check_upload_and_dial(transport, host)


@pytest.mark.parametrize(("sessions", "logins"), [(10, 1), (1, 2)])
def test_orders_cost_one_python_and_a_login_only_if_sshd_demands_it(reach, sessions, logins):
    hosts = {"a": reach.at(0, "ansible_port=2222"), "b": reach.at(0, f"ansible_port=2222 {WITHOUT_PARAMIKO}")}
    with reach.known_hosts.open("a") as file:
        file.write(f"[*]:2222 {reach.host_key(0)}\n")
    with reach.second_sshd(0, f"MaxSessions={sessions}"), reach.connect(hosts) as transport:
        journal = reach.journal_from_now(0)
        for _ in range(3):
            assert transport.change(ping(hosts)) == transport.call(ping(hosts)) == pong(hosts)
        logged = journal()
    assert reach.through_paramiko() == {"a"} and reach.playbooks() == 0
    assert logged.count("Accepted publickey") == logins * len(hosts)
    assert logged.count("s3fleet-ready") == 2 * len(hosts)  # sudo logs each start


def behind_bastion(reach, count=2):
    """Names for the second host's port 2222, which lets in only those who come from the first host."""
    bastion, inner = map(reach.lab.address, reach.lab.hosts[:2])
    config = f"Host inner*\n HostName {inner}\n Port 2222\n ProxyJump gate\nHost gate\n HostName {bastion}\n"
    hosts = {f"inner{number}": WITHOUT_PARAMIKO if number % 2 else "" for number in range(count)}
    return hosts, config, reach.second_sshd(1, f"AllowUsers=deploy@{bastion}", "MaxStartups=100")


def test_the_route_from_an_included_ssh_config(reach):
    hosts, config, sshd = behind_bastion(reach)
    with reach.known_hosts.open("a") as file:
        file.write(f"[*]:2222 {reach.host_key(1)}\n")
    with sshd, reach.connect(hosts | {"direct": reach.at(1, "ansible_port=2222")}, config) as transport:
        assert "login refused" in transport.call(ping(["direct"]))["direct"].problem.problem
        assert transport.call(ping(hosts)) == pong(hosts)
        assert reach.through_paramiko() == {"inner0"}
        assert transport.change(ping(hosts)) == pong(hosts)
        for host in hosts:
            assert transport.behind_bastion(host)
            reach.check_upload_and_dial(transport, host)


@pytest.mark.full
@pytest.mark.parametrize("connection", CONNECTIONS)
def test_more_hosts_than_a_bastion_admits_at_once(reach, connection):
    hosts, config, sshd = behind_bastion(reach, 30)
    with sshd, reach.connect(hosts, config, connection=connection) as transport:
        assert transport.call(ping(hosts)) == pong(hosts)
        assert transport.change(ping(hosts)) == pong(hosts)


@pytest.mark.full
@pytest.mark.parametrize("connection", CONNECTIONS)
def test_forks_bound_the_logins_to_a_strict_bastion(reach, connection):
    bastion, inner = map(reach.lab.address, reach.lab.hosts[:2])
    config = f"Host inner*\n HostName {inner}\n ProxyJump gate\nHost gate\n HostName {bastion}\n Port 2222\n"
    hosts = {f"inner{number}": WITHOUT_PARAMIKO if number % 2 else "" for number in range(8)}
    with (
        reach.second_sshd(0, "MaxStartups=4:100:4", "MaxSessions=0"),
        reach.connect(hosts, config, forks=2, connection=connection) as transport,
    ):
        assert transport.call(ping(hosts)) == transport.change(ping(hosts)) == pong(hosts)
        reach.check_upload_and_dial(transport, "inner1")


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_host_keys_are_checked_whatever_the_settings(reach, monkeypatch, connection):
    monkeypatch.setenv("ANSIBLE_HOST_KEY_CHECKING", "False")
    good, unknown, changed, revoked = map(reach.lab.address, reach.lab.hosts[:4])
    reach.known_hosts.write_text(
        f"{good},{changed} {reach.host_key(0)}\n"
        f"{revoked} {reach.host_key(3)}\n@revoked * {reach.host_key(3)}\n"
    )
    proxy = f"ssh -F ssh_config -q -o StrictHostKeyChecking=no -W %h:%p {changed}"
    cases = {
        "unknown": (reach.at(1), f"{unknown} is unknown"),
        "changed": (reach.at(2), f"{changed} has changed"),
        "revoked": (reach.at(3), f"{revoked} is revoked"),
        "jump": (reach.at(0, f"ansible_ssh_extra_args='-J {unknown}'"), f"{unknown} is unknown"),
        "proxy": (
            reach.at(0, f"ansible_ssh_extra_args='-o \"ProxyCommand={proxy}\"'"),
            f"{changed} has changed",
        ),
    }
    hosts = {host: variables for host, (variables, _) in cases.items()}
    with reach.connect(hosts, connection=connection) as transport:
        for send in (transport.call, transport.change):
            replies = send(ping(cases))
            assert {host: (reply.kind, reply.problem.problem) for host, reply in replies.items()} == {
                host: ("host-key", f"the SSH host key of {problem}") for host, (_, problem) in cases.items()
            }
    assert not (reach.folder / "own_known_hosts").exists()


def test_a_host_that_hangs_up_on_a_piped_module_says_why(reach):
    """ssh stops reading a moment before it exits. This one takes longer over that, as on a busy machine."""
    ssh = reach.folder / "slow-ssh"
    ssh.write_text(
        '#!/bin/sh\ncase "$*" in *ansible-tmp*) exec ssh "$@";; esac\n'
        'ssh "$@" </dev/null; code=$?; exec <&-; sleep 0.5; exit $code\n'
    )
    ssh.chmod(0o755)
    hosts = {"a": reach.at(0, f"ansible_python_interpreter=/usr/bin/absent ansible_ssh_executable={ssh}")}
    with reach.connect(hosts, connection="ansible") as transport:
        assert kinds(transport.call(ping(hosts))) == {"a": "python"}
    assert reach.playbooks() == 2


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_each_failure_is_told_apart_and_spares_other_hosts(reach, connection):
    cases = {
        "fine": (reach.at(0), "ok"),
        "closed": (reach.at(0, "ansible_port=9"), "unreachable"),
        "stranger": (reach.at(0, "ansible_user=stranger"), "unreachable"),
        "unlisted": (reach.at(0, "ansible_user=unlisted"), "privilege"),
        "asked": (reach.at(1, f"ansible_user=asked {WITHOUT_PARAMIKO}"), "privilege"),
        "mistyped": (reach.at(1, "ansible_user=asked ansible_become_password=wrong"), "privilege"),
        "bare": (reach.at(2, "ansible_python_interpreter=/usr/bin/absent"), "python"),
        "undefined": (reach.at(2, "ansible_remote_tmp='{{ absent }}'"), "ok"),
    }
    hosts = {host: variables for host, (variables, _) in cases.items()}
    expected = {host: kind for host, (_, kind) in cases.items()}
    with (
        reach.user(0, "unlisted"),
        reach.user(1, "asked", "ALL"),
        reach.connect(hosts, connection=connection) as transport,
    ):
        replies = transport.call(ping(hosts))
        if connection == "ansible":  # only Ansible uses that variable
            expected["undefined"] = "failed"
            assert "'absent' is undefined" in replies["undefined"].problem.problem
        assert kinds(replies) == expected, replies
        del hosts["mistyped"], expected["mistyped"]  # sudo is slow to say no
        assert kinds(transport.change(ping(hosts))) == expected


def test_passwords_go_through_ansible(reach, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("SITE_PASSWORD", "hunter2")
    (reach.folder / "group_vars").mkdir()
    (reach.folder / "group_vars/all.yml").write_text(
        "ansible_password: \"{{ lookup('env', 'SITE_PASSWORD') }}\"\nansible_become_password: hunter2\n"
    )
    hosts = {"a": reach.at(0, "ansible_user=typist ansible_port=2222")}
    with (
        reach.user(0, "typist", "ALL"),
        reach.second_sshd(0, "PasswordAuthentication=yes", "PubkeyAuthentication=no"),
        reach.connect(hosts) as transport,
    ):
        assert not transport.has_session("a")
        transport.dial("a", "127.0.0.1", 22).close()
        assert transport.call(ping(hosts)) == pong(hosts)
        reach.check_upload_and_dial(transport, "a")
        assert transport.change(ping(hosts)) == pong(hosts)
        left = "find /home/typist /var/tmp -name 'ansible-tmp-*' -o -name 's3fleet-*'"
        assert reach.lab.ssh(reach.lab.hosts[0], left).stdout == ""


@pytest.mark.full
def test_su_and_an_explicit_local_connection(reach):
    hosts = {
        "su": reach.at(0, "ansible_become_method=su ansible_become_password=hunter2"),
        "here": "ansible_connection=local",
    }
    with (
        reach.altered(0, "echo root:hunter2 | chpasswd", "usermod -p '*' root"),
        reach.connect(hosts) as transport,
    ):
        assert transport.call(ping(hosts)) == pong(hosts)
        reach.check_upload_and_dial(transport, "su")


def test_an_agent_a_signed_host_key_and_no_forwarding(reach, monkeypatch):
    lab, folder = reach.lab, reach.folder
    (folder / "host.pub").write_text(reach.host_key(1))
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "ca"], check=True)
    sign = ["ssh-keygen", "-q", "-s", folder / "ca", "-I", "host", "-h", "-n", lab.address(lab.hosts[1])]
    subprocess.run([*sign, folder / "host.pub"], check=True)
    reach.known_hosts.write_text(
        f"[{lab.address(lab.hosts[0])}]:2222 {reach.host_key(0)}\n"
        f"@cert-authority [{lab.address(lab.hosts[1])}]:2222 {(folder / 'ca.pub').read_text()}"
    )
    install = f"echo '{(folder / 'host-cert.pub').read_text()}' >/run/host-cert.pub"
    hosts = {"closed": reach.at(0, "ansible_port=2222"), "signed": reach.at(1, "ansible_port=2222")}
    monkeypatch.setenv("SSH_AUTH_SOCK", str(folder / "agent"))
    with subprocess.Popen(["ssh-agent", "-D", "-a", folder / "agent"], stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            subprocess.run(["ssh-add", "-q", lab.key], check=True)
            with (
                reach.second_sshd(0, "AllowTcpForwarding=no"),
                reach.altered(1, install, "rm /run/host-cert.pub"),
                reach.second_sshd(1, "HostCertificate=/run/host-cert.pub"),
                reach.connect(hosts, identity=False) as transport,
            ):
                assert transport.call(ping(hosts)) == pong(hosts)
                assert reach.through_paramiko() == {"closed"}
                reach.check_upload_and_dial(transport, "closed")
        finally:
            agent.terminate()


@pytest.mark.full
def test_a_power_cut_is_unreachable_until_the_host_is_back(reach):
    lost = {"a": reach.at(4), "b": reach.at(4, WITHOUT_PARAMIKO)}
    lost["c"] = reach.at(4, "ansible_become_password=unused")
    hosts = lost | {"fine": reach.at(0)}
    expected = dict.fromkeys(lost, "unreachable") | {"fine": "ok"}
    with reach.connect(hosts) as transport:
        assert transport.call(ping(hosts)) == transport.change(ping(hosts)) == pong(hosts)
        reach.lab.kill(reach.lab.hosts[4])
        try:
            assert kinds(transport.call(ping(hosts))) == expected
            assert kinds(transport.change(ping(hosts))) == expected
            with pytest.raises(OSError, match="unreachable"):
                transport.dial("a", "127.0.0.1", 22)
        finally:
            reach.lab.boot(reach.lab.hosts[4])
        eventually(lambda: transport.call(ping(hosts)) == pong(hosts))
        assert transport.change(ping(hosts)) == pong(hosts)
        reach.lab.kill(reach.lab.hosts[4])
        reach.lab.boot(reach.lab.hosts[4])
        assert transport.call(ping(hosts)) == transport.change(ping(hosts)) == pong(hosts)


@pytest.mark.full
def test_a_tunnel_to_a_host_that_has_gone_silent_fails_even_with_no_room_to_ask(reach):
    host = reach.lab.hosts[4]
    with reach.connect({"a": reach.at(4)}) as transport, ThreadPoolExecutor(1) as pool:
        assert transport.call(ping("a")) == pong("a")
        with transport.dial("a", "127.0.0.1", 22) as tunnel, reach.lab.partitioned(host, controller=True):
            tunnel.settimeout(2)
            with pytest.raises(TimeoutError):
                tunnel.sendall(bytes(64 << 20))
            for words in ("no answer in 20 s", "unreachable"):  # the second has to log in again
                with pytest.raises(OSError, match=words):
                    pool.submit(transport.dial, "a", "127.0.0.1", 22).result(90)
        eventually(lambda: transport.call(ping("a")) == pong("a"))
        transport.dial("a", "127.0.0.1", 22).close()
