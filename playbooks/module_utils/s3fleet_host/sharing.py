"""Lets readers in, each by an SSH key that can do nothing but ask reader.py's questions."""

from __future__ import annotations

import pwd
import shlex
from pathlib import Path

from . import accounts, binaries, distribution, files, lease, machine
from .site import Json, Site
from .systemd import UNITS


def home(site: Site) -> Path:
    """All root's, so that the readers' Unix user can change none of it."""
    return site.path(f"/var/lib/s3fleet-reader/{site.fleet}")


def _keys(site: Site) -> dict[str, str]:
    """By reader."""
    paths = (path for path in files.children(home(site) / "readers") if not path.name.startswith("."))
    return {path.name: key for path in paths if (key := files.read(path))}


def grants(site: Site) -> set[str]:
    return set(map(files.digest, _keys(site).values()))


def readers(site: Site, request: Json) -> Json:
    return {"readers": sorted(_keys(site))}


def _ensure_user(site: Site, user: str) -> None:
    accounts.ensure(site, user)
    if pwd.getpwnam(user).pw_dir != str(home(site)):
        # Without PAM, sshd takes useradd's own mark for no password to mean a locked account.
        machine.run("usermod", "--home", str(home(site)), "--shell", "/bin/sh", "--password", "*", user)
        files.sync_folder(Path("/etc"))


def _install(site: Site, request: Json) -> None:
    binaries.install_starters(site, request["guard"])
    _ensure_user(site, request["user"])
    for name, text in request["files"].items():
        files.write(home(site) / name, text, 0o644)
    for name, text in request["units"].items():
        files.write(UNITS / name, text, 0o644)
    socket = f"{request['unit']}.socket"
    files.link(UNITS / "sockets.target.wants" / socket, str(UNITS / socket))
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "start", socket)


def _uninstall(site: Site, request: Json) -> None:
    unit = request["unit"]
    machine.run("systemctl", "stop", f"{unit}.socket", f"{unit}@*.service", check=False)
    for name in (f"sockets.target.wants/{unit}.socket", f"{unit}.socket", f"{unit}@.service"):
        files.remove(UNITS / name)
    machine.run("systemctl", "daemon-reload")
    if accounts.find(site, request["user"]):
        machine.run("userdel", "--force", request["user"])  # it may still be logged in
    files.remove(home(site))


def share(site: Site, request: Json) -> Json:
    """Gives a reader a new key, or with none revokes the old. The last to go takes everything along."""
    with lease.guarded(site, request):
        grant = home(site) / "readers" / request["reader"]
        if request["key"]:
            _install(site, request)
            files.make_folder(grant.parent, 0o700)
            files.write(grant, request["key"], 0o600)
        else:
            files.remove(grant)
        relay = [
            str(site.python),
            "-IBS",
            str(home(site) / "reader.py"),
            "relay",
            f"/run/{request['unit']}.sock",
        ]
        lines = [
            f'restrict,command="exec {shlex.join([*relay, files.digest(key)])}" {key} {name}\n'
            for name, key in _keys(site).items()
        ]
        if lines:
            files.write(home(site) / ".ssh/authorized_keys", "".join(lines), 0o644)
            distribution.show_to_sshd(home(site) / ".ssh")
        elif home(site).exists():
            _uninstall(site, request)
        return readers(site, request)
