"""Services as detached processes of the operator, for local runs. Nothing restarts them."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from . import envfile, files, generations, machine
from .site import Json, Service

_STOP_SECONDS = 70
_TAIL_BYTES = 256 * 1024


def _log(service: Service) -> Path:
    return service.site.path(f"/var/log/s3fleet/{service.name}.log")


def _record(service: Service) -> Path:
    return Path(os.path.realpath(service.runtime / "process.json"))


def _note(service: Service, pid: int) -> None:
    path, started = _record(service), machine.started_at(pid) or 0
    files.write_json(path, {"pid": pid, "started": started, "machine": machine.identity(), "file": str(path)})


def _pid(service: Service) -> int:
    path = _record(service)
    saved = files.read_json(path)
    if not saved:
        return 0
    reused = (saved["machine"], saved["started"]) != (machine.identity(), machine.started_at(saved["pid"]))
    # A project that was moved takes its processes along. A copy must leave the original's alone.
    original = Path(saved.get("file", path))
    copied = os.path.realpath(original) != str(path) and _holds(original, saved)
    return 0 if reused or copied else int(saved["pid"])


def _holds(record: Path, saved: Json) -> bool:
    try:
        return files.read_json(record) == saved
    except PermissionError:  # another user's project
        return True


def _signal(service: Service, number: int) -> None:
    pid = _pid(service)
    if pid:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Processes:
    """It has the methods of `Systemd`."""

    def unit_file(self, service: Service) -> Path:
        return service.folder.parent / service.unit

    def states(self, services: list[Service]) -> dict[Service, Json]:
        return {service: {"pid": _pid(service), "enabled": True, "overrides": []} for service in services}

    def set_enabled(self, service: Service, enabled: bool) -> None:
        """Local tenants do not start at boot."""

    def refresh(self) -> None:
        """Each start reads the files anew."""

    def restart(self, services: list[Service]) -> None:
        self.stop(services)
        for service in services:
            self._guarded(service, start=True)

    def _guarded(self, service: Service, start: bool) -> None:
        """Starts it, or has it reload, once the guard has checked and noted its files."""
        record = generations.require(service, "current")
        folder = service.folder / record["id"]
        files.make_folder(service.runtime, 0o700)
        files.make_folder(_log(service).parent, 0o700)
        env = {"PATH": os.defpath, "HOME": str(service.runtime), "RUNTIME_DIRECTORY": str(service.runtime)}
        env.update(envfile.parse(files.read(folder / generations.ENV) or ""))
        guard = [sys.executable, "-IS", str(service.site.guard), str(folder), str(self.unit_file(service))]
        with _log(service).open("a") as log:
            # As systemd does, so that this start's lines can be told from earlier ones.
            doing = "Starting" if start else "Reloading"
            print(time.strftime("%Y-%m-%dT%H:%M:%S%z"), doing, service.unit, file=log, flush=True)
            common: Json = {"env": env, "cwd": "/", "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            if subprocess.run(guard, check=False, **common).returncode:
                return
            if start:
                _note(service, subprocess.Popen(record["command"], start_new_session=True, **common).pid)
            else:
                _signal(service, signal.SIGHUP)

    def reload(self, service: Service) -> None:
        if generations.require(service, "current").get("reloads_files"):
            self._guarded(service, start=False)
        else:
            _signal(service, signal.SIGHUP)

    def stop(self, services: list[Service]) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            for service in services:
                _signal(service, number)
            deadline = time.monotonic() + _STOP_SECONDS
            while any(map(_pid, services)) and time.monotonic() < deadline:
                time.sleep(0.02)
        for service in services:
            files.remove(service.runtime)

    def logs(self, service: Service, lines: int, cursor: str | None) -> tuple[list[str], str | None]:
        if not _log(service).exists():
            return [], cursor
        with _log(service).open("rb") as stream:
            stream.seek(int(cursor) if cursor else max(0, _log(service).stat().st_size - _TAIL_BYTES))
            found = [line for line in stream.read().decode(errors="replace").splitlines() if line.strip()]
            return (found if cursor else found[max(0, len(found) - lines) :]), str(stream.tell())
