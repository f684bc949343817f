"""Whether a maintenance playbook has run here, and whether it has left a reboot to come."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from . import files, formats, machine
from .site import Json, Site

_ENDS_THE_BOOT = re.compile(r"""(?<![^\s;&|/"'(])(reboot|shutdown|kexec|poweroff)(?![^\s;&|"')])""")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")


def played(site: Site, request: Json) -> Json:
    """Given a `note`, keeps it, or with None forgets the last. The reboot has ended the run's lease here."""
    path = site.history.with_name("played.json")
    if request.get("note"):
        files.make_folder(path.parent, 0o700)
        files.write_json(path, formats.stamped(request["note"]))
    elif "note" in request:
        files.remove(path)
    return {"note": formats.read(path), "machine": machine.identity(), "uptime": machine.since_boot()}


def _leftover(since: float) -> str | None:
    """Of the processes that began after then. No command line is quoted, since it may hold a secret."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (machine.started_at(int(process.name)) or 0) > since:
                words = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
                if "async_wrapper" in words:
                    return f"a task still runs in the background, as process {process.name}"
                if _ENDS_THE_BOOT.search(words):
                    return f"process {process.name} is about to reboot it"
    return None


def _timed_reboot() -> str | None:
    """As `systemd-run --on-active` sets one up."""
    for timer in Path("/run/systemd/transient").glob("*.timer"):
        lines = (files.read(timer.with_suffix(".service")) or "").splitlines()
        if any(line.startswith("ExecStart=") and _ENDS_THE_BOOT.search(line) for line in lines):
            return f"{timer.name} is about to reboot it"
    return None


def _shutdown() -> str | None:
    if Path("/run/systemd/shutdown/scheduled").exists():
        return "a shutdown is scheduled"
    # A program may delay one, and systemd's own state does not show it meanwhile.
    if "true" in machine.run("busctl", "get-property", *_LOGIND, "PreparingForShutdown", check=False):
        return "it is about to shut down"
    state = machine.run("systemctl", "is-system-running", check=False).strip()
    return None if state in ("running", "degraded") else f"systemd is {state or 'not answering'}"


def unsettled(site: Site, request: Json) -> Json:
    """The request has `played`'s reply from before the playbook. It looks in a reboot's own order."""
    same_boot = machine.identity() == request["machine"]
    why = (
        None if site.local else (same_boot and _leftover(request["uptime"])) or _timed_reboot() or _shutdown()
    )
    return {"why": why, "rebooted": not same_boot}
