"""From one host's inventory settings to its address, and the way to run code on it as root."""

import ipaddress
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.connectors.ssh.route import BadRoute, Resolver, Route, dash_o, quoted
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import DNS_LABEL, Host

_SSH_PLUGINS = {"ssh", "smart", "paramiko", "paramiko_ssh"}


@dataclass(frozen=True)
class HostAccess:
    """How to run code as root on one host."""

    route: Route | None  # None for ansible_connection=local
    python: str | None = None  # None means search for one
    sudo: tuple[str, ...] = ()
    login_secret: bool = False  # a password, or a key that only Ansible holds
    needs_ansible: bool = True
    reads_only: bool = False  # with a file from `share`, which can run nothing


def vault_fix_or(problem: str, otherwise: str) -> str:
    if re.search("vault|decrypt", problem, re.IGNORECASE):
        return "give its vault password in ANSIBLE_VAULT_PASSWORD_FILE or S3FLEET_PASSPHRASE"
    return otherwise


def read_host(
    name: str, where: str, settings: Mapping[str, Any], resolver: Resolver
) -> tuple[Host, HostAccess]:
    if error := settings.get("error"):
        raise Refusal.at(where, error, vault_fix_or(error, "correct the variable, or remove it"), "inventory")
    connection = _short(settings["connection"])
    zone = None if settings["zone"] in (None, "") else str(settings["zone"])
    python = None if str(settings["python"] or "auto").startswith("auto") else settings["python"]
    if connection == "local":
        address = _address(where, settings["address"], settings["host"])
        return Host(name, address, zone=zone), HostAccess(None, python)
    if connection not in _SSH_PLUGINS:
        problem = f"ansible_connection is {connection!r}, and s3fleet reaches hosts over SSH"
        fix = "use ssh, or leave this host out of the tenant's pattern"
        raise Refusal.at(where, problem, fix, "inventory")
    try:
        if settings["host"].startswith("-"):
            raise BadRoute("its name starts with a hyphen")
        route = resolver.resolve(settings["ssh_executable"], _ssh_options(settings), settings["host"])
        sudo = (*shlex.split(settings["become_exe"] or "sudo"), *shlex.split(settings["become_flags"] or ""))
    except (BadRoute, ValueError) as error:
        fix = "correct its SSH settings in the inventory or ssh_config"
        raise Refusal.at(where, f"ssh cannot reach it as described: {error}", fix, "inventory") from None
    plain_sudo = _short(settings["become_method"]) == "sudo" and os.path.basename(sudo[0]) == "sudo"
    can_become = route.user == "root" or (plain_sudo and not settings["become_secret"])
    needs_ansible = settings["login_secret"] or not can_become
    host = Host(name, _address(where, settings["address"], route.hostname), route.port, route.user, zone)
    return host, HostAccess(route, python, sudo, settings["login_secret"], needs_ansible)


def _short(plugin: object) -> str:
    return re.sub(r"^ansible\.(builtin|legacy)\.", "", str(plugin))


def _ssh_options(settings: Mapping[str, Any]) -> list[str]:
    """In the order that Ansible gives them, since ssh keeps the first value of each."""
    own = []
    if settings["port"] is not None:
        own.append(f"Port={settings['port']}")
    if key := settings["private_key_file"]:
        own.append(f"IdentityFile={quoted(os.path.expanduser(key))}")
    if settings["remote_user"]:
        own.append(f"User={quoted(settings['remote_user'])}")
    own.append(f"ConnectTimeout={settings['timeout']}")
    first, common, extra = (
        shlex.split(settings[name] or "") for name in ("ssh_args", "ssh_common_args", "ssh_extra_args")
    )
    return [*first, *dash_o(*own), *common, *extra]


def _address(where: str, chosen: object, reached: str) -> str:
    written = reached if chosen is None else str(chosen)
    text = written.strip().lower()
    try:
        ip = ipaddress.ip_address(text.removeprefix("[").removesuffix("]"))
        if not ip.is_unspecified and "%" not in text:
            return str(ip)
    except ValueError:
        text = text.removesuffix(".")
        # A last label of digits is a mistyped IP address.
        if len(text) <= 253 and re.fullmatch(rf"(?:{DNS_LABEL}\.)*(?!\d+$){DNS_LABEL}", text):
            return text
    fix = "set s3fleet_address to the name or address that nodes and clients should use"
    raise Refusal.at(where, f"{written!r} is not a DNS name or an IP address", fix, "inventory")
