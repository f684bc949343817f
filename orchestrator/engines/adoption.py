"""What an engine provides if a hand-installed server of its kind can be taken over."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pydantic import TypeAdapter

from orchestrator.model import Json
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.unmanaged import UnmanagedFile, UnmanagedFiles, UnmanagedUnit, Unread

_T = TypeVar("_T")

Ask = Callable[[str, Mapping[str, Json]], dict[str, Json]]  # the host code; fails unless every host answers


class Unadoptable(Exception):
    """A problem, and its fix."""


class UnmanagedService:
    """A service that s3fleet did not install, read on several hosts at once."""

    def __init__(self, ask: Ask, names: Collection[str], unit: str) -> None:
        self.ask = ask
        replies = ask("unmanaged-unit", {host: {"unit": unit} for host in names})
        self.units = TypeAdapter(dict[str, UnmanagedUnit]).validate_python(replies)
        self.files = {host: UnmanagedFiles() for host in names}

    def on_each(self, names: Collection[str], decide: Callable[[str], _T]) -> dict[str, _T]:
        """Fetches the files that a decision turns out to need, for all hosts in each round.

        Refuses if any host is Unadoptable.
        """
        shape = TypeAdapter(dict[str, UnmanagedFile | None])
        decided: dict[str, _T] = {}
        faults: dict[tuple[str, str], list[str]] = {}
        due = list(names)
        while due:
            requests = {}
            for host in due:
                try:
                    decided[host] = decide(host)
                except Unadoptable as fault:
                    faults.setdefault(fault.args, []).append(host)
                except Unread as unread:
                    pid = next((process.pid for process in self.units[host].processes), 0)
                    requests[host] = {"pid": pid, "paths": unread.paths}
            replies = self.ask("unmanaged-read", requests) if requests else {}
            for host, reply in replies.items():
                self.files[host].update(shape.validate_python(reply["files"]))
            due = list(requests)
        refuse_if(Problem(", ".join(hosts), *fault, "adoption") for fault, hosts in faults.items())
        return {host: decided[host] for host in names}


@dataclass(frozen=True)
class FoundTls:
    certificate: str  # empty without TLS
    key: str
    key_password: str | None
    cas: str
    names: tuple[str, ...]  # that its settings have clients use
    others: tuple[str, ...]  # the folders of further certificates that it serves


@dataclass(frozen=True)
class Found:
    """A running server, in s3fleet's terms."""

    layout: Layout  # without its id and its binary
    secrets: TenantSecrets  # without what it inherits of TLS
    keys: Json  # for its entry in the spec
    tls: Mapping[str, FoundTls]  # by host
    programs: Mapping[str, str]  # by host: where its executable can be read
    notes: Mapping[str, list[str]]  # by host: what will differ afterwards
    check_build: Callable[[Build], None]  # refuses a release that cannot be taken over


class Adoption(Protocol):
    def read(self, service: UnmanagedService, addresses: Mapping[str, str], fresh: TenantSecrets) -> Found:
        """Refuses a server that cannot be taken over. `fresh` has the secrets for what it lacks."""

    def recheck(
        self, service: UnmanagedService, instance: Instance, held: Layout, seen: Observation
    ) -> Observation:
        """Refuses a server that is no longer the one adopted. Else its ports and drives are ours."""

    def prove(self, service: UnmanagedService, host: str, deployment_id: str) -> None:
        """Fails with ProbeError or Refusal unless the old service stores and reads back an object."""
