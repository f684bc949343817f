"""How a workflow speaks to the operator while it runs, and what it hands back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from orchestrator.model.errors import Problem, Refusal

Json = dict[str, Any]


class Reporter(Protocol):
    def step(self, text: str, tenant: str | None = None) -> None:
        """The run, or one tenant, has begun something."""

    def tick(self, text: str, tenant: str | None = None) -> None:
        """Progress within a step. Shown on a terminal; in a log, only now and then."""

    def finished(self, text: str, tenant: str, ok: bool = True) -> None: ...

    def notice(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def detail(self, text: str) -> None:
        """For -v."""

    def show_plan(self, tenants: Mapping[str, Json]) -> None: ...

    def ask(self, question: str, expected: str | None = None) -> bool | None:
        """Yes or no, or with `expected`, whether that was typed. None when there is no terminal."""


@dataclass
class Outcome:
    """Filled in as a command runs, so that a failure still reports what was learnt before it."""

    tenants: dict[str, Json] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)
    exit_code: int = 0

    def tenant(self, name: str) -> Json:
        return self.tenants.setdefault(name, {})

    def fail(self, *problems: Problem, exit_code: int = 1) -> None:
        self.errors += [problem for problem in problems if problem not in self.errors]
        if problems:
            self.exit_code = exit_code

    def note_no_change(self, refused: Collection[Problem]) -> None:
        """If those refusals are all that went wrong, the run as a whole counts as refused."""
        if refused and all(error in refused for error in self.errors):
            self.exit_code = Refusal.exit_code
