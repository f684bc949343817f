"""What a host's unit runs. The unit's instance names the task; see templates/systemd/backup.service.j2."""

from __future__ import annotations

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from orchestrator.backup import hidden_keys
from orchestrator.backup.hidden_keys import HiddenKeys, Search
from orchestrator.backup.job import Job, readable
from orchestrator.backup.repository import Repository
from orchestrator.backup.source import Source
from orchestrator.backup.state import State, put, reason
from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire
from orchestrator.model import Json
from orchestrator.model.backup import Remote, Snapshot
from orchestrator.model.keys import Access, Keys
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.sockets import connect_verified

_STREAMS = 16
_AFTER_BOOT = 600  # for the tenant and the store to come up
_REPORTS_KEPT = 86400


class Task:
    def __init__(self, folder: Path, instance: str, search: Search) -> None:
        self.home, self.config = folder.parent, json.loads((folder / "job.json").read_text())
        self.kind, self.search = instance.partition("-")[0], search
        self.state = State(Path(os.environ["STATE_DIRECTORY"]), self.config["every"])
        self.report: Json = {"progress": "", "ended": False, "snapshot": None, "failure": None}
        self._file, self._told = self.state.folder / f"report-{instance}", 0.0

    def tell(self, **fields: object) -> None:
        self.report.update(fields)
        put(self._file, json.dumps(self.report))

    def tick(self, text: str = "opening the store") -> None:
        if time.monotonic() - self._told > 0.25:
            self._told = time.monotonic()
            self.tell(progress=text)

    def tenant(self) -> Store:
        config = self.config
        access = Access(Keys(**config["root"]), config["region"], config["trust"])
        endpoints: list[tuple[str, Callable[[], socket.socket]]] = [
            (header, partial(connect_verified, address, config["port"], config["trust"]))
            for header, address in config["endpoints"]
        ]
        return Store(Wire(config["tenant"], endpoints, access, writable=True))

    def repository(self) -> Repository:
        return Repository(
            self.config["rclone"], Remote(**self.config["remote"]), self.tick, self.config["keep"]
        )

    @property
    def life(self) -> str:
        with suppress(FileNotFoundError):
            return f"{self.config['id']}/{(self.home / 'deployment-id').read_text()}"
        return f"{self.config['id']}/"

    def is_stopped(self) -> bool:
        return bool(json.loads((self.home / "manifest.json").read_text())["state"] != "active")

    def run(self) -> None:
        drives = self.config["drives"]
        if self.kind == "check":
            self.check()
        elif self.kind in ("timer", "poll") and self.is_stopped():
            return
        elif "remote" not in self.config:
            number, linger = self.config["number"], self.kind != "poll"
            with suppress(ProbeError):  # the first node reports it, if it matters
                hidden_keys.answer(self.tenant(), number, drives["directories"], self.search, linger)
        elif self.kind != "poll" or not self.state.is_running():
            with self.state.turn(lambda: self.tick("waiting for the backup that is running")):
                if self.kind != "poll" or self.state.read().get("unfinished"):
                    with self.state.attempt():
                        self.back_up()

    def check(self) -> None:
        with closing(self.repository()) as repository:
            repository.check()
            repository.take_over(self.config["owner"])
            found = readable(repository, repository.ids())
            good = next((each.id for each in found if not each.missing and each.life == self.life), None)
        self.state.note(good=good, displaced=False)

    def _once_up(self, tenant: Store) -> Repository:
        while True:
            try:
                tenant.buckets()
                return self.repository()
            except ProbeError:
                if (
                    self.kind not in ("timer", "poll")
                    or time.clock_gettime(time.CLOCK_BOOTTIME) > _AFTER_BOOT
                ):
                    raise
            time.sleep(3)

    def back_up(self) -> None:
        def committed(snapshot: Snapshot) -> None:
            self.state.committed(snapshot)
            self.tell(snapshot=asdict(snapshot))
            print(f"backup {snapshot.id}: copied {snapshot.copied_bytes} bytes")
            for missing in snapshot.missing:
                print(f"could not take {missing}")

        tenant, drives = self.tenant(), self.config["drives"]
        with closing(self._once_up(tenant)) as repository:
            if repository.owner() not in (None, self.config["owner"]):
                self.state.note(displaced=True)
                raise ProbeError(
                    f"{repository.name}: another deployment of this tenant has taken over its folder"
                )
            hidden = HiddenKeys(tenant, drives, self.search, self.tick) if drives else None
            source = Source(tenant, self.config["engine"], hidden.of if hidden else lambda _: ())
            unsearched = hidden.unsearched if hidden else list
            keep, repair = self.config["keep"], self.kind == "repair"
            Job(source, repository, self.life, keep, _STREAMS, self.tick, unsearched, repair).run(committed)


def main(folder: Path, search: Search) -> int:
    task = Task(folder, sys.argv[1], search)
    (task.state.folder / "tmp").mkdir(exist_ok=True)  # the unit's TMPDIR
    for old in task.state.folder.glob("report-*-*"):
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - _REPORTS_KEPT:
                old.unlink()
    try:
        task.run()
    except Exception as error:
        print(f"failed: {reason(error)}")
        task.tell(failure=reason(error))
    task.tell(ended=True)
    return int(bool(task.report["failure"] or (task.report["snapshot"] or {}).get("missing")))
