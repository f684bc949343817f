"""How much a drive may still take. The numbers come from the front's settings."""

from __future__ import annotations

import os
from typing import NamedTuple

from .request import Refused

_FASTEST_FILL = 2 << 30  # bytes a second


def no_room() -> Refused:
    """Not MinIO's own code, which tells a caller that it was authorised."""
    return Refused("InsufficientStorage", "The drives have no room for this upload. Delete objects first.")


def trusted_for(room: float, at_most: float) -> float:
    """The seconds for which a measurement holds: the less room, the fewer."""
    return min(at_most, room / _FASTEST_FILL)


class Drive(NamedTuple):
    total: int
    free: int
    inodes: int | None  # None where the filesystem has no limit


def measure(path: str) -> Drive | None:
    try:
        found = os.statvfs(path)
    except OSError:
        return None  # the engine notices a failed drive itself
    inodes = found.f_favail if found.f_files else None
    size = found.f_frsize
    return Drive(found.f_blocks * size, found.f_bavail * size, inodes) if found.f_blocks else None


class Reserve(NamedTuple):
    share: float
    least_bytes: int
    inodes: int

    def _above(self, drive: Drive, part: float) -> float:
        if drive.inodes is not None and drive.inodes < self.inodes * part:
            return 0
        return max(0, drive.free - max(drive.total * self.share, self.least_bytes) * part)

    def is_full(self, drive: Drive) -> bool:
        return not self._above(drive, 1)

    def room(self, drive: Drive) -> float:
        """The last uploads may take half the reserve, so an ordinary one fails only on a full drive."""
        return self._above(drive, 1 / 2)

    def ran_out(self, drive: Drive) -> bool:
        """Whether a write may have failed. Filesystems give up a little before the last byte."""
        return drive.free < self.least_bytes / 4 or (drive.inodes is not None and drive.inodes < 64)
