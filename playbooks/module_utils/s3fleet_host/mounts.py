"""What is mounted, what the host's configuration says should be, and whether it commits renames."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import struct
from contextlib import suppress
from pathlib import Path

from . import files
from .volume import INSIDE

_GET_FLAGS, _SET_FLAGS = 0x80086601, 0x40086602
_DIRSYNC, _TOPDIR = 0x10000, 0x20000
_UNIT_FOLDERS = ("/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system")


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


def is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


class Mounts:
    def __init__(self) -> None:
        rows = map(str.split, _lines(Path("/proc/self/mountinfo")))
        # Without volumes: a directory that is in one counts as lying on the drive that holds its file.
        table = {_unescape(row[4]): row for row in rows if row[3] != f"/{INSIDE}"}
        # Mount point -> device. The table's numbers, unlike stat's, are one per btrfs filesystem.
        self.devices = {point: row[2] for point, row in table.items()}
        self.filesystems = {
            point: (row[row.index("-") + 1], row[-1].split(",")) for point, row in table.items()
        }
        self.devices.setdefault("/", "root")
        listed = [
            _unescape(columns[1])
            for columns in map(str.split, _lines(Path("/etc/fstab")))
            if len(columns) > 1 and not columns[0].startswith("#")
        ]
        listed += [
            line.partition("=")[2].strip()
            for folder in _UNIT_FOLDERS
            for unit in Path(folder).glob("*.mount")
            for line in _lines(unit)
            if re.match(r"\s*Where\s*=", line)
        ]
        self.expected = {os.path.realpath(point) for point in listed if point.startswith("/")}

    def holding(self, real_path: str) -> str:
        return max((point for point in self.devices if is_within(real_path, point)), key=len)

    def missing(self, real_path: str, recorded: str | None) -> str | None:
        """A mount point above the path that is expected and not mounted."""
        holding = self.holding(real_path)
        expected = {*self.expected, recorded or "/"}
        absent = (point for point in expected if is_within(real_path, point) and len(point) > len(holding))
        return max(absent, key=len, default=None)

    def beneath(self, real_path: str) -> list[str]:
        return [point for point in self.devices if point != real_path and is_within(point, real_path)]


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
    """Whether a rename can be committed before the call returns, which MinIO's durability rests on.

    None if that cannot be tried now. The filesystem's name would not tell, as with an overlay.
    """
    kind, options = mounts.filesystems.get(mounts.holding(str(path)), ("", []))
    if kind == "xfs" and {"dirsync", "wsync"} & set(options):
        return True
    try:
        return _takes_flag(files.nearest(path / ".minio.sys"))
    except OSError as error:
        return False if error.errno in (errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL) else None
