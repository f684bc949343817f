"""Puts the lab's controller at a distance from the hosts, which stay close to each other.

Not every kernel has netem, so the controller's address moves to a TAP device, and a thread hands its
frames to the bridge late.
"""

import fcntl
import os
import select
import socket
import statistics
import struct
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence

from bench import lab

_TUNSETIFF, _TUNSETOFFLOAD = 0x400454CA, 0x400454D0
_IFF_TAP, _IFF_NO_PI, _IFF_VNET_HDR = 0x2, 0x1000, 0x4000
_TUN_F_CSUM, _TUN_F_TSO4 = 0x1, 0x2


def _tap(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(
        device, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TAP | _IFF_NO_PI | _IFF_VNET_HDR)
    )
    # Frames of 64 kB rather than 1.5 kB, so that relaying a binary takes little of the CPU being measured.
    fcntl.ioctl(device, _TUNSETOFFLOAD, _TUN_F_CSUM | _TUN_F_TSO4)
    return device


def _relay(near: int, far: int, seconds: float) -> None:
    waiting: deque[tuple[float, int, bytes]] = deque()
    while True:
        patience = max(0.0, waiting[0][0] - time.monotonic()) if waiting else None
        for source in select.select([near, far], [], [], patience)[0]:
            waiting.append(
                (time.monotonic() + seconds, far if source == near else near, os.read(source, 70_000))
            )
        while waiting and waiting[0][0] <= time.monotonic():
            os.write(*waiting.popleft()[1:])


def add(milliseconds: int) -> None:
    """Adds this to each round trip, for as long as this process lives. Call it as the controller."""
    near, far = _tap("near"), _tap("far")
    steps = f"""
        address delete {lab.CONTROLLER}/24 dev {lab.BRIDGE}
        link set {lab.BRIDGE} arp off
        link set far master {lab.BRIDGE} txqueuelen 10000 up
        link set near txqueuelen 10000 up
        address add {lab.CONTROLLER}/24 dev near
    """
    subprocess.run(["ip", "-batch", "-"], input=steps, text=True, check=True)
    threading.Thread(target=_relay, args=(near, far, milliseconds / 2000), daemon=True).start()


def round_trips(hosts: Sequence[str]) -> list[float]:
    """For each host, the median milliseconds of three TCP handshakes."""

    def handshake(host: str) -> float:
        began = time.perf_counter()
        with socket.create_connection((host, 22), timeout=10):
            return (time.perf_counter() - began) * 1000

    return [statistics.median(handshake(host) for _ in range(3)) for host in hosts]
