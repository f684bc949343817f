"""What is mounted, and what the host's own configuration says should be."""

from __future__ import annotations

import os
import re
from pathlib import Path

_UNIT_FOLDERS = ("/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system")


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


def is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


class Mounts:
    def __init__(self) -> None:
        table = {_unescape(row[4]): row for row in map(str.split, _lines(Path("/proc/self/mountinfo")))}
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
