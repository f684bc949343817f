"""What a server's log says about why it exited."""

import re
from collections.abc import Iterable

from orchestrator.platforms.base import NEW_CONTAINER

_LINES_TO_SHOW = 12
_NEW_START = re.compile(f"Starting s3fleet-|{NEW_CONTAINER}")
_ENDED = re.compile(r"s3fleet-\S+ (Main process exited|Deactivated|Succeeded|Failed with result)")
# A node that starts with a new list of pools saves it in `pool.bin`. MinIO retries most faults of that write,
# but reports a vanished file or a cancelled call like this, and exits. It has served nothing by then.
_FALSE_START = re.compile(r"Unable to initialize backend: \S+/pool\.bin ?has incomplete body")
_ROUTINE = re.compile(
    r"(Started|Stopping|Stopped) s3fleet-"
    r"|s3fleet-\S+ (Deactivated|Succeeded|Consumed|Scheduled restart|Failed with result)"
    # MinIO behind a front says this at every start.
    r"|s3fleet: localhost belongs|Error: Unable to listen on `(127\.0\.0\.1|\[::1\]):"
    # Stack frames, as Go's runtime and MinIO's logger print them.
    r"|\s+(\d+: )?\S+\.(go|s):\d+|[\w./*()\[\]-]+\(.*\)$|\s*$"
)


def untimed(line: str) -> str:
    """A journal's or a pod's lines begin with their time, and a local server's may not."""
    return re.sub(r"^\d{4}-\d\d-\d\dT\S+ ", "", line)


def _starts(lines: Iterable[str]) -> list[list[str]]:
    starts: list[list[str]] = [[]]
    for line in lines:
        if _NEW_START.match(untimed(line)):
            starts.append([])
        else:
            starts[-1].append(line)
    return starts


def excerpt(lines: Iterable[str]) -> list[str]:
    """What says why a server failed, from its last start that said anything."""
    said = ([line for line in start if not _ROUTINE.match(untimed(line))] for start in _starts(lines)[::-1])
    return next(filter(None, said), [])[-_LINES_TO_SHOW:]


def is_false_start(lines: Iterable[str]) -> bool:
    """Whether a server last exited for a reason that another start puts right. One may be under way."""
    for start in reversed(_starts(lines)[-2:]):
        if any(map(_FALSE_START.search, start)):
            return True
        if any(_ENDED.match(untimed(line)) for line in start):
            break
    return False
