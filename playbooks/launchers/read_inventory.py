"""Asks Ansible which hosts some patterns match and how it would connect to them. Connects to nothing.

Reads {source, patterns, names, most_hosts, most_in_ranges} on standard input and prints one JSON object.
Passwords are only reported as present, and stay in this process.
"""

from __future__ import annotations

import gc
import json
import math
import os
import re
import sys
import traceback
from typing import Any

import startup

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


# Settings by which an inventory comes to depend on more than its own files.
OPEN_ENDED = (
    "ANSIBLE_HOME",
    "CACHE_PLUGIN",
    "DEFAULT_INVENTORY_PLUGIN_PATH",
    "DEFAULT_VARS_PLUGIN_PATH",
    "PLAYBOOK_DIR",
    "VARIABLE_PLUGINS_ENABLED",
)
STATIC_PLUGINS = {"host_list", "script", "auto", "yaml", "ini", "toml"}  # s3fleet itself spots those that run


class TooLongARange(BaseException):
    """No Exception, which Ansible would take as a cue to try its next parser."""


def limit_ranges(most: int) -> None:
    """Ansible builds every name of a range first, so a slip of the finger takes all memory."""
    from ansible.plugins import inventory

    expand, total = inventory.expand_hostname_range, 0

    def size(first: str, last: str, step: str) -> int:
        span = ord(last[0]) - ord(first[0]) if first.isalpha() else int(last) - int(first or 0)
        return max(span // max(int(step or 1), 1) + 1, 1)

    def counting(line: str) -> Any:
        nonlocal total
        ranges = re.findall(r"\[(?=\d*:\d+[]:]|[a-zA-Z]:[a-zA-Z][]:])(\w*):(\w+)(?::(\d+))?\]", line)
        total += math.prod(size(*each) for each in ranges)
        if total > most:
            raise TooLongARange(line)
        inventory.expand_hostname_range = expand  # it calls itself for each further range
        try:
            return expand(line)
        finally:
            inventory.expand_hostname_range = counting

    inventory.expand_hostname_range = counting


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
        if line := ini_line(cause):
            found["line"] = line
        cause = cause.__cause__ or cause.__context__
    text = re.sub(r"(host definition) '.*'", r"\1", found["message"].strip().partition("\n")[0])
    text = re.sub(r".* values to unpack.*", "a bracket is not closed, or a range is malformed", text)
    found["message"] = re.sub(r",? got:.*|(?<=')[^' ]*=.*(?=')", "", text).rstrip(".")
    return found


def ini_line(error: BaseException) -> int | None:
    """The INI reader forgets its line number before it reports, but the traceback still has the line."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        seen = dict(frame.f_locals)  # from Python 3.13 it is a proxy, whose keys are no set
        if frame.f_code.co_name == "_parse" and {"line", "lines"} <= seen.keys() and "decl" not in seen:
            return next((n for n, line in enumerate(seen["lines"], 1) if line.strip() == seen["line"]), None)
    return None


def likeliest(failures: list[tuple[str, BaseException]], source: str) -> BaseException:
    """Every plugin that tried a file reports why it failed. Picks the one the file was written for."""
    if os.access(source, os.X_OK) and os.path.isfile(source):
        with open(source, "rb") as file:
            order = ["script"] if file.read(2) == b"#!" else ["ini", "yaml"]
    else:
        order = ["yaml"] if source.endswith((".yml", ".yaml", ".json")) else ["ini"]
    if any("Plugin configuration YAML" in str(error) for _, error in failures):
        order = ["auto"]
    meant = [error for plugin in order for text, error in failures if f"{plugin}'" in text]
    return meant[0] if meant else failures[-1][1]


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

    def ssh(option: str) -> Any:
        return config.get_config_value(
            option, plugin_type="connection", plugin_name="ssh", variables=rendered
        )

    def sudo(option: str) -> Any:
        return config.get_config_value(option, plugin_type="become", plugin_name="sudo", variables=rendered)

    return {option: ssh(option) for option in SSH_OPTIONS} | {
        "templated": any(re.search(r"\{[{%#]", str(variables[name])) for name in wanted & variables.keys()),
        "address": rendered.get("s3fleet_address"),
        "zone": rendered.get("s3fleet_zone"),
        "connection": rendered.get("ansible_connection") or constants.DEFAULT_TRANSPORT,
        "python": config.get_config_value("INTERPRETER_PYTHON", variables=rendered),
        "login_secret": bool(
            ssh("password")
            or ssh("private_key")
            or ssh("pkcs11_provider")
            or constants.CONNECTION_PASSWORD_FILE
        ),
        "become_secret": bool(sudo("become_pass") or constants.BECOME_PASSWORD_FILE),
        "become_method": rendered.get("ansible_become_method") or constants.DEFAULT_BECOME_METHOD,
        "become_exe": sudo("become_exe"),
        "become_flags": sudo("become_flags"),
    }


def read(question: dict[str, Any]) -> dict[str, Any]:
    options = startup.prepare()
    from ansible.cli import CLI
    from ansible.cli.inventory import InventoryCLI
    from ansible.plugins.loader import become_loader, connection_loader
    from ansible.utils.display import Display
    from ansible.vars.hostvars import HostVars

    # Why a file did not parse is only ever shown as a warning.
    failures: list[tuple[str, BaseException]] = []
    Display().error_as_warning = lambda msg, exception, **_: failures.append((msg or "", exception))

    cli = InventoryCLI(
        ["ansible-inventory", "--list", "-i", question["source"], "--playbook-dir", ".", *options]
    )
    CLI.run(cli)
    limit_ranges(question["most_in_ranges"])
    try:
        loader, inventory, manager = cli._play_prereqs()
    except TooLongARange as error:
        return {"too_long": str(error)}
    except Exception as error:
        unparsed = re.search(r"Completely failed to parse inventory source (.*)", str(error))
        if not (unparsed and failures):
            raise
        return {"error": {"file": unparsed[1], **explain(likeliest(failures, unparsed[1]))}}
    HostVars(inventory, manager, loader)  # as in a play, this gives every host the variable `hostvars`
    # Loading a plugin registers its options.
    connection_loader.get("ssh", class_only=True)
    become_loader.get("sudo", class_only=True)

    gc.freeze()
    gc.enable()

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
        except Exception as error:
            answer = {"error": explain(error)}
        json.dump(answer, output, default=str)
    gc.freeze()  # spares the interpreter a last collection


if __name__ == "__main__":
    main()
