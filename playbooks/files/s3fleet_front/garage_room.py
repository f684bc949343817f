"""Whether every Garage node can store an upload. Garage answers 200 for blocks that did not fit.

The fronts ask each other, since Garage's own figures are ten seconds old and add a node's drives together.
"""

from __future__ import annotations

import json
import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from .engine_client import EngineClient, to_peer
from .polling import Poll
from .reserve import Drive, Reserve, no_room, trusted_for

PATIENCE = 2.0  # a peer that is silent for longer is taken to be down
_STEP = 1 << 20  # Garage's block
_UNWRITTEN = 8 * _STEP  # the most of one upload that Garage holds in memory
_INLINE = 3072  # smaller objects go into the database, which does report a failure
_RECHECK_SECONDS = 0.05


class Report(NamedTuple):
    """What a node says of itself."""

    drives: list[Drive]
    in_flight: int  # taken from its clients, and perhaps on no drive yet
    damaged: bool  # it may have cut blocks short, and has yet to set them aside

    def reply(self) -> bytes:
        body = json.dumps(self)
        return f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    @classmethod
    def parse(cls, body: bytes) -> Report:
        drives, in_flight, damaged = json.loads(body)
        return cls([Drive(*drive) for drive in drives], in_flight, damaged)


class GarageRoom:
    def __init__(
        self,
        reserve: Reserve,
        own: Callable[[], tuple[list[Drive], bool]],
        peers: list[Callable[[], Report]],
    ) -> None:
        self._reserve, self._own = reserve, own
        self._lock = threading.Lock()
        self._taken = self._written = 0  # since the start; what lies between them is in flight
        self._left = 0.0
        self._peers = [self._poll(ask) for ask in peers]

    def _poll(self, ask: Callable[[], Report]) -> Poll[tuple[int, Report]]:
        return Poll(lambda: (self._written, ask()), PATIENCE)

    def report(self) -> Report:
        in_flight = self._taken - self._written
        drives, damaged = self._own()
        return Report(drives, in_flight, damaged)

    def count(self, taken: int, written: int) -> None:
        with self._lock:
            self._taken += taken
            self._written += written

    def _survey(self, since: float) -> list[tuple[int, Report]]:
        """Each report comes with what this node had written before it. A node that is down gives none."""
        for peer in self._peers:
            peer.want(since)
        answers = [answer for peer in self._peers if (answer := peer.answer(since))]
        return [*answers, (self._written, self.report()._replace(in_flight=0))]

    def require(self, size: int, *, is_new: bool) -> None:
        """Any node may get a copy of a block, and all that is in flight may land on one drive."""
        reports = self._survey(time.monotonic() - trusted_for(self._left, 0.1))
        elsewhere, left = sum(report.in_flight for _, report in reports), math.inf
        for written, report in reports:
            if report.damaged or (is_new and any(map(self._reserve.is_full, report.drives))):
                raise no_room()
            room = min(map(self._reserve.room, report.drives), default=math.inf)
            left = min(left, room - elsewhere - (self._taken - written))
        self._left = max(left, 0)
        # A large upload is spread over a node's drives.
        if left <= 0 or size >= min(self._spread(report) for _, report in reports):
            raise no_room()

    def _spread(self, report: Report) -> float:
        return min(map(self._reserve.room, report.drives), default=math.inf) * max(len(report.drives), 1)

    def confirm(self) -> None:
        """Something else may have filled a drive while Garage was writing."""
        for _, report in self._survey(time.monotonic()):
            if report.damaged or any(map(self._reserve.ran_out, report.drives)):
                raise no_room()


class Upload:
    """It takes room as its bytes arrive, since anyone can announce a size. Each step may be refused."""

    def __init__(self, room: GarageRoom, size: int | None) -> None:
        self._room, self._size = room, size
        self._lock = threading.Lock()
        self._passed = self._claimed = self._held = 0
        self._checked, self._ended = 0.0, False

    def begin(self) -> None:
        self._claim(0)
        self._room.require(self._size or 0, is_new=True)
        self._checked = time.monotonic()

    def passes(self, length: int) -> None:
        self._passed += length
        if self._claim(self._passed) or time.monotonic() - self._checked > _RECHECK_SECONDS:
            self._room.require(0, is_new=False)
            self._checked = time.monotonic()

    def _claim(self, needed: int) -> bool:
        """Before the check, so that of two nodes that want the same room, one sees the other's claim."""
        with self._lock:
            if self._ended or 0 < self._claimed >= needed:
                return False
            goal = needed + _STEP if self._size is None else max(needed, min(needed + _STEP, self._size))
            more, self._claimed = goal - self._claimed, goal
            written = max(0, self._held + more - _UNWRITTEN)
            self._held += more - written
            self._room.count(more, written)
            return True

    def confirm(self) -> None:
        if self._size is None or max(self._size, self._passed) >= _INLINE:
            self._room.confirm()

    def explain_failure(self) -> None:
        """Garage answers 503 when its database finds the drive full, as if a node were down."""
        self._room.confirm()

    def end(self) -> None:
        with self._lock:
            self._room.count(0, self._held)
            self._held, self._ended = 0, True


def over_https(settings: dict[str, Any], address: str, token: str) -> Callable[[], Report]:
    """Asks the front of the node at that address."""
    client = EngineClient(lambda: to_peer(address, settings["port"], settings["certificate"], PATIENCE))
    headers = {"authorization": f"Bearer {token}"}
    answered = True

    def ask() -> Report:
        nonlocal answered
        before, answered = answered, False
        try:
            report = Report.parse(client.send("GET", settings["path"], headers)[1])
            answered = True
            return report
        finally:
            if answered != before:
                news = "is known again" if answered else "is unknown, since its front does not answer"
                print(f"s3fleet: the free space of {address} {news}", file=sys.stderr, flush=True)

    return ask
