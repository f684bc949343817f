"""Writes that a kill or a power cut leaves either done or not begun."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from orchestrator.model.errors import Failure, Refusal


def write_atomically(path: Path, data: bytes, mode: int) -> None:
    with writing(path), _staged(path, data, mode) as staged:
        os.replace(staged, path)
        _sync_folder(path.parent)


def create_atomically(path: Path, data: bytes, mode: int) -> bool:
    """Writes a file that must never be replaced. False means that it was there already."""
    with writing(path), _staged(path, data, mode) as staged:
        try:
            os.link(staged, path)  # unlike a rename, this fails when a rival was first
        except FileExistsError:
            return False
        _sync_folder(path.parent)
        return True


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's errors into a Failure that names the path."""
    try:
        yield
    except OSError as error:
        fix = "check the folder's permissions and free space"
        raise Failure.at(str(path), f"cannot be written: {error.strerror or error}", fix, "file") from error


@contextlib.contextmanager
def _staged(path: Path, data: bytes, mode: int) -> Iterator[Path]:
    _make_folder(path.parent)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".s3fleet-", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)  # or a power cut could lose the folder, synced file and all


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shared folders cannot sync
            raise
    finally:
        os.close(descriptor)


def require_folder(path: Path) -> None:
    """Refuses a path that is not a folder and could not be made one."""
    for place in (path, *path.parents):
        if os.path.lexists(place) and not os.path.isdir(place):
            problem = "it is not a folder"
            raise Refusal.at(str(place), problem, "move it away, or choose another folder", "usage")
