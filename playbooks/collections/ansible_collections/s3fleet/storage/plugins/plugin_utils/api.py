"""Calls s3fleet in a process of its own, which has s3fleet's Python and none of the play's settings."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound

# Ansible's own, and those that ansible-runner and AWX add.
_OF_THE_PLAY = ("ANSIBLE_", "_ANSIBLE_", "AWX_", "RUNNER_", "ORIGINAL_STDOUT_CALLBACK", "JOB_ID")
# Without these, the fleet's secrets would not open as they do for the command, or its inventory not load.
_SHARED = ("ANSIBLE_VAULT_", "ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_HOME")


def _python() -> str:
    found = importlib.util.find_spec("s3fleet")
    if found and found.origin:  # a mere folder of that name has none
        return sys.executable
    command = shutil.which("s3fleet")
    if command and (python := Path(command).resolve().with_name("python")).exists():
        return str(python)
    raise AnsibleError(
        f"s3fleet is not installed for {sys.executable}, which runs Ansible. "
        "Install it there, or in a virtual environment whose `s3fleet` command is on PATH."
    )


def _environment(spec: Path) -> dict[str, str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_SHARED) or not name.startswith(_OF_THE_PLAY)
    }
    if constants.CONFIG_FILE and not spec.with_name("ansible.cfg").is_file():
        env["ANSIBLE_CONFIG"] = constants.CONFIG_FILE
    return env


def _located(spec: str, loader: Any, folders: Sequence[str]) -> Path:
    try:
        return Path(loader.path_dwim_relative_stack(folders, "files", spec)).absolute()
    except AnsibleFileNotFound:
        raise AnsibleError(
            f"There is no spec {spec!r} on the machine that runs Ansible. "
            f"A relative path starts at {' or '.join(dict.fromkeys([*folders, loader.get_basedir()]))}."
        ) from None


def call(
    method: str,
    options: Mapping[str, Any],
    loader: Any,
    folders: Sequence[str],
    environment: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Returns a task's result. `folders` are where to look for the spec, and `environment` is the task's."""
    given = {name: value for name, value in options.items() if value is not None}
    given["spec"] = str(spec := _located(given["spec"], loader, folders))
    if given.get("inventory") and given["inventory"].lower() != "local":
        given["inventory"] = loader.path_dwim(given["inventory"])
    done = subprocess.run(
        [_python(), "-P", "-m", "s3fleet._ansible"],
        input=json.dumps({"method": method, "options": given}).encode(),  # where `ps` does not show it
        env=_environment(spec) | {name: str(value) for name, value in (environment or {}).items()},
        capture_output=True,
        check=False,
    )
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AnsibleError(f"s3fleet ended with exit code {done.returncode}: {last}")
    return dict(json.loads(done.stdout))
