"""What runs services: systemd on hosts, plain processes for local runs."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from .processes import Processes
from .site import Json, Service, Site
from .systemd import Systemd


class Supervisor(Protocol):
    def unit_file(self, service: Service) -> Path: ...

    def states(self, services: list[Service]) -> dict[Service, Json]:
        """For each: `pid` (0 unless running), `enabled`, `crashed` and `overrides`."""

    def set_enabled(self, service: Service, enabled: bool) -> None: ...

    def refresh(self) -> None:
        """Takes note of changed unit files."""

    def restart(self, services: list[Service]) -> None:
        """Starts or restarts, without waiting for service; a failure shows in `states`."""

    def reload(self, service: Service) -> None: ...

    def stop(self, services: list[Service]) -> None: ...

    def logs(self, service: Service, lines: int, cursor: str | None) -> tuple[list[str], str | None]:
        """The last lines, or all after the cursor, and the cursor to go on from."""


def supervisor_for(site: Site) -> Supervisor:
    return Processes() if site.local else Systemd()
