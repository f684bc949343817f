"""Whether a MinIO server has the drives to know that an object does not exist, and to keep a lock.

It answers NoSuchKey unless it finds the object on half of a set's drives, though the rest may be offline.
It takes an object's hold and retention from the set's first drive, even if that has missed a change.
"""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from .minio_api import MinioApi
from .minio_joining import Place
from .polling import Poll
from .request import Refused

_RETRIES_WITHIN = 33.0  # seconds. Until then MinIO may go on reading without a peer that is back.
_PATIENCE = 25.0  # MinIO waits 10 s for a frozen peer, and an earlier question may be waiting already


def _cannot_tell() -> Refused:
    return Refused("SlowDown", "Too few drives are online to tell whether the object exists.")


def _is_there(drive: str) -> bool:
    return os.path.exists(f"{drive}/.minio.sys/format.json")


def check_own_drives(pools: list[dict[str, Any]]) -> None:
    """For a server without peers. Until it notices that a drive is gone, it answers NoSuchBucket."""
    for pool in pools:
        for drives in pool["sets"]:
            if sum(map(_is_there, drives)) < pool["write_quorum"]:
                raise _cannot_tell()


def lacks_own_first_drive(pools: list[dict[str, Any]]) -> bool:
    """Likewise."""
    return not all(_is_there(drives[0]) for pool in pools for drives in pool["sets"])


class _Doubt:
    """Holds while some set has too few drives, and for a while afterwards."""

    def __init__(
        self,
        needed: Counter[Place],
        found: Callable[[], list[Place]],
        suffice: Callable[[], bool],
        pause: int,
    ) -> None:
        self._needed, self._found, self._suffice = needed, found, Poll(suffice, _PATIENCE)
        self._until = 0.0
        threading.Thread(target=self._watch, args=(pause,), daemon=True).start()

    def holds(self) -> bool:
        return time.monotonic() < self._until or self._look()

    def _watch(self, pause: int) -> None:
        while True:
            self._look()
            time.sleep(pause)

    def _look(self) -> bool:
        if self._needed - Counter(self._found()):
            return True
        if too_few := not self._suffice.answer(time.monotonic()):
            self._until = time.monotonic() + _RETRIES_WITHIN
        return too_few


class Quorum:
    def __init__(self, pools: list[dict[str, Any]], api: MinioApi, found: Callable[[], list[Place]]) -> None:
        """`found` gives the set of each drive that this node has connected to since it started."""
        to_write: Counter[Place] = Counter()
        to_tell: Counter[Place] = Counter()  # with these, half of the set has any acknowledged write
        for index, pool in enumerate(pools):
            for number, drives in enumerate(pool["sets"]):
                to_write[index, number] = pool["write_quorum"]
                to_tell[index, number] = len(drives) - pool["write_quorum"] + (len(drives) + 1) // 2

        def can_tell() -> bool:
            return not to_tell - Counter(api.online_drives().values())

        self._api, self._about_all = api, _Doubt(to_write, found, api.takes_writes, pause=2)
        # While a peer is down, counting the drives takes MinIO a second and adds to its log.
        self._about_held = _Doubt(to_tell, found, can_tell, pause=10) if to_tell - to_write else None
        self.lacks_first_drive = _Doubt(
            to_write, found, lambda: api.sets_with_first_drive() == len(to_write), pause=10
        ).holds

    def check(self, bucket: str, key: str, is_explained: bool) -> None:
        """Asked after the answer, so that it covers the moment at which the drives were read.

        With enough drives to write, one of them has each acknowledged write. So only a key that a drive has
        is in doubt then, unless the 404 `is_explained` by something else.
        """
        doubt = None if is_explained else self._about_held
        if self._about_all.holds() or (doubt and self._api.has_key(bucket, key) and doubt.holds()):
            raise _cannot_tell()
