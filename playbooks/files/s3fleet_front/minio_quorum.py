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

from .minio_api import MinioApi, Slot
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
    """Holds while the drives are not `enough`, and for `lasts` seconds afterwards."""

    def __init__(
        self, has_found_enough: Callable[[], bool], enough: Callable[[], bool], pause: int, lasts: float
    ) -> None:
        self._has_found_enough, self._enough, self._lasts = has_found_enough, Poll(enough, _PATIENCE), lasts
        self._until = 0.0
        threading.Thread(target=self._watch, args=(pause,), daemon=True).start()

    def holds(self) -> bool:
        return time.monotonic() < self._until or self._look()

    def _watch(self, pause: int) -> None:
        while True:
            self._look()
            time.sleep(pause)

    def _look(self) -> bool:
        if not self._has_found_enough():
            return True
        if too_few := not self._enough.answer(time.monotonic()):
            self._until = time.monotonic() + self._lasts
        return too_few


class Quorum:
    def __init__(self, pools: list[dict[str, Any]], api: MinioApi, found: Callable[[], list[Slot]]) -> None:
        """`found` gives the drives that this node has connected to since it started."""
        to_write: Counter[tuple[int, int]] = Counter()
        slots: set[Slot] = set()
        # Whether a version can be on under half of a set's online drives, while these suffice for a write.
        self._may_miss_versions = False
        for index, pool in enumerate(pools):
            for number, drives in enumerate(pool["sets"]):
                to_write[index, number] = pool["write_quorum"]
                slots.update((index, number, place) for place in range(len(drives)))
                self._may_miss_versions |= 2 * pool["write_quorum"] - len(drives) < (len(drives) + 1) // 2

        def without_one_of(needed: set[Slot], lasts: float) -> _Doubt:
            # While a peer is down, listing the drives takes MinIO a second and adds to its log.
            return _Doubt(
                lambda: needed <= set(found()), lambda: needed <= set(api.online_drives().values()), 10, lasts
            )

        self._api = api
        self._cannot_write = _Doubt(
            lambda: not to_write - Counter(slot[:2] for slot in found()), api.takes_writes, 2, _RETRIES_WITHIN
        )
        # Longer, since a retry can fall into a second outage that is too short to be seen.
        self._lacks_drive = without_one_of(slots, 3 * _RETRIES_WITHIN)
        self.lacks_first_drive = without_one_of(
            {slot for slot in slots if not slot[2]}, _RETRIES_WITHIN
        ).holds

    def check(self, bucket: str, key: str, is_explained: bool, is_of_version: bool) -> None:
        """Asked after the answer, so that it covers the moment at which the drives were read.

        With enough drives to write, one of them has each acknowledged write. So only a key that a drive has
        is in doubt then, unless the 404 `is_explained` by something else. That holds on every layout, since
        an overwrite that failed can leave the drives with different objects.
        """
        is_sure = is_explained or (is_of_version and not self._may_miss_versions)
        if self._cannot_write.holds() or (
            not is_sure and self._lacks_drive.holds() and self._api.has_key(bucket, key)
        ):
            raise _cannot_tell()
