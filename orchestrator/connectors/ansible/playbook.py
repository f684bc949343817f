"""One run of converge.yml."""

import json
import shutil
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.connectors.ansible.launch import Launch, configure
from orchestrator.connectors.ansible_environment import environment
from orchestrator.connectors.connector import CHANGE_SECONDS
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.resources import PLAYBOOKS

Result = dict[str, str]  # of a host's last task
_PLAYBOOK = "converge.yml"
_SETTINGS = {
    # The user's own callbacks would be shown the replies, which may hold secrets.
    "ANSIBLE_CALLBACKS_ENABLED": "default",
    "ANSIBLE_DISPLAY_ARGS_TO_STDOUT": "False",
    "ANSIBLE_STRATEGY": "linear",
    "ANSIBLE_RUN_TAGS": "all",
    "ANSIBLE_TASK_TIMEOUT": str(CHANGE_SECONDS),
}
_RAN_TO_THE_END = (0, 2, 4)  # exit codes: no host failed, some failed, some were unreachable


class Playbook:
    def __init__(self, loaded: LoadedInventory, jobs: Mapping[str, object], forks: int, temp: Path) -> None:
        self._loaded, self._jobs, self._forks, self._temp = loaded, jobs, forks, temp
        self._launch = Launch()
        self.cancel, self.ended = self._launch.cancel, threading.Event()

    def run(self) -> dict[str, Result]:
        """Has a result for every host."""
        results: dict[str, Result] = {}
        # JSON is YAML, and the tag keeps Ansible from looking for templates in it.
        variables = f"s3fleet_jobs: !unsafe {json.dumps(self._jobs, ensure_ascii=False)}"
        try:
            with tempfile.TemporaryDirectory(dir=self._temp, prefix="", ignore_cleanup_errors=True) as name:
                ending = self._launch.run(
                    self._configure(Path(name)),
                    variables,
                    self._loaded.passphrase,
                    lambda message: results.update(message.get("results", {})),
                )
            code, complaint = ending.code, ending.complaint
        except OSError as error:
            code, complaint = 1, error.strerror
        finally:
            self._launch.close()
            self.ended.set()
        if code == 0 or (results and code in _RAN_TO_THE_END):
            complaint = "the inventory no longer lists it"
        missing = {"msg": complaint or "the playbook ended before the host replied"}
        return {host: results.get(host, missing) for host in self._jobs}

    def _configure(self, folder: Path) -> Any:
        # The playbook runs from a copy, so that variables beside the spec count as they do for `ansible`.
        shutil.copyfile(PLAYBOOKS / _PLAYBOOK, folder / _PLAYBOOK)
        for name in ("library", "module_utils"):
            (folder / name).symlink_to(PLAYBOOKS / name)
        return configure(
            folder,
            self._loaded,
            environment() | _SETTINGS,
            playbook=str(folder / _PLAYBOOK),
            inventory=[str(self._loaded.source)],
            forks=min(self._forks, len(self._jobs)),
        )
