"""Asks Ansible which hosts some patterns match and how it would connect to them. Connects to nothing.

Reads {source, patterns, names, passphrase, most_hosts, most_in_ranges} on standard input and prints one
JSON object. Passwords are only reported as present, and stay in this process.
"""

from __future__ import annotations

import bisect
import json
import math
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

OWN_PLUGINS = Path(__file__).parent.with_name("inventory_plugins")
SSH_OPTIONS = (
    "host",
    "port",
    "remote_user",
    "private_key_file",
    "timeout",
    "ssh_executable",
    "ssh_args",
    "ssh_common_args",
    "ssh_extra_args",
)
LOGIN_SECRETS = ("password", "private_key", "pkcs11_provider")

# Settings by which an inventory comes to depend on more than its own files.
OPEN_ENDED = (
    "ANSIBLE_HOME",
    "CACHE_PLUGIN",
    "DEFAULT_INVENTORY_PLUGIN_PATH",
    "DEFAULT_VARS_PLUGIN_PATH",
    "PLAYBOOK_DIR",
    "VARIABLE_PLUGINS_ENABLED",
)
# s3fleet itself spots the files that `script` and `auto` would run.
STATIC_PLUGINS = {"host_list", "script", "auto", "yaml", "s3fleet_ini", "toml"}
RANGE = re.compile(r"\[(?=\d*:\d+[]:]|[a-zA-Z]:[a-zA-Z][]:])(\w*):(\w+)(?::(\d+))?\]")


class BadSource(Exception):
    """Its argument is the answer's `error`."""


def range_sizes(text: str) -> list[tuple[int, str, int]]:
    """Each name with a range in it: its line, the name, and how many hosts it stands for."""

    def size(first: str, last: str, step: str) -> int:
        span = ord(last[0]) - ord(first[0]) if first.isalpha() else int(last) - int(first or 0)
        return max(span // max(int(step or 1), 1) + 1, 1)

    found = []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        names = re.split(r"=|\{\{|(?<!\S)[#;]", line, maxsplit=1)[0]  # before any value or comment
        for name in re.findall(r"""[^\s"'{},]+""", names):
            if ranges := RANGE.findall(name):
                found.append((number, name.rstrip(":"), math.prod(size(*each) for each in ranges)))
    return found


def explain(error: BaseException) -> dict[str, Any]:
    """The innermost cause and its place, without the line itself, which may hold a password."""
    from ansible.errors import AnsibleError

    found: dict[str, Any] = {"message": str(error)}
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, AnsibleError):
            found["message"] = cause.message
            if hasattr(cause.obj, "line_num") and cause.obj.path:
                found.update(file=cause.obj.path, line=cause.obj.line_num or found.get("line"))
        elif cause is error.__cause__ and found["message"].startswith("Failed to parse inventory"):
            found["message"] = str(cause)
        cause = cause.__cause__ or cause.__context__
    text = re.sub(r"(host definition) '.*'", r"\1", found["message"].strip().partition("\n")[0])
    text = re.sub(r".* values to unpack.*", "a bracket is not closed, or a range is malformed", text)
    found["message"] = re.sub(r",? got:.*|(?<=')[^' ]*=.*(?=')", "", text).rstrip(".")
    return found


def failure_of(parse: Callable[..., None], *arguments: Any) -> dict[str, Any] | None:
    from ansible.inventory.data import InventoryData

    try:
        parse(InventoryData(), *arguments)
    except Exception as error:
        return explain(error)
    return None


def why_unparsed(loader: Any, source: str, text: str) -> dict[str, Any] | None:
    """Ansible gives the reason only as a warning, so the plugin that the file was written for tries again."""
    from ansible.plugins.loader import inventory_loader

    if os.access(source, os.X_OK) and (text.startswith("#!") or "\0" in text):
        name = "script"
    elif source.endswith((".yml", ".yaml", ".json")):
        name = "auto" if re.search(r"""^\W*plugin["']?\s*:""", text, re.MULTILINE) else "yaml"
    else:
        name = "toml" if source.endswith(".toml") else "s3fleet_ini"
    plugin = inventory_loader.get(name)
    failure = failure_of(plugin.parse, loader, source) if os.path.isfile(source) else None
    if not (failure and name == "s3fleet_ini"):
        return failure
    lines = text.splitlines(keepends=True)

    def fails(count: int) -> bool:
        found = failure_of(plugin.parse_text, loader, "".join(lines[:count]))
        return found is not None and "undefined group" not in found["message"]  # it may be defined further on

    # The INI plugin reports no line, so this looks for the shortest start of the file that fails.
    line = bisect.bisect_left(range(len(lines) + 1), True, key=fails)
    return {"message": failure["message"], "line": line if line <= len(lines) else None}


def load_inventory(loader: Any, source: str, most_in_ranges: int) -> Any:
    from ansible.errors import AnsibleError
    from ansible.inventory.manager import InventoryManager
    from ansible.plugins.loader import inventory_loader

    class CheckedInventory(InventoryManager):  # type: ignore[misc]
        in_ranges = 0

        def parse_source(self, source: str, cache: bool = False) -> Any:
            """Ansible calls this for a folder, and then for each file in it."""
            text = inventory_loader.get("s3fleet_ini").read(loader, source)
            if "\0" in text and not os.access(source, os.X_OK):
                raise BadSource({"file": source, "message": "it is not UTF-8 text"})
            # Ansible builds every name of a range first, so a slip of the finger would take all memory.
            for line, name, size in [] if text.startswith("#!") or "\0" in text else range_sizes(text):
                self.in_ranges += size
                if self.in_ranges > most_in_ranges:
                    raise BadSource({"file": source, "line": line, "too_long": name})
            try:
                return super().parse_source(source, cache)
            except AnsibleError as error:
                verdict = explain(error)
            raise BadSource({"file": source, **(why_unparsed(loader, source, text) or verdict)})

    return CheckedInventory(loader, [source])


def match(inventory: Any, pattern: list[str]) -> dict[str, Any]:
    from ansible.errors import AnsibleError
    from ansible.inventory.manager import split_host_pattern

    def hosts(terms: list[str]) -> list[str]:
        # The test leaves out the localhost that Ansible makes up on demand.
        return [str(host.name) for host in inventory.get_hosts(terms) if host.name in inventory.hosts]

    terms = split_host_pattern(pattern)
    unknown = []
    try:
        for term in terms:
            name = term.lstrip("!&")
            optional = term.startswith("!") and re.search(r"[*?~]", name)
            if not (optional or name in inventory.groups or (name and hosts([name]))):
                unknown.append(name or term)
        return {"hosts": hosts(terms) if terms and not unknown else [], "unknown": unknown}
    except AnsibleError as error:
        return {"hosts": [], "unknown": unknown, "error": explain(error)["message"]}


def has_static_settings() -> bool:
    from ansible import constants

    origins = {constants.config.get_config_value_and_origin(name)[1] for name in OPEN_ENDED}
    plugins = {name.removeprefix("ansible.builtin.") for name in constants.INVENTORY_ENABLED}
    return origins == {"default"} and plugins <= STATIC_PLUGINS


def may_be_kept(host: dict[str, Any]) -> bool:
    """Whether its description will be the same next time, and can hold no secret."""
    if "error" in host or host["templated"] or host["login_secret"] or host["become_secret"]:
        return False
    words = " ".join(str(host[key]) for key in host if key.endswith(("_args", "_flags", "_exe", "python")))
    return not re.search(
        r"(?i)pass(?!wordauth)|secret|token|setenv|(?<!proxy)command|command\W+(?!ssh )\w", words
    )


def describe(loader: Any, variables: dict[str, Any]) -> dict[str, Any]:
    from ansible import constants
    from ansible.errors import AnsibleValueOmittedError
    from ansible.template import Templar

    config = constants.config
    templar = Templar(loader=loader, variables=variables)
    wanted = {
        "s3fleet_address",
        "s3fleet_zone",
        "ansible_connection",
        "ansible_become_method",
        "ansible_python_interpreter",
    }
    wanted.update(config.get_plugin_vars("connection", "ssh"), config.get_plugin_vars("become", "sudo"))
    rendered = {}
    for name in sorted(wanted & variables.keys()):
        try:
            rendered[name] = templar.template(variables[name])
        except AnsibleValueOmittedError:
            continue
        except Exception as error:
            return {"error": f"{name}: {explain(error)['message']}"}
    for name in ("ansible_host", "ansible_ssh_host", "s3fleet_address"):
        if name in rendered and (rendered[name] is None or not str(rendered[name]).strip()):
            return {"error": f"{name} is empty"}
    setting = partial(config.get_config_value, variables=rendered)
    ssh = partial(setting, plugin_type="connection", plugin_name="ssh")
    sudo = partial(setting, plugin_type="become", plugin_name="sudo")
    return {option: ssh(option) for option in SSH_OPTIONS} | {
        "templated": any(re.search(r"\{[{%#]", str(variables[name])) for name in wanted & variables.keys()),
        "address": rendered.get("s3fleet_address"),
        "zone": rendered.get("s3fleet_zone"),
        "connection": rendered.get("ansible_connection") or constants.DEFAULT_TRANSPORT,
        "python": setting("INTERPRETER_PYTHON"),
        "login_secret": any(map(ssh, LOGIN_SECRETS)) or bool(constants.CONNECTION_PASSWORD_FILE),
        "become_secret": bool(sudo("become_pass") or constants.BECOME_PASSWORD_FILE),
        "become_method": rendered.get("ansible_become_method") or constants.DEFAULT_BECOME_METHOD,
        "become_exe": sudo("become_exe"),
        "become_flags": sudo("become_flags"),
    }


def enable_own_ini_plugin() -> str:
    """Ansible reads its settings once, when the rest of it is imported. Returns the plugins to use."""
    from ansible.config.manager import ConfigManager

    enabled = ConfigManager().get_config_value("INVENTORY_ENABLED")
    plugins = ",".join(
        re.sub(r"^(ansible\.(builtin|legacy)\.)?ini$", "s3fleet_ini", name) for name in enabled
    )
    os.environ["ANSIBLE_INVENTORY_ENABLED"] = plugins
    return plugins


def new_loader(passphrase: str | None) -> Any:
    """With the plugins and the vault passwords that a playbook in the working directory would have."""
    from ansible import constants
    from ansible.cli import CLI
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import add_all_plugin_dirs, init_plugin_loader, inventory_loader

    init_plugin_loader([os.path.abspath("collections")])
    add_all_plugin_dirs(os.getcwd())
    inventory_loader.add_directory(str(OWN_PLUGINS))
    loader = DataLoader()
    loader.set_basedir(os.getcwd())
    files = []
    if passphrase:
        reader, writer = os.pipe()
        os.write(writer, os.fsencode(passphrase))
        os.close(writer)
        files.append(f"/dev/fd/{reader}")
    identities = list(constants.DEFAULT_VAULT_IDENTITY_LIST)
    loader.set_vault_secrets(CLI.setup_vault_secrets(loader, identities, files, auto_prompt=False))
    return loader


def read(question: dict[str, Any]) -> dict[str, Any]:
    plugins = enable_own_ini_plugin()
    from ansible.cli import CLI
    from ansible.plugins.loader import become_loader, connection_loader
    from ansible.vars.hostvars import HostVars
    from ansible.vars.manager import VariableManager

    loader = new_loader(question["passphrase"])
    inventory = load_inventory(loader, question["source"], question["most_in_ranges"])
    manager = VariableManager(loader, inventory, CLI.version_info(gitinfo=False))
    HostVars(inventory, manager, loader)  # as in a play, this gives every host the variable `hostvars`
    # Loading a plugin registers its options.
    connection_loader.get("ssh", class_only=True)
    become_loader.get("sudo", class_only=True)

    matches = [match(inventory, pattern) for pattern in question["patterns"]]
    used = {name for found in matches for name in found["hosts"]}.union(question["names"])
    if (count := len(used & inventory.hosts.keys())) > question["most_hosts"]:
        return {"too_many": count}
    hosts = {}
    for name, host in inventory.hosts.items():
        if name in used:
            variables = manager.get_vars(host=host)
            try:
                hosts[name] = describe(loader, variables)
            except Exception as error:
                hosts[name] = {"error": explain(error)["message"]}
    return {
        "static": has_static_settings() and all(map(may_be_kept, hosts.values())),
        "plugins": plugins,
        "matches": matches,
        "hosts": hosts,
        "names": list(inventory.hosts),
        "groups": list(inventory.groups),
    }


def main() -> None:
    # Inventory plugins may print, so the answer gets a descriptor of its own.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            answer = read(json.load(sys.stdin))
        except BadSource as error:
            answer = {"error": error.args[0]}
        except Exception as error:
            answer = {"error": explain(error)}
        json.dump(answer, output, default=str)


if __name__ == "__main__":
    main()
