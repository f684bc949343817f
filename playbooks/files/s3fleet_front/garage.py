"""Starts Garage, which has no TLS of its own and listens only on Unix sockets."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import children
from .engine_client import garage_admin
from .garage_drives import GarageDrives
from .garage_log import GarageLog, sync_path, syncing
from .garage_peers import keep_calling
from .garage_room import GarageRoom, over_https
from .proxy import CONFIG
from .reserve import Reserve

_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503


def _keep(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() == content:
        return
    draft = path.with_name(f"{path.name}.new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)


def _mark(data: Path) -> None:
    """Garage would write the marker unsynced, and never start again once a power cut had emptied it."""
    if not (data / "garage-marker").exists():
        data.mkdir(0o700, exist_ok=True)
        _keep(data / "garage-marker", os.urandom(32).hex().encode())
        sync_path(data, with_metadata=True)
        sync_path(data.parent, with_metadata=True)


def _prepare(node: dict[str, Any]) -> None:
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
    if lost and not (CONFIG.resolve().parents[1] / "may-start-empty").exists():
        sys.exit(f"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not")
    if lost:
        (meta / "data_layout").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one
        sync_path(meta, with_metadata=True)
    for drive in drives:
        _mark(drive / "data")
    key = bytes.fromhex(os.environ.pop("S3FLEET_NODE_KEY"))
    _keep(meta / "node_key", key)
    _keep(meta / "node_key.pub", key[32:])
    _keep(meta / "deployment.json", json.dumps({"id": node["deployment"]}).encode())


def _health() -> bytes | None:
    try:
        with socket.socket(socket.AF_UNIX) as admin:
            admin.settimeout(1)
            admin.connect("admin.sock")
            admin.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            return admin.recv(12)[-3:]
    except OSError:
        return None


def _await_garage(garage: children.Child, has_layout: bool) -> None:
    deadline = None
    while children.is_starting(garage):
        if status := _health():
            deadline = deadline or time.monotonic() + _START_SECONDS
            if status == b"200" or not has_layout or time.monotonic() > deadline:
                return
        time.sleep(0.02)


def _room(settings: dict[str, Any]) -> GarageRoom:
    token, drives = os.environ["GARAGE_ADMIN_TOKEN"], settings["drives"]
    node = Path(drives[0], "meta/node_key.pub").read_bytes().hex()
    admin = garage_admin()

    def stores() -> bool:
        _, body = admin.send("GET", "/v2/GetClusterLayout", {"authorization": f"Bearer {token}"})
        return not any(role["id"] == node and role["capacity"] is None for role in json.loads(body)["roles"])

    reserve, peers = Reserve(**settings["reserve"]), settings["peers"]
    asking = [over_https(peers, address, token) for address in peers["addresses"]]
    return GarageRoom(reserve, GarageDrives(drives, reserve, stores).look, asking)


def _log(settings: dict[str, Any]) -> GarageLog:
    token, peers = os.environ["GARAGE_ADMIN_TOKEN"], settings["peers"]
    asking = [syncing(peers, address, token) for address in peers["addresses"]]
    return GarageLog(Path(settings["drives"][0], "meta"), asking)


def start(settings: dict[str, Any], command: Sequence[str]) -> tuple[children.Child, dict[str, str]]:
    """Returns the server, and the variables for Caddy."""
    os.umask(0o077)
    _prepare(settings)
    has_layout = Path(settings["drives"][0], "meta/cluster_layout").exists()
    garage = children.start(command)
    from . import checker, lingering  # while the server starts

    checker.start(settings["checker"], os.environ)
    room, log, strict = _room(settings), _log(settings), settings["durability"] == "strict"
    if strict:
        threading.Thread(target=log.follow, daemon=True).start()
    if peers := settings["peers"]["nodes"]:
        threading.Thread(
            target=keep_calling, args=(peers, os.environ["GARAGE_ADMIN_TOKEN"]), daemon=True
        ).start()
    checker.listen(
        "room.sock", lambda head: log.reply() if head.startswith(b"POST") else room.report().reply()
    )
    commit = log.sync_everywhere if strict else lambda: None
    lingering.relay("uploads.sock", "s3.sock", room, settings["checker"]["domain"], commit)
    lingering.relay("admin-changes.sock", "admin.sock", room, None, commit)
    _await_garage(garage, has_layout)
    return garage, {name: os.environ[name] for name in ("GARAGE_ADMIN_TOKEN", "GARAGE_METRICS_TOKEN")}
