"""Whether a distributed MinIO node can know that an object does not exist.

It answers NoSuchKey once it has heard from half of a set's drives, though the object may be on the others.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from .polling import Poll
from .request import Refused

Drives = dict[str, tuple[int, int]]  # the pool and set of each endpoint
_PATIENCE = 1.0


class Quorum:
    def __init__(self, pools: list[dict[str, Any]], usable: Callable[[], Drives]) -> None:
        self._needed = {
            (index, number): pool["write_quorum"]
            for index, pool in enumerate(pools)
            for number in range(len(pool["sets"]))
        }
        self._drives = Poll(usable, _PATIENCE)

    def check(self) -> None:
        """Asked after the answer, so that it covers the moment at which the drives were read."""
        counts = Counter((self._drives.answer(time.monotonic()) or {}).values())
        if any(counts[place] < needed for place, needed in self._needed.items()):
            raise Refused("SlowDown", "Too few drives are online to tell whether the object exists.")
