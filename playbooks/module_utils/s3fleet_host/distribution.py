"""What some distributions have by default, and would stand in a tenant's way."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import files, machine
from .site import Json, Site

_SELINUX = Path("/sys/fs/selinux/enforce")
_UFW = Path("/etc/ufw/ufw.conf")
_NEEDRESTART = Path("/etc/needrestart/conf.d")
_KEYS_TYPE = "ssh_home_t"
_LEAVE_RUNNING = """\
# Written by s3fleet. Restarts that hosts make on their own would be outages; use `s3fleet restart`.
$nrconf{override_rc}{qr(^s3fleet-)} = 0;
"""


def facts(site: Site) -> Json:
    found: Json = {"noexec": bool(os.statvfs(files.nearest(site.programs)).f_flag & os.ST_NOEXEC)}
    if site.local or not Path("/run/systemd/system").is_dir():
        return found
    version = re.match(r"systemd (\d+)", machine.run("systemctl", "--version", check=False))
    states = machine.run("systemctl", "is-active", "firewalld", "fapolicyd", check=False).split()
    has_ufw = re.search(r"(?m)^ENABLED=yes", files.read(_UFW) or "")  # its unit is active either way
    return {
        **found,
        "systemd_version": int(version[1]) if version else None,
        "firewall": "firewalld" if states[:1] == ["active"] else "ufw" if has_ufw else None,
        "has_fapolicyd": states[1:] == ["active"],
    }


def keep_from_needrestart(site: Site) -> None:
    """On Ubuntu it restarts every service whose libraries an unattended upgrade has replaced."""
    if not site.local and _NEEDRESTART.is_dir():
        files.write(_NEEDRESTART / "s3fleet.conf", _LEAVE_RUNNING, 0o644)


def show_to_sshd(folder: Path) -> None:
    """SELinux keeps sshd from reading keys under /var/lib that have that folder's label."""
    if _SELINUX.exists():
        machine.run("chcon", "-R", "-t", _KEYS_TYPE, str(folder))


def is_shown_to_sshd(file: Path) -> bool:
    return not _SELINUX.exists() or _KEYS_TYPE in machine.run("stat", "-c", "%C", str(file), check=False)
