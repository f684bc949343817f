"""The programs on a host. Servers are stored by digest, so that tenants can run different releases."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import BinaryIO

from . import distribution, files
from .site import HostProblem, Site

_SYNC_BYTES = 16 << 20
_HEAD = (
    "#!/bin/sh\n# Written by s3fleet. An upgrade of the system may remove the Python that was found then.\n"
)
_FALLBACK = """\
for s3fleet_python in /usr/bin/python3 /usr/local/bin/python3 /usr/bin/python3.* /usr/local/bin/python3.*; do
    case $s3fleet_python in *-*) continue ;; esac
    if "$s3fleet_python" -IS -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
        exec "$s3fleet_python" "$@"
    fi
done
echo "s3fleet refuses to start: this host has no Python 3.9 or later; install one" >&2
exit 127
"""


def _folders(site: Site) -> list[Path]:
    return [folder for folder in files.children(site.programs) if re.fullmatch("[0-9a-f]{64}", folder.name)]


def _stamp(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns} {found.st_mode:o} {found.st_uid}\n"


def present(site: Site) -> list[str]:
    """Those untouched since their digest was checked. The stamp spares hashing them on every run."""
    return [
        folder.name
        for folder in _folders(site)
        if any(_stamp(path) == files.read(folder / ".stamp") for path in folder.glob("[!.]*"))
    ]


def install(site: Site, sha256: str, name: str, payload: BinaryIO) -> None:
    from concurrent.futures import Future, ThreadPoolExecutor  # slow to import, and most sessions only read

    path = site.programs / sha256 / name
    seen = hashlib.sha256()
    with files.replacing(path, 0o755) as stream, ThreadPoolExecutor(1) as disk:
        syncs: list[Future[None]] = []  # on the way, so that the last has little to wait for
        while chunk := payload.read(1024 * 1024):
            seen.update(chunk)
            stream.write(chunk)
            if stream.tell() > _SYNC_BYTES * (len(syncs) + 1):
                syncs.append(disk.submit(os.fdatasync, stream.fileno()))
        for each in syncs:
            each.result()  # a failure is reported only once
        if seen.hexdigest() != sha256:
            raise HostProblem("the binary arrived incomplete or altered", "run the command again")
    files.write(path.parent / ".stamp", _stamp(path), 0o644)


def prune(site: Site) -> None:
    """Removes those that no generation or backup of any fleet uses."""
    records = [files.read_json(path) for path in site.fleets.glob("*/*/*/*/generation.json")]
    builds = (record.get(part) for record in records if record for part in ("build", "front"))
    used = {build["sha256"] for build in builds if build}
    jobs = [files.read_json(path) for path in site.fleets.glob("*/*/backup/job.json")]
    used |= {Path(job["rclone"]).parent.name for job in jobs if job and "rclone" in job}
    if all(records) and all(jobs):
        for folder in _folders(site):
            if folder.name not in used:
                files.remove(folder)


def _shebang(site: Site) -> str:
    return f"#!{site.python} -IS\n"


def install_starters(site: Site, guard: str) -> None:
    """The two programs that every start runs through: the guard, and the way to the host's Python."""
    found = shlex.quote(os.path.realpath(sys.executable))
    files.write(site.python, f'{_HEAD}[ -x {found} ] && exec {found} "$@"\n{_FALLBACK}', 0o755)
    files.write(site.guard, _shebang(site) + guard, 0o755)
    distribution.keep_from_needrestart(site)


def has_starters(site: Site) -> bool:
    """False too for those of an earlier release, which named one Python for good."""
    beginnings = {site.python: _HEAD, site.guard: _shebang(site)}
    return all(
        files.has_rights(path, 0o755) and (files.read(path) or "").startswith(start)
        for path, start in beginnings.items()
    )
