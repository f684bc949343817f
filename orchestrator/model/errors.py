"""Every error that an operator can meet: where, what, and what to do next."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

# Programs branch on these, so none is ever renamed. docs/commands.md says what each means.
Code = Literal[
    "adoption", "backup", "binary", "bug", "busy", "certificate", "cluster", "conflict", "consent",
    "declined", "downtime", "drive", "file", "frozen", "full", "host-failed", "host-key", "interrupted",
    "inventory", "lock-file", "migration", "not-deployed", "not-found", "passphrase", "privilege",
    "revert", "rolled-back", "secrets", "spec", "stale", "unfit-host", "unhealthy", "unproved",
    "unreachable", "unsafe", "unsupported", "upgrade", "usage", "wrong-machine", "wrong-state",
]  # fmt: skip


@dataclass(frozen=True)
class Problem:
    where: str
    problem: str
    fix: str
    code: Code

    def __str__(self) -> str:
        return f"{self.where}: {self.problem} ({self.fix})"


class FleetError(Exception):
    exit_code = 1
    result: Any = None  # from the API: the command's result, if it got as far as having one

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems

    @classmethod
    def at(cls, where: str, problem: str, fix: str, code: Code) -> Self:
        return cls(Problem(where, problem, fix, code))


class Failure(FleetError):
    """Something that was tried did not work."""


class Refusal(FleetError):
    """Bad input, an unsafe request or missing consent. Raised before any write."""

    exit_code = 2


class Busy(Refusal):
    """Another run was in the way, on these hosts or else in this folder. Waiting for it may help."""

    hosts: tuple[str, ...] = ()

    @classmethod
    def on(cls, hosts: Iterable[str], *problems: Problem) -> Self:
        busy = cls(*problems)
        busy.hosts = tuple(hosts)
        return busy


class Interrupted(KeyboardInterrupt):
    """Unwinds a run that was cancelled, as Ctrl-C would."""

    result: Any = None


def refuse_if(problems: Iterable[Problem]) -> None:
    if distinct := dict.fromkeys(problems):
        raise Refusal(*distinct)


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """So that the operator learns of every tenant's problems at once."""
    try:
        yield
    except Refusal as refusal:
        problems += refusal.problems


class Faults(dict[str, list[Problem]]):
    """Refusals by tenant. Each stops its own tenant, and no other."""

    def add(self, name: str, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.setdefault(name, []).append(problem)

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.add(name, refusal.problems)

    @property
    def problems(self) -> list[Problem]:
        return [problem for _, own in sorted(self.items()) for problem in own]

    def refuse_if_all(self, names: Iterable[str]) -> None:
        if all(name in self for name in names):
            refuse_if(self.problems)


def unexpected(error: BaseException) -> Problem:
    if isinstance(error, OSError):
        fix = "repair that, then run the command again"
        return Problem(str(error.filename or "s3fleet"), error.strerror or str(error), fix, "file")
    last = traceback.extract_tb(error.__traceback__)[-1]
    # Without the message, which could hold a secret.
    problem = f"unexpected {type(error).__name__} at {last.filename}:{last.lineno}"
    return Problem("s3fleet", problem, "this is a bug in s3fleet; report it with the output of -v", "bug")
