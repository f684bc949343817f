"""One run of converge.yml, through ansible-runner and on the user's own inventory.

ansible-runner writes down the variables and the environment that it is given, and the events that come back.
So these travel over a socket instead: to launchers/run_playbook.py, and from callback_plugins/.
"""

import contextlib
import json
import re
import shutil
import socket
import tempfile
import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.connectors.ansible_environment import environment, launcher
from orchestrator.connectors.connector import CHANGE_SECONDS
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.resources import PLAYBOOKS
from orchestrator.threads import in_background

Result = dict[str, str]  # of a host's last task
_PLAYBOOK = "converge.yml"
_SETTINGS = {
    # The user's own callbacks would be shown the replies, which may hold secrets.
    "ANSIBLE_STDOUT_CALLBACK": "",
    "ANSIBLE_CALLBACKS_ENABLED": "default",
    "ANSIBLE_CALLBACK_PLUGINS": str(PLAYBOOKS / "callback_plugins"),
    "ANSIBLE_DISPLAY_ARGS_TO_STDOUT": "False",
    "ANSIBLE_STRATEGY": "linear",
    "ANSIBLE_RUN_TAGS": "all",
    "ANSIBLE_TASK_TIMEOUT": str(CHANGE_SECONDS),
}
_RAN_TO_THE_END = (0, 2, 4)  # exit codes: no host failed, some failed, some were unreachable


class Playbook:
    def __init__(self, loaded: LoadedInventory, jobs: Mapping[str, object], forks: int, temp: Path) -> None:
        self._loaded, self._jobs, self._forks, self._temp = loaded, jobs, forks, temp
        self._socket, self._theirs = socket.socketpair()
        self.ended = threading.Event()

    def run(self) -> dict[str, Result]:
        """Has a result for every host."""
        results: dict[str, Result] = {}
        try:
            with tempfile.TemporaryDirectory(dir=self._temp, prefix="", ignore_cleanup_errors=True) as name:
                code, complaint = self._converse(self._configure(Path(name)), results)
        except OSError as error:
            code, complaint = 1, error.strerror
        finally:
            self._socket.close()
            self._theirs.close()
            self.ended.set()
        if code == 0 or (results and code in _RAN_TO_THE_END):
            complaint = "the inventory no longer lists it"
        missing = {"msg": complaint or "the playbook ended before the host replied"}
        return {host: results.get(host, missing) for host in self._jobs}

    def cancel(self) -> None:
        """The launcher ends the playbook when its input ends, as it also does if this process is killed."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _converse(self, config: Any, results: dict[str, Result]) -> tuple[int, str | None]:
        opening = {
            "environment": config.env,
            # JSON is YAML, and the tag keeps Ansible from looking for templates in it.
            "variables": f"s3fleet_jobs: !unsafe {json.dumps(self._jobs, ensure_ascii=False)}",
            "passphrase": self._loaded.passphrase,
        }
        config.env = {name: value for name, value in config.env.items() if _needed_to_start(name)}
        outcome = in_background(partial(_run_to_the_end, config, self._theirs))
        try:
            with contextlib.suppress(OSError, ValueError), self._socket.makefile("rb") as lines:
                self._socket.sendall(json.dumps(opening).encode() + b"\n")
                for line in lines:
                    results.update(json.loads(line))
        finally:
            self.cancel()
            outcome.exception()  # waits, even after Ctrl-C
        return outcome.result()

    def _configure(self, folder: Path) -> Any:
        from ansible_runner import RunnerConfig

        # The playbook runs from a copy, so that variables beside the spec count as they do for `ansible`.
        shutil.copyfile(PLAYBOOKS / _PLAYBOOK, folder / _PLAYBOOK)
        for name in ("library", "module_utils", "inventory_plugins"):
            (folder / name).symlink_to(PLAYBOOKS / name)
        for name in ("group_vars", "host_vars"):
            if (self._loaded.folder / name).is_dir():
                (folder / name).symlink_to(self._loaded.folder / name)
        own = {"ANSIBLE_INVENTORY_ENABLED": self._loaded.plugins, "ANSIBLE_LOCAL_TEMP": str(folder / "temp")}
        config = RunnerConfig(
            str(folder),
            project_dir=str(self._loaded.folder),
            playbook=str(folder / _PLAYBOOK),
            inventory=[str(self._loaded.source)],
            forks=min(self._forks, len(self._jobs)),
            envvars=environment() | _SETTINGS | own,
            settings={"suppress_output_file": True},
            omit_event_data=True,
            fact_cache_type="memory",
            quiet=True,
        )
        config.prepare()
        config.command[:1] = launcher("run_playbook.py")
        # No pseudo-terminal: nothing prompts, and forking one from a process with threads is unsafe.
        config.runner_mode, config.input_fd = "subprocess", self._theirs
        return config


def _needed_to_start(variable: str) -> bool:
    return variable in ("PATH", "HOME", "LD_LIBRARY_PATH") or variable.startswith("PYTHON")


def _run_to_the_end(config: Any, theirs: socket.socket) -> tuple[int, str | None]:
    """Returns the exit code, and Ansible's first complaint."""
    from ansible_runner import Runner

    complaints: list[str] = []

    def note(event: dict[str, Any]) -> bool:
        complaints.extend(re.findall(r"ERROR\]?[:!] (.*)", event.get("stdout", "")))
        return False  # keeps the event off the disk

    try:
        _, code = Runner(config, event_handler=note).run()
    finally:
        with contextlib.suppress(OSError):
            theirs.shutdown(socket.SHUT_RDWR)
    return code, next(iter(complaints), None)
