"""Facts about the machine itself."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path

from .files import digest
from .site import HostProblem, Json

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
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


def listening_ports() -> list[int]:
    ports = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        for line in _text(table).splitlines()[1:]:
            columns = line.split()
            if len(columns) > 3 and columns[3] == _TCP_LISTEN:
                ports.add(int(columns[1].rpartition(":")[2], 16))
    return sorted(ports)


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
        "has_haproxy": os.access("/usr/sbin/haproxy", os.X_OK),
    }
