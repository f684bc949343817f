"""Runs before every start of a service, as its user: start-guard GENERATION_FOLDER UNIT_FILE.

MinIO starts happily without credentials, without TLS, or on an empty directory. This refuses those
starts, and notes what the process starts with, so that `plan` can tell when it is out of date.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys

TYPE_CHECKING = False  # importing it would slow every start
if TYPE_CHECKING:
    from typing import Any


def read(*parts: str) -> bytes:
    try:
        with open(os.path.join(*parts), "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def id_in(*parts: str) -> Any:
    try:
        return json.loads(read(*parts))["id"]
    except (ValueError, KeyError, TypeError):
        return None


def check_drives(needs: dict[str, Any], tenant_folder: str) -> tuple[list[str], list[str]]:
    """The reasons not to start, and the drives to start without."""
    expected = read(tenant_folder, "deployment-id").decode()
    faults, missing, formatted = [], [], 0
    for path in needs["drives"]:
        found = id_in(path, needs["format_file"])
        # A running server refills a wiped directory by itself, and then only the mark is missing.
        refilled = expected and found == expected and not os.path.lexists(os.path.join(path, ".s3fleet"))
        if refilled or id_in(path, ".s3fleet") == needs["id"]:
            formatted += found is not None
            if expected and found not in (None, expected):
                faults.append(f"{path} holds another deployment's data")
        elif os.path.isdir(path):
            faults.append(f"{path} lacks this tenant's mark, or cannot be read; is its drive mounted?")
        else:
            missing.append(path)
    # A sandboxed server cannot create a missing directory, so its other drives may serve meanwhile.
    if missing and not (needs["sandboxed"] and formatted):
        faults += [f"{path} is missing; is its drive mounted?" for path in missing]
    refilling = os.path.exists(os.path.join(tenant_folder, "may-start-empty"))
    if needs["drives"] and expected and not (formatted or refilling or faults):
        faults.append(f"{', '.join(needs['drives'])} should hold this tenant's data, and none is there")
    return faults, missing


def main(folder: str, unit_file: str) -> int:
    folder = os.path.realpath(folder)
    needs = json.loads(read(folder, "start.json"))
    faults, missing = check_drives(needs, os.path.dirname(os.path.dirname(folder)))
    faults += [f"{name} is not set" for name in needs["variables"] if not os.environ.get(name)]
    for name, known in needs.get("keys", {}).items():
        if hashlib.sha256(os.environ.get(name, "").encode()).hexdigest()[:16] != known:
            faults.append(f"{name} is not the key that this tenant's data is encrypted with")
    faults += [f"{folder}/{name} is missing or unreadable" for name in needs["tls"] if not read(folder, name)]
    for fault in faults:
        print(f"s3fleet refuses to start: {fault}", file=sys.stderr)
    if faults:
        return 1
    for path in missing:
        print(f"s3fleet: starting without {path}, which is missing; is its drive mounted?", file=sys.stderr)
    contents = {name: read(unit_file) if name == "unit" else read(folder, name) for name in needs["files"]}
    seen = {
        "generation": os.path.basename(folder),
        "digests": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()},
        "missing_drives": missing,
    }
    with open(os.path.join(os.environ["RUNTIME_DIRECTORY"], "started.json"), "w") as stream:
        json.dump(seen, stream)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
