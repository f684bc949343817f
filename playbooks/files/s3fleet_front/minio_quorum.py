"""Whether a distributed MinIO node can know that an object does not exist.

It answers NoSuchKey unless it finds the object on half of a set's drives, though the rest may be offline.
"""

from __future__ import annotations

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


class Quorum:
    def __init__(self, pools: list[dict[str, Any]], api: MinioApi, found: Callable[[], list[Place]]) -> None:
        """`found` gives the set of each drive that this node has connected to since it started."""
        self._to_write: Counter[Place] = Counter()
        self._to_tell: Counter[Place] = Counter()  # with these, half of the set has any acknowledged write
        for index, pool in enumerate(pools):
            for number, drives in enumerate(pool["sets"]):
                self._to_write[index, number] = pool["write_quorum"]
                self._to_tell[index, number] = len(drives) - pool["write_quorum"] + (len(drives) + 1) // 2
        self._api, self._found = api, found
        self._online = Poll(lambda: Counter(api.online_drives().values()), _PATIENCE)
        self._doubts_all_until = self._doubts_some_until = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def check(self, bucket: str, key: str, is_delete_marker: bool) -> None:
        """Asked after the answer, so that it covers the moment at which the drives were read."""
        self._look()
        found, now = Counter(self._found()), time.monotonic()
        is_unsure = (self._to_tell - found or now < self._doubts_some_until) and not is_delete_marker
        # With enough drives to write, at least one of them has each acknowledged write.
        if (
            self._to_write - found
            or now < self._doubts_all_until
            or (is_unsure and self._api.holds(bucket, key))
        ):
            raise Refused("SlowDown", "Too few drives are online to tell whether the object exists.")

    def _watch(self) -> None:
        while True:
            self._look()
            time.sleep(2)

    def _look(self) -> None:
        if self._to_write - Counter(self._found()):
            return  # it is still starting
        online = self._online.answer(time.monotonic()) or Counter()
        if self._to_write - online:
            self._doubts_all_until = time.monotonic() + _RETRIES_WITHIN
        if self._to_tell - online:
            self._doubts_some_until = time.monotonic() + _RETRIES_WITHIN
