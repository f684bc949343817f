"""What a command would do."""

from dataclasses import dataclass
from typing import Literal

Disruption = Literal["none", "rolling", "downtime"]


@dataclass(frozen=True)
class Change:
    host: str | None  # None for a change to the tenant as a whole, such as a bucket
    what: str
    disruption: Disruption = "none"
    reversible: bool = True
