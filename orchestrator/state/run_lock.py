"""Keeps two runs from one folder from overwriting each other's lock file and secrets."""

import fcntl
import os
import pwd
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.model.errors import Problem, Refusal


def _holder(inode: int) -> str:
    with suppress(OSError, KeyError):
        for line in Path("/proc/locks").read_text().splitlines():
            fields = line.split()
            if fields[1] == "FLOCK" and fields[5].endswith(f":{inode}"):
                user = pwd.getpwuid(os.stat(f"/proc/{fields[4]}").st_uid).pw_name
                return f"{user}@{socket.gethostname()} (pid {fields[4]})"
    return "another run"


@contextmanager
def sole_run(spec: Path) -> Iterator[None]:
    """Locks the spec itself: that writes nothing, and the kernel frees it however the run ends."""
    with spec.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            problem = f"{_holder(os.fstat(stream.fileno()).st_ino)} holds the lease on this fleet"
            raise Refusal(Problem(spec.name, problem, "wait for that run to end, then try again")) from None
        except OSError:
            pass  # some network filesystems cannot lock; the hosts' leases still hold
        yield
