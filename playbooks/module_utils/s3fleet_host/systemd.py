"""Services as systemd units. Each call covers all the units of a step."""

from __future__ import annotations

import json
import time
from pathlib import Path

from . import files, machine
from .site import Json, Service

UNITS = Path("/etc/systemd/system")


def show(unit: str, properties: str) -> list[tuple[str, str]]:
    lines = machine.run("systemctl", "show", f"--property={properties}", "--", unit).split("\n")
    return [(line.partition("=")[0], line.partition("=")[2]) for line in lines if line]


def _wanted_link(service: Service) -> Path:
    return UNITS / "multi-user.target.wants" / service.unit


def _log_line(entry: Json) -> str:
    message = entry.get("MESSAGE") or ""
    if isinstance(message, list):  # the journal's form for text with control characters
        message = bytes(part for part in message if isinstance(part, int)).decode(errors="replace")
    moment = time.gmtime(int(entry["__REALTIME_TIMESTAMP"]) / 1e6)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', moment)} {message}"


class Systemd:
    def unit_file(self, service: Service) -> Path:
        return UNITS / service.unit

    def states(self, services: list[Service]) -> dict[Service, Json]:
        if not services:
            return {}
        wanted = "--property=Id,MainPID,DropInPaths"
        text = machine.run("systemctl", "show", wanted, *(service.unit for service in services))
        blocks = [
            dict(line.split("=", 1) for line in block.splitlines()) for block in text.strip().split("\n\n")
        ]
        units = {block["Id"]: block for block in blocks}
        return {
            service: {
                "pid": int(units[service.unit]["MainPID"]),
                "enabled": _wanted_link(service).is_symlink(),
                "overrides": [p for p in units[service.unit]["DropInPaths"].split() if service.unit in p],
            }
            for service in services
        }

    def set_enabled(self, service: Service, enabled: bool) -> None:
        # The link that `systemctl enable` makes, but synced to disk.
        if enabled:
            files.link(_wanted_link(service), str(self.unit_file(service)))
        else:
            files.remove(_wanted_link(service))

    def refresh(self) -> None:
        machine.run("systemctl", "daemon-reload")

    def restart(self, services: list[Service]) -> None:
        """Starts or restarts, without waiting for service. A failure shows in `states`."""
        machine.run("systemctl", "restart", *(service.unit for service in services), check=False)

    def reload(self, service: Service) -> None:
        machine.run("systemctl", "reload", service.unit)

    def stop(self, services: list[Service]) -> None:
        units = [service.unit for service in services]
        machine.run("systemctl", "stop", *units, check=False)  # fails for a unit that is gone already
        machine.run("systemctl", "reset-failed", *units, check=False)

    def logs(self, service: Service, lines: int, cursor: str | None) -> tuple[list[str], str | None]:
        """The last lines, or all after the cursor, and the cursor to go on from."""
        extent = f"--after-cursor={cursor}" if cursor else f"--lines={lines}"
        text = machine.run(
            "journalctl", "--quiet", "--all", "--output=json", f"--unit={service.unit}", extent
        )
        entries = [json.loads(line) for line in text.split("\n") if line]
        return [_log_line(entry) for entry in entries], entries[-1]["__CURSOR"] if entries else cursor
