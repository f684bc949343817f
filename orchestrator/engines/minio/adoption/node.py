"""One node of a hand-installed MinIO: whether s3fleet can run it just as it runs, and what it uses."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from orchestrator.engines.adoption import Unadoptable
from orchestrator.engines.minio.adoption.process import Settings, read_settings
from orchestrator.engines.minio.endpoints import Drive, drives_of
from orchestrator.engines.minio.rules import MANAGED
from orchestrator.model.unmanaged import UnmanagedFiles, UnmanagedProcess, UnmanagedUnit

COPY_INSTEAD = "deploy a new tenant, and copy the objects to it with `s3fleet migrate`"
_RUNTIMES = re.compile(r"docker.*|podman.*|conmon|nerdctl|ctr|containerd.*|runc|crun|systemd-nspawn|lxc-.*")
_READ_BY_SERVER = re.compile(r"_?MINIO_\w+|(CONSOLE|AWS|AZURE|SSL_CERT|KRB5)_?\w+|GO[A-Z]+|TZ|(?i:\w+_PROXY)")
_SET_BY_SYSTEMD = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|SHLVL|_|(OLD)?PWD|LANG\w*|LC_\w+|INVOCATION_ID|JOURNAL_STREAM|MAINPID"
    r"|NOTIFY_SOCKET|(SYSTEMD|MEMORY_PRESSURE|WATCHDOG)_\w+|\w+_DIRECTORY"
)


@dataclass(frozen=True)
class Node:
    unit: UnmanagedUnit
    process: UnmanagedProcess
    settings: Settings
    pools: tuple[tuple[Drive, ...], ...]  # each in the server's order

    @property
    def env(self) -> dict[str, str]:
        """The variables that go with it. s3fleet sets the managed ones itself."""
        env = self.settings.env
        return {name: env[name] for name in env if _READ_BY_SERVER.fullmatch(name) and name not in MANAGED}

    @property
    def fingerprint(self) -> str:
        """All that a takeover relies on. It holds secrets."""
        process, found = self.process, self.settings
        settings = found.pools, found.listen, found.port, found.console, found.flags, self.env
        secrets = found.root.access_key, found.root.secret_key, found.certificate, found.cas
        return json.dumps([process.sha256, process.user, process.group, *settings, *secrets], sort_keys=True)


@dataclass(frozen=True)
class Format:
    deployment_id: str
    drive_id: str
    sets: tuple[tuple[str, ...], ...]


def _server_of(unit: UnmanagedUnit) -> UnmanagedProcess:
    told = unit.properties
    if told.get("LoadState") == "not-found":
        fix = "find its name with `systemctl list-units '*minio*'`"
        raise Unadoptable(f"there is no unit {unit.name}", fix)
    if any(map(_RUNTIMES.fullmatch, unit.programs)) or any(found.contained for found in unit.processes):
        problem = f"{unit.name} runs in a container, or with a root or network of its own"
        raise Unadoptable(problem, COPY_INSTEAD)
    if not unit.processes:
        problem = f"{unit.name} {'listens on no port' if unit.programs else 'is not running'}"
        raise Unadoptable(problem, "start it: its settings are read from the running server")
    if len(unit.processes) > 1:
        raise Unadoptable(f"{unit.name} runs several servers on this host", COPY_INSTEAD)
    process = unit.processes[0]
    if told.get("DynamicUser") == "yes" or not (process.user and process.group):
        problem = "it runs as a user or group with no lasting name"
        raise Unadoptable(problem, "give the unit a User= and Group=")
    wrapped = told.get("MainPID") != str(process.pid)
    if told.get("KillMode") == "none" or (told.get("KillMode") == "process" and wrapped):
        raise Unadoptable(f"stopping {unit.name} would leave the server running", "remove its KillMode=")
    for key in ("RequiredBy", "BoundBy", "TriggeredBy"):
        if tied := [other for other in told.get(key, "").split() if not other.endswith(".target")]:
            problem = f"{', '.join(tied)} is tied to {unit.name}, and would stop with it or fail without it"
            raise Unadoptable(problem, "remove that dependency, or make it Wants=")
    for key in ("IPAddressDeny", "RefuseManualStop", "RefuseManualStart", "Transient"):
        if told.get(key, "") not in ("", "no"):
            problem = f"{unit.name} has {key}={told[key]}, which a takeover could not honour"
            raise Unadoptable(problem, "run it from a unit file without that setting")
    return process


def _format_file(path: str) -> str:
    return f"{path.rstrip('/')}/.minio.sys/format.json"


def _refuse_fs(path: str, files: UnmanagedFiles) -> None:
    if re.search(r'"format"\s*:\s*"fs"', files.text(_format_file(path))):
        problem = f"{path} is in the old FS format, which releases since 2022-10-29 cannot read"
        raise Unadoptable(problem, COPY_INSTEAD)


def read_node(unit: UnmanagedUnit, files: UnmanagedFiles) -> Node:
    if not unit.processes:  # a later release exits on the FS format, and "start it" would be no advice
        files.need(*map(_format_file, unit.folders))
        for folder in unit.folders:
            _refuse_fs(folder, files)
    process = _server_of(unit)
    settings = read_settings(process, files)
    try:
        pools = [drives_of(arguments) for arguments in settings.pools]
    except ValueError as error:
        raise Unadoptable(f"its endpoints cannot be read: {error}", COPY_INSTEAD) from None
    if not all(pools):
        raise Unadoptable("its files no longer say where its data is", "restore them")
    if any(drive.port not in (None, settings.port) for pool in pools for drive in pool):
        problem = "its endpoints use several ports, as with several servers on a host; a tenant has one port"
        raise Unadoptable(problem, COPY_INSTEAD)
    node = Node(unit, process, settings, tuple(map(_dealt if settings.from_file else tuple, pools)))
    for name, value in node.env.items():
        if value.startswith("/run/credentials/"):
            problem = f"{name} names a credential that exists only while {unit.name} runs"
            raise Unadoptable(problem, "restart it with the path of the file itself")
    return node


def _dealt(drives: list[Drive]) -> tuple[Drive, ...]:
    """From a config file, the server takes each host's first drive, then each one's second, and so on."""
    by_name: dict[str | None, list[Drive]] = {}
    for drive in drives:
        by_name.setdefault(drive.name, []).append(drive)
    turns = range(max(map(len, by_name.values())))
    return tuple(own[turn] for turn in turns for own in by_name.values() if turn < len(own))


def read_formats(paths: list[str], files: UnmanagedFiles) -> Mapping[str, Format]:
    places = {path: _format_file(path) for path in paths}
    files.need(*places.values())
    formats = {}
    for path, place in places.items():
        found = files[place]
        if found and found.private:
            problem = f"the unit mounts something else at {path}"
            raise Unadoptable(problem, "restart it with the host's own path")
        _refuse_fs(path, files)
        try:
            written = json.loads(files.text(place))
            formats[path] = Format(
                written["id"], written["xl"]["this"], tuple(map(tuple, written["xl"]["sets"]))
            )
        except (ValueError, KeyError, TypeError):
            fix = "mount or replace the drive, and let the server heal it first"
            raise Unadoptable(f"{place} is missing or damaged", fix) from None
    return formats


def restart_hazards(node: Node) -> Iterator[str]:
    """Why the unit would not come back as it runs now. Names only: values may be secret."""
    unit, process = node.unit, node.process
    if unit.edited:
        yield f"the files of {unit.name} set {', '.join(unit.edited)} otherwise than it runs with"
    if unit.properties.get("NeedDaemonReload") == "yes":
        yield f"{unit.name} was edited after systemd loaded it"
    if process.program_replaced:
        yield f"{process.program} was replaced or removed after the server started"


def differences(node: Node, files: UnmanagedFiles) -> Iterator[str]:
    """Between the process and its files."""
    unit = node.unit
    for hazard in restart_hazards(node):
        yield f"{hazard}. What runs is adopted; the takeover waits until the files agree with it."
    for path in node.settings.sources:
        if (found := files[path]) and found.newer:
            yield f"{path} changed after the server started, and is adopted as it is now: check it."
    if unit.hooks:
        yield f"The {', '.join(unit.hooks)} commands of {unit.name} will no longer be run."
    unread = (name for name in node.settings.env if not _READ_BY_SERVER.fullmatch(name))
    if left := [name for name in unread if not _SET_BY_SYSTEMD.fullmatch(name)]:
        yield f"These variables are not MinIO's, and are left out: {', '.join(left)}."
