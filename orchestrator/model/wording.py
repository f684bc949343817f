"""Quantities and lists, as people read them."""

from collections.abc import Iterable, Sequence

from orchestrator.model.errors import Code, Problem

_MOST_NAMED = 8


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def merged(problems: Iterable[Problem]) -> list[Problem]:
    """One problem for all the hosts that share it. Each place is a host, or "WHAT on HOST"."""
    shared: dict[tuple[str, str, str, Code], list[str]] = {}
    for found in dict.fromkeys(problems):
        what, on, host = found.where.rpartition(" on ")
        shared.setdefault((what + on, found.problem, found.fix, found.code), []).append(host)
    return [
        Problem(what + listed(hosts), problem, fix, code)
        for (what, problem, fix, code), hosts in shared.items()
    ]


def format_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            return f"{count:.1f}".removesuffix(".0") + f" {unit}"
        count /= 1024
    return f"{count:.1f}".removesuffix(".0") + " PiB"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def progress_bar(done: int, expected: int, width: int = 20) -> str:
    """`expected` is an estimate, so the bar stops short of full."""
    filled = min(width * done // max(expected, 1), width - 1)
    return f"[{'#' * filled}{'.' * (width - filled)}]"


_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def format_duration(seconds: int) -> str:
    """As the spec writes it."""
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)


def format_age(seconds: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "s")
    return f"{int(seconds // _UNITS[unit])} {'min' if unit == 'm' else unit}"
