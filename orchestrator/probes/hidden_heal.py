"""Heals the keys that the server's own heal passes over, and checks the result on the drives."""

import time
from collections.abc import Callable
from contextlib import suppress

from orchestrator.model.errors import Problem
from orchestrator.model.migration import Tally
from orchestrator.model.stored import StoredVersion, named
from orchestrator.probes.drive_search import DriveSearch, Versions
from orchestrator.s3.errors import ProbeError

_PATIENCE = 8.0  # the server heals in the background, a second after a read at the earliest
_SLOWEST = 5 << 20  # bytes a second


def _short(found: Versions) -> list[StoredVersion]:
    return [version for versions in found.values() for version in versions if not version.whole]


def heal_hidden(search: DriveSearch, heal: Callable[[StoredVersion], None]) -> Problem | None:
    """The problem names those that still lack a shard."""

    def attempt(version: StoredVersion) -> None:
        with suppress(ProbeError):  # the drives say whether it worked
            heal(version)

    left = Tally()
    for found, _ in search.find():
        short, stalled = _short(found), 0
        while short and stalled < 2:
            for version in short:  # one at a time: heals of overlapping names stop each other
                attempt(version)
            before, since = len(short), time.monotonic()
            while short and time.monotonic() - since < _PATIENCE + max(v.size for v in short) / _SLOWEST:
                search.tick(f"healing hidden keys, such as {short[0].name!r}")
                time.sleep(0.5)
                now = _short(search.inspect(list({version.name for version in short})))
                short, since = now, time.monotonic() if len(now) < len(short) else since
            stalled += 1 if len(short) < before else 2
        for name in dict.fromkeys(version.name for version in short):
            left.add(name)
    if not left.count:
        return None
    problem = f"these keys lie below another object, and the server does not heal them: {named(left)}"
    fix = (
        "for `a/b`, put an empty object `a/`; failing that, copy `a` to another name and delete all its "
        f"versions. Then run `s3fleet heal {search.tenant}`"
    )
    return Problem(search.tenant, problem, fix, "unhealthy")
