"""What a playbook leaves behind when it is stopped in the middle: no secret, and no process."""

import base64
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.lab.reaching import Reach

pytestmark = pytest.mark.lab
MARKER = "marker-0f3c9a7e-secret"
# As it is, in hex, and in base64 at each of the three alignments.
DISGUISES = [MARKER, MARKER.encode().hex()]
DISGUISES += [base64.b64encode(MARKER.encode()[skip : skip + 18]).decode() for skip in range(3)]

CONTROLLER = """
import os, sys
from pathlib import Path
from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec

folder = Path(sys.argv[1])
spec = Spec(folder / "fleet.yml", "test", {}, folder / "hosts.ini", folder / "known_hosts", "ansible")
request = {"op": "ping", "echo": os.environ["S3FLEET_PASSPHRASE"]}
with Transport(spec, load_inventory(spec, {("all",): "test"}), 5, print) as transport:
    assert transport.call({"quick": request})["quick"]["echo"] == request["echo"]
    (folder / "replied").touch()
    transport.change({"quick": request, "slow": request})
"""
RECORDER = """
from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    def v2_runner_on_ok(self, result):
        with open("recorded", "a") as file:
            print(result.result, file=file)
"""
SLOW_PYTHON = r"""
printf '#!/bin/sh\ntouch /run/slow-started\nwhile [ -e /run/slow-started ]; do sleep 0.1; done\n' >/opt/slow
chmod +x /opt/slow
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def command_lines():
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            lines.append(path.read_bytes().decode(errors="replace"))
    return lines


def leaks(text):
    return [disguise for disguise in DISGUISES if disguise in text]


def stored_under(*folders):
    texts = []
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with contextlib.suppress(OSError):  # a socket, or a file that has just gone
                    texts.append(Path(parent, name).read_text(errors="replace"))
    return "".join(texts)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_stopped_controller_leaves_no_secret_and_no_playbook(lab, tmp_path, stop):
    reach, host = Reach(lab, tmp_path), lab.hosts[0]
    reach.write({"quick": reach.at(0), "slow": reach.at(0, "ansible_python_interpreter=/opt/slow")})
    (tmp_path / "ansible.cfg").write_text(
        "[defaults]\nlog_path = log\nkeep_remote_files = true\nverbosity = 4\n"
        "display_args_to_stdout = true\ncallback_plugins = callbacks\n"
    )
    (tmp_path / "callbacks").mkdir()
    (tmp_path / "callbacks/recorder.py").write_text(RECORDER)
    with (
        tempfile.TemporaryDirectory() as temp,
        reach.altered(0, SLOW_PYTHON, "rm -f /opt/slow /run/slow-started"),
    ):
        env = os.environ | {"TMPDIR": temp, "S3FLEET_PASSPHRASE": MARKER}
        argv = lab.command([sys.executable, "-c", CONTROLLER, tmp_path])
        with subprocess.Popen(
            argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as run:
            try:
                eventually(lambda: lab.ssh(host, "test -e /run/slow-started", check=False).returncode == 0)
                eventually((tmp_path / "replied").exists)
                assert any("run_playbook.py" in line and temp in line for line in command_lines())
                assert any("--vault-password-file" in line and temp in line for line in command_lines())
                assert not leaks("".join(command_lines()) + stored_under(temp, tmp_path))
            finally:
                run.send_signal(stop)
            assert not leaks(run.communicate()[0])
        eventually(lambda: not any(temp in line and "[mux]" not in line for line in command_lines()))
        assert not leaks(stored_under(temp, tmp_path))
        if stop == signal.SIGINT:
            assert os.listdir(temp) == []
            eventually(lambda: not any(temp in line for line in command_lines()))
        # The module on the quick host may be tidying up, so a file can vanish.
        on_host = lab.ssh(
            host, "journalctl -a; find /tmp /var/tmp /home /root -type f -exec cat -v {} +", check=False
        ).stdout
        assert "sudo" in on_host and not leaks(on_host)
