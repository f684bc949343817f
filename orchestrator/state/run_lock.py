"""Keeps two runs from one folder from overwriting each other's lock file and secrets."""

import fcntl
import os
import pwd
import socket
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from orchestrator.model.errors import Refusal

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_PIDS = 2**22  # Linux has no more


def _holder(pid: int) -> str:
    with suppress(OSError, KeyError):
        user = pwd.getpwuid(os.stat(f"/proc/{pid}").st_uid).pw_name
        return f"{user}@{socket.gethostname()} (pid {pid})"
    return "another run"


def _rival_for_name(folder: int, name: str) -> str | None:
    """Locks the name, which outlasts a file that an editor or git replaces.

    Each name has a range of the folder's bytes, and each run marks its own pid's byte there. A folder
    takes only shared locks, so a run marks first and looks afterwards: of two, at least one sees the other.
    """
    if sys.platform == "linux":
        start = zlib.crc32(os.fsencode(name)) * _PIDS
        with suppress(OSError):
            mark = _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, start + os.getpid(), 1, 0)
            fcntl.fcntl(folder, fcntl.F_OFD_SETLK, mark)
            look = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, _PIDS, 0)
            kind, _, found, *_ = _FLOCK.unpack(fcntl.fcntl(folder, fcntl.F_OFD_GETLK, look))
            return None if kind == fcntl.F_UNLCK else _holder(found - start)
    return None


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
            raise Refusal.at(spec.name, problem, "wait for that run to end, then try again", "busy")
        yield
