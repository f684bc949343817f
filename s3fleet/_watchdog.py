"""Runs a function in a child, and leaves none of its processes or files behind. Needs Linux."""

import ctypes
import os
import shutil
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}


def watch(work: Callable[[Path], None], parent: int) -> None:
    """`work` gets a temporary folder. All ends when it returns, when `parent` dies, or on SIGTERM."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    # Servers detach themselves, and this makes them our children instead of init's.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder = os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(prefix="s3fleet-pytest-")
    if not (worker := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        work(Path(folder))
        return
    # A pipe would not tell of the parent's death while a process that a test forked still held it.
    while os.getppid() == parent and (ended := os.waitpid(-1, os.WNOHANG)[0]) != worker:
        received = None if ended else signal.sigtimedwait(_SIGNALS, 0.2)
        if received and received.si_signo != signal.SIGCHLD:
            break
    while children := _children():  # each one's own children become ours as it dies
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
    shutil.rmtree(folder, ignore_errors=True)


def _children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if int(Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found
