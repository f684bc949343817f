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

from .minio_api import MinioApi
from .request import Refused

FLAG = Path("joining")  # while it exists, Caddy answers clients with 503
_LOOKS_AGAIN = 17.0  # seconds, after which MinIO has connected to every drive that was there
_FAILURES = (Refused, ValueError, LookupError)


def _hosts(endpoints: Iterable[str]) -> set[str]:
    return {urlsplit(endpoint).netloc for endpoint in endpoints}


class Joining:
    def __init__(self, api: MinioApi, drive_count: int) -> None:
        self._api, self._drive_count = api, drive_count
        self._deadline = math.inf
        self._unsettled: set[str] = set()

    def start(self) -> None:
        FLAG.touch()
        threading.Thread(target=self._join, daemon=True).start()

    def check(self, bucket: str) -> None:
        if bucket in self._unsettled:
            raise Refused("SlowDown", "This node cannot read the bucket's settings yet. Try again.")

    def _join(self) -> None:
        while not (connected := self._connected()) and time.monotonic() < self._deadline:
            time.sleep(0.1)
        # When it last may have lacked a drive. Without one, a bucket may only seem to have no settings.
        lacked = -math.inf if connected == self._drive_count else time.monotonic()
        while True:
            with suppress(*_FAILURES):
                if len(self._api.online_drives()) < self._drive_count:
                    lacked = time.monotonic()
                is_whole = time.monotonic() - lacked > _LOOKS_AGAIN
                unread = {b for b in self._api.buckets_without_settings() if not self._api.load_settings(b)}
                if unread - self._unsettled and not is_whole:
                    print(
                        f"s3fleet: waiting for the settings of {', '.join(sorted(unread))}", file=sys.stderr
                    )
                self._unsettled = set() if is_whole else unread
                if FLAG.exists():
                    FLAG.unlink()
                    self._api.end_survey()
                if not self._unsettled:
                    return
            time.sleep(1)

    def _connected(self) -> int:
        """How many drives their own hosts report as online, or 0 if this node lacks one of those.

        A host's drives connect together, so one of its sets tells.
        """
        with suppress(*_FAILURES):
            online = self._api.online_drives()
            self._deadline = min(self._deadline, time.monotonic() + _LOOKS_AGAIN)
            if not self._api.serves_reads():
                return 0
            sets, seen = defaultdict(set), set[str]()
            for endpoint, place in online.items():
                sets[place].add(endpoint)
            for place, members in sets.items():
                if not _hosts(members) <= _hosts(seen):
                    usable = self._api.survey(*place, self._deadline)
                    if usable and not members <= usable:
                        return 0
                    seen |= usable
            return len(online) if _hosts(online) <= _hosts(seen) else 0
        return 0
