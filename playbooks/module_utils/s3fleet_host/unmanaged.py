"""Reads a service that s3fleet did not install: its unit, processes and files. Writes nothing."""

from __future__ import annotations

import base64
import glob
import grp
import hashlib
import os
import pwd
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from . import envfile, files, machine, systemd
from .site import HostProblem, Json, Site

_PROPERTIES = (
    "Id,LoadState,MainPID,NeedDaemonReload,DynamicUser,SupplementaryGroups,RequiredBy,BoundBy,TriggeredBy,"
    "IPAddressDeny,MemoryMax,CPUQuotaPerSecUSec,RefuseManualStop,RefuseManualStart,Transient,KillMode"
)
_CHUNK = 16 * 1024 * 1024


def _members(main: int) -> list[Path]:
    """Every process of the unit: the main one may be only a wrapper."""
    found = []
    with suppress(OSError):
        group = Path(f"/proc/{main}/cgroup").read_text()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                if (process / "cgroup").read_text() == group and os.readlink(process / "exe"):
                    found.append(process)
    return found


def _ports(process: Path) -> list[int]:
    sockets = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            sockets.add(os.readlink(descriptor))
    return sorted({port for port, inode in machine.listeners(process) if f"socket:[{inode}]" in sockets})


def _words(path: Path) -> list[str]:
    try:
        return path.read_bytes().decode().split("\0")[:-1]
    except UnicodeDecodeError:
        fix = "rewrite that setting, and restart it"
        raise HostProblem(f"{path} holds text that is not UTF-8", fix) from None


def _variables(words: Iterable[str]) -> dict[str, str]:
    return dict(word.split("=", 1) for word in words if "=" in word)


def _same(one: Path, other: str) -> bool:
    return os.path.exists(other) and one.samefile(other)


def _describe(process: Path, ports: list[int]) -> Json:
    lines = (process / "status").read_text(errors="replace").splitlines()
    status = {line.partition(":")[0]: line.partition(":")[2].split() for line in lines}
    user = group = None
    with suppress(KeyError):
        user = pwd.getpwuid(int(status["Uid"][1]))
        group = grp.getgrgid(int(status["Gid"][1]))
    digest = hashlib.sha256()
    with (process / "exe").open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            digest.update(chunk)
    program = os.readlink(process / "exe").removesuffix(" (deleted)")
    return {
        "pid": int(process.name),
        "argv": _words(process / "cmdline"),
        "environ": _variables(_words(process / "environ")),
        "sha256": digest.hexdigest(),
        "program": program,
        "program_replaced": not _same(process / "exe", program),
        "cwd": os.readlink(process / "cwd"),
        "user": user and user.pw_name,
        "group": group and group.gr_name,
        "home": user.pw_dir if user else "/",
        "umask": status.get("Umask", ["0022"])[0],
        "ports": ports,
        "contained": not (_same(process / "root", "/") and _same(process / "ns/net", "/proc/self/ns/net")),
    }


def _declared(unit: str) -> dict[str, str]:
    declared: dict[str, str] = {}
    for name, value in sorted(systemd.show(unit, "Environment,EnvironmentFiles"), key=lambda pair: pair[0]):
        if name == "Environment":
            with suppress(ValueError):
                # systemctl writes other escapes than a shell reads, so those values cannot be compared.
                declared.update(_variables(word for word in shlex.split(value) if "\\" not in word))
        elif value:
            for path in sorted(glob.glob(value.rpartition(" (ignore_errors")[0])):
                declared.update(envfile.parse(files.read(Path(os.path.realpath(path))) or ""))
    return declared


def _edited(declared: dict[str, str], main: int) -> list[str]:
    """Compared with the main process, since a wrapper may set variables of its own for the server."""
    running = _variables(_words(Path(f"/proc/{main}/environ")))
    return sorted(name for name, value in declared.items() if running.get(name) != value)


def _folders(texts: Iterable[str]) -> list[str]:
    words = (word.strip("'\"") for text in texts for word in text.split())
    return sorted({word for word in words if word.startswith("/") and os.path.isdir(word)})


def unit(site: Site, request: Json) -> Json:
    properties = dict(systemd.show(request["unit"], _PROPERTIES))
    main = int(properties.get("MainPID", 0))
    members = _members(main) if main else []
    processes, programs = [], []
    for process in members:
        with suppress(FileNotFoundError, ProcessLookupError):
            programs.append(os.path.basename(os.readlink(process / "exe")))
            if ports := _ports(process):
                processes.append(_describe(process, ports))
    declared = _declared(request["unit"])
    commands = systemd.show(request["unit"], "ExecStart,ExecStartPre,ExecStartPost,ExecStop,ExecStopPost")
    return {
        "name": properties.get("Id", request["unit"]),
        "properties": properties,
        "processes": processes,
        "programs": programs,
        "edited": _edited(declared, main) if processes else [],
        "hooks": sorted({name for name, value in commands if value and name != "ExecStart"}),
        "folders": _folders([*declared.values(), *(value for _, value in commands)]),
    }


def _entry(pid: int, path: str) -> Json | None:
    seen = Path(f"/proc/{pid}/root{path}" if pid else path)  # as the process sees it, private mounts included
    if not seen.exists():
        return None
    started = time.time() - machine.since_boot() + (machine.started_at(pid) or 0)
    found: Json = {"newer": seen.stat().st_mtime > started + 2, "private": not _same(seen, path)}
    if seen.is_dir():
        found["children"] = sorted(os.listdir(seen))
    elif seen.is_file():
        with seen.open("rb") as stream:
            found["text"] = stream.read(files.READ_LIMIT).decode(errors="replace")
    return found


def read(site: Site, request: Json) -> Json:
    return {"files": {path: _entry(request["pid"], path) for path in request["paths"]}}


def program(site: Site, request: Json) -> Json:
    """A piece of an executable; empty at its end."""
    with open(request["path"], "rb") as stream:
        stream.seek(request["offset"])
        return {"data": base64.b64encode(stream.read(_CHUNK)).decode()}


def _exchange(request: Json, message: Json) -> Json:
    import http.client  # here, since every session loads this module and these two are slow to import
    import ssl

    place = request["address"], request["port"]
    connection = http.client.HTTPConnection(*place, timeout=20)
    if request["certificate"]:
        # Pinned below to the certificate in its files, which need not name the address used on the host.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(*place, timeout=20, context=context)
    try:
        connection.connect()
        if isinstance(connection.sock, ssl.SSLSocket):
            served = base64.b64encode(connection.sock.getpeercert(binary_form=True) or b"-").decode()
            if served not in "".join(request["certificate"].split()):
                return {"fault": "it serves another certificate than the one in its files"}
        connection.request(message["method"], message["target"], message["body"].encode(), message["headers"])
        response = connection.getresponse()
        return {"status": response.status, "body": base64.b64encode(response.read()).decode()}
    except (OSError, http.client.HTTPException) as error:
        return {"fault": getattr(error, "strerror", None) or type(error).__name__}
    finally:
        connection.close()


def ask(site: Site, request: Json) -> Json:
    """Passes signed requests to the server, so that plain HTTP stays on its host."""
    return {"replies": [_exchange(request, message) for message in request["messages"]]}
