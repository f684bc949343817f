"""Which tenant, of any fleet, takes the most of a filesystem."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from . import claims
from .mounts import Mounts
from .site import Json, Site
from .volume import Volume

_COUNTING_SECONDS = 5
_FILES_A_TURN = 500


def _sizes(folders: list[str]) -> Iterator[int]:
    while folders:
        # Servers add and delete files meanwhile.
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    yield entry.stat(follow_symlinks=False).st_blocks * 512


def _largest(folders: dict[tuple[str, str], list[str]], deadline: float) -> Json:
    """Counts all by turns, since a drive with millions of files cannot be counted to the end."""
    counting = {owner: _sizes(paths) for owner, paths in folders.items()}
    totals = dict.fromkeys(folders, 0)
    while counting:
        for owner, sizes in list(counting.items()):
            counted = list(islice(sizes, _FILES_A_TURN))
            totals[owner] += sum(counted)
            if len(counted) < _FILES_A_TURN:
                del counting[owner]
        if time.monotonic() > deadline:
            break
    fleet, tenant = max(totals, key=totals.__getitem__)
    return {"fleet": fleet, "tenant": tenant, "bytes": totals[fleet, tenant], "complete": not counting}


def _taking_room(directory: str) -> str:
    volume = Volume(directory)
    return str(volume.folder) if volume.current else directory


def largest_tenants(site: Site, request: Json) -> Json:
    mounts = Mounts()
    by_device: dict[str, dict[tuple[str, str], list[str]]] = {}
    for claim in claims.held(site):
        for path in claim["real_paths"]:
            if (device := mounts.devices[mounts.holding(path)]) in request["devices"]:
                owner = claim["fleet"], claim["tenant"]
                by_device.setdefault(device, {}).setdefault(owner, []).append(_taking_room(path))
    return {
        "devices": {
            device: _largest(folders, time.monotonic() + _COUNTING_SECONDS / len(by_device))
            for device, folders in by_device.items()
        }
    }
