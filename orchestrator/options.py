"""What the operator asked for, beyond the command's own arguments."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_FORKS = 20
DEFAULT_TIMEOUT = 90


@dataclass(frozen=True)
class Options:
    command: str  # as history shows it
    file: Path = Path("fleet.yml")
    inventory: str | None = None
    tenants: tuple[str, ...] = ()  # globs
    forks: int = DEFAULT_FORKS
    yes: bool = False
    allow_downtime: bool = False
    allow_revert: bool = False
    gone: tuple[str, ...] = ()  # hosts whose machines are gone for good
    frozen: bool = False
    batch: int | None = None
    timeout: float = DEFAULT_TIMEOUT
