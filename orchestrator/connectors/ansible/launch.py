"""One run of ansible-playbook, through ansible-runner and on the user's own inventory.

ansible-runner writes down the variables and the environment that it is given, and the events that come back.
So these travel over a socket instead: to launchers/run_playbook.py, and from callback_plugins/.
"""

import contextlib
import json
import locale
import re
import socket
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.connectors.ansible_environment import launcher
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.model import Json
from orchestrator.resources import PLAYBOOKS
from orchestrator.threads import in_background


class Ending(NamedTuple):
    code: int
    output: str

    @property
    def complaint(self) -> str | None:
        """Ansible's first."""
        return next(iter(re.findall(r"ERROR\]?[:!] (.*)", self.output)), None)


def configure(folder: Path, loaded: LoadedInventory, env: Mapping[str, str], **options: object) -> Any:
    """`folder` is private and empty. It gets the plugin and the variables that s3fleet reads hosts with."""
    from ansible_runner import RunnerConfig

    (folder / "inventory_plugins").symlink_to(PLAYBOOKS / "inventory_plugins")
    for name in ("group_vars", "host_vars"):
        if (loaded.folder / name).is_dir():
            (folder / name).symlink_to(loaded.folder.absolute() / name)
    own = {
        "ANSIBLE_INVENTORY_ENABLED": loaded.plugins,
        "ANSIBLE_LOCAL_TEMP": str(folder / "temp"),
        "ANSIBLE_STDOUT_CALLBACK": "",
        "ANSIBLE_CALLBACK_PLUGINS": str(PLAYBOOKS / "callback_plugins"),
    }
    config = RunnerConfig(
        str(folder),
        project_dir=str(loaded.folder),
        envvars={**env, **own},
        settings={"suppress_output_file": True},
        omit_event_data=True,
        fact_cache_type="memory",
        quiet=True,
        **options,
    )
    config.prepare()
    config.command[:1] = launcher("run_playbook.py")
    return config


class Launch:
    def __init__(self) -> None:
        self._socket, self._theirs = socket.socketpair()

    def close(self) -> None:
        self._socket.close()
        self._theirs.close()

    def cancel(self) -> None:
        """The launcher ends the playbook when its input ends, as it also does if this process is killed."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def run(
        self, config: Any, variables: str, passphrase: str | None, hear: Callable[[Json], object]
    ) -> Ending:
        """`variables` are YAML. `hear` gets each message of the callback as it comes."""
        opening = {"environment": config.env, "variables": variables, "passphrase": passphrase}
        opening["encoding"] = locale.getpreferredencoding(False)
        config.env = {name: value for name, value in config.env.items() if _needed_to_start(name)}
        # No pseudo-terminal: nothing prompts, and forking one from a process with threads is unsafe.
        config.runner_mode, config.input_fd = "subprocess", self._theirs
        outcome = in_background(partial(_run_to_the_end, config, self._theirs))
        try:
            with contextlib.suppress(OSError, ValueError), self._socket.makefile("rb") as lines:
                self._socket.sendall(json.dumps(opening).encode() + b"\n")
                for line in lines:
                    hear(json.loads(line))
        finally:
            self.cancel()
            outcome.exception()  # waits, even after Ctrl-C
        return outcome.result()


def _needed_to_start(variable: str) -> bool:
    return variable in ("PATH", "HOME", "LD_LIBRARY_PATH") or variable.startswith("PYTHON")


def _run_to_the_end(config: Any, theirs: socket.socket) -> Ending:
    from ansible_runner import Runner

    said: list[str] = []

    def note(event: Json) -> bool:
        said.append(event.get("stdout", ""))
        return False  # keeps the event off the disk

    try:
        _, code = Runner(config, event_handler=note).run()
    finally:
        with contextlib.suppress(OSError):
            theirs.shutdown(socket.SHUT_RDWR)
    return Ending(code, "\n".join(filter(None, said)))
