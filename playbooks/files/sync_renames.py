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
from contextlib import suppress

_GET_FLAGS, _SET_FLAGS = 0x80086601, 0x40086602
_DIRSYNC, _TOPDIR = 0x10000, 0x20000
_TOP = ".minio.sys"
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


def _flag_all(drive: str, wanted: bool) -> None:
    """With those of uploads that are under way. Folders made later inherit the flag."""
    top = os.path.join(drive, _TOP)
    with suppress(OSError):
        if not os.path.isdir(top):
            os.mkdir(top)
        _set_flag(top, wanted)
        for name in ("tmp", "multipart"):
            for folder, _, _ in os.walk(os.path.join(top, name)):
                _set_flag(folder, wanted)


def _secure(drive: str) -> None:
    """Sets the flag again, since MinIO reformats a wiped drive as it runs, or else flushes the drive."""
    try:
        for name in ("", "tmp", "tmp/.trash", "multipart"):
            with suppress(FileNotFoundError):
                _set_flag(os.path.join(drive, _TOP, name), True)
    except OSError:
        import ctypes

        with suppress(OSError):  # opened each time, so that it can be unmounted
            descriptor = os.open(drive, os.O_RDONLY)
            ctypes.CDLL(None).syncfs(descriptor)
            os.close(descriptor)


def _watch(drives: tuple[str, ...], lifeline: int) -> None:
    """Until the server has ended, and once more after that."""
    import select
    import signal
    import threading

    def watch(drive: str) -> None:
        ended = False
        while not ended:
            ended = bool(select.select([lifeline], [], [], _PAUSE_SECONDS)[0])
            _secure(drive)

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A thread each, so that a drive that hangs holds up no other.
    threads = [threading.Thread(target=watch, args=(drive,)) for drive in drives]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def main(durability: str, *words: str) -> None:
    drives, command = words[: words.index("--")], words[words.index("--") + 1 :]
    for drive in drives:
        _flag_all(drive, durability == "strict")
    if durability == "strict":
        lifeline, held_by_server = os.pipe()
        if os.fork() == 0:
            os.close(held_by_server)
            _watch(drives, lifeline)
            sys.exit()
        os.set_inheritable(held_by_server, True)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
