"""What planning needs to know of volumes, and of a host's fitness for them. Only reads."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from . import files, formats
from .site import MARK, Json, Service, Site
from .systemd import Systemd
from .volume import SEARCH_PATH, Volume

BYTES_A_FILE = 8192  # a volume has an inode for each, so a file counts as at least that much
_PROGRAMS = ("losetup", "mkfs.ext4", "e2fsck", "resize2fs")
_CAP_SYS_RESOURCE = 1 << 24  # the kernel asks for it to grow a mounted filesystem


class Setup:
    """A tenant's unit that opens its volumes, with that unit's program and key."""

    def __init__(self, site: Site, tenant: str) -> None:
        self.service = Service(site, tenant, "volumes")
        self.folder = self.service.folder
        self.key, self.program = self.folder / "key", self.folder / "volume.py"

    @property
    def key_id(self) -> str:
        return files.digest(files.read(self.key) or "")[:16] if files.has_rights(self.key, 0o600) else ""

    def digest(self, state: Json) -> str:
        """Empty unless the unit runs, and would at boot."""
        texts = (files.read(Systemd().unit_file(self.service)), files.read(self.program), self.key_id)
        return (
            files.digest("".join(text or "" for text in texts)) if state["pid"] and state["enabled"] else ""
        )


def setups(site: Site, tenants: list[str]) -> dict[str, str]:
    found = [setup for name in tenants if (setup := Setup(site, name)).folder.is_dir()]
    states = Systemd().states([setup.service for setup in found])
    return {setup.service.tenant: setup.digest(states[setup.service]) for setup in found}


def support() -> Json:
    rights = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    lacks = [name for name in _PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]
    features = Path("/sys/fs/ext4/features")  # absent until the module is loaded
    kernel = [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]]
    return {
        "lacks": lacks + ["/dev/loop-control"] * (not os.path.exists("/dev/loop-control")),
        "encrypts": kernel >= [5, 4] and ((features / "encryption").exists() or not features.exists()),
        "grows_online": bool(rights and int(rights[1], 16) & _CAP_SYS_RESOURCE),
    }


def _used_bytes(space: os.statvfs_result) -> int:
    return max(
        (space.f_blocks - space.f_bfree) * space.f_frsize, (space.f_files - space.f_ffree) * BYTES_A_FILE
    )


def inspect(volume: Volume, mark: Json) -> Json:
    """`mark` is that of its folder."""
    image, drive = volume.current, os.statvfs(volume.folder)
    noted = formats.read(volume.folder / MARK) or {}
    found, is_open = image.stat() if image else None, bool(image) and volume.is_open
    inside = os.statvfs(volume.directory) if is_open else None
    unfinished = volume.new.stat().st_blocks * 512 if volume.new != image and volume.new.exists() else 0
    return {
        "mark": mark,
        # A kill can leave the file larger than its filesystem, or a replaced one not noted yet.
        "bytes": min(found.st_size, noted.get("bytes") or found.st_size) if found else 0,
        "reserved_bytes": found.st_blocks * 512 if found else 0,
        "used_bytes": _used_bytes(inside) if inside else 0,
        "key_id": noted.get("key_id", ""),
        "is_open": is_open,
        "grows_online": noted.get("grows_online", True),
        "untidy": bool(unfinished) or volume.old.exists(),
        "drive_free_bytes": drive.f_bavail * drive.f_frsize + unfinished,
        "drive_total_bytes": drive.f_blocks * drive.f_frsize,
    }
