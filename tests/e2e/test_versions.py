"""What depends on the versions of Ansible and Python, and would break unnoticed. This needs no lab."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec
from orchestrator.resources import PLAYBOOKS
from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.lab.reaching import ping, pong

WITH_HOST_PYTHON = """#!{controller}
from orchestrator.connectors.ssh import session
session.LOCAL_COMMAND = ({host!r}, *session.LOCAL_COMMAND[1:])
from orchestrator.cli.main import main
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

    def connect(python, variables=""):
        (tmp_path / "hosts.ini").write_text(
            f"node ansible_host=node.invalid ansible_python_interpreter={python} "
            f"ansible_ssh_common_args='-F {tmp_path}/ssh_config' {variables}"
        )
        spec = Spec(tmp_path / "fleet.yml", "test", {}, tmp_path / "hosts.ini", tmp_path / "known_hosts")
        return Transport(spec, load_inventory(spec, {("all",): "test"}), 5, print)

    return connect


def test_ansible_keeps_the_host_code_running_between_changes(over_ssh, tmp_path):
    """That rests on a private method of Ansible's. Without it, changes only get slower."""
    starts = tmp_path / "starts"
    python = script(tmp_path / "python", f'#!/bin/sh\necho >>{starts}\nexec {sys.executable} "$@"\n')
    with over_ssh(python) as transport:
        assert transport.change(ping(["node"])) == pong(["node"])
        after_one = starts.read_text()
        assert transport.change(ping(["node"])) == pong(["node"])
        assert starts.read_text() == after_one


@pytest.mark.full
@pytest.mark.parametrize("variables", ["", "ansible_connection=local"], ids=["kept running", "as a module"])
def test_ansible_reaches_a_host_with_the_oldest_python(over_ssh, variables):
    with over_ssh(oldest_host_python(), variables) as transport:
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
