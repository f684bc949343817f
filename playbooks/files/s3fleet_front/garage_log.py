"""Syncs SQLite's log on every node before a write is acknowledged, which Garage does not do.

Its blocks are synced already. Any node may hold a copy of the metadata, so the fronts ask each other.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .engine_client import EngineClient, to_peer
from .garage_room import PATIENCE
from .polling import Poll
from .request import Refused

_LONGEST_SYNC_SECONDS = 5.0
_PAUSE_SECONDS = 0.2
_LOG = "db.sqlite-wal"
_LAYOUTS = ("cluster_layout", "data_layout")


def sync_path(path: Path, with_metadata: bool = False) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        (os.fsync if with_metadata else os.fdatasync)(descriptor)
    finally:
        os.close(descriptor)


def _unsynced() -> Refused:
    return Refused("InternalError", "The write could not be synced to the drives.")


class GarageLog:
    def __init__(self, meta: Path, peers: list[Callable[[], float | None]]) -> None:
        """A peer syncs when called, and gives that call's time: 0 if it failed, None if it is down."""
        self._meta = meta
        self._peers = [Poll(ask, PATIENCE) for ask in peers]

    def follow(self) -> None:
        """For what nodes write by themselves, as when they hand data over."""
        last = 0.0
        while True:
            since, last = last - _PAUSE_SECONDS, time.time()
            for path in (self._meta / name for name in (_LOG, *_LAYOUTS)):
                with suppress(OSError):
                    if path.stat().st_mtime >= since:
                        sync_path(path)
            time.sleep(_PAUSE_SECONDS)

    def sync_here(self) -> None:
        try:
            sync_path(self._meta / _LOG)
        except OSError:
            raise _unsynced() from None

    def sync_everywhere(self) -> None:
        now = time.monotonic()
        for peer in self._peers:
            peer.want(now)
        self.sync_here()
        for patience in (PATIENCE, _LONGEST_SYNC_SECONDS):
            answers = [peer.answer(now, patience) for peer in self._peers]
            behind = [answer for answer in answers if answer is None or answer < now]
            if len(behind) <= 1:
                return  # two nodes have each write
        if len(behind) - behind.count(None) > 1:
            raise _unsynced()
        # They are down, or cannot be asked while certificates are swapped. Then they sync by themselves.
        time.sleep(3 * _PAUSE_SECONDS)

    def reply(self) -> bytes:
        """To a peer's front."""
        try:
            self.sync_here()
        except Refused as refusal:
            return refusal.reply()
        return b"HTTP/1.1 204 No Content\r\n\r\n"


def syncing(settings: dict[str, Any], address: str, token: str) -> Callable[[], float | None]:
    """Asks the front of the node at that address."""
    place = address, settings["port"], settings["certificate"]
    client = EngineClient(lambda: to_peer(*place, 2 * _LONGEST_SYNC_SECONDS))

    def ask() -> float | None:
        began = time.monotonic()
        status, _ = client.send("POST", settings["path"], {"authorization": f"Bearer {token}"})
        return {204: began, 500: 0.0}.get(status)

    return ask
