"""The search of a tenant's drives through its own servers, since nothing else can read a pod's volumes."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from orchestrator.engines.admin import PathKeys
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Failure
from orchestrator.model.layout import Pool
from orchestrator.model.stored import Folder
from orchestrator.probes.drive_search import Copy, Drive, Holding, Search, Versions, batched
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel

Answer = TypeVar("Answer")
Held = dict[str, dict[Drive, Folder]]  # by BUCKET/KEY


@dataclass(kw_only=True)
class ServerSearch(Search):
    """It takes a request for each key. A hidden key is found inside the listed one that hides it."""

    keys: PathKeys
    clients: Mapping[str, Client]  # by node
    timeout: float
    _silent: set[Drive] = field(default_factory=set)

    @cached_property
    def _turns(self) -> deque[Client]:
        return deque(self.clients.values())

    def _ask(self, question: Callable[[Client], Answer]) -> Answer:
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                return question(client := self._turns[0])
            except ProbeError as error:
                if time.monotonic() > deadline:
                    problem = f"its drives cannot be searched: {error}"
                    fix = f"see `s3fleet status -t {self.tenant}`"
                    raise Failure.at(self.tenant, problem, fix, "unhealthy") from None
                self._turns.rotate(-(self._turns[0] is client))
                time.sleep(0.2)

    def unread(self) -> set[Drive]:
        return super().unread() | self._silent

    @cached_property
    def _places(self) -> dict[Drive, tuple[str | None, str]]:
        """The drives to read, as the servers name them. A lone server gives no address."""
        is_alone = len(self.layout.nodes) == 1
        return {
            (host, path): (None if is_alone else self.clients[host].endpoint.address.lower(), path)
            for host, path in self._drives()
            if host not in self.skipped
        }

    def _read(self, client: Client, name: str, inner: bool) -> dict[Drive, Folder]:
        places = self._places
        sent = self.keys.read_folder(client, name, inner)

        def missing() -> list[Drive]:
            return [
                drive for drive, place in places.items() if place not in sent and drive not in self._silent
            ]

        for other in self.clients.values():  # one that has just started lacks some of its peers' drives
            if self.tolerant and other is not client and missing():
                with suppress(ProbeError):
                    sent |= self.keys.read_folder(other, name, inner)
        for host, path in missing():
            if not self.tolerant:
                raise ProbeError(f"drive {path} of {host} does not answer")
            self._silent.add((host, path))
        return {drive: sent[place] for drive, place in places.items() if place in sent}

    def _folders(self, names: Iterable[str], inner: bool = False) -> Held:
        def read(name: str) -> tuple[str, dict[Drive, Folder]]:
            return name, self._ask(partial(self._read, name=name, inner=inner))

        return dict(in_parallel(read, names, limit=8))

    def _by_set(self, folders: Held) -> Iterator[tuple[str, Pool, dict[Drive, Copy]]]:
        for name, drives in folders.items():
            for pool in self.layout.pools:
                for members in pool.sets:
                    if read := {drive: drives[drive].versions for drive in members if drive in drives}:
                        yield name, pool, read

    def copies(self, names: Sequence[str]) -> Iterator[tuple[str, Pool, dict[Drive, Copy]]]:
        return self._by_set(self._folders(names))

    def _listed(self, bucket: str) -> Iterator[Sequence[str]]:
        for each in [bucket] if bucket else self._ask(self.keys.buckets):
            place: dict[str, str] | None = None if each == PROBE_BUCKET else {}
            last = None  # its versions may go on in the next page
            while place is not None:
                names, following = self._ask(partial(self.keys.list_names, bucket=each, place=place))
                yield from batched([name for name in names if name != last])
                place, last = following or None, names[-1] if names else last

    def _hidden_in(self, listed: Held, drives: Collection[Drive]) -> Held:
        hidden: Held = {}
        level = {
            name: {drive: folder for drive, folder in held.items() if drive in drives and folder.is_object}
            for name, held in listed.items()
        }
        while level:
            below: dict[str, list[Drive]] = {}
            for name, held in level.items():
                for drive, folder in held.items():
                    for inner in folder.inner:
                        below.setdefault(f"{name}/{inner}", []).append(drive)
            read = self._folders(below, inner=True)
            level = {name: {d: held[d] for d in below[name] if d in held} for name, held in read.items()}
            hidden |= {name: read[name] for name in level if any(f.is_object for f in level[name].values())}
        return hidden

    def _walk(self, pools: Sequence[Pool] = (), bucket: str = "") -> Iterator[tuple[Held, Held]]:
        """Batches of listed keys, each with the hidden ones inside them."""
        for names in self._listed(bucket):
            self.tick(f"reading the drives at {names[0]!r}")
            listed = self._folders(names)
            yield listed, self._hidden_in(listed, self._drives(pools))

    def find(
        self, pools: Sequence[Pool] = (), bucket: str = "", hidden_only: bool = True
    ) -> Iterator[tuple[Versions, Collection[str]]]:
        for listed, hidden in self._walk(pools, bucket):
            if found := self._existing(self._by_set(hidden if hidden_only else listed | hidden)):
                yield found, [name for name in found if name in hidden]

    def outvoted(self) -> Iterator[list[Holding]]:
        """Batches of the versions whose headers differ between drives."""
        for listed, hidden in self._walk():
            every = self._holdings(self._by_set(listed | hidden))
            if found := [held for held in every if held.outvoted]:
                yield found
