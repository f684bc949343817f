"""How a mistake in the spec is worded, placed and collected."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from orchestrator.model.errors import Problem, Refusal, refuse_if

MAX_PROBLEMS = 200


class Invalid(ValueError):
    """A bad value. Whoever catches it knows where the value was written."""

    def __init__(self, problem: str, fix: str, *, key: str | None = None, meant: str | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix
        self.key = key  # the key at fault, when a whole mapping was being checked
        self.meant = meant  # what a misspelt word probably stands for


class BadFile(Invalid):
    """The spec may be right, but a file that it names cannot be used."""


def unknown(problem: str, word: str, choices: Iterable[str], otherwise: str | None = None) -> Invalid:
    choices = tuple(islice(choices, 200))  # comparing is slow, and a spec can supply many
    if meant := _closest(word[:100].strip().lower(), choices):
        return Invalid(problem, f"did you mean `{meant}`?", meant=meant)
    return Invalid(problem, otherwise or f"use one of: {', '.join(choices)}")


@lru_cache(maxsize=MAX_PROBLEMS)  # a slip in the defaults is met again in every tenant
def _closest(word: str, choices: tuple[str, ...]) -> str | None:
    # difflib undervalues swapped letters: it would take `prot` for `root`.
    swapped = [choice for choice in choices if sorted(choice) == sorted(word)]
    return next(iter(swapped or get_close_matches(word, choices, n=1)), None)


def printable(text: str) -> str:
    """Text cut to fit a message, with invisible characters spelt out."""
    cut = text if len(text) <= 200 else text[:200] + "..."
    return cut if cut.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in cut)


def quoted(text: str) -> str:
    return f"`{printable(text)}`"


@lru_cache(maxsize=4096)  # every tenant has much the same keys
def _shown_key(key: str) -> str:
    """YAML reads `NAME=secret` and `name:secret` as keys, so what follows the sign is withheld."""
    return printable(re.sub(r"(?s)([=:]).+", r"\1...", key))


class Report:
    """The problems of one spec file."""

    def __init__(self, file: str, has_lines: bool = True, of_one_tenant: bool = False) -> None:
        self.file, self._has_lines, self.of_one_tenant = file, has_lines, of_one_tenant
        self._problems: dict[tuple[str, str], Problem] = {}
        self.bad_files: list[Problem] = []  # which stop only the tenants that use them

    def collected_by(self, other: "Report") -> "Report":
        """It names places in this file, and its problems count as the other's."""
        lent = Report(self.file, self._has_lines)
        lent._problems = other._problems
        return lent

    def where(self, line: int, keys: Iterable[str] = ()) -> str:
        dotted = ".".join(map(_shown_key, keys))
        place = f"{self.file}:{line}" if self._has_lines else self.file
        return f"{place}: {dotted}" if dotted else place

    def add(self, problem: Problem) -> None:
        # Every tenant that inherits a bad default meets it again; the first one speaks for all.
        self._problems.setdefault((problem.where, problem.problem), problem)
        if len(self._problems) == MAX_PROBLEMS:
            stopped, fix = f"stopped after {MAX_PROBLEMS} mistakes", "correct these, then try again"
            raise Refusal(*self._in_order(), Problem(self.file, stopped, fix, "spec"))

    def refuse_if_any(self, bad_files_too: bool = True) -> None:
        if bad_files_too or self._problems:
            for problem in self.bad_files:
                self.add(problem)
        refuse_if(self._in_order())

    def _in_order(self) -> list[Problem]:
        return sorted(self._problems.values(), key=self._line)

    def _line(self, problem: Problem) -> int:
        found = re.match(r":(\d+)", problem.where.removeprefix(self.file))
        return int(found[1]) if found else 0
