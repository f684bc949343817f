"""A fresh lab for each trial."""

import contextlib
import fcntl
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from bench.running import ROOT, output

_SCRIPT = ROOT / "tests/lab/lab"
_PREFIX, _SUBNET = "bn", "10.77.8"
STATE = Path(f"/var/tmp/s3fleet-lab/state-{_PREFIX}")
BRIDGE = f"{_PREFIX}br0"
CONTROLLER = f"{_SUBNET}.1"


def names(count: int) -> list[str]:
    return [f"{_PREFIX}{number}" for number in range(1, count + 1)]


def name_range(count: int) -> str:
    """As MinIO writes it."""
    return f"{_PREFIX}{{1...{count}}}"


def power_off(host: str) -> None:
    """As the lab's controller, whose environment names the lab."""
    output([_SCRIPT, "kill", host])


@contextlib.contextmanager
def dropping_packets(host: str, count: int) -> Iterator[None]:
    others = [CONTROLLER, *(f"{_SUBNET}.{10 + n}" for n, name in enumerate(names(count), 1) if name != host)]

    def routes(verb: str) -> None:
        for address in others:
            output(["ip", "-n", host, "route", verb, "blackhole", address])

    routes("add")
    try:
        yield
    finally:
        routes("delete")


@contextlib.contextmanager
def hanging(host: str) -> Iterator[None]:
    """Its kernel still accepts connections, but none of its processes runs."""
    cgroup = Path((STATE / "cgroups").read_text().split()[0], f"lab-{host}")
    pids = [int(pid) for file in cgroup.rglob("cgroup.procs") for pid in file.read_text().split()]

    def send(which: signal.Signals) -> None:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, which)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


@contextlib.contextmanager
def fresh(hosts: int, drives: int) -> Iterator[list[str]]:
    """Yields the words that run a command as the lab's controller."""
    settings = {"PREFIX": _PREFIX, "SUBNET": _SUBNET, "STATE": STATE, "DISKS": drives}
    lab = ["env", *(f"LAB_{name}={value}" for name, value in settings.items()), str(_SCRIPT)]
    STATE.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{STATE}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # so whatever lab is found is a stale one
        output([*lab, "down"])
        shutil.rmtree(STATE, ignore_errors=True)
        try:
            output([*lab, "up", hosts])
            os.sync()  # or the first run pays for writing out the new disks
            yield [*lab, "exec"]
        finally:
            output([*lab, "down"])
