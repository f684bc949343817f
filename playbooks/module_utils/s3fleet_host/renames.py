"""Whether a drive can commit a rename before the call returns, which MinIO's durability rests on."""

from __future__ import annotations

import errno
import fcntl
import os
import struct
from contextlib import suppress
from pathlib import Path

from . import files
from .mounts import Mounts

_GET_FLAGS, _SET_FLAGS = 0x80086601, 0x40086602
_DIRSYNC, _TOPDIR = 0x10000, 0x20000


def _takes_flag(folder: Path) -> bool:
    """Tries `chattr +D` and takes it back. Btrfs would take that alone and ignore it, but refuses +T."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        before = fcntl.ioctl(descriptor, _GET_FLAGS, bytes(4))
        (flags,) = struct.unpack("I", before)
        if folder.name == ".minio.sys" and flags & _DIRSYNC:
            return True  # the last start has tried it
        fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("I", flags | _DIRSYNC | _TOPDIR))
        (after,) = struct.unpack("I", fcntl.ioctl(descriptor, _GET_FLAGS, bytes(4)))
        with suppress(OSError):
            fcntl.ioctl(descriptor, _SET_FLAGS, before)
        return bool(after & _DIRSYNC)
    finally:
        os.close(descriptor)


def can_be_synced(path: Path, mounts: Mounts) -> bool | None:
    """None if that cannot be tried now. The filesystem's name would not tell, as with an overlay."""
    kind, options = mounts.filesystems.get(mounts.holding(str(path)), ("", []))
    if kind == "xfs" and {"dirsync", "wsync"} & set(options):
        return True
    try:
        return _takes_flag(files.nearest(path / ".minio.sys"))
    except OSError as error:
        return False if error.errno in (errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL) else None
