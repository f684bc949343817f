"""What a copy knows about objects, and what it finds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

# Names are in lower case. Values are the bytes on the wire read as Latin-1, so that any of them survives.
Headers = Mapping[str, str]

_EXAMPLES = 10
_MIB = 1 << 20
_SMALLEST_PART, _USUAL_PART, _MOST_PARTS = 5 * _MIB, 64 * _MIB, 10_000
METADATA, CLASS = "x-amz-meta-", "x-amz-storage-class"
_CONTENT = {
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-type",
    "expires",
}
NEVER_KEPT = ("x-amz-website-redirect-location", "x-amz-missing-meta", "x-minio-meta-")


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


def stored(headers: Headers) -> dict[str, str]:
    """The headers of a reply that a client once set on the object."""
    if "aws-chunked" in (codings := headers.get("content-encoding", "")):  # how it was uploaded, not stored
        real = (coding for coding in codings.split(",") if coding.strip() != "aws-chunked")
        headers = {**headers, "content-encoding": ",".join(real).strip()}
    return {
        name: value
        for name, value in headers.items()
        if name.startswith(METADATA)
        or (name in _CONTENT and value)
        or (name == CLASS and value != "STANDARD")
    }


def part_count(etag: str) -> int:
    """0 for an object that was written in one piece."""
    match = re.fullmatch(r"[0-9a-f]{32}-(\d{1,5})", etag)
    return int(match[1]) if match else 0


def parts_to_write(size: int, reported: Sequence[int]) -> list[int]:
    """The source's own part sizes, which give the same ETag, unless S3's rules forbid them."""
    reported = [part for part in reported if part]  # not every server accepts an empty one
    legal = all(part >= _SMALLEST_PART for part in reported[:-1]) and 0 < len(reported) <= _MOST_PARTS
    if legal and sum(reported) == size:
        return list(reported)
    step = max(_USUAL_PART, -(-size // _MOST_PARTS))
    return [min(step, size - start) for start in range(0, size, step)] or [0]


def seconds_at(moment: str) -> float:
    """Of a time as listings write it."""
    return datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp()  # hosts may have Python 3.9
