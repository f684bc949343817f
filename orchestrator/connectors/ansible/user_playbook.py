"""A playbook of the user's own. It runs with their Ansible settings, but host keys are always verified."""

import codecs
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.connectors.ansible.launch import Ending, Launch, configure
from orchestrator.connectors.ansible_environment import environment
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.ssh.route import quoted
from orchestrator.model import Json
from orchestrator.model.errors import Failure, Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.wording import listed
from orchestrator.resources import PLAYBOOKS
from orchestrator.threads import in_background

SHIPPED = "patch-and-reboot.yml"
_MOST_BYTES = 10_000_000
_LINES_TO_SHOW = 12
# Ansible loads the plugins that lie beside any playbook that it is given.
_NO_PLAY = "- {name: s3fleet, hosts: '!all', gather_facts: false}\n"


@dataclass(frozen=True)
class PlaybookFile:
    path: Path
    name: str  # the same in every checkout
    digest: str


def find_playbook(given: Path, spec_folder: Path) -> PlaybookFile:
    """The one that comes with s3fleet goes by its name, unless there is a file of that name."""
    path = given.expanduser().absolute()
    name = os.path.relpath(path, spec_folder)
    if not path.exists() and given in (Path(SHIPPED), Path("playbooks", SHIPPED)):
        path, name = PLAYBOOKS / SHIPPED, SHIPPED
    if not path.is_file():
        problem = "it is not a file" if path.exists() else "there is no such playbook"
        raise Refusal.at(str(given), problem, f"name a playbook, or {SHIPPED} for s3fleet's own", "file")
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise Refusal.at(str(given), "it is over 10 MB, so it is no playbook", "name a playbook", "file")
        return PlaybookFile(path, name, hashlib.sha256(path.read_bytes()).hexdigest())
    except OSError as error:
        raise Refusal.at(str(given), f"it cannot be read: {error.strerror}", "correct that", "file") from None


@dataclass(frozen=True)
class UserPlaybook:
    file: PlaybookFile
    loaded: LoadedInventory
    known_hosts: Path | None
    reporter: Reporter

    def check(self, hosts: Sequence[str]) -> None:
        """Connects to nothing. A host that no play matches would pass for done."""
        ending = self._run(hosts, ["--list-hosts"], lambda _: None)
        if ending.code:
            place = re.search(r"^Origin: (.*?:\d+)", ending.output, re.MULTILINE)
            problem = f"Ansible cannot run the playbook: {ending.complaint or f'exit {ending.code}'}"
            fix = "correct it; `ansible-playbook --syntax-check` shows more"
            raise Refusal.at(place[1] if place else self.file.name, problem, fix, "file")
        matched = set(re.findall(r"^ {6}(.+?)\r?$", ending.output, re.MULTILINE))
        if missed := [host for host in hosts if host not in matched]:
            fix = (
                "give a play `hosts: all`, which is then limited to one host at a time, or change the pattern"
            )
            raise Refusal.at(self.file.name, f"none of its plays is for {listed(missed)}", fix, "inventory")

    def play(self, host: str) -> None:
        task, failure = "", ""

        def hear(message: Json) -> None:
            nonlocal task, failure
            if "task" in message:
                task = message["task"]
                self.reporter.step(f"{host}: {task}")
            for result in message.get("results", {}).values():
                failure = _described(task, result)

        ending = self._run([host], [], hear)
        for line in ending.output.splitlines():
            self.reporter.detail(line)
        if ending.code:
            why = failure or f": {ending.complaint or f'Ansible exited with {ending.code}'}"
            fix = "correct the cause; -v shows Ansible's output"
            raise Failure.at(host, f"{self.file.name} failed{why}", fix, "host-failed")

    def _run(self, hosts: Sequence[str], options: list[str], hear: Callable[[Json], None]) -> Ending:
        messages: deque[Json] = deque()
        with (
            tempfile.TemporaryDirectory(prefix="s3fleet-", ignore_cleanup_errors=True) as name,
            closing(Launch()) as launch,
        ):
            config = self._configure(Path(name), hosts)
            config.command += options
            running = in_background(
                partial(launch.run, config, "{}", self.loaded.passphrase, messages.append)
            )
            try:
                while wait([running], 0.1).not_done or messages:
                    while messages:
                        hear(messages.popleft())
                    self.reporter.stop_if_cancelled()
            finally:
                launch.cancel()
                running.exception()  # waits, even after Ctrl-C
        return running.result()

    def _configure(self, folder: Path, hosts: Sequence[str]) -> Any:
        local, beside = self.loaded.inventory.local, folder / "inventory.yml"
        here = {"localhost": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}
        # As a second inventory, it brings the variables that lie beside the spec.
        beside.write_text(json.dumps({"all": {"hosts": here if local else {}}}))
        (folder / "nothing.yml").write_text(_NO_PLAY)
        (folder / "limit").write_text("\n".join(hosts), "utf-8")
        plugins = dict.fromkeys(filter(None, [*self.loaded.plugins.split(","), "yaml"]))
        config = configure(
            folder,
            replace(self.loaded, plugins=",".join(plugins)),
            self._environment(folder, hosts[0]),
            playbook=str(folder / "nothing.yml"),
            inventory=[str(beside)] if local else [str(self.loaded.source), str(beside)],
            limit=f"@{folder / 'limit'}",
        )
        config.command.append(str(self.file.path))
        return config

    def _environment(self, folder: Path, host: str) -> dict[str, str]:
        """With launchers/ssh in place of ssh: no setting of Ansible's would outrank the inventory's."""
        env, access = environment(private=False), self.loaded.access.get(host)
        route = access.route if access else None
        files = route.get("globalknownhostsfile").split() if route else ["/etc/ssh/ssh_known_hosts"]
        if self.known_hosts:
            files.append(str(copy := folder / "known_hosts"))
            copy.write_bytes(self.known_hosts.read_bytes().removeprefix(codecs.BOM_UTF8))
        return env | {
            "PATH": os.pathsep.join([str(PLAYBOOKS / "launchers"), env["PATH"]]),
            "S3FLEET_PYTHON": sys.executable,
            "S3FLEET_SSH": shutil.which("ssh") or "/usr/bin/ssh",
            "S3FLEET_KNOWN_HOSTS": " ".join(quoted(name) for name in files if name != "none") or "none",
            "ANSIBLE_SSH_TRANSFER_METHOD": "piped",  # sftp and scp would call the real ssh
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(folder),  # so that no unverified login is taken over
        }


def _described(task: str, result: Json) -> str:
    said = result.get("stderr") or result.get("module_stderr") or ""
    lines = "".join(f"\n  | {line}" for line in said.splitlines()[-_LINES_TO_SHOW:])
    why = result.get("msg") or result.get("censored") or "it gave no reason"
    return f" at the task {task!r}: {why.strip()[:2000]}{lines}"
