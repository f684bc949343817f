"""File operations that survive a power cut, whatever the umask."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .site import Json

READ_LIMIT = 8 * 1024 * 1024

Owner = tuple[int, int]  # user and group; a group of -1 means any
OURS = (os.geteuid(), -1)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path, mode: int = 0o755) -> None:
    """Creates the folder and its parents. One that exists is left as it is."""
    if path.is_dir():
        return
    make_folder(path.parent)
    path.mkdir(exist_ok=True)
    path.chmod(mode)
    sync_folder(path.parent)


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name.lstrip('.')}.new")


def _publish(draft: Path, path: Path) -> None:
    draft.replace(path)
    sync_folder(path.parent)


@contextmanager
def replacing(path: Path, mode: int, owner: Owner = OURS) -> Iterator[BinaryIO]:
    make_folder(path.parent)
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            yield stream
            stream.flush()
            os.fchown(stream.fileno(), *owner)
            os.fchmod(stream.fileno(), mode)
            os.fsync(stream.fileno())
        _publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def has_rights(path: Path, mode: int, owner: Owner = OURS) -> bool:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    return stat.S_IMODE(found.st_mode) == mode and found.st_uid == owner[0] and owner[1] in (-1, found.st_gid)


def write(path: Path, text: str, mode: int, owner: Owner = OURS) -> None:
    if has_rights(path, mode, owner) and read(path) == text:
        return
    with replacing(path, mode, owner) as stream:
        stream.write(text.encode())


def write_json(path: Path, value: Json, mode: int = 0o600) -> None:
    write(path, json.dumps(value, indent=1, sort_keys=True) + "\n", mode)


def links_to(path: Path, target: str) -> bool:
    return path.is_symlink() and os.readlink(path) == target


def link(path: Path, target: str) -> None:
    if links_to(path, target):
        return
    make_folder(path.parent)
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    _publish(draft, path)


def read(path: Path) -> str | None:
    """The text of a regular file. Tenants own some folders read here, so links are not followed."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return None
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with open(descriptor, "rb") as stream:
        return stream.read(READ_LIMIT).decode(errors="replace")


def read_json(path: Path) -> Json | None:
    try:
        value = json.loads(read(path) or "")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
    else:
        return
    sync_folder(path.parent)


def nearest(path: Path) -> Path:
    """The path, or the first of its parents that exists."""
    return next(place for place in (path, *path.parents) if place.exists())


def children(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else []


# A tenant's configuration: folders that it may enter but not change, and files that it owns,
# since MinIO opens them with O_NOATIME. Its sandbox keeps them read-only.


def write_for(tenant: Owner, path: Path, text: str) -> None:
    write(path, text, 0o400, tenant)


def is_file_for(tenant: Owner, path: Path) -> bool:
    return has_rights(path, 0o400, tenant)


def make_folder_for(tenant: Owner, path: Path) -> None:
    make_folder(path, 0o750)
    if not is_folder_for(tenant, path):
        os.chown(path, OURS[0], tenant[1])
        path.chmod(0o750)


def is_folder_for(tenant: Owner, path: Path) -> bool:
    return has_rights(path, 0o750, (OURS[0], tenant[1]))
