"""A tenant's backup job and its timers, and on a store's host, the user that receives its backups."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shlex
import threading
from contextlib import suppress
from pathlib import Path

from . import accounts, distribution, files, machine
from .manifest import Work
from .site import HostProblem, Json, Site
from .systemd import UNITS

_CHECKED = ".checked"
_HOMES = Path("/var/lib/s3fleet-store")
_SFTP_SERVERS = ("/usr/lib/openssh", "/usr/libexec/openssh", "/usr/lib/ssh", "/usr/libexec/ssh")
_adding_users = threading.Lock()


def _folder(site: Site, tenant: str) -> Path:
    return site.tenant(tenant) / "backup"


def _state(site: Site, tenant: str) -> Path:
    return site.path(f"/var/lib/s3fleet-backup/{site.fleet}.{tenant}")


def _unit(site: Site, tenant: str, rest: str) -> str:
    return f"s3fleet-{site.fleet}.{tenant}.backup{rest}"


def _timers(site: Site, tenant: str) -> list[str]:
    return [_unit(site, tenant, rest) for rest in (".timer", "-poll.timer")]


def _units(site: Site, tenant: str) -> list[str]:
    return [*_timers(site, tenant), _unit(site, tenant, "@.service")]


def _texts(folder: Path) -> dict[str, str | None]:
    found = (path for path in folder.rglob("*") if path.name != _CHECKED and not path.is_dir())
    return {str(path.relative_to(folder)): files.read(path) for path in found}


def _digest(site: Site, tenant: str) -> str:
    units = {name: files.read(UNITS / name) for name in _units(site, tenant)}
    return files.digest(json.dumps([_texts(_folder(site, tenant)), units], sort_keys=True))


def remove(site: Site, tenant: str) -> None:
    if _folder(site, tenant).exists():
        machine.run("systemctl", "stop", *_timers(site, tenant), _unit(site, tenant, "@*"), check=False)
        for name in _units(site, tenant):
            for place in (UNITS / "timers.target.wants", UNITS):
                files.remove(place / name)
            files.remove(Path(f"/var/lib/systemd/timers/stamp-{name}"))
        machine.run("systemctl", "daemon-reload")
        files.remove(_state(site, tenant))
        files.remove(_folder(site, tenant))


def apply(work: Work, part: Json) -> None:
    """It counts as installed only once the store has passed its check, so a deploy tries until then."""
    site, tenant, folder = work.site, work.tenant, _folder(work.site, work.tenant)
    if not part["files"]:
        remove(site, tenant)
        return
    files.make_folder(folder, 0o700)
    folder.chmod(0o700)
    files.remove(folder / _CHECKED)
    for name, text in part["files"].items():
        files.write(folder / name, text, 0o600)
    for name in _texts(folder).keys() - part["files"].keys():
        files.remove(folder / name)
    for name, text in part["units"].items():
        files.write(UNITS / name, text, 0o644)
    for name in _timers(site, tenant):
        files.link(UNITS / "timers.target.wants" / name, str(UNITS / name))
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "restart", *_timers(site, tenant))
    if part["check"]:
        files.remove(_state(site, tenant) / "report-check")
        machine.run("systemctl", "start", "--wait", _unit(site, tenant, "@check.service"), check=False)
        said = files.read_json(_state(site, tenant) / "report-check") or {}
        if said.get("failure") or not said.get("ended"):
            why = said.get("failure") or f"see `journalctl -u {_unit(site, tenant, '@check')}`"
            fix = "check the store's entry in `backup_stores`, and that this host can reach it; then deploy"
            raise HostProblem(f"it serves, but cannot be backed up: {why}", fix)
    files.write(folder / _CHECKED, _digest(site, tenant), 0o600)


def _is_running(site: Site, tenant: str) -> bool:
    try:
        with (_state(site, tenant) / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _active(units: list[str]) -> set[str]:
    states = machine.run("systemctl", "is-active", *units, check=False).split() if units else []
    return {unit for unit, state in zip(units, states) if state in ("active", "activating")}


def inspect(site: Site, tenants: list[str]) -> Json:
    """By tenant, without their secrets. A job that was edited, disabled or never checked has no digest."""
    having = [tenant for tenant in tenants if _folder(site, tenant).is_dir()]
    active, found = _active([timer for tenant in having for timer in _timers(site, tenant)]), {}
    for tenant in having:
        folder, digest = _folder(site, tenant), _digest(site, tenant)
        remote = (files.read_json(folder / "job.json") or {}).get("remote") or {}
        is_timed = all(
            t in active and (UNITS / "timers.target.wants" / t).exists() for t in _timers(site, tenant)
        )
        is_sound = is_timed and files.has_rights(folder, 0o700) and files.read(folder / _CHECKED) == digest
        state = files.read_json(_state(site, tenant) / "state.json") or {}
        found[tenant] = {
            "digest": digest if is_sound and not state.get("displaced") else "",
            "store": remote.get("store"),
            "host_keys": [line.partition(" ")[2] for line in (remote.get("known_hosts") or "").splitlines()],
            "is_timed": is_timed,
            "running": _is_running(site, tenant),
            "state": state,
        }
    return found


def run(site: Site, request: Json) -> Json:
    """Starts an instance of the job if asked to, and says how it is doing."""
    tenant, instance = request["tenant"], request["instance"]
    unit = _unit(site, tenant, f"@{instance}.service")
    if request["start"]:
        machine.run("systemctl", "start", unit)
    is_active = bool(_active([unit]))
    return {"active": is_active, **(files.read_json(_state(site, tenant) / f"report-{instance}") or {})}


def open_store(work: Work, part: Json) -> None:
    """The key can do nothing but SFTP. rclone syncs no file, so each session begins with a sync."""
    servers = (f"{folder}/sftp-server" for folder in _SFTP_SERVERS)
    if not (server := next(filter(os.path.isfile, servers), None)):
        raise HostProblem("it has no sftp-server, which a store needs", "install OpenSSH's, then deploy")
    user, folder = part["user"], Path(part["folder"])
    with _adding_users:
        if not accounts.find(work.site, user):
            # Without PAM, sshd takes useradd's own mark for no password to mean a locked account.
            machine.run(
                *("useradd", "--system", "--user-group", "--no-create-home", "--no-log-init"),
                *("--home-dir", str(_HOMES / user), "--shell", "/bin/sh", "--password", "*", user),
            )
            files.sync_folder(Path("/etc"))
    owner = accounts.find(work.site, user) or accounts.NOBODY
    files.make_folder(folder, 0o700)
    if folder.stat().st_uid != owner.uid:  # its files too, should the host have been reinstalled
        machine.run("chown", "-R", "--no-dereference", f"{owner.uid}:{owner.gid}", str(folder))
    files.link(_HOMES / user / "folder", str(folder))
    command = f"sync --file-system {shlex.quote(str(_HOMES / user))}/folder/ && exec {server} -u 077"
    line = f'restrict,command="{command}" {part["key"]}\n'
    files.write(_HOMES / user / ".ssh/authorized_keys", line, 0o644)
    distribution.show_to_sshd(_HOMES / user / ".ssh")


def stores(site: Site) -> dict[str, str]:
    """Each user's folder and key."""
    found = {}
    for home in [] if site.local else files.children(_HOMES):
        owner, folder = accounts.find(site, home.name), home / "folder"
        is_readable = distribution.is_shown_to_sshd(home / ".ssh/authorized_keys")
        if owner and is_readable and os.path.isdir(folder) and folder.stat().st_uid == owner.uid:
            key = (files.read(home / ".ssh/authorized_keys") or "").rpartition('" ')[2].strip()
            found[home.name] = f"{os.readlink(folder)} {key}"
    return found


def host_keys(site: Site) -> list[str]:
    """Those that sshd is told of, and the usual ones."""
    ssh = Path("/etc/ssh")
    configs = (files.read(path) or "" for path in (ssh / "sshd_config", *ssh.glob("sshd_config.d/*.conf")))
    named = map(Path, re.findall(r"(?im)^\s*HostKey\s+(/\S+)", "\n".join(configs)))
    found = []
    for path in [] if site.local else sorted({*named, *ssh.glob("ssh_host_*_key")}):
        with suppress(OSError, HostProblem):
            public = files.read(Path(f"{path}.pub")) or machine.run("ssh-keygen", "-yf", str(path))
            found.append(" ".join(public.split()[:2]))
    return found
