"""A question to another process, whose answer is shared by all the requests that wait for it."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
_RETRY_SECONDS = 0.5


class Poll(Generic[T]):
    """It asks only on demand. After a failure it keeps asking, and nobody waits until it succeeds."""

    def __init__(self, ask: Callable[[], T], patience: float) -> None:
        self._ask, self._patience = ask, patience
        self._changed = threading.Condition()
        self._answer: T | None = None
        self._wanted = self._asked = self._answered = -math.inf  # the last two: when a question was put
        self._failing = False
        threading.Thread(target=self._run, daemon=True).start()

    def want(self, since: float) -> None:
        with self._changed:
            if since > self._wanted:
                self._wanted = since
                if since > self._asked:
                    self._changed.notify_all()

    def answer(self, since: float, patience: float = 0) -> T | None:
        """To a question put at that time or later. Failing that, the last one, or None after a failure."""
        self.want(since)
        with self._changed:
            while self._answered < since and not self._failing:
                began = self._asked if self._asked > self._answered else time.monotonic()
                if not self._changed.wait(began + (patience or self._patience) - time.monotonic()):
                    break
            return self._answer

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._failing or self._wanted > self._asked)
                self._asked = time.monotonic()
            try:
                answer = self._ask()
            except Exception:  # whatever went wrong, this thread must go on
                answer = None
            with self._changed:
                self._answer, self._answered, self._failing = answer, self._asked, answer is None
                self._changed.notify_all()
            if answer is None:
                time.sleep(_RETRY_SECONDS)
