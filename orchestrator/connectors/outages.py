"""Remembers which hosts have timed out, so that each keeps a command waiting only once."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from orchestrator.connectors.errors import HostError, NoReply, Reply
from orchestrator.threads import in_background

SLOW_SECONDS = 0.9  # a failure that came sooner is cheap to meet again; no time-out is under a second


class Outages:
    """Asking after such a host fails at once, and has it tried again in the background."""

    def __init__(self, ping: Callable[[str], Reply]) -> None:
        self._ping = ping
        self._lock = threading.Lock()
        self._errors: dict[str, HostError] = {}
        self._retrying: set[str] = set()
        self._thread = threading.local()

    def known(self, host: str) -> HostError | None:
        if getattr(self._thread, "retries", False):
            return None
        with self._lock:
            error = self._errors.get(host)
            if error and host not in self._retrying:
                self._retrying.add(host)
                in_background(lambda: self._retry(host))
            return error

    def check(self, host: str) -> None:
        if error := self.known(host):
            raise NoReply(error)

    def note(self, host: str, error: HostError) -> None:
        if error.silent:
            self._errors[host] = error

    @contextlib.contextmanager
    def watching(self, host: str) -> Iterator[None]:
        """Checks first, and notes a time-out within."""
        self.check(host)
        started = time.monotonic()
        try:
            yield
        except NoReply as failure:
            if time.monotonic() - started > SLOW_SECONDS:
                self.note(host, failure.error)
            raise

    def _retry(self, host: str) -> None:
        self._thread.retries = True  # so that its ping is let through
        reply = self._ping(host)
        with self._lock:
            self._retrying.discard(host)
            if not (isinstance(reply, HostError) and reply.silent):
                self._errors.pop(host, None)
