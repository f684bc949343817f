"""Readies MinIO's drives for a power cut, then becomes it: sync_renames.py DURABILITY DRIVE... -- COMMAND...

MinIO syncs a file's contents, but not the rename that commits or deletes an object. Each such rename
starts or ends in one of two folders, so `chattr +D` on those makes ext4 commit it before MinIO answers.
Any other drive is flushed twice a second, for the deletes that MINIO_FS_OSYNC leaves out.
"""

from __future__ import annotations

import fcntl
import os
import struct
import sys
import time

_GET_FLAGS, _SET_FLAGS = 0x80086601, 0x40086602
_DIRSYNC, _TOPDIR = 0x10000, 0x20000
_PAUSE_SECONDS = 0.4


def _set_flag(folder: str, wanted: bool) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        (flags,) = struct.unpack("I", fcntl.ioctl(descriptor, _GET_FLAGS, bytes(4)))
        if wanted != bool(flags & _DIRSYNC):
            # Btrfs takes +D and ignores it. It refuses +T, which ext4 takes.
            for step in (flags | _TOPDIR, flags ^ _DIRSYNC):
                fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("I", step))
    finally:
        os.close(descriptor)


def flag_drive(drive: str, wanted: bool) -> bool:
    """Whether the drive obeyed. Folders made later inherit the flag."""
    top = os.path.join(drive, ".minio.sys")
    try:
        if not os.path.isdir(top):
            os.mkdir(top)
        for name in ("tmp", "multipart"):
            for folder, _, _ in os.walk(os.path.join(top, name)):
                _set_flag(folder, wanted)
        _set_flag(top, wanted)
    except OSError:
        return False
    return True


def _keep_flushing(drives: list[str], server: int) -> None:
    import ctypes
    import threading

    syncfs = ctypes.CDLL(None).syncfs

    def flush(drive: str) -> None:
        while True:
            time.sleep(_PAUSE_SECONDS)
            try:  # opened each time, so that it can be unmounted or replaced
                descriptor = os.open(drive, os.O_RDONLY)
            except OSError:
                continue
            syncfs(descriptor)
            os.close(descriptor)

    for drive in drives:  # a thread each, so that one that hangs holds up no other
        threading.Thread(target=flush, args=(drive,), daemon=True).start()
    while os.getppid() == server:
        time.sleep(_PAUSE_SECONDS)


def main(durability: str, *words: str) -> None:
    drives, command = words[: words.index("--")], words[words.index("--") + 1 :]
    strict, server = durability == "strict", os.getpid()
    unflagged = [drive for drive in drives if not flag_drive(drive, strict)]
    if strict and unflagged and os.fork() == 0:
        try:
            _keep_flushing(unflagged, server)
        finally:
            os._exit(0)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
