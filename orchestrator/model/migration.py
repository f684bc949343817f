"""What `migrate` knows about objects, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# Names are in lower case. Values are the bytes on the wire read as Latin-1, so that any of them survives.
Headers = Mapping[str, str]

_EXAMPLES = 10


class Listed(NamedTuple):
    key: str
    size: int
    etag: str  # without its quotes
    modified: float


class Described(NamedTuple):
    """All of an object but its bytes."""

    size: int
    etag: str
    headers: Headers
    tags: Mapping[str, str]


@dataclass
class Tally:
    """Counts any number of objects, and names the first few."""

    count: int = 0
    bytes: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, name: str, size: int = 0) -> None:
        self.count += 1
        self.bytes += size
        if len(self.examples) < _EXAMPLES and name not in self.examples:
            self.examples.append(name)
