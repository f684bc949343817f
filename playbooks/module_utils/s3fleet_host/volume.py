"""A volume: an ext4 filesystem in a preallocated file, mounted where a data directory would be.

The volume of DIRECTORY lives in the folder DIRECTORY.volume, as `image`. While it is being replaced, that
folder also has `image.new` and then `old`. Only the image's one folder is mounted, since the top of an ext4
filesystem cannot be encrypted.

Hosts also keep this file as a program for their boot, so it imports nothing of the package:

    volume.py open KEY_FILE DIRECTORY...
    volume.py keep DIRECTORY...
"""

from __future__ import annotations

import errno
import fcntl
import hashlib
import os
import stat
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

INSIDE = "s3fleet-data"
# The file reads as zeros, and the kernel would clear inode tables by punching holes in it.
_OPTIONS = "loop,nodev,nosuid,noexec,noatime,noinit_itable,errors=remount-ro,X-fstrim.notrim"
_ADD_KEY, _SET_POLICY, _GET_POLICY = 0xC0506617, 0x800C6613, 0xC0096616
_ADD_LOOP, _REMOVE_LOOP = 0x4C80, 0x4C81
_AES_256_POLICY = bytes((2, 1, 4, 3, 0, 0, 0, 0))  # version 2: XTS for contents, CTS for padded names
_CHUNK = 8 << 20
_PATIENCE = 10  # seconds
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class VolumeError(Exception):
    pass


def run(*argv: str | Path, worst: int = 0, seconds: int | None = None) -> str:
    env = {"PATH": SEARCH_PATH, "LC_ALL": "C.UTF-8"}
    try:
        done = subprocess.run(
            argv, input="", capture_output=True, errors="replace", env=env, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise VolumeError(f"{argv[0]} did not finish in {seconds} s") from None
    if not 0 <= done.returncode <= worst:
        raise VolumeError(f"{argv[0]} failed: {' '.join((done.stderr or done.stdout).split())[-400:]}")
    return done.stdout


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def move(source: Path, target: Path) -> None:
    source.rename(target)
    for folder in {source.parent, target.parent}:
        with opened(folder) as descriptor:
            os.fsync(descriptor)


def reserve(image: Path) -> None:
    """Takes back the blocks that a trim gave away. In pieces: XFS wants a whole range free, held or not."""
    with opened(image, os.O_RDWR) as descriptor:
        found = os.fstat(descriptor)
        for start in range(0, found.st_size if found.st_blocks * 512 < found.st_size else 0, _CHUNK):
            os.posix_fallocate(descriptor, start, min(_CHUNK, found.st_size - start))


def loop_devices(image: Path) -> list[str]:
    return run("losetup", "--noheadings", "--output", "NAME", "--associated", image).split()


def _trim_limit(device: str) -> Path:
    return Path("/sys/block", os.path.basename(device), "queue/discard_max_bytes")


def _forbid_trims(image: Path) -> None:
    """A trim would punch holes in the file."""
    for device in loop_devices(image):
        with suppress(OSError):  # as in a container; `keep` makes up for that
            _trim_limit(device).write_text("0")


def _restore_trims(device: str) -> None:
    """Linux keeps them off for the next user, and may refuse any other limit. So the device is made anew."""
    with suppress(OSError):  # it refuses that for a device that is in use again
        if _trim_limit(device).read_text().strip() == "0":
            with opened(Path("/dev/loop-control")) as control:
                for request in (_REMOVE_LOOP, _ADD_LOOP):
                    fcntl.ioctl(control, request, int(device.rpartition("loop")[2]))


def _add_key(top: Path, key: str) -> bytes:
    """Returns the kernel's name for it. It is forgotten when the filesystem is unmounted."""
    raw = hashlib.sha512(key.encode()).digest()
    request = bytearray(struct.pack("II32sI36x", 2, 0, b"", len(raw)) + raw)
    with opened(top) as descriptor:
        fcntl.ioctl(descriptor, _ADD_KEY, request)
    return bytes(request[8:24])


def encrypt(folder: Path, key: str) -> None:
    """An empty folder, and so all that is put in it."""
    with opened(folder) as descriptor:
        fcntl.ioctl(descriptor, _SET_POLICY, _AES_256_POLICY + _add_key(folder.parent, key))


def _unlock(folder: Path, key_file: Path) -> None:
    reply = bytearray(struct.pack("Q24x", 24))
    try:
        with opened(folder) as descriptor:
            fcntl.ioctl(descriptor, _GET_POLICY, reply)
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.EOPNOTSUPP, errno.ENOTTY):
            return
        raise
    if not key_file.is_file():
        raise VolumeError(f"it is encrypted, and {key_file} is missing")
    if _add_key(folder.parent, key_file.read_text()) != reply[16:32]:
        raise VolumeError(f"it is encrypted with another key than the one in {key_file}")


class Volume:
    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(os.path.realpath(directory))
        self.folder = Path(f"{self.directory}.volume")
        self.image, self.new, self.old = (self.folder / name for name in ("image", "image.new", "old"))

    @property
    def current(self) -> Path | None:
        """Setting the old data aside is what puts a new image in force."""
        if self.image.is_file():
            return self.image
        return self.new if self.old.exists() and self.new.is_file() else None

    @property
    def shared_folder(self) -> Path | None:
        """One above the image in which another user could swap it, though root checks and mounts it."""
        for folder in (self.folder, *self.folder.parents):
            with suppress(FileNotFoundError):
                found = folder.lstat()
                if found.st_uid or (found.st_mode & 0o022 and not found.st_mode & stat.S_ISVTX):
                    return folder
        return None

    @property
    def is_open(self) -> bool:
        return os.path.ismount(self.directory)

    @contextmanager
    def mounted(self, image: Path) -> Iterator[Path]:
        """Yields the folder that holds the data."""
        point = self.folder / "mounted"
        point.mkdir(exist_ok=True)
        if os.path.ismount(point):  # left by a kill
            run("umount", point)
        run("mount", "-t", "ext4", "-o", _OPTIONS, image, point)
        try:
            yield point / INSIDE
        finally:
            run("umount", point)
            point.rmdir()  # which also ends copies of the mount in other namespaces

    def open(self, key_file: Path) -> None:
        """If it fails, the directory is gone, so that no server can start on it."""
        if self.current and self.shared_folder == self.folder:
            raise VolumeError(f"{self.folder} is not root's own")
        if self.current == self.new:
            move(self.new, self.image)
        if self.is_open or not self.current:
            return
        if self.directory.exists():
            if any(self.directory.iterdir()):
                raise VolumeError(f"{self.directory} holds files that it would hide")
            self.directory.rmdir()
        if not loop_devices(self.image):  # otherwise it is still mounted, where a process holds it
            run("e2fsck", "-p", self.image, worst=3)
        with suppress(OSError):  # a full drive must not keep the data from being read
            reserve(self.image)
        with self.mounted(self.image) as data:
            _forbid_trims(self.image)
            _unlock(data, key_file)
            self.directory.mkdir(0o700)
            run("mount", "--bind", data, self.directory)

    def close(self) -> None:
        """Returns once the kernel has let go of the image."""
        deadline, images = time.monotonic() + _PATIENCE, [self.image] if self.image.is_file() else []
        devices = [device for image in images for device in loop_devices(image)]
        while True:
            try:
                for point in filter(os.path.ismount, (self.folder / "mounted", self.directory)):
                    run("umount", point)
                    point.rmdir()
                if any(map(loop_devices, images)):
                    raise VolumeError("a process still has it mounted")
                break
            except VolumeError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        for device in devices:
            _restore_trims(device)


def _open_each(key_file: str, *directories: str) -> None:
    """One drive's fault must not keep the others closed."""
    for directory in directories:
        try:
            Volume(directory).open(Path(key_file))
        except (VolumeError, OSError) as error:
            print(f"s3fleet: the volume of {directory} stays closed: {error}", file=sys.stderr)


def _keep(*directories: str) -> None:
    while True:
        for directory in directories:
            with suppress(OSError):  # `status` reports what is not reserved
                reserve(Volume(directory).image)
        time.sleep(1)


if __name__ == "__main__":
    (_open_each if sys.argv[1] == "open" else _keep)(*sys.argv[2:])
