"""What a running tenant says about itself."""

from dataclasses import dataclass
from typing import Literal

# What one node can do for clients. "offline" means that it answered and can do neither.
Service = Literal["read-write", "read-only", "offline"]
# Kept free on each drive, so that deletes and changes of keys still work. A drive with no more is full:
# `status` says so, and fronts refuse uploads. Garage's database log alone grows to 4 MiB.
RESERVE = {"share": 0.01, "least_bytes": 16 * 1024**2, "inodes": 1000}


@dataclass(frozen=True)
class DriveReport:
    address: str | None  # of its node, without port or brackets; None on a standalone server
    path: str
    state: Literal["ok", "healing", "offline"]
    used_bytes: int = 0
    total_bytes: int = 0


@dataclass(frozen=True)
class ServerReport:
    drives: tuple[DriveReport, ...]  # every drive that the asked node knows of, its peers' too
    stored_bytes: int = 0
    objects: int = 0
    deployment_id: str | None = None
    fault: str | None = None  # damage that no drive's state shows


@dataclass(frozen=True)
class Reading:
    """What one endpoint answered."""

    service: Service | None = None  # None when it did not answer at all
    report: ServerReport | None = None
    fault: str | None = None
    write_fault: str | None = None  # why a write failed, if one was tried
    read_fault: str | None = None  # why an object that an earlier deploy left could not be read
    key_fault: str | None = None  # why the encryption key cannot be used
    lacks_witness: bool = False  # there is no such object
    harms: tuple[str, ...] = ()  # what others have made on the server, where it fails clients


@dataclass(frozen=True)
class Move:
    """How a drain or a rebalance stands."""

    state: Literal["idle", "running", "complete", "failed"]
    moved_bytes: int = 0
    reason: str | None = None  # why it failed, if the server says
