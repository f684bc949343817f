"""Keeps clients off a distributed MinIO node that has started, until its answers can be trusted.

A node starts as soon as it reaches half of the drives, and looks for the rest only every 15 s. Meanwhile
it answers NoSuchKey for an object that it cannot see enough of. It takes a bucket whose settings it cannot
see enough of for one without versioning or object lock, and goes on doing so for 15 minutes.
"""

from __future__ import annotations

import math
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from . import children
from .minio_api import MinioApi, Slot
from .request import Refused

FLAG = Path("joining")  # while it exists, Caddy answers clients with 503
_LOOKS_AGAIN = 17.0  # seconds, after which MinIO has connected to every drive that was there
_RELOADS = 16 * 60.0  # after which it has read the settings of buckets again by itself
FAILURES = (Refused, ValueError, LookupError)


def _hosts(endpoints: Iterable[str]) -> set[str]:
    return {urlsplit(endpoint).netloc for endpoint in endpoints}


class Joining:
    def __init__(self, api: MinioApi, drive_count: int) -> None:
        self._api, self._drive_count = api, drive_count
        self._deadline = math.inf
        self._unsettled: set[str] = set()
        self._drives: dict[str, tuple[Slot, float]] = {}  # by endpoint, with when the node can use it

    def start(self) -> None:
        FLAG.touch()
        threading.Thread(target=self._join, daemon=True).start()

    def check(self, bucket: str) -> None:
        if bucket in self._unsettled:
            raise Refused("SlowDown", "This node cannot read the bucket's settings yet. Try again.")

    def found(self) -> list[Slot]:
        """The drives that the node has connected to."""
        return [slot for slot, since in list(self._drives.values()) if since <= time.monotonic()]

    def _online(self) -> dict[str, Slot]:
        online = self._api.online_drives()
        for endpoint, slot in online.items():
            self._drives.setdefault(endpoint, (slot, time.monotonic() + _LOOKS_AGAIN))
        return online

    def _join(self) -> None:
        while not self._connect() and time.monotonic() < self._deadline:
            time.sleep(0.1)
        lacked = time.monotonic()  # when it last may have lacked a drive
        while True:
            with suppress(*FAILURES):
                is_whole, now = (
                    len(self._online()) == len(self.found()) == self._drive_count,
                    time.monotonic(),
                )
                lacked = lacked if is_whole else now
                outcomes = {b: self._api.load_settings(b) for b in self._api.buckets_without_settings()}
                # Without a drive, a bucket may only seem to have no settings.
                waits = {"not found": not is_whole, "failed": now - lacked < _RELOADS}
                unsettled = {bucket for bucket, outcome in outcomes.items() if waits.get(outcome)}
                for bucket in sorted(unsettled - self._unsettled):
                    print(f"s3fleet: waiting for the settings of bucket {bucket}", file=sys.stderr)
                self._unsettled = unsettled
                if FLAG.exists() and not children.RESTART.is_set():
                    FLAG.unlink()
                    self._api.end_survey()
                if not self._unsettled and len(self._drives) == self._drive_count:
                    return
            time.sleep(1)

    def _connect(self) -> bool:
        """Whether this node takes writes, and can use every drive that its own host reports as online.

        A host's drives connect together, so one of its sets tells. An empty set has only their word.
        """
        with suppress(*FAILURES):
            takes_writes, online = self._api.takes_writes(), self._online()
            self._deadline = min(self._deadline, time.monotonic() + _LOOKS_AGAIN)
            if not takes_writes:
                return False
            sets, seen = defaultdict(set), set[str]()
            for endpoint, slot in online.items():
                sets[slot[:2]].add(endpoint)
            for place, members in sets.items():
                if not _hosts(members) <= _hosts(seen):
                    usable = self._api.survey(*place, self._deadline)
                    if usable and not members <= usable:
                        return False
                    seen |= usable
            self._drives.update({endpoint: (slot, 0.0) for endpoint, slot in online.items()})
            return True
        return False
