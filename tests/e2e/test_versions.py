"""What depends on the versions of Ansible and Python, and would break unnoticed. This needs no lab."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec
from orchestrator.resources import PLAYBOOKS, backup_files
from tests import backups, binaries
from tests.driver import LocalProject, s3_client
from tests.e2e.test_transport_secrecy import command_lines
from tests.lab.project import eventually
from tests.lab.reaching import CONNECTIONS, ping, pong
from tests.unit.test_inventory import vaulted

WITH_HOST_PYTHON = """#!{controller}
from orchestrator.connectors import session_connector
session_connector.LOCAL_COMMAND = ({host!r}, *session_connector.LOCAL_COMMAND[1:])
from orchestrator.__main__ import main
main()
"""


def oldest_host_python():
    return (binaries.conda_environment("python3.9", "python 3.9.*") / "bin/python3.9").resolve()


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def over_ssh(tmp_path):
    """Connects to an sshd of the test's own, which ssh starts on a pipe: it listens on no port."""
    if os.geteuid():
        pytest.skip("becoming root would need sudo")
    sshd = binaries.installed("/usr/sbin/sshd", "openssh-server")
    Path("/run/sshd").mkdir(exist_ok=True)  # its service would make it
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    (tmp_path / "known_hosts").write_text(f"node.invalid {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nUsePAM no\n"
    )
    (tmp_path / "ssh_config").write_text(
        f"User root\nIdentityFile {tmp_path}/user\nIdentityAgent none\nUserKnownHostsFile /dev/null\n"
        f"ProxyCommand {sshd} -i -E {tmp_path}/sshd.log -f {tmp_path}/sshd_config\n"
    )
    (tmp_path / "ansible.cfg").write_text(f"[defaults]\nremote_tmp = {tmp_path}/remote\n")

    def connect(python, variables="", connection="ansible", **options):
        (tmp_path / "hosts.ini").write_text(
            f"[nodes]\nnode ansible_host=node.invalid ansible_python_interpreter={python} "
            f"ansible_ssh_common_args='-F {tmp_path}/ssh_config' {variables}",
            "utf-8-sig",
        )
        spec = Spec(
            tmp_path / "fleet.yml", "test", {}, tmp_path / "hosts.ini", tmp_path / "known_hosts", connection
        )
        return Transport(spec, load_inventory(spec, {("nodes",): "test"}, **options), 5, print)

    return connect


def test_a_playbook_reads_a_byte_order_mark_and_gets_the_passphrase(over_ssh, tmp_path, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "wrong")
    (tmp_path / "ansible.cfg").write_text("[inventory]\nenable_plugins = ansible.builtin.ini\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/nodes.yml").write_text(vaulted(tmp_path, "ansible_user: root\n", "right"))
    with over_ssh(sys.executable, "ansible_connection=local", passphrase="right") as transport:
        assert transport.change(ping(["node"])) == pong(["node"])


def processes_naming(text):
    return [line for line in command_lines() if text in line]


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_a_transport_leaves_its_process_as_it_found_it(over_ssh, tmp_path, monkeypatch, connection):
    def state():
        children = [path.read_text() for path in Path("/proc/self/task").glob("*/children")]
        threads = {thread for thread in threading.enumerate() if not thread.daemon}
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return set("".join(children).split()), threads, handlers, dict(os.environ)

    hold, held = tmp_path / "hold", tmp_path / "held"
    waits = f"while [ -e {hold} ]; do touch {held}; sleep 0.05; done"
    python = script(tmp_path / "python", f'#!/bin/sh\n{waits}\nexec {sys.executable} "$@"\n')
    with tempfile.TemporaryDirectory() as temp:
        monkeypatch.setattr(tempfile, "tempdir", temp)
        before = state()
        try:
            with ThreadPoolExecutor(1) as pool, over_ssh(python, connection=connection) as transport:
                assert transport.call(ping(["node"])) == pong(["node"])
                hold.touch()
                stuck = pool.submit(transport.change, ping(["node"]))
                eventually(held.exists)
                assert processes_naming(temp)
                if connection == "auto":  # a new module would be held too
                    assert transport.call(ping(["node"])) == pong(["node"]) and not stuck.done()
            assert stuck.result()["node"].kind in ("failed", "unreachable")
            assert transport.call(ping(["node"]))["node"].kind == "failed"
            assert state() == before and os.listdir(temp) == []
            eventually(lambda: not processes_naming(temp))
        finally:
            hold.unlink(missing_ok=True)


@pytest.mark.full
@pytest.mark.parametrize("connection", CONNECTIONS)
def test_a_host_with_the_oldest_python_is_reached(over_ssh, connection):
    with over_ssh(oldest_host_python(), connection=connection) as transport:
        assert transport.change(ping(["node"])) == pong(["node"])


@pytest.mark.full
def test_the_oldest_python_imports_all_the_host_code():
    modules = [f"s3fleet_host.{path.stem}" for path in PLAYBOOKS.glob("module_utils/s3fleet_host/[!_]*.py")]
    modules += [path.stem for path in PLAYBOOKS.glob("files/*.py")]
    modules += [f"s3fleet_front.{path.stem}" for path in PLAYBOOKS.glob("files/s3fleet_front/[!_]*.py")]
    assert len(modules) > 35
    env = {"PYTHONPATH": f"{PLAYBOOKS}/module_utils:{PLAYBOOKS}/files"}
    code = f"import sys, {', '.join(modules)}; assert sys.version_info[:2] == (3, 9)"
    subprocess.run([oldest_host_python(), "-S", "-B", "-W", "error", "-c", code], env=env, check=True)


@pytest.mark.full
def test_the_oldest_python_runs_tenants_from_deploy_to_purge(tmp_path):
    python = oldest_host_python()
    program = script(
        tmp_path / "s3fleet", WITH_HOST_PYTHON.format(controller=sys.executable, host=str(python))
    )
    with LocalProject(tmp_path / "project", "28140-28149", "minio", program=program) as project:
        project.tenants["garage"] = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.spec["defaults"]["buckets"] = {"logs": {}}
        project.deploy()
        # The start guard and the launchers run on this one.
        assert f"exec {python} " in (project.root / "opt/s3fleet/bin/python3").read_text()
        project.run("rotate", "garage", "--certs", "--yes")
        project.run("history")
        for name in project.tenants:
            s3_client(project.credentials(name)).put_object(Bucket="logs", Key="key", Body=b"text")
            project.run("logs", name)
            project.run("destroy", name, "--purge-data", "--yes")
        assert list((project.root / "data").iterdir()) == []


def test_a_hosts_backup_runs_on_the_oldest_python(tmp_path):
    """As systemd would start it, with a local tenant and a store that is a local directory."""
    folder, state = tmp_path / "job" / "backup", tmp_path / "state"
    with LocalProject(tmp_path / "project", "27450-27459", "acme", tools=backups.tools()) as project:
        project.spec["backup_stores"] = {"disk": {"host": "localhost", "path": str(tmp_path / "store")}}
        project.tenants["acme"] = {"backup": {"to": "disk"}, "buckets": {"photos": {}}}
        project.deploy()
        keys, s3 = project.credentials("acme"), backups.client(project.credentials("acme"))
        backups.fill_with_history(s3, "photos")
        s3.put_object(Bucket="photos", Key="doc/hidden", Body=b"hidden")
        crypt, port = project.open().backup_access("acme").sections["backup"], urlsplit(keys["endpoint"]).port
        path = crypt["remote"].partition(":")[2]
        config = {
            "tenant": "acme",
            "id": "",
            "owner": "",
            "engine": "minio",
            "every": 60,
            "keep": 60,
            "port": port,
            "root": {name: keys[name] for name in ("access_key", "secret_key")},
            "region": keys["region"],
            "trust": Path(keys["ca_bundle"]).read_text(),
            "endpoints": [(f"127.0.0.1:{port}", "127.0.0.1")],
            "drives": {
                "nodes": ["a"],
                "directories": [f"{project.root}/data/acme"],
                "sets": [[(0, 0)]],
                "parity": 0,
            },
            "remote": {"store": "disk", "key": crypt["password"], "options": {"type": "local"}, "path": path},
            "rclone": str(binaries.rclone()),
        }
        for name, text in {**backup_files(), "job.json": json.dumps(config)}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        state.mkdir()
        command = [oldest_host_python(), "-IBS", folder / "backup.py", "now-1"]
        subprocess.run(command, env={"STATE_DIRECTORY": str(state), "PATH": os.defpath}, check=True)
        (found,) = project.run("backup", "acme", "--verify", "--json").json["tenants"]["acme"]["backups"]
        assert found["objects"] == len(backups.current(s3, "photos")) + 1
