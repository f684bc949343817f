"""Keeps two runs from one folder from overwriting each other's lock file and secrets."""

import fcntl
import os
import pwd
import socket
import struct
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from orchestrator.model.errors import Busy

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_PIDS = 2**22  # Linux has no more
_QUEUES, _MILLISECONDS = 2**62, 2**40  # where the queues' bytes begin, and how many each has


def _holder(pid: int) -> str:
    with suppress(OSError, KeyError):
        user = pwd.getpwuid(os.stat(f"/proc/{pid}").st_uid).pw_name
        return f"{user}@{socket.gethostname()} (pid {pid})"
    return "another run"


def _mark_and_look(folder: int, own: int, start: int, length: int) -> int | None:
    """Marks one byte of the folder, and returns one in the range that another run has marked."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(folder, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, own, 1, 0))
            look = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, length, 0)
            kind, _, found, *_ = _FLOCK.unpack(fcntl.fcntl(folder, fcntl.F_OFD_GETLK, look))
            return None if kind == fcntl.F_UNLCK else int(found)
    return None


def _rival_for_name(folder: int, name: str) -> str | None:
    """Locks the name, which outlasts a file that an editor or git replaces.

    Each name has a range of the folder's bytes, and each run marks its own pid's byte there. A folder
    takes only shared locks, so a run marks first and looks afterwards: of two, at least one sees the other.
    """
    start = zlib.crc32(os.fsencode(name)) * _PIDS
    found = _mark_and_look(folder, start + os.getpid(), start, _PIDS)
    return None if found is None else _holder(found - start)


def _rival_for_file(file: int) -> str | None:
    """For other systems, and for runs on other machines that share the folder."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "another run"
    except OSError:
        pass  # some network filesystems cannot lock; the hosts' leases still hold
    return None


@contextmanager
def sole_run(spec: Path) -> Iterator[None]:
    """Writes nothing, and the kernel frees the locks however the run ends."""
    with ExitStack() as stack:
        stack.callback(os.close, folder := os.open(spec.parent, os.O_RDONLY))
        rival = _rival_for_name(folder, spec.stem)
        if not rival and spec.exists():  # one that was given as data has no file
            rival = _rival_for_file(stack.enter_context(spec.open("rb")).fileno())
        if rival:
            problem = f"{rival} holds the lease on this fleet"
            raise Busy.at(spec.name, problem, "wait for that run to end, then try again", "busy")
        yield


@contextmanager
def place_in_queue(spec: Path) -> Iterator[Callable[[], bool]]:
    """Yields whether every run that began to wait sooner has gone. Each marks the byte of its arrival."""
    start = _QUEUES + zlib.crc32(os.fsencode(spec.stem)) % 2**21 * _MILLISECONDS
    arrival = 1 + time.monotonic_ns() // 10**6
    folder = os.open(spec.parent, os.O_RDONLY)
    try:
        yield lambda: _mark_and_look(folder, start + arrival, start, arrival) is None
    finally:
        os.close(folder)
