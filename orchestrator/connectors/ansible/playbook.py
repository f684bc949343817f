"""One run of the playbook, through ansible-runner and on the user's own inventory."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

from orchestrator.connectors.ansible.environment import environment, launcher
from orchestrator.connectors.ansible.exchange import Exchange
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.resources import PLAYBOOKS

_PLAYBOOK = "converge.yml"
_SETTINGS = {
    "ANSIBLE_STDOUT_CALLBACK": "",  # ansible-runner would wrap the user's
    "ANSIBLE_CALLBACKS_ENABLED": "default",
    "ANSIBLE_STRATEGY": "linear",
    "ANSIBLE_RUN_TAGS": "all",
    "ANSIBLE_TASK_TIMEOUT": "0",  # the task lasts as long as the command; each request has its own limit
}


class Playbook:
    """Starts at once, in the background. It ends when the socket of every host's task has been closed."""

    def __init__(
        self, source: Path, loaded: LoadedInventory, hosts: list[str], forks: int, network: SshNetwork
    ) -> None:
        self._source, self._loaded, self._hosts, self._forks = source, loaded, hosts, forks
        self._exchange = Exchange(hosts)
        self.arrivals = self._exchange.arrivals
        network.log(f"starting a playbook on {', '.join(hosts)}")
        self._thread = threading.Thread(target=self._run, args=(network,), daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._exchange.close("the run was cancelled")

    def wait(self) -> None:
        self._thread.join(5)

    def _run(self, network: SshNetwork) -> None:
        reason = "the playbook ended without running on it"
        try:
            with tempfile.TemporaryDirectory(
                dir=network.folder, prefix="", ignore_cleanup_errors=True
            ) as name:
                config = self._configure(Path(name))
                whole = config.env
                config.env = {key: value for key, value in whole.items() if _needed_to_start(key)}
                if self._exchange.open(Path(name, "socket"), whole):
                    reason = _first_complaint(config) or reason
                    self._exchange.close(reason)  # while its socket is still there
        except Exception as error:  # nobody waits on this thread, so each host's caller reports it
            self._exchange.close(getattr(error, "strerror", None) or type(error).__name__)

    def _configure(self, folder: Path) -> Any:
        from ansible_runner import RunnerConfig

        # The playbook runs from a copy, so that variables beside the spec count as they do for `ansible`.
        shutil.copyfile(PLAYBOOKS / _PLAYBOOK, folder / _PLAYBOOK)
        for name in ("library", "module_utils", "action_plugins", "callback_plugins"):
            (folder / name).symlink_to(PLAYBOOKS / name)
        for name in ("group_vars", "host_vars"):
            if (self._loaded.folder / name).is_dir():
                (folder / name).symlink_to(self._loaded.folder / name)
        routes = {host: self._loaded.access[host].route for host in self._hosts}
        variables = {
            "s3fleet_local": [host for host, route in routes.items() if route is None],
            "s3fleet_root": [host for host, route in routes.items() if route and route.user == "root"],
            "ansible_connection": "{{ 'local' if inventory_hostname in s3fleet_local else 'ssh' }}",
            "ansible_become": "{{ inventory_hostname not in s3fleet_root }}",
            "ansible_become_user": "root",
            "ansible_sudo_user": "root",
            "ansible_su_user": "root",
        }
        (folder / "variables.json").write_text(json.dumps(variables))
        (folder / "limit").write_text("\n".join(self._hosts), "utf-8")
        own = {"S3FLEET_SOCKET": str(folder / "socket"), "ANSIBLE_LOCAL_TEMP": str(folder / "temp")}
        config = RunnerConfig(
            str(folder),
            playbook=str(folder / _PLAYBOOK),
            inventory=[str(self._source.absolute())],
            limit=f"@{folder / 'limit'}",
            cmdline=shlex.join(["-e", f"@{folder / 'variables.json'}"]),
            forks=min(self._forks, len(self._hosts)),
            envvars=environment() | _SETTINGS | own,
            fact_cache_type="memory",
            quiet=True,
        )
        config.prepare()
        config.suppress_output_file = True
        config.command[:1] = launcher("run_playbook.py")
        config.cwd = str(self._loaded.folder)
        # No pseudo-terminal: nothing prompts, and forking one from a process with threads is unsafe.
        config.runner_mode, config.input_fd = "subprocess", subprocess.DEVNULL
        return config


def _needed_to_start(variable: str) -> bool:
    return variable in ("S3FLEET_SOCKET", "PATH", "HOME", "LD_LIBRARY_PATH") or variable.startswith("PYTHON")


def _first_complaint(config: Any) -> str | None:
    """Runs the playbook to its end."""
    from ansible_runner import Runner

    complaints: list[str] = []

    def note(event: dict[str, Any]) -> bool:
        complaints.extend(re.findall(r"ERROR\]?[:!] (.*)", event.get("stdout", "")))
        return False  # keeps the event off the disk

    Runner(config, event_handler=note).run()
    return complaints[0] if complaints else None
