"""Data directories on the hosts: ranges such as {1...4}, and where data may not go."""

import re
from collections.abc import Sequence
from itertools import pairwise, product

from orchestrator.spec.mistakes import Invalid, quoted

MAX_PER_POOL = 1024
MAX_LENGTH = 1024
# Three dots as in MinIO, two as in a shell, or the one character that editors turn three into.
RANGE = re.compile(r"\{ *(\w+) *(?:\.{2,3}|\u2026) *(\w+) *\}")

_CLOSED = ("/proc", "/sys", "/dev", "/etc", "/boot", "/opt/s3fleet", "/var/lib/s3fleet")
# Data may live below these, but a tenant never owns one: it would be chowned, and one day purged.
_SYSTEM = re.compile(
    r"/(home|media|mnt|opt|root|run|srv|tmp|(usr/)?(local/)?(s?bin|lib(32|64)?)"
    r"|usr(/(include|local|share|src))?|var(/(cache|lib|log|run|spool|tmp))?)?"
)


def normalise(written: str) -> str:
    """Checks a directory that may still hold ranges, and drops needless slashes."""
    if len(written) > MAX_LENGTH:
        raise Invalid(f"the path is longer than {MAX_LENGTH} characters", "shorten it")
    if written.startswith("~"):
        raise Invalid("`~` has no meaning on the hosts", "write the absolute path, such as /data")
    if not written.startswith("/"):
        raise Invalid(f"{quoted(written)} is not an absolute path", "start it with `/`, as in /data")
    if re.search(r"[\s,;]/", written):
        raise Invalid(f"{quoted(written)} looks like several paths", "write a list: [/disk1, /disk2]")
    parts = [part for part in written.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise Invalid(f"{quoted(written)} contains `..`", "write the path without it")
    if re.search(r"[{}]", RANGE.sub("", written)):
        raise Invalid(f"{quoted(written)} has braces that are not a range", "write a range as {1...4}")
    pattern = "/" + "/".join(parts)
    _choices(pattern)
    return pattern


def expand(patterns: Sequence[str]) -> list[str]:
    """One pool's directories in order. With several ranges in a path, the last turns fastest."""
    directories: list[str] = []
    for pattern in patterns:
        directories += map("".join, product(*_choices(pattern)))
        if len(directories) > MAX_PER_POOL:
            raise _too_many()
    # Sorted by component, a directory is followed at once by whatever it contains.
    for outer, inner in pairwise(sorted(directories, key=lambda directory: directory.split("/"))):
        if outer == inner:
            raise Invalid(f"{quoted(outer)} is listed twice", "list each directory once")
        if inner.startswith(outer.rstrip("/") + "/"):
            raise Invalid(f"{quoted(inner)} is inside {quoted(outer)}", "give each drive its own directory")
    return directories


def check_allowed(directory: str) -> None:
    for closed in _CLOSED:
        if directory == closed or directory.startswith(closed + "/"):
            fix = "use the directory where the drive is mounted, such as /data"
            raise Invalid(f"data cannot be kept in {closed}", fix)
    if _SYSTEM.fullmatch(directory):
        raise Invalid(f"{directory} is a system directory", "give the tenant a directory of its own")


def _choices(pattern: str) -> list[list[str]]:
    """The pattern's pieces, each as the texts it can stand for."""
    pieces = RANGE.split(pattern)
    choices = [[pieces[0]]]
    count = 1
    for first, last, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        choices += [_run(first, last), [following]]
        count *= len(choices[-2])
        if count > MAX_PER_POOL:
            raise _too_many()
    return choices


def _run(first: str, last: str) -> list[str]:
    written = quoted(f"{{{first}...{last}}}")
    if re.fullmatch(r"[0-9]+ [0-9]+", f"{first} {last}"):
        if int(last) - int(first) >= MAX_PER_POOL:
            raise _too_many()
        width = max((len(end) for end in (first, last) if end.startswith("0")), default=0)
        run = [str(number).zfill(width) for number in range(int(first), int(last) + 1)]
    elif re.fullmatch(r"[a-z] [a-z]|[A-Z] [A-Z]", f"{first} {last}"):
        run = [chr(code) for code in range(ord(first), ord(last) + 1)]
    else:
        raise Invalid(f"{written} is not a range", "use numbers or single letters: {1...4}, {a...d}")
    if not run:
        raise Invalid(f"the range {written} runs backwards", "put the lower end first")
    return run


def _too_many() -> Invalid:
    return Invalid(
        f"this gives more than {MAX_PER_POOL} directories on a host", "check the ends of the ranges"
    )
