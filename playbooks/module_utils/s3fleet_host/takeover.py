"""Puts the unit of an adopted server out of action, and back. Every step is safe to repeat."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from . import drives, files, machine, systemd
from .manifest import Work
from .site import HostProblem, Json

_LINKS = "# Links removed: "


def _block(unit: str) -> Path:
    return systemd.UNITS / f"{unit}.d" / "zz-s3fleet.conf"


def _removed_links(unit: str) -> dict[str, str]:
    lines = (files.read(_block(unit)) or "").splitlines()
    return next((json.loads(line[len(_LINKS) :]) for line in lines if line.startswith(_LINKS)), {})


def is_running(unit: str) -> bool:
    """Any process counts: with SendSIGKILL=no, systemd calls a unit stopped though its server hangs."""
    told = dict(systemd.show(unit, "MainPID,ControlGroup"))
    group = told.get("ControlGroup")
    for process in Path("/proc").glob("[0-9]*") if group else ():
        with suppress(OSError):  # it has ended
            paths = (line.split(":", 2)[2] + "/" for line in (process / "cgroup").read_text().splitlines())
            if any(path.startswith(f"{group}/") for path in paths) and os.readlink(process / "exe"):
                return True
    return told.get("MainPID", "0") != "0"


def is_back(manifest: Json) -> bool:
    """Whether a unit that was displaced on this host, for good, runs again or would at the next boot."""
    origin = manifest.get("layout", {}).get("origin")
    if not (origin and manifest.get("displaced")) or origin["pending"]:
        return False
    unit = origin["unit"]
    enabled = dict(systemd.show(unit, "UnitFileState")).get("UnitFileState", "").startswith("enabled")
    return is_running(unit) or (enabled and not _block(unit).exists())


def refuse_if_back(work: Work, _: Json) -> None:
    at_stake = work.order.get("services", {}).get("restart") or work.order.get("directories", {}).get("purge")
    if at_stake and is_back(work.saved):
        unit = work.saved["layout"]["origin"]["unit"]
        raise HostProblem(f"{unit} is running or enabled again, on the same data", "stop and disable it")


def take_over(work: Work, part: Json) -> None:
    if part["displace"]:
        _displace(part["displace"], work.service("server").unit)
        work.saved["displaced"] = True
    if part["done"]:
        work.saved["layout"]["origin"]["pending"] = False


def _displace(unit: str, successor: str) -> None:
    """Disabling is not enough: another unit, or a package upgrade, could start it on the same data."""
    found = (link for kind in ("wants", "requires") for link in systemd.UNITS.glob(f"*.{kind}/*"))
    links = {str(link): os.readlink(link) for link in found if link.name == unit and link.is_symlink()}
    lines = [
        f"# Written by s3fleet: {successor} serves this unit's data now.",
        _LINKS + json.dumps({**_removed_links(unit), **links}),
        "[Unit]",
        "ConditionPathExists=!/",
    ]
    files.write(_block(unit), "\n".join(lines) + "\n", 0o644)
    for link in links:
        files.remove(Path(link))
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "stop", "--", unit, check=False)  # fails for a unit that is gone already
    if is_running(unit):
        raise HostProblem(f"{unit} did not stop", f"see `systemctl status {unit}` on the host")
    machine.run("systemctl", "reset-failed", "--", unit, check=False)


def give_back(work: Work, part: Json) -> None:
    if not (unit := part["reinstate"]):
        return
    drives.unmark(work.site, work.saved)
    for link, target in _removed_links(unit).items():
        files.link(Path(link), target)
    files.remove(_block(unit))
    with suppress(OSError):  # it holds the operator's own drop-ins
        _block(unit).parent.rmdir()
    machine.run("systemctl", "daemon-reload")
    # Without waiting: a node reports that it is ready only once its peers are up.
    machine.run("systemctl", "start", "--no-block", "--", unit)
