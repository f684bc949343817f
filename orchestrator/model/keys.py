"""What signs a request."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Keys:
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)


@dataclass(frozen=True)
class Access:
    """What a client needs besides an endpoint."""

    keys: Keys
    region: str
    trust: str | None  # PEM of the CAs to verify against; None means the system's
    mark: str | None = field(default=None, repr=False)  # tells the edge that a request is s3fleet's own
