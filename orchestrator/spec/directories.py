"""Data directories on the hosts: ranges such as {1...4}, and where data may not go."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from math import prod

from orchestrator.spec.mistakes import Invalid, quoted

MAX_PER_POOL = 1024
MAX_LENGTH = 1024
# Three dots as in MinIO, two as in a shell, or the one character that editors turn three into.
RANGE = re.compile(r"\{ *(\w+) *(?:\.{2,3}|\u2026) *(\w+) *\}")

_CLOSED = (
    "/proc",
    "/sys",
    "/dev",
    "/etc",
    "/boot",
    "/opt/s3fleet",
    "/var/lib/s3fleet",
    "/var/lib/s3fleet-state",
)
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
    if "..." in RANGE.sub("{}", written):  # MinIO would take it for a range, and exit
        raise Invalid(f"{quoted(written)} has `...` outside a range", "write a range in braces: {1...4}")
    pattern = "/" + "/".join(parts)
    _check_count([pattern])
    return pattern


def single(written: str) -> str:
    if RANGE.search(path := normalise(written)) or path == "/":
        raise Invalid(f"{quoted(written)} is not one directory below /", "write one, such as /srv/backups")
    return path


def count(patterns: Sequence[str]) -> int:
    return sum(prod(numbers.stop - numbers.start for numbers, _ in _ranges(pattern)) for pattern in patterns)


def expand(patterns: Sequence[str]) -> list[str]:
    """One pool's directories in order. With several ranges in a path, the last turns fastest."""
    _check_count(patterns)
    directories: list[str] = []
    for pattern in patterns:
        runs = [[format(number, spelling) for number in numbers] for numbers, spelling in _ranges(pattern)]
        template = RANGE.sub("{}", pattern)  # normalise() has refused any other brace
        directories += (template.format(*picked) for picked in product(*runs))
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


def _check_count(patterns: Sequence[str]) -> None:
    if count(patterns) > MAX_PER_POOL:
        problem = f"this gives more than {MAX_PER_POOL:,} directories on a host"
        raise Invalid(problem, "check the ends of the ranges")


@lru_cache(maxsize=256)  # tenants share their drives
def _ranges(pattern: str) -> tuple[tuple[range, str], ...]:
    """Each range as its numbers and the format that spells them, so that counting costs nothing."""
    return tuple(_range(*found.groups()) for found in RANGE.finditer(pattern))


def _range(first: str, last: str) -> tuple[range, str]:
    written = quoted(f"{{{first}...{last}}}")
    if re.fullmatch(r"[0-9]+ [0-9]+", f"{first} {last}"):
        width = max((len(end) for end in (first, last) if end.startswith("0")), default=1)
        numbers, spelling = range(int(first), int(last) + 1), f"0{width}d"
    elif re.fullmatch(r"[a-z] [a-z]|[A-Z] [A-Z]", f"{first} {last}"):
        numbers, spelling = range(ord(first), ord(last) + 1), "c"
    else:
        raise Invalid(f"{written} is not a range", "use numbers or single letters: {1...4}, {a...d}")
    if not numbers:
        raise Invalid(f"the range {written} runs backwards", "put the lower end first")
    return numbers, spelling
