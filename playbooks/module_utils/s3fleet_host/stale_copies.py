"""Takes a drive's outdated metadata of an object away, so that MinIO's heal writes it anew."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import lease, stored_keys
from .site import Json, Site
from .stored_keys import META


@contextmanager
def _folder(drive: bytes, path: bytes) -> Iterator[int]:
    """The tenant's user could have put a link to another's folder on the way."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstat(descriptor).st_uid != os.stat(drive).st_uid:
            raise FileNotFoundError(path)
        yield descriptor
    finally:
        os.close(descriptor)


def _each(site: Site, request: Json) -> Iterator[tuple[bytes, str, list[Json], int, str]]:
    """Copies wait in the server's temporary folder, which it empties itself should the controller die."""
    for directory, copies in request["drives"].items():
        drive = os.fsencode(site.path(directory))
        with _folder(drive, drive + b"/.minio.sys/tmp") as temporary:
            for name, seen in copies.items():
                yield drive, name, seen, temporary, f"s3fleet-{hashlib.sha256(name.encode()).hexdigest()}"


def set_aside(site: Site, request: Json) -> Json:
    """Only what is still as the controller saw it."""
    with lease.guarded(site, request):
        for drive, name, seen, temporary, aside in _each(site, request):
            with suppress(FileNotFoundError):
                os.unlink(aside, dir_fd=temporary)  # a killed run's
            with suppress(FileNotFoundError), _folder(drive, stored_keys.folder_of(drive, name)) as folder:
                if stored_keys.versions_of(drive, name) == seen:
                    os.rename(META, aside, src_dir_fd=folder, dst_dir_fd=temporary)
    return {}


def _has_only(versions: list[Json] | None, seen: list[Json]) -> bool:
    known = {(version["id"], version["modified"]) for version in seen}
    return all((version["id"], version["modified"]) in known for version in versions or ())


def settle(site: Site, request: Json) -> Json:
    """Deletes the copies that were set aside, or puts them back, unless a client has written since."""
    with lease.guarded(site, request):
        for drive, name, seen, temporary, aside in _each(site, request):
            # The heal may have written some of its versions, and failed at another.
            if name in request["put_back"] and _has_only(stored_keys.versions_of(drive, name), seen):
                with (
                    suppress(FileNotFoundError),
                    _folder(drive, stored_keys.folder_of(drive, name)) as folder,
                ):
                    os.rename(aside, META, src_dir_fd=temporary, dst_dir_fd=folder)
            with suppress(FileNotFoundError):
                os.unlink(aside, dir_fd=temporary)
    return {}
