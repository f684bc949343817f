"""Where and with which settings Ansible runs, alike for reading an inventory and for changing hosts."""

import os
import sys
import sysconfig
from pathlib import Path

from orchestrator.resources import PLAYBOOKS

_FORCED = {
    "ANSIBLE_HOST_KEY_CHECKING": "True",  # ansible-runner would turn it off
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "True",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "ignore",  # reported with a suggestion instead
    "ANSIBLE_NOCOLOR": "True",
    "ANSIBLE_FORCE_COLOR": "False",
    # There is no terminal to ask on.
    "ANSIBLE_ASK_PASS": "False",
    "ANSIBLE_ASK_VAULT_PASS": "False",
    "ANSIBLE_BECOME_ASK_PASS": "False",
}
# Each of these would write a module's input or output somewhere.
_PRIVATE = {
    "ANSIBLE_DEBUG": "False",
    "ANSIBLE_VERBOSITY": "0",
    "ANSIBLE_KEEP_REMOTE_FILES": "False",
    "ANSIBLE_LOG_PATH": os.devnull,
}


def working_folder(spec_folder: Path) -> Path:
    """Ansible finds ansible.cfg, and starts the inventory's relative paths, where it is run."""
    if not (spec_folder / "ansible.cfg").is_file() and Path("ansible.cfg").is_file():
        return Path.cwd()
    return spec_folder


def environment(private: bool = True) -> dict[str, str]:
    """The user's whole environment: inventory scripts and lookups may need any of it.

    Their own playbooks are not `private`, and so keep their logging.
    """
    env = dict(os.environ)
    for name, value in env.items():
        names_a_file = name == "ANSIBLE_CONFIG" or (name.startswith("ANSIBLE_") and name.endswith("_FILE"))
        if names_a_file and os.path.exists(value):
            env[name] = os.path.abspath(value)
    # For password logins ssh runs the `ansible` command, which pipx leaves off PATH.
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    # Ansible exits unless the locale is UTF-8, and cron and bare containers often have none.
    env["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return env | _FORCED | (_PRIVATE if private else {})


def launcher(script: str) -> list[str]:
    return [sys.executable, "-X", "utf8", str(PLAYBOOKS / "launchers" / script)]
