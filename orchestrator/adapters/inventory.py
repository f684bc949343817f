"""Reads an Ansible inventory: which hosts the tenants mean, and how each is reached. Connects to nothing."""

import difflib
import fnmatch
import ipaddress
import json
import os
import re
import shlex
import subprocess
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.adapters.ansible.environment import environment, launcher, working_folder
from orchestrator.adapters.ansible.inventory_cache import InventoryCache
from orchestrator.adapters.ssh.route import BadRoute, Resolver, Route, dash_o, quoted
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.inventory import Host, Inventory
from orchestrator.model.spec import HostPattern, Spec

MOST_HOSTS = 5000
_READ_SECONDS = 300
_SSH_PLUGINS = {"ssh", "smart", "paramiko", "paramiko_ssh"}
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"


@dataclass(frozen=True)
class Access:
    """How to run code as root on one host."""

    route: Route | None  # None for ansible_connection=local
    python: str | None = None  # None means search for one
    sudo: tuple[str, ...] = ()
    login_secret: bool = False  # a password, or a key that only Ansible holds
    needs_ansible: bool = True


@dataclass(frozen=True)
class LoadedInventory:
    inventory: Inventory
    access: Mapping[str, Access] = field(default_factory=dict, repr=False)
    folder: Path = Path()  # where Ansible and ssh run


def load_inventory(
    spec: Spec, patterns: Mapping[HostPattern, str], names: Collection[str] = ()
) -> LoadedInventory:
    """`patterns` maps each to where it was written. `names` are left out if the inventory lacks them."""
    if spec.inventory is None:
        fix = "set `inventory` to an Ansible inventory or to `local`"
        refuse_if(
            [Problem(where, "there is no inventory to find hosts in", fix) for where in patterns.values()]
        )
        return LoadedInventory(Inventory({}, {}))
    if spec.inventory == "local":
        return LoadedInventory(_local_inventory(patterns))

    source, folder = spec.inventory, working_folder(spec.folder)
    answer = _ask_ansible(source, folder, patterns, names)
    problems = []
    for (pattern, where), found in zip(patterns.items(), answer["matches"], strict=True):
        problems += _pattern_problems(pattern, where, found, source, [*answer["groups"], *answer["names"]])

    hosts, access, resolver = {}, {}, Resolver(folder)
    with ThreadPoolExecutor(8) as pool:
        jobs = {
            name: pool.submit(_read_host, name, f"{source}: host {name}", settings, resolver)
            for name, settings in answer["hosts"].items()
        }
    for name, job in jobs.items():
        try:
            hosts[name], access[name] = job.result()
        except Refusal as refusal:
            problems += refusal.problems
    refuse_if(problems)
    matches = {
        pattern: tuple(found["hosts"]) for pattern, found in zip(patterns, answer["matches"], strict=True)
    }
    return LoadedInventory(Inventory(hosts, matches, tuple(answer["names"])), access, folder)


def _local_inventory(patterns: Mapping[HostPattern, str]) -> Inventory:
    def is_localhost(pattern: HostPattern) -> bool:
        terms = re.findall(r"[^\s,:]+", ",".join(pattern))
        return bool(terms) and all(fnmatch.filter(("localhost", "all"), term.lstrip("&")) for term in terms)

    refuse_if(
        [
            Problem(
                where, f"`inventory: local` has no host {','.join(pattern)!r}", "use localhost, its only host"
            )
            for pattern, where in patterns.items()
            if not is_localhost(pattern)
        ]
    )
    names = ("localhost",)
    return Inventory(
        {"localhost": Host("localhost", "127.0.0.1")}, dict.fromkeys(patterns, names), names, True
    )


def _ask_ansible(
    source: Path, folder: Path, patterns: Collection[HostPattern], names: Collection[str]
) -> Any:
    if not os.access(source, os.R_OK):
        problem = "cannot be read" if os.path.exists(source) else "does not exist"
        raise Refusal(
            Problem(str(source), f"the inventory {problem}", "check `inventory` in the spec, or -i")
        )
    cache = InventoryCache(source, folder, environment())
    if remembered := cache.find(patterns, names):
        return remembered
    question = {
        "source": str(source.absolute()),
        "patterns": list(patterns),
        "names": list(names),
        "most_hosts": MOST_HOSTS,
    }
    try:
        done = subprocess.run(
            launcher("read_inventory.py"),
            input=json.dumps(question).encode(),
            cwd=folder,
            env=environment(),
            capture_output=True,
            timeout=_READ_SECONDS,
            check=False,
        )
        answer = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        answer = {"error": {"message": f"no answer in {_READ_SECONDS} s"}}
    except ValueError:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        answer = {"error": {"message": said.removeprefix("ERROR: ") or "it stopped without a word"}}
    if error := answer.get("error"):
        where = error.get("file", str(source)) + (f":{error['line']}" if error.get("line") else "")
        problem = f"Ansible cannot read the inventory: {error['message']}"
        raise Refusal(
            Problem(where, problem, _fix(problem, "correct it; `ansible-inventory --list` shows more"))
        )
    if count := answer.get("too_many"):
        problem = f"the tenants match {count:,} hosts, and the limit is {MOST_HOSTS:,}"
        raise Refusal(Problem(str(source), problem, "narrow their patterns, or split the fleet"))
    cache.keep(patterns, answer)
    return answer


def _fix(problem: str, otherwise: str) -> str:
    if re.search("vault|decrypt", problem, re.IGNORECASE):
        return "give its vault password in ANSIBLE_VAULT_PASSWORD_FILE or S3FLEET_PASSPHRASE"
    return otherwise


def _pattern_problems(
    pattern: HostPattern, where: str, found: Mapping[str, Any], source: Path, known: list[str]
) -> list[Problem]:
    problems = []
    for term in found["unknown"]:
        close = difflib.get_close_matches(term, known, n=1)
        fix = f"did you mean {close[0]!r}?" if close else "add it to the inventory, or name one that is there"
        problems.append(Problem(where, f"{source.name} has no group or host {term!r}", fix))
    if not problems and not found["hosts"]:
        reason = f": {found['error']}" if "error" in found else ""
        problem = f"{','.join(pattern)!r} matches no host in {source.name}{reason}"
        problems.append(Problem(where, problem, "change the pattern, or add hosts to the inventory"))
    return problems


def _read_host(name: str, where: str, settings: Mapping[str, Any], resolver: Resolver) -> tuple[Host, Access]:
    if error := settings.get("error"):
        raise Refusal(Problem(where, error, _fix(error, "correct the variable, or remove it")))
    connection = _short(settings["connection"])
    zone = None if settings["zone"] in (None, "") else str(settings["zone"])
    python = None if str(settings["python"] or "auto").startswith("auto") else settings["python"]
    if connection == "local":
        address = _address(where, settings["address"], settings["host"])
        return Host(name, address, zone=zone), Access(None, python)
    if connection not in _SSH_PLUGINS:
        problem = f"ansible_connection is {connection!r}, and s3fleet reaches hosts over SSH"
        raise Refusal(Problem(where, problem, "use ssh, or leave this host out of the tenant's pattern"))
    try:
        if settings["host"].startswith("-"):
            raise BadRoute("its name starts with a hyphen")
        route = resolver.resolve(settings["ssh_executable"], _ssh_options(settings), settings["host"])
        sudo = (*shlex.split(settings["become_exe"] or "sudo"), *shlex.split(settings["become_flags"] or ""))
    except (BadRoute, ValueError) as error:
        fix = "correct its SSH settings in the inventory or ssh_config"
        raise Refusal(Problem(where, f"ssh cannot reach it as described: {error}", fix)) from None
    plain_sudo = _short(settings["become_method"]) == "sudo" and os.path.basename(sudo[0]) == "sudo"
    can_become = route.user == "root" or (plain_sudo and not settings["become_secret"])
    access = Access(
        route,
        python=python,
        sudo=sudo,
        login_secret=settings["login_secret"],
        needs_ansible=settings["login_secret"] or not can_become,
    )
    return Host(
        name, _address(where, settings["address"], route.hostname), route.port, route.user, zone
    ), access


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
        if len(text) <= 253 and re.fullmatch(rf"(?:{_LABEL}\.)*(?!\d+$){_LABEL}", text):
            return text
    fix = "set s3fleet_address to the name or address that nodes and clients should use"
    raise Refusal(Problem(where, f"{written!r} is not a DNS name or an IP address", fix))
