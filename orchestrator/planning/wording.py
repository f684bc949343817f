"""Keeps messages about many hosts or tenants short."""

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
