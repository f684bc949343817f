"""A generation is one complete set of a service's files, in a folder of its own.

Staging writes that folder and nothing that a start would read, so a node that reboots with a change
staged comes back as it was. Replacing the unit file is what activates it.
"""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from . import envfile, files
from .accounts import Account
from .site import HostProblem, Json, Service

_RECORD = "generation.json"
UNIT = "unit"
ENV = "env"


def load(service: Service, generation: str | None) -> Json | None:
    return files.read_json(service.folder / generation / _RECORD) if generation else None


def require(service: Service, generation: str) -> Json:
    record = load(service, generation)
    if record is None:
        raise HostProblem(f"{service.folder / generation} is missing", "run `s3fleet deploy` to write it")
    return record


def public(record: Json) -> Json:
    return {key: value for key, value in record.items() if key != "contents"}


def _folders(service: Service, record: Json) -> list[Path]:
    top = service.folder / record["id"]
    inner = {
        top / parent for name in (*record["contents"], *record["links"]) for parent in Path(name).parents
    }
    return sorted({service.folder.parent, service.folder, *inner})


def stage(service: Service, record: Json, owner: Account) -> None:
    """Writes the generation, or puts back whatever was edited in it."""
    top = service.folder / record["id"]
    for folder in _folders(service, record):
        files.make_folder_for(owner, folder)
    for name, text in record["contents"].items():
        if name != UNIT:
            files.write_for(owner, top / name, text)
    for name, target in record["links"].items():
        files.link(top / name, target)
    files.write_json(top / _RECORD, record)


def try_out(service: Service, record: Json, owner: Account) -> None:
    """Runs the generation's own check as the tenant, while the old one still serves."""
    become: Json = {} if service.site.local else {"user": owner.uid, "group": owner.gid, "extra_groups": []}
    try:
        done = subprocess.run(
            record["check"],
            cwd=service.folder / record["id"],
            env={"PATH": os.defpath, "HOME": "/nonexistent"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=20,
            check=False,
            **become,
        )
        fault = done.returncode and f"exit {done.returncode}: {done.stdout[-600:]}"
    except (OSError, subprocess.TimeoutExpired) as error:
        fault = str(error)
    if fault:
        raise HostProblem(
            f"the new {service.role} failed its check, so it was not activated ({fault.strip()})",
            "correct the spec or the binary, then deploy again",
        )


def edits(service: Service, record: Json, unit_file: Path, owner: Account) -> list[str]:
    """How the files differ from what was written. Names keys, never values."""
    top = service.folder / record["id"]
    found = [
        f"{folder} has the wrong owner or mode"
        for folder in _folders(service, record)
        if folder.exists() and not files.is_folder_for(owner, folder)
    ]
    for name, expected in record["contents"].items():
        path = unit_file if name == UNIT else top / name
        text = files.read(path)
        if text is None:
            found.append(f"{path} is missing")
        elif text != expected:
            keys = envfile.edited_names(expected, text) if name == ENV else []
            found.append(f"{path} was edited" + (f" ({', '.join(keys)})" if keys else ""))
        elif not (files.has_rights(path, 0o644) if name == UNIT else files.is_file_for(owner, path)):
            found.append(f"{path} has the wrong owner or mode")
    links = {top / name: target for name, target in record["links"].items()}
    links[service.folder / "current"] = record["id"]
    return found + [f"{path} was replaced" for path, to in links.items() if not files.links_to(path, to)]


def started(service: Service) -> Json:
    """What the start guard saw when the running process began."""
    seen = files.read_json(service.runtime / "started.json") or {}
    generation = seen.get("generation")
    return seen if isinstance(generation, str) and generation.isalnum() else {}


def was_edited_at_start(record: Json, seen: Json) -> bool:
    return seen.get("digests") != {name: files.digest(text) for name, text in record["contents"].items()}


def prune(service: Service, keep: set[str | None]) -> None:
    for folder in files.children(service.folder):
        if folder.name not in {*keep, "current", started(service).get("generation")}:
            files.remove(folder)


def secrets_of(record: Json | None) -> list[str]:
    """The lines of the values that the generation's public form masks."""
    if not record or ENV not in record["contents"]:
        return []
    shown = envfile.parse(record["shown"][ENV])
    hidden = [
        value for name, value in envfile.parse(record["contents"][ENV]).items() if shown.get(name) != value
    ]
    return [line for value in hidden for line in value.splitlines() if len(line) >= 3]
