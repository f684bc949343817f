"""Server executables, stored by digest so that tenants can run different releases."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import BinaryIO

from . import files
from .site import HostProblem, Site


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
    path = site.programs / sha256 / name
    seen = hashlib.sha256()
    with files.replacing(path, 0o755) as stream:
        while chunk := payload.read(1024 * 1024):
            seen.update(chunk)
            stream.write(chunk)
        if seen.hexdigest() != sha256:
            raise HostProblem("the binary arrived incomplete or altered", "run the command again")
    files.write(path.parent / ".stamp", _stamp(path), 0o644)


def prune(site: Site) -> None:
    """Removes those that no generation of any fleet uses."""
    records = [files.read_json(path) for path in site.fleets.glob("*/*/*/*/generation.json")]
    builds = (record.get(part) for record in records if record for part in ("build", "front"))
    used = {build["sha256"] for build in builds if build}
    if all(records):
        for folder in _folders(site):
            if folder.name not in used:
                files.remove(folder)
