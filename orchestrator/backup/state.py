"""What a machine remembers of a tenant's backups, for `status` and the alert rules, and whose turn it is."""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.model import Json
from orchestrator.model.backup import Snapshot, time_of
from orchestrator.s3.errors import ProbeError


def put(path: Path, text: str, mode: int = 0o600, lasting: bool = False) -> None:
    draft = path.with_name(f".{path.name}")
    with draft.open("w") as file:
        draft.chmod(mode)
        file.write(text)
        file.flush()
        if lasting:
            os.fsync(file.fileno())
    draft.replace(path)
    if lasting:  # so that a run is taken up again after a power cut
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def reason(error: Exception) -> str:
    if isinstance(error, (ProbeError, sqlite3.OperationalError)):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'this machine'}: {error.strerror}"
    if problems := getattr(error, "problems", ()):  # the controller's own errors
        return f"{problems[0].where}: {problems[0].problem}"
    last = traceback.extract_tb(error.__traceback__)[-1]  # without the message, which could hold a secret
    return f"unexpected {type(error).__name__} at {last.filename}:{last.lineno}"


class State:
    """The host code's backups.py reads these files too."""

    def __init__(self, folder: Path, every: int) -> None:
        self.folder, self._every = folder, every

    def read(self) -> Json:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / "state.json").read_text()))
        return {}

    def note(self, **fields: object) -> None:
        state: Json = {"installed": time.time(), **self.read(), **fields}
        put(self.folder / "state.json", json.dumps(state), lasting=True)
        good = time_of(state["good"]).timestamp() if state.get("good") else 0
        metrics = {
            "success_timestamp_seconds": good,
            "late_timestamp_seconds": (good or state["installed"]) + 2 * self._every,
            "failed": int(bool(state.get("problems"))),
        }
        put(
            self.folder / "metrics",
            "".join(f"s3fleet_backup_{n} {v}\n" for n, v in metrics.items()),
            0o644,
            lasting=True,
        )

    @contextmanager
    def turn(self, waiting: Callable[[], object]) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("a") as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                waiting()
                time.sleep(0.1)
            yield

    def is_running(self) -> bool:
        try:
            with (self.folder / "lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def committed(self, snapshot: Snapshot) -> None:
        self.note(problems=snapshot.missing, **({} if snapshot.missing else {"good": snapshot.id}))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """One that is killed stays unfinished."""
        self.note(unfinished=True)
        try:
            yield
        except Exception as error:
            self.note(unfinished=False, problems=[reason(error)])
            raise
        self.note(unfinished=False)
