"""The result of one smoke check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    endpoint: str  # its URL
    seconds: float
    failure: str | None = None  # why it failed
    skipped: str | None = None  # why it was not tried
