"""Every error that an operator can meet: where, what, and what to do next."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

# Programs branch on these, so none is ever renamed. docs/commands.md says what each means.
Code = Literal[
    "adoption", "binary", "bug", "busy", "certificate", "cluster", "conflict", "consent", "declined",
    "downtime", "drive", "file", "frozen", "full", "host-failed", "host-key", "interrupted", "inventory",
    "lock-file", "migration", "not-deployed", "not-found", "passphrase", "privilege", "revert",
    "rolled-back", "secrets", "spec", "stale", "unfit-host", "unhealthy", "unproved", "unreachable",
    "unsafe", "unsupported", "upgrade", "usage", "wrong-machine", "wrong-state",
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

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


class Failure(FleetError):
    """Something that was tried did not work."""


class Refusal(FleetError):
    """Bad input, an unsafe request or missing consent. Raised before any write."""

    exit_code = 2


def refuse_if(problems: list[Problem]) -> None:
    if problems:
        raise Refusal(*dict.fromkeys(problems))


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
