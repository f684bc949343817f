"""Whether a distributed MinIO node can know that an object does not exist.

It answers NoSuchKey once it has heard from half of a set's drives, though the object may be on the others.
"""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from .minio_joining import Place
from .polling import Poll
from .request import Refused

_RETRIES_WITHIN = 33.0  # seconds. Until then MinIO may go on reading without a peer that is back.
_PATIENCE = 25.0  # MinIO waits 10 s for a frozen peer, and an earlier question may be waiting already


class Quorum:
    def __init__(
        self, pools: list[dict[str, Any]], takes_writes: Callable[[], bool], found: Callable[[], list[Place]]
    ) -> None:
        """`found` gives the set of each drive that this node has connected to since it started."""
        self._needed = {
            (index, number): pool["write_quorum"]
            for index, pool in enumerate(pools)
            for number in range(len(pool["sets"]))
        }
        self._takes_writes, self._found = Poll(takes_writes, _PATIENCE), found
        self._doubt_until = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def check(self) -> None:
        """Asked after the answer, so that it covers the moment at which the drives were read."""
        if not self._has_quorum() or time.monotonic() < self._doubt_until:
            raise Refused("SlowDown", "Too few drives are online to tell whether the object exists.")

    def _watch(self) -> None:
        while True:
            self._has_quorum()
            time.sleep(2)

    def _has_quorum(self) -> bool:
        found = Counter(self._found())
        if any(found[place] < needed for place, needed in self._needed.items()):
            return False
        if not (takes_writes := bool(self._takes_writes.answer(time.monotonic()))):
            self._doubt_until = time.monotonic() + _RETRIES_WITHIN
        return takes_writes
