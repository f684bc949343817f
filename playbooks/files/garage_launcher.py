"""Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.

Garage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once
Garage can serve them, and lets them finish before Garage stops.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

FOLDER = Path(os.path.realpath(__file__)).parent
_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503
_FINISH_SECONDS = 30
_STOP_SECONDS = 20
_PR_SET_PDEATHSIG = 1
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}


def keep(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() == content:
        return
    draft = path.with_name(f"{path.name}.new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
        os.fsync(stream.fileno())
    draft.replace(path)


def prepare(node: dict[str, Any]) -> None:
    """The start guard has seen that each directory that exists is this tenant's."""
    drives = [Path(path) for path in node["drives"]]
    if missing := [str(drive) for drive in drives if not drive.is_dir()]:
        sys.exit(f"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing")
    meta = drives[0] / "meta"
    meta.mkdir(0o700, exist_ok=True)
    lost = [f"{drive}/data" for drive in drives if not (drive / "data/garage-marker").exists()]
    lost = lost if (meta / "data_layout").exists() else []
    if (meta / "cluster_layout").exists() and not (meta / "db.sqlite").exists():
        lost.append(f"{meta}/db.sqlite")
    if lost and not (FOLDER.parents[1] / "may-start-empty").exists():
        sys.exit(f"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not")
    if lost:
        (meta / "data_layout").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one
    key = bytes.fromhex(os.environ.pop("S3FLEET_NODE_KEY"))
    keep(meta / "node_key", key)
    keep(meta / "node_key.pub", key[32:])
    keep(meta / "deployment.json", json.dumps({"id": node["deployment"]}).encode())


def start(*command: str) -> subprocess.Popen[bytes]:
    libc = ctypes.CDLL(None)

    def follow_the_launcher() -> None:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads


def health() -> bytes | None:
    try:
        with socket.socket(socket.AF_UNIX) as admin:
            admin.settimeout(1)
            admin.connect("admin.sock")
            admin.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            return admin.recv(12)[-3:]
    except OSError:
        return None


def await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:
    deadline = None
    while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:
        if status := health():
            deadline = deadline or time.monotonic() + _START_SECONDS
            if status == b"200" or not has_layout or time.monotonic() > deadline:
                return
        time.sleep(0.02)


def stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:
    process.send_signal(first)
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def run(program: str, node: dict[str, Any]) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    os.umask(0o077)
    os.chdir(os.environ["RUNTIME_DIRECTORY"])  # both find the sockets from here: a full path may be too long
    prepare(node)
    has_layout = Path(node["drives"][0], "meta/cluster_layout").exists()
    garage = start(program, "-c", str(FOLDER / "garage.toml"), "server")
    await_garage(garage, has_layout)
    if garage.poll() is not None:
        return 1
    for name in [name for name in os.environ if name.startswith("GARAGE_")]:
        del os.environ[name]
    signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload
    proxy = start(node["haproxy"], "-W", "-db", "-f", str(FOLDER / "haproxy.cfg"))
    asked = False
    while not asked and garage.poll() is None and proxy.poll() is None:
        received = signal.sigwait(_SIGNALS)
        asked = received in (signal.SIGTERM, signal.SIGINT)
        if received == signal.SIGHUP:
            proxy.send_signal(signal.SIGUSR2)
    stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)
    stop(garage, signal.SIGTERM, _STOP_SECONDS)
    return 0 if asked else 1


def main(action: str, program: str) -> int:
    node = json.loads((FOLDER / "node.json").read_text())
    if action == "run":
        return run(program, node)
    proxy_check = (node["haproxy"], "-c", "-q", "-f", str(FOLDER / "haproxy.cfg"))
    return subprocess.call((program, "--version")) or subprocess.call(proxy_check)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
