"""Reads an Ansible inventory: which hosts the tenants mean, and how each is reached. Connects to nothing."""

import codecs
import difflib
import fnmatch
import json
import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.connectors.ansible_environment import environment, launcher, working_folder
from orchestrator.connectors.inventory_cache import InventoryCache
from orchestrator.connectors.ssh.access import HostAccess, read_host, vault_fix_or
from orchestrator.connectors.ssh.route import Resolver
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.inventory import Host, Inventory
from orchestrator.model.spec import HostPattern, Spec

MOST_HOSTS = 5000
MOST_IN_RANGES = 200_000
_READ_SECONDS = 300


@dataclass(frozen=True)
class LoadedInventory:
    inventory: Inventory
    access: Mapping[str, HostAccess] = field(default_factory=dict, repr=False)
    folder: Path = Path()  # where Ansible and ssh run
    # With these, a playbook reads the inventory the same way.
    source: Path = Path()
    plugins: str = ""
    passphrase: str | None = field(default=None, repr=False)


class BadPatterns(Refusal):
    """Some patterns name no host, or one whose settings cannot be used."""

    by_pattern: Mapping[HostPattern, list[Problem]]


def load_inventory(
    spec: Spec,
    patterns: Mapping[HostPattern, str],
    names: Collection[str] = (),
    passphrase: str | None = None,
) -> LoadedInventory:
    """`patterns` maps each to where it was written. `names` are left out if the inventory lacks them.

    `passphrase` opens vaulted variables, in place of S3FLEET_PASSPHRASE.
    """
    if spec.inventory is None:
        problem = "there is no inventory to find hosts in"
        fix = "set `inventory` to an Ansible inventory or to `local`"
        refuse_if(Problem(where, problem, fix, "inventory") for where in patterns.values())
        return LoadedInventory(Inventory({}, {}))
    if spec.inventory == "local":
        return LoadedInventory(_local_inventory(patterns))

    source, folder = spec.inventory, working_folder(spec.folder)
    given = passphrase or os.environ.get("S3FLEET_PASSPHRASE", "")
    passphrase = given if given.strip() else None
    answer = _ask_ansible(source, folder, patterns, names, passphrase)
    matches, known = {}, [*answer["groups"], *answer["names"]]
    by_pattern: dict[HostPattern, list[Problem]] = {}
    for (pattern, where), found in zip(patterns.items(), answer["matches"], strict=True):
        matches[pattern] = tuple(found["hosts"])
        by_pattern[pattern] = list(_pattern_problems(pattern, where, found, source, known))
    problems = [problem for own in by_pattern.values() for problem in own]

    hosts, access, resolver = {}, {}, Resolver(folder)
    with ThreadPoolExecutor(8) as pool:
        jobs = {
            name: pool.submit(read_host, name, f"{source}: host {name}", settings, resolver)
            for name, settings in answer["hosts"].items()
        }
    unusable = Faults()
    for name, job in jobs.items():
        with unusable.of(name):
            hosts[name], access[name] = job.result()
    if problems or unusable:
        for pattern, matched in matches.items():
            by_pattern[pattern] += (problem for name in matched for problem in unusable.get(name, ()))
        refusal = BadPatterns(*dict.fromkeys([*problems, *(p for own in unusable.values() for p in own)]))
        refusal.by_pattern = by_pattern
        raise refusal
    inventory = Inventory(hosts, matches, tuple(answer["names"]))
    return LoadedInventory(inventory, access, folder, source.absolute(), answer["plugins"], passphrase)


def _local_inventory(patterns: Mapping[HostPattern, str]) -> Inventory:
    def is_localhost(pattern: HostPattern) -> bool:
        terms = re.findall(r"[^\s,:]+", ",".join(pattern))
        return bool(terms) and all(fnmatch.filter(("localhost", "all"), term.lstrip("&")) for term in terms)

    fix = "use localhost, its only host"
    refuse_if(
        Problem(where, f"`inventory: local` has no host {','.join(pattern)!r}", fix, "inventory")
        for pattern, where in patterns.items()
        if not is_localhost(pattern)
    )
    hosts = {"localhost": Host("localhost", "127.0.0.1")}
    return Inventory(hosts, dict.fromkeys(patterns, tuple(hosts)), tuple(hosts), True)


def _ask_ansible(
    source: Path,
    folder: Path,
    patterns: Collection[HostPattern],
    names: Collection[str],
    passphrase: str | None,
) -> Any:
    if not os.access(source, os.R_OK):
        problem = "the inventory " + ("cannot be read" if os.path.exists(source) else "does not exist")
        raise Refusal.at(str(source), problem, "check `inventory` in the spec, or -i", "inventory")
    cache = InventoryCache(source, folder, environment())
    if remembered := cache.find(patterns, names):
        return remembered
    question = {
        "source": str(source.absolute()),
        "patterns": list(patterns),
        "names": list(names),
        "passphrase": passphrase,
        "most_hosts": MOST_HOSTS,
        "most_in_ranges": MOST_IN_RANGES,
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
        raise Refusal(_unreadable({"file": str(source), **error}, folder))
    if count := answer.get("too_many"):
        problem = f"the tenants match {count:,} hosts, and the limit is {MOST_HOSTS:,}"
        raise Refusal.at(str(source), problem, "narrow their patterns, or split the fleet", "inventory")
    cache.keep(patterns, answer)
    return answer


def _unreadable(error: Mapping[str, Any], folder: Path) -> Problem:
    file = error["file"]
    if _is_utf_16(folder / file):
        problem = "it is saved as UTF-16, which Ansible cannot read"
        return Problem(file, problem, "save it as UTF-8", "inventory")
    where = file + (f":{error['line']}" if error.get("line") else "")
    if pattern := error.get("too_long"):
        problem = f"with {pattern[:80]!r}, its ranges come to more than {MOST_IN_RANGES:,} hosts"
        return Problem(where, problem, "correct that range, or use a smaller inventory", "inventory")
    problem = f"Ansible cannot read the inventory: {error['message']}"
    fix = vault_fix_or(problem, "correct it; `ansible-inventory --list` shows more")
    return Problem(where, problem, fix, "inventory")


def _is_utf_16(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # a pipe would block
            with path.open("rb") as file:
                start = file.read(4)
            return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or start.count(0) == 2
    return False


def _pattern_problems(
    pattern: HostPattern, where: str, found: Mapping[str, Any], source: Path, known: list[str]
) -> Iterator[Problem]:
    for term in found["unknown"]:
        close = difflib.get_close_matches(term, known, n=1)
        fix = f"did you mean {close[0]!r}?" if close else "add it to the inventory, or name one that is there"
        yield Problem(where, f"{source.name} has no group or host {term!r}", fix, "inventory")
    if not found["unknown"] and not found["hosts"]:
        reason = f": {found['error']}" if "error" in found else ""
        problem = f"{','.join(pattern)!r} matches no host in {source.name}{reason}"
        yield Problem(where, problem, "change the pattern, or add hosts to the inventory", "inventory")
