"""Runs the one playbook through ansible-runner, on the user's own inventory."""

import base64
import json
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.adapters.ansible.environment import environment, launcher
from orchestrator.adapters.ansible.exchange import Exchange
from orchestrator.adapters.inventory import LoadedInventory
from orchestrator.adapters.ssh import errors
from orchestrator.adapters.ssh.errors import HostError, Reply
from orchestrator.adapters.ssh.network import LOGINS_AT_ONCE, Network
from orchestrator.adapters.ssh.route import dash_o
from orchestrator.resources import PLAYBOOKS

_PLAYBOOK = "converge.yml"
_SETTINGS = {
    "ANSIBLE_STDOUT_CALLBACK": "",  # ansible-runner would wrap the user's
    "ANSIBLE_CALLBACKS_ENABLED": "default",
    "ANSIBLE_STRATEGY": "linear",
    "ANSIBLE_RUN_TAGS": "all",
    "ANSIBLE_TASK_TIMEOUT": "3600",  # long enough to copy a binary over a poor line
    "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.005",  # Ansible's own 1 ms spends CPU on waiting
}


class Playbook:
    def __init__(self, source: Path, loaded: LoadedInventory, forks: int, network: Network) -> None:
        self._source = source
        self._loaded = loaded
        self._forks = forks
        self._network = network
        self._running: set[Exchange] = set()
        self._cancelled = False

    def run(
        self,
        requests: Mapping[str, Mapping[str, Any]],
        pythons: Mapping[str, str | None],
        file: Path | None = None,
    ) -> dict[str, Reply]:
        """`pythons` are the interpreters already found, which spares Ansible its own search."""
        if not requests or self._cancelled:
            return {host: errors.failed(host, "the run was cancelled") for host in requests}
        started = time.monotonic()
        with tempfile.TemporaryDirectory(
            dir=self._network.folder, prefix="", ignore_cleanup_errors=True
        ) as name:
            folder = Path(name)
            jobs: dict[str | None, Mapping[str, Any]] = {
                host: {
                    "request": base64.b64encode(json.dumps(request).encode()).decode(),
                    "connection": self._connection_options(host),
                    "python": pythons.get(host),
                    "file": file and str(file.absolute()),
                }
                for host, request in requests.items()
            }
            config = self._configure(folder, list(requests))
            jobs[None] = config.env
            config.env = {key: value for key, value in config.env.items() if _needed_to_start(key)}
            exchange = Exchange(folder / "socket", jobs)
            self._running.add(exchange)
            try:
                complaints = _run(config)
            finally:
                exchange.close()
                self._running.discard(exchange)
        self._network.log(f"playbook on {', '.join(requests)}: {time.monotonic() - started:.1f} s")
        fallback = complaints.get("", "the playbook ended without running on it")
        return {
            host: self._reply(host, exchange.results.get(host) or {"msg": complaints.get(host, fallback)})
            for host in requests
        }

    def cancel(self) -> None:
        self._cancelled = True
        for exchange in list(self._running):
            exchange.close()

    def _connection_options(self, host: str) -> dict[str, Any]:
        access = self._loaded.access[host]
        if access.route is None:
            return {"pipelining": True}
        batch = [] if access.login_secret else dash_o("BatchMode=yes")
        master = self._network.path(host, "ctl")
        sharing = dash_o("ControlMaster=auto", "ControlPersist=60s", f"ControlPath={master}")
        # Under ControlPersist, ssh discards what a jump host's ssh says.
        hop_options = [*batch, "-E", str(self._network.path(host, "log"))]
        arguments = access.route.arguments(self._network.known_hosts, hop_options)
        return {
            "host": access.route.destination,
            "ssh_args": shlex.join([*batch, *sharing, *arguments]),
            "ssh_common_args": "",
            "ssh_extra_args": "",
            "host_key_checking": True,
            "pipelining": True,  # keeps the request off the host's disk
            "ssh_transfer_method": "piped",
            "reconnection_retries": 0,
            "verbosity": 0,
        }

    def _configure(self, folder: Path, hosts: list[str]) -> Any:
        from ansible_runner import RunnerConfig

        # The playbook runs from a copy, so that variables beside the spec count as they do for `ansible`.
        shutil.copyfile(PLAYBOOKS / _PLAYBOOK, folder / _PLAYBOOK)
        for name in ("library", "module_utils", "action_plugins"):
            (folder / name).symlink_to(PLAYBOOKS / name)
        for name in ("group_vars", "host_vars"):
            if (self._loaded.folder / name).is_dir():
                (folder / name).symlink_to(self._loaded.folder / name)
        routes = {host: self._loaded.access[host].route for host in hosts}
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
        (folder / "limit").write_text("\n".join(hosts), "utf-8")
        logins = sum(
            bool(route and route.proxied) and not self._network.path(host, "ctl").exists()
            for host, route in routes.items()
        )
        own = {"S3FLEET_SOCKET": str(folder / "socket"), "ANSIBLE_LOCAL_TEMP": str(folder / "temp")}
        config = RunnerConfig(
            str(folder),
            playbook=str(folder / _PLAYBOOK),
            inventory=[str(self._source.absolute())],
            limit=f"@{folder / 'limit'}",
            cmdline=shlex.join(["-e", f"@{folder / 'variables.json'}"]),
            forks=min(self._forks, LOGINS_AT_ONCE if logins > LOGINS_AT_ONCE else len(hosts)),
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

    def _reply(self, host: str, result: Mapping[str, Any]) -> Reply:
        if "reply" in result:
            return dict(json.loads(bytes.fromhex(result["reply"])))
        if result.get("unreachable"):
            log = self._network.path(host, "log")
            hops = log.read_text(errors="replace") if log.exists() else ""
            log.unlink(missing_ok=True)
            said = result["msg"].replace("Failed to connect to the host via ssh:", "")
            return errors.ssh_failure(host, f"{hops}\n{said}")
        return module_failure(host, result, self._loaded.access[host].python)


def module_failure(host: str, result: Mapping[str, Any], python: str | None) -> HostError:
    message, stderr = str(result.get("msg", "")), str(result.get("module_stderr", ""))
    said = f"{message}\n{stderr}\n{result.get('module_stdout', '')}"
    become = (
        r"^.*(\b(sudo|su|doas)\b(:| password)|sudoers|not allowed to|become success|privilege escalation).*$"
    )
    said = re.sub(r"sudo: unable to resolve host.*", "", said)  # common, and harmless
    if complaint := re.search(become, said, re.MULTILINE):
        return errors.no_privilege(host, complaint[0])
    if result.get("rc") == 127 or re.search(r"requires Python|interpreter .* not found|SyntaxError", said):
        return errors.no_python(host, python)
    return errors.failed(host, f"Ansible failed: {errors.last_line(message)}")


def _needed_to_start(variable: str) -> bool:
    return variable in ("S3FLEET_SOCKET", "PATH", "HOME", "LD_LIBRARY_PATH") or variable.startswith("PYTHON")


def _run(config: Any) -> dict[str, str]:
    """Returns what Ansible complained of outside the task, by host; "" stands for the whole playbook."""
    from ansible_runner import Runner

    complaints: dict[str, str] = {}

    def note(event: dict[str, Any]) -> bool:
        data, text = event.get("event_data", {}), event.get("stdout", "")
        if event["event"] in ("runner_on_failed", "runner_on_unreachable"):
            complaints[data["host"]] = str(data["res"].get("msg", "the task failed"))
        elif error := re.search(r"ERROR\]?[:!] (.*)", text):
            complaints.setdefault("", error[1])
        return False  # keeps the event off the disk

    Runner(config, event_handler=note).run()
    return complaints
