"""Child processes that never outlive the launcher."""

from __future__ import annotations

import ctypes
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

Child = subprocess.Popen[bytes]
STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
RESTART = threading.Event()  # any thread may set it, to have the server and its front start anew
_PR_SET_PDEATHSIG = 1


def start(command: Sequence[str], **options: Any) -> Child:
    """Call it from the main thread, since the kernel ties a child to the thread that made it."""
    prctl = ctypes.CDLL(None).prctl

    def follow_the_launcher() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    return subprocess.Popen(command, preexec_fn=follow_the_launcher, **options)  # noqa: PLW1509 - it takes no lock


def await_exit(child: Child, seconds: float) -> None:
    try:
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def is_starting(child: Child) -> bool:
    """False once it has exited, or the service has been told to stop."""
    return child.poll() is None and not signal.sigpending() & STOP_SIGNALS


def image(child: Child) -> bytes | None:
    """Differs after each exec, since it holds random addresses. None once the child has exited."""
    with suppress(OSError):
        return (child.poll() is None and Path(f"/proc/{child.pid}/auxv").read_bytes()) or None
    return None
