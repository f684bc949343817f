"""Finds objects on MinIO's drives. Its own walk stops at an object `a`, and so misses `a/b`. Only reads."""

from __future__ import annotations

import os
import stat
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from . import xl_meta
from .site import Json, Site

META, _DIRECTORY_MARKER = b"xl.meta", "__XLDIR__"
_NAMES_AT_ONCE = 200_000
_GROUPS = 4096
_GONE = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

Parts = tuple[bytes, ...]


def _folders(path: bytes, least: bytes) -> Iterator[bytes]:
    """In order, from `least` on. One with millions of entries is read several times, to bound memory."""
    while True:
        batch: list[bytes] = []
        try:
            with os.scandir(path) as entries:
                names = (e.name for e in entries if e.name >= least and e.is_dir(follow_symlinks=False))
                while more := list(islice(names, _NAMES_AT_ONCE)):
                    batch = sorted(batch + more)[:_NAMES_AT_ONCE]
        except _GONE:
            return
        yield from batch
        if len(batch) < _NAMES_AT_ONCE:
            return
        least = batch[-1] + b"\0"


def _walk(
    path: bytes, parts: Parts, after: Parts, covered: bool, links: bool
) -> Iterator[tuple[Parts, bool, int]]:
    """The objects below `path` that follow `after`, whether each lies inside another, and when it changed.

    `links` says that a folder with two links holds no other, and so need not be read.
    """
    resuming = len(after) > len(parts) and after[: len(parts)] == parts
    for name in _folders(path, after[len(parts)] if resuming else b""):
        if not parts and name.startswith(b"."):  # the server's own folder is no bucket
            continue
        folder, key = path + b"/" + name, (*parts, name)
        try:
            # Not the folder's time: some deletes, and older releases' tags, rewrite the file in place.
            meta = os.lstat(folder + b"/" + META)
            is_object = bool(parts) and stat.S_ISREG(meta.st_mode)
        except _GONE:
            is_object = False
        if is_object and key > after:
            yield key, covered, meta.st_ctime_ns
        if not (links and _links(folder) == 2):
            yield from _walk(folder, key, after, covered or is_object, links)


def _links(folder: bytes) -> int:
    try:
        return os.lstat(folder).st_nlink
    except _GONE:
        return 0


def _name(stored: bytes) -> str:
    name = stored.decode(errors="replace")
    return name.removesuffix(_DIRECTORY_MARKER) + "/" * name.endswith(_DIRECTORY_MARKER)


def _of_headers(folder: bytes, seed: int) -> int:
    headers = [sorted(version["headers"].items()) for version in _versions(folder) or ()]
    return zlib.crc32(ascii(headers).encode(), seed)


def _page(site: Site, request: Json, directory: str) -> Json:
    """With `since`, it also gives what has changed since then, and checksums of the other names, by group.

    Those in the `groups` that are asked for are named too. With `headers`, the checksums cover those as well.
    """
    path, cursor = os.fsencode(site.path(directory)), request["after"][directory]
    start = (request["bucket"].encode(),) if request["bucket"] else ()
    after = tuple(bytes.fromhex(cursor).split(b"/")) if cursor else ()
    since, groups = request.get("since", {}).get(directory), set(request.get("groups", {}).get(directory, ()))
    found: list[tuple[str, bool]] = []
    changed: list[str] = []
    sums, count = [0] * (_GROUPS if since else 0), 0
    deadline, last = None, None
    for parts, hidden, when in _walk(b"/".join((path, *start)), start, after, False, _links(path) > 2):
        deadline = deadline or time.monotonic() + request["seconds"]
        stored, wanted = b"/".join(parts), hidden or not request["hidden_only"]
        count += 1
        if since and when >= since:
            changed.append(_name(stored))
        elif since:
            checksum = zlib.crc32(stored)
            with_headers = request.get("headers", {}).get(directory)
            sums[checksum % _GROUPS] += (
                _of_headers(b"/".join((path, stored, b"")), checksum) if with_headers else checksum
            )
            wanted = wanted or checksum % _GROUPS in groups
        if wanted:
            found.append((_name(stored), hidden))
        if len(found) + len(changed) >= request["limit"] or time.monotonic() > deadline:
            last = stored.hex()
            break
    return {"found": found, "changed": changed, "sums": sums, "count": count, "after": last}


def search(site: Site, request: Json) -> Json:
    """A page of BUCKET/KEY from each directory. Pages are short, since calls to a host take turns."""
    with ThreadPoolExecutor(8) as pool:
        pages = pool.map(lambda directory: _page(site, request, directory), request["after"])
        return {"drives": dict(zip(request["after"], pages))}


def folder_of(directory: bytes, name: str) -> bytes:
    stored = name[:-1] + _DIRECTORY_MARKER if name.endswith("/") else name
    return b"/".join((directory, stored.encode(), b""))


def versions_of(directory: bytes, name: str) -> list[Json] | None:
    return _versions(folder_of(directory, name))


def _versions(folder: bytes) -> list[Json] | None:
    try:
        with open(
            folder + META, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
        ) as file:
            versions = xl_meta.versions(file)
    except _GONE:
        return []
    for version in versions or ():
        version["lacking"] = [
            part for part in version.pop("parts") if not os.path.exists(folder + part.encode())
        ]
    return versions


def _state(path: str) -> Json:
    """What tells later whether the times of its files can be trusted."""
    drive, now = os.stat(path), time.time_ns()
    return {
        "identity": [drive.st_dev, drive.st_ino],
        # Every write passes through this folder, so its time is by the clock that stamps the drive's files.
        "written": min(now, os.stat(f"{path}/.minio.sys/tmp").st_ctime_ns),
        "booted": now - time.monotonic_ns(),  # moves when the clock is set
        "buckets": [_name(name) for name in _folders(os.fsencode(path), b"") if not name.startswith(b".")],
    }


def inspect(site: Site, request: Json) -> Json:
    """For each directory, the versions that it holds of each name. Without names, its own state."""
    if "names" not in request:
        return {
            "drives": {directory: _state(str(site.path(directory))) for directory in request["directories"]}
        }
    return {
        "drives": {
            directory: [versions_of(os.fsencode(site.path(directory)), name) for name in request["names"]]
            for directory in request["directories"]
        }
    }
