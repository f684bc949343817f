"""Facts about the machine itself."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .files import digest
from .site import HostProblem, Json
from .volume import SEARCH_PATH

_TCP_LISTEN = "0A"


def run(*argv: str, check: bool = True) -> str:
    done = subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={"PATH": SEARCH_PATH, "LC_ALL": "C.UTF-8"},
        check=False,
    )
    if check and done.returncode:
        raise HostProblem(
            f"{argv[0]} failed: {(done.stderr or done.stdout).strip()[-500:]}",
            "repair that on the host, then run the command again",
        )
    return done.stdout


def _text(path: str) -> str:
    return Path(path).read_text() if os.path.exists(path) else ""


def identity() -> str:
    """Differs between machines, cloned ones too, and after a reboot."""
    parts = map(_text, ("/etc/machine-id", "/proc/sys/kernel/random/boot_id"))
    return digest("".join(parts))[:16]


def lasting_identity(root: str) -> str:
    """The same until a reinstall. A local fleet's machine is its `root` folder."""
    parts = [root]
    for path in ("/etc/machine-id", "/sys/class/dmi/id/product_uuid"):  # clones differ only in the second
        with suppress(OSError):
            parts.append(Path(path).read_text().strip())
    return digest("\0".join(parts))[:16]


def listeners(process: Path) -> Iterator[tuple[int, str]]:
    """The port and inode of each listening socket in the network that a process sees."""
    for table in ("tcp", "tcp6"):
        for columns in map(str.split, _text(f"{process}/net/{table}").splitlines()[1:]):
            if len(columns) > 9 and columns[3] == _TCP_LISTEN:
                yield int(columns[1].rpartition(":")[2], 16), columns[9]


def listening_ports() -> list[int]:
    return sorted({port for port, _ in listeners(Path("/proc/self"))})


def started_at(pid: int) -> float | None:
    """Seconds from boot to the process's start; None unless it is alive."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] in "ZX" else int(fields[19]) / os.sysconf("SC_CLK_TCK")


def since_boot() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def facts() -> Json:
    memory = {
        line.split(":")[0]: int(line.split()[1]) * 1024
        for line in Path("/proc/meminfo").read_text().splitlines()
    }
    return {
        "machine": identity(),
        "cpu": os.uname().machine,
        "cores": os.cpu_count() or 1,
        "memory_total": memory["MemTotal"],
        "memory_available": memory.get("MemAvailable", memory["MemFree"]),
        "listening": listening_ports(),
        "has_systemd": Path("/run/systemd/system").is_dir(),
    }
