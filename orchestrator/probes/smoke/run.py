"""Times a series of checks on one endpoint, and records how each ends."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from orchestrator.model.errors import Problem
from orchestrator.model.results import Check
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.pool import Reply

_TIMEOUT = 20.0


class Series:
    def __init__(self, client: Client) -> None:
        self.checks: list[Check] = []
        self.cut_off: str | None = None  # once set, checks are skipped rather than timed out one by one
        self._client = client

    def check(self, name: str, action: Callable[[], object], skip: str | None = None) -> ProbeError | None:
        url = self._client.endpoint.url
        if reason := self.cut_off or skip:
            self.checks.append(Check(name, url, 0.0, "skipped", reason))
            return None
        started, failure = time.monotonic(), None
        try:
            with self._client.attempt(timeout=_TIMEOUT):
                action()
        except ProbeError as error:
            failure = error
            if error.kind in ("connection", "tls"):
                self.cut_off = "no connection" if error.kind == "connection" else "no verified connection"
        done = Check(name, url, round(time.monotonic() - started, 4))
        self.checks.append(replace(done, result="failed", reason=str(failure)) if failure else done)
        return failure


def is_allowed(client: Client, reply: Reply, *harmless: str) -> bool:
    """Only a 403 is a refusal. The `harmless` error codes come after the server has granted access."""
    if reply.status == 403:
        return False
    if reply.status < 300 or reply.error().code in harmless:
        return True
    raise reply.error(client.hidden)


def failures(where: str, checks: Iterable[Check], fix: str) -> list[Problem]:
    return [Problem(where, f"{c.name}: {c.failure}", fix, "unhealthy") for c in checks if c.failure]
