"""Objects as a tenant's drives hold them, whatever its listings say."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.model.migration import Tally

TAGS, EXPIRES = "x-amz-tagging", "expires"


@dataclass(frozen=True)
class StoredVersion:
    name: str  # BUCKET/KEY
    id: str  # "null" without versioning
    modified: int  # in nanoseconds; a move between pools keeps it
    deleted: bool  # a delete marker
    size: int
    headers: Mapping[str, str]  # with its tags and ETag
    internal: tuple[str, ...]  # names of the server's own notes, as on encryption
    pool: str
    whole: bool  # every drive of its erasure set has it, of those that were read

    @property
    def bucket(self) -> str:
        return self.name.partition("/")[0]

    @property
    def fragile(self) -> dict[str, str]:
        """What a move between pools drops."""
        return {name: self.headers[name] for name in (TAGS, EXPIRES) if self.headers.get(name)}


def named(tally: Tally) -> str:
    shown = ", ".join(name if name.isprintable() else repr(name) for name in tally.examples)
    more = tally.count - len(tally.examples)
    return f"{shown} and {more:,} more" if more else shown
