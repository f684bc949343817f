"""Whether MinIO's drives can take an upload. It never acknowledges what it lost, but it keeps no reserve."""

from __future__ import annotations

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .polling import Poll
from .reserve import Drive, Reserve, measure, no_room, trusted_for

Place = tuple[int, int, int]  # pool, set, drive
_LARGE = 1 / 64  # of the room. Many smaller uploads can be in flight without using it up.
_SLOW_UPLOAD = 20 << 20  # bytes a second. The checker does not see an upload end, so it estimates when.
_PATIENCE = 0.5


class MinioRoom:
    def __init__(self, settings: dict[str, Any], report: Callable[[], dict[Place, Drive]]) -> None:
        """Each of `pools` has `sets`, with the path of each drive here, and None for each elsewhere."""
        self._reserve, self._pools = Reserve(**settings["reserve"]), settings["pools"]
        self._in_volumes = settings.get("in_volumes", False)
        has_peers = any(None in drives for pool in self._pools for drives in pool["sets"])
        self._peers = Poll(report, _PATIENCE) if has_peers else None
        self._measured = -math.inf, 0.0
        self._lock = threading.Lock()
        self._taken = 0
        # For each upload in flight: its end, and the value of `_taken` that uses up the room that it found.
        self._limits: list[tuple[float, float]] = []

    def _left(self) -> float:
        """The size of the largest object that fits."""
        now, (when, room) = time.monotonic(), self._measured
        if now - when >= trusted_for(room, 0.1):
            # MinIO itself keeps its figures for a second.
            elsewhere = self._peers.answer(now - max(0.5, trusted_for(room, 1))) if self._peers else None
            room = max(self._of_pool(index, elsewhere or {}) for index in range(len(self._pools)))
            self._measured = now, room
        return room

    def admit(self, size: int, is_signed: Callable[[], bool]) -> None:
        """Only a signed upload takes room from others, since anyone can announce a size."""
        room = self._left()
        if size >= room:
            raise no_room()
        if size < room * _LARGE:
            return
        counts, now = is_signed(), time.monotonic()
        with self._lock:
            self._limits = [(until, limit) for until, limit in self._limits if until > now]
            if any(self._taken + size >= limit for _, limit in self._limits):
                raise no_room()
            if counts:
                self._limits.append((now + min(2 + size / _SLOW_UPLOAD, 60), self._taken + room))
                self._taken += size

    def _of_pool(self, index: int, elsewhere: dict[Place, Drive]) -> float:
        """An object goes to any pool that has room, and there to a set that its name decides."""
        pool, least = self._pools[index], math.inf
        for number, paths in enumerate(pool["sets"]):
            devices = [_device(path) for path in paths]
            sharing, rooms, own = Counter(devices), [], []
            for slot, (path, device) in enumerate(zip(paths, devices)):
                if drive := measure(path) if path else elsewhere.get((index, number, slot)):
                    room = 0 if self._reserve.is_full(drive) else self._reserve.room(drive)
                    rooms.append(room / (1 if device is None else sharing[device]))
                    own += rooms[-1:] * bool(path)
            if self._in_volumes and own:  # a set's volumes fill alike, and only its own figures are fresh
                least = min(least, max(own) * pool["data_drives"])
            if len(rooms) >= pool["write_quorum"]:  # otherwise MinIO's own answer is the right one
                least = min(least, sorted(rooms)[-pool["write_quorum"]] * pool["data_drives"])
        return least


def _device(path: str | None) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_dev if path else None
    return None
