"""Every error that an operator can meet: where, what, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    where: str
    problem: str
    fix: str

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
