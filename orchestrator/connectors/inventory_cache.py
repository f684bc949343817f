"""Remembers Ansible's reading of a static inventory, for as long as all that it came from is unchanged.

Anything doubtful is not remembered. This file judges what the sources show, and read_inventory.py
what only Ansible can tell.
"""

import contextlib
import hashlib
import importlib.util
import json
import os
import re
import stat
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from orchestrator.model.errors import Failure
from orchestrator.model.spec import HostPattern
from orchestrator.resources import PLAYBOOKS
from orchestrator.state.files import write_atomically

_MOST_BYTES = 50_000_000  # beyond this, comparing is no quicker than reading
_PLUGIN_CONFIGURATION = re.compile(rb"\bplugin[\"']?\s*:")


class _NotStatic(Exception):
    pass


class InventoryCache:
    """One file for each inventory. Make this before Ansible reads, so that an edit meanwhile is noticed."""

    def __init__(self, source: Path, folder: Path, environment: Mapping[str, str]) -> None:
        self._inputs = source.absolute(), folder.absolute(), environment
        self._fingerprint = _fingerprint(*self._inputs)
        name = _digest([str(path) for path in self._inputs[:2]])
        self._file = platformdirs.user_cache_path("s3fleet") / "inventories" / name

    def find(self, patterns: Collection[HostPattern], names: Collection[str]) -> dict[str, Any] | None:
        """The answer to this question, if an earlier one covered it."""
        if self._fingerprint is None:
            return None
        try:
            seal, _, body = self._file.read_text("utf-8").partition("\n")
            if seal != _digest([self._fingerprint, body]):
                return None
            asked, answer = json.loads(body)
            known = dict(zip(map(tuple, asked), answer["matches"], strict=True))
            matches = [known[pattern] for pattern in patterns]
            used = {name for found in matches for name in found["hosts"]}.union(names)
            hosts = {name: answer["hosts"][name] for name in answer["names"] if name in used}
        except (OSError, ValueError, KeyError):
            return None
        return {**answer, "matches": matches, "hosts": hosts}

    def keep(self, patterns: Collection[HostPattern], answer: Mapping[str, Any]) -> None:
        if answer["static"] and self._fingerprint and self._fingerprint == _fingerprint(*self._inputs):
            body = json.dumps([list(patterns), answer])
            with contextlib.suppress(OSError, Failure):  # a cache that cannot be written costs only time
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self._file, f"{_digest([self._fingerprint, body])}\n{body}".encode(), 0o600)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _fingerprint(source: Path, folder: Path, environment: Mapping[str, str]) -> str | None:
    """None unless the inventory is plain files."""
    home = Path(os.path.expanduser("~"))
    bases = [folder, source if source.is_dir() else source.parent]
    plugins = [base / f"{kind}_plugins" for base in bases for kind in ("vars", "inventory")]
    for shared in (home / ".ansible", Path("/usr/share/ansible")):
        plugins += [shared / "plugins" / kind for kind in ("vars", "inventory")]
    chosen = environment.get("ANSIBLE_CONFIG", "")
    if "$" in chosen or any(map(os.path.exists, plugins)):
        return None
    settings = [folder / "ansible.cfg", home / ".ansible.cfg", Path("/etc/ansible/ansible.cfg")]
    if "ANSIBLE_CONFIG" in environment:
        named = folder / os.path.expanduser(chosen)
        settings.append(named / "ansible.cfg" if os.path.isdir(named) else named)
    variables = [base / name for base in bases for name in ("group_vars", "host_vars")]
    try:
        seen, size = [], 0
        for root in (source, *variables, *settings, *_programs()):
            for path, mode in _walk(root):
                size += path.stat().st_size
                if size > _MOST_BYTES:
                    return None
                content = path.read_bytes() if stat.S_ISREG(mode) else b""
                runs = stat.S_ISREG(mode) and mode & 0o111
                if root is source and (runs or _PLUGIN_CONFIGURATION.search(content)):
                    return None
                if b"$ANSIBLE_VAULT" in content:
                    return None
                seen.append([str(path), os.path.realpath(path), mode, hashlib.sha256(content).hexdigest()])
        # Ansible ignores the ansible.cfg of a folder that everyone can write to.
        seen.append([folder.stat().st_mode, str(home), sys.executable, sys.version])
    except (OSError, _NotStatic):
        return None
    return _digest([seen, sorted(item for item in environment.items() if "ANSIBLE_" in item[0])])


def _programs() -> list[Path]:
    """Files that change with the release of Ansible, or of the code that questions it."""
    ansible = importlib.util.find_spec("ansible")
    if not (ansible and ansible.origin):
        raise _NotStatic
    ours = PLAYBOOKS / "launchers/read_inventory.py", PLAYBOOKS / "inventory_plugins/s3fleet_ini.py"
    return [Path(ansible.origin).with_name("release.py"), *ours]


def _walk(path: Path, above: tuple[str, ...] = ()) -> Iterator[tuple[Path, int]]:
    """Follows links, as Ansible does."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    real = os.path.realpath(path)
    if real in above or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or real == os.devnull):
        raise _NotStatic  # a loop, or a pipe that reading would empty
    yield path, mode
    if stat.S_ISDIR(mode):
        for child in sorted(path.iterdir()):
            if child.name != ".git":
                yield from _walk(child, (*above, real))
