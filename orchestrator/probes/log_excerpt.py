"""The few lines of a server's log that say why it failed."""

import re
from collections.abc import Iterable

LINES_TO_READ = 200
_LINES_TO_SHOW = 12
_NEW_START = re.compile(r"Starting s3fleet-")
_ROUTINE = re.compile(
    r"(Started|Stopping|Stopped) s3fleet-"
    r"|s3fleet-\S+ (Deactivated|Succeeded|Consumed|Scheduled restart|Failed with result)"
    # MinIO behind a front says this at every start.
    r"|s3fleet: localhost belongs|Error: Unable to listen on `(127\.0\.0\.1|\[::1\]):"
    # Stack frames, as Go's runtime and MinIO's logger print them.
    r"|\s+(\d+: )?\S+\.(go|s):\d+|[\w./*()\[\]-]+\(.*\)$|\s*$"
)


def excerpt(lines: Iterable[str]) -> list[str]:
    """From the last start that said anything. Each line begins with its time."""
    earlier: list[str] = []
    latest: list[str] = []
    for line in lines:
        text = line.partition(" ")[2]
        if _NEW_START.match(text):
            earlier, latest = latest or earlier, []
        elif not _ROUTINE.match(text):
            latest.append(line)
    return (latest or earlier)[-_LINES_TO_SHOW:]
