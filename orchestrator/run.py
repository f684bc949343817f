"""What every command is given: a run, and a request."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime

from orchestrator.connections import Connections
from orchestrator.model.events import Reporter
from orchestrator.model.spec import Spec
from orchestrator.project import Project
from orchestrator.state.secret_store import SecretStore


@dataclass(frozen=True)
class Run:
    project: Project
    connections: Connections
    reporter: Reporter
    now: datetime = field(default_factory=lambda: datetime.now(UTC))


@contextmanager
def open_run(
    spec: Spec,
    reporter: Reporter,
    forks: int,
    timeout: float,
    passphrase: str | None = None,
    claimed: bool = False,
) -> Iterator[Run]:
    with (
        closing(Project(spec, SecretStore(spec, reporter.notice, passphrase), claimed)) as project,
        closing(Connections(project, reporter, forks, timeout)) as connections,
    ):
        yield Run(project, connections, reporter)


@dataclass(frozen=True)
class Selection:
    """The request of a command that needs to know only which tenants are meant."""

    tenants: tuple[str, ...] = ()  # globs; none means all


@dataclass(frozen=True, kw_only=True)
class ChangeRequest:
    """What every request to change tenants has. A subclass is named after its command."""

    allow_downtime: bool = False
    allow_revert: bool = False
    batch: int | None = None

    @property
    def words(self) -> list[str]:
        return [type(self).__name__.lower()]

    @property
    def command(self) -> str:
        """As the history shows it."""
        flags = [each.name for each in fields(self) if getattr(self, each.name) is True]
        name, *rest = self.words
        return " ".join([name, *(f"--{f.replace('_', '-')}" for f in flags if f != "allow_downtime"), *rest])
