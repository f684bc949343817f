"""Lets tenants on the same hosts share a question, where each would otherwise put its own."""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Answer = TypeVar("Answer")


@dataclass
class _Look(Generic[Answer]):
    turn: threading.Lock = field(default_factory=threading.Lock)
    tenants: set[str] = field(default_factory=set)  # all that have asked
    covers: frozenset[str] = frozenset()
    began: float = 0.0
    answer: Answer | None = None


class CoalescedQueries(Generic[Answer]):
    def __init__(self, ask: Callable[[Collection[str], list[str]], Answer]) -> None:
        self._ask = ask
        self._looks: dict[frozenset[str], _Look[Answer]] = {}

    def look(self, hosts: Collection[str], tenant: str, since: float) -> Answer:
        """An answer to a question that was asked no earlier than `since`, on the monotonic clock."""
        look = self._looks.setdefault(frozenset(hosts), _Look())
        look.tenants.add(tenant)
        with look.turn:
            if look.answer is None or look.began < since or tenant not in look.covers:
                began, covers = time.monotonic(), frozenset(look.tenants)
                look.answer = self._ask(hosts, sorted(covers))
                look.began, look.covers = began, covers
            return look.answer
