"""Counts what MinIO has not encrypted on its drives: objects, hidden or not, and unfinished uploads."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from . import xl_meta
from .site import Json, Site

_SECONDS = 5
_SEALED = "x-minio-internal-server-side-encryption"


def _clear_versions(folder: str) -> list[Json] | None:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(os.path.join(folder, "xl.meta"), flags), "rb") as file:
        found = xl_meta.versions(file)
    return found and [v for v in found if not any(name.startswith(_SEALED) for name in v["internal"])]


def _count(drive: Path, deadline: float) -> Json:
    uploads = drive / ".minio.sys/multipart"
    found: Json = {"bytes": 0, "part_bytes": 0, "objects": 0, "complete": uploads.parent.is_dir()}
    buckets = (top for top in drive.glob("[!.]*") if top.name != "s3fleet-probe")
    for top in (uploads, *buckets):
        for folder, _, names in os.walk(top):
            if time.monotonic() > deadline:
                return {**found, "complete": False}
            with suppress(FileNotFoundError):  # the server deletes meanwhile
                clear = _clear_versions(folder) if "xl.meta" in names else []
                found["complete"] &= clear is not None
                if top == uploads:
                    parts = Path(folder).glob("*/part.*[0-9]") if clear else ()
                    sizes, kind = [sum(part.lstat().st_size for part in parts)], "part_bytes"
                else:
                    sizes, kind = [version["size"] for version in clear or ()], "bytes"
                found[kind] += sum(sizes)
                found["objects"] += sum(map(bool, sizes))
    return found


def count(site: Site, request: Json) -> Json:
    deadline, directories = time.monotonic() + _SECONDS, request["directories"]
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda directory: _count(site.path(directory), deadline), directories)
        return {"drives": dict(zip(directories, counts))}
