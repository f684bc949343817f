"""Where things live on a host. orchestrator/model/paths.py names the same places for rendering."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
EDGE = "_edge"
MARK = ".s3fleet"  # the file that says whose a data directory or a volume is


class HostProblem(Exception):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix


def describe(error: Exception) -> Json:
    if isinstance(error, HostProblem):
        return {"problem": error.problem, "fix": error.fix}
    problem = f"{type(error).__name__}: {error}"
    if isinstance(error, OSError):
        reason = error.strerror or str(error)
        problem = f"{error.filename}: {reason}" if error.filename else reason
    return {"problem": problem, "fix": "repair that on the host, then run the command again"}


@dataclass(frozen=True)
class Site:
    """One fleet's part of a host. `root` is empty, except for local runs."""

    fleet: str
    root: str = ""

    @property
    def local(self) -> bool:
        return bool(self.root)

    def path(self, absolute: str) -> Path:
        return Path(self.root + absolute)

    @property
    def fleets(self) -> Path:
        return self.path("/etc/s3fleet")

    @property
    def programs(self) -> Path:
        return self.path("/opt/s3fleet/bin")

    @property
    def guard(self) -> Path:
        return self.programs / "start-guard-1"

    @property
    def python(self) -> Path:
        return self.programs / "python3"

    @property
    def leases(self) -> Path:
        return self.path("/run/s3fleet/leases")

    @property
    def history(self) -> Path:
        return self.path(f"/var/lib/s3fleet/{self.fleet}/history.jsonl")

    @property
    def states(self) -> Path:
        return self.path("/var/lib/s3fleet-state")

    def tenant(self, name: str) -> Path:
        return self.fleets / self.fleet / name


@dataclass(frozen=True)
class Service:
    """One supervised process of a tenant."""

    site: Site
    tenant: str
    role: str

    @property
    def name(self) -> str:
        suffix = "" if self.role == "server" else f".{self.role}"
        return f"{self.site.fleet}.{self.tenant}{suffix}"

    @property
    def unit(self) -> str:
        return f"s3fleet-{self.name}.service"

    @property
    def folder(self) -> Path:
        return self.site.tenant(self.tenant) / self.role

    @property
    def runtime(self) -> Path:
        return self.site.path(f"/run/s3fleet/{self.name}")

    @property
    def state(self) -> Path:
        return self.site.states / self.name
