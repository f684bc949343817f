"""Restarts a distributed MinIO node while its peers could be going on without it.

They tell it only once of a change to users or to a bucket's settings. For up to 15 minutes after its return,
it would accept a revoked key, keep a bucket public, and overwrite where it should add a version.
"""

from __future__ import annotations

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import children
from .minio_api import MinioApi, Slot
from .minio_joining import FAILURES, FLAG

_STALL = 10  # seconds; peers may hang up on a node that is silent for that long


def could_write(pools: list[dict[str, Any]], drives: Iterable[Slot]) -> bool:
    """Whether these could save a setting. That takes most of one set, and half of a set in every pool."""
    counts = Counter(slot[:2] for slot in drives)
    shares = [
        max(counts[index, number] / len(members) for number, members in enumerate(pool["sets"]))
        for index, pool in enumerate(pools)
    ]
    return min(shares) >= 0.5 and max(shares) > 0.5


def _await_partition(api: MinioApi, pools: list[dict[str, Any]]) -> str:
    was_well = has_started = False
    while True:
        with suppress(*FAILURES):
            if api.serves_reads():
                was_well = has_started = True
            elif has_started:
                # If they are back already, nothing says which were away.
                if could_write(pools, api.unreachable_drives()) or (was_well and api.serves_reads()):
                    return "it was cut off from its peers"
                was_well = False
        time.sleep(2)


def _renew_lease(moment: int) -> None:
    """Caddy serves clients only in a second that has its file, since it may thaw before this process does.

    Those of the last seconds stay, for a request that has just read the clock.
    """
    wanted = {Path(f"awake.{second}") for second in range(moment - _STALL, moment + _STALL)}
    try:
        present = set(Path().glob("awake.*"))
        for path in sorted(wanted - present):
            path.touch()
        for path in present - wanted:
            path.unlink()
    except OSError as error:
        print(f"s3fleet: clients get 503 unless the node can write under /run: {error}", file=sys.stderr)


def _await_stall(api: MinioApi) -> str:
    answered = math.inf
    _renew_lease(int(time.time()))
    while True:
        with suppress(*FAILURES):
            api.ping()
            moment = int(time.time())  # before the check, so that a freeze after it renews nothing
            now = time.clock_gettime(time.CLOCK_BOOTTIME)  # it counts while the host is suspended
            if now - answered > _STALL:
                return "it was frozen"
            answered = math.inf if FLAG.exists() else now
            _renew_lease(moment)
        time.sleep(1)


def _restart_after(event: Callable[[], str]) -> None:
    reason = event()
    children.RESTART.set()
    FLAG.touch()
    print(f"s3fleet: restarting MinIO, which may have missed changes since {reason}", file=sys.stderr)


def watch(api: MinioApi, pools: list[dict[str, Any]]) -> None:
    for event in (lambda: _await_partition(api, pools), lambda: _await_stall(api)):
        threading.Thread(target=_restart_after, args=(event,), daemon=True).start()
