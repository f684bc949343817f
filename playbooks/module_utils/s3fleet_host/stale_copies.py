"""Removes one drive's outdated metadata of an object, so that MinIO's heal writes it anew."""

from __future__ import annotations

import os
from contextlib import suppress

from . import lease, stored_keys
from .site import Json, Site


def discard(site: Site, request: Json) -> Json:
    """Only what is still as the controller saw it."""
    with lease.guarded(site, request):
        for directory, copies in request["drives"].items():
            drive = os.fsencode(site.path(directory))
            for name, seen in copies.items():
                with suppress(FileNotFoundError):
                    folder = os.open(stored_keys.folder_of(drive, name), os.O_RDONLY | os.O_DIRECTORY)
                    try:
                        # The tenant's user could have put a link to another's object on the way.
                        is_own = os.fstat(folder).st_uid == os.stat(drive).st_uid
                        if is_own and stored_keys.versions_of(drive, name) == seen:
                            os.unlink(stored_keys.META, dir_fd=folder)
                    finally:
                        os.close(folder)
    return {}
