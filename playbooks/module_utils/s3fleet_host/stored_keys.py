"""Finds objects on MinIO's drives. Its own walk stops at an object `a`, and so misses `a/b`. Only reads."""

from __future__ import annotations

import heapq
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from . import xl_meta
from .site import Json, Site

_META, _DIRECTORY_MARKER = b"xl.meta", "__XLDIR__"
_NAMES_AT_ONCE = 200_000
_GONE = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

Parts = tuple[bytes, ...]


def _folders(path: bytes, least: bytes) -> Iterator[bytes]:
    """In order, from `least` on. One with millions of entries is read several times, to bound memory."""
    while True:
        try:
            with os.scandir(path) as entries:
                names = (e.name for e in entries if e.name >= least and e.is_dir(follow_symlinks=False))
                batch = heapq.nsmallest(_NAMES_AT_ONCE, names)
        except _GONE:
            return
        yield from batch
        if len(batch) < _NAMES_AT_ONCE:
            return
        least = batch[-1] + b"\0"


def _walk(path: bytes, parts: Parts, after: Parts, covered: bool) -> Iterator[tuple[Parts, bool]]:
    """The objects at and below `path` that follow `after`, and whether each lies inside another."""
    is_object = len(parts) > 1 and os.path.isfile(path + b"/" + _META)
    if is_object and parts > after:
        yield parts, covered
    resuming = len(after) > len(parts) and after[: len(parts)] == parts
    for name in _folders(path, after[len(parts)] if resuming else b""):
        if parts or not name.startswith(b"."):  # the server's own folder is no bucket
            yield from _walk(path + b"/" + name, (*parts, name), after, covered or is_object)


def _page(site: Site, request: Json, directory: str) -> Json:
    path, cursor = os.fsencode(site.path(directory)), request["after"][directory]
    start = (request["bucket"].encode(),) if request["bucket"] else ()
    after = tuple(bytes.fromhex(cursor).split(b"/")) if cursor else ()
    found: list[tuple[str, bool]] = []
    deadline = None
    for parts, hidden in _walk(b"/".join((path, *start)), start, after, False):
        deadline = deadline or time.monotonic() + request["seconds"]
        if hidden or not request["hidden_only"]:
            name = b"/".join(parts).decode(errors="replace")
            marker = name.endswith(_DIRECTORY_MARKER)
            found.append((name.removesuffix(_DIRECTORY_MARKER) + "/" * marker, hidden))
        if len(found) >= request["limit"] or time.monotonic() > deadline:
            return {"found": found, "after": b"/".join(parts).hex()}
    return {"found": found, "after": None}


def search(site: Site, request: Json) -> Json:
    """A page of BUCKET/KEY from each directory. Pages are short, since calls to a host take turns."""
    with ThreadPoolExecutor(8) as pool:
        pages = pool.map(lambda directory: _page(site, request, directory), request["after"])
        return {"drives": dict(zip(request["after"], pages))}


def _versions(directory: bytes, name: str) -> list[Json] | None:
    stored = name[:-1] + _DIRECTORY_MARKER if name.endswith("/") else name
    try:
        path = b"/".join((directory, stored.encode(), _META))
        with open(
            path, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
        ) as file:
            return xl_meta.versions(file)
    except _GONE:
        return []


def inspect(site: Site, request: Json) -> Json:
    """For each directory, the versions that it holds of each name."""
    return {
        "drives": {
            directory: [_versions(os.fsencode(site.path(directory)), name) for name in request["names"]]
            for directory in request["directories"]
        }
    }
