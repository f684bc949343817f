"""Finds the keys that MinIO's listings leave out, with the controller off.

Each node can read only its own drives, so the one that takes the backup asks the others. They talk through
the probe bucket, which needs no further port or key.
"""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Optional

from orchestrator.copier.store import Store
from orchestrator.copier.versions import Table, from_drive
from orchestrator.model import PROBE_BUCKET, Json
from orchestrator.model.backup import Entry
from orchestrator.model.migration import Described
from orchestrator.s3.errors import ProbeError, tolerating

Found = tuple[str, Optional[Json]]  # BUCKET/KEY, and one of its versions; None where those are damaged
Search = Callable[[str], Iterable[Found]]  # of one directory

_REQUEST, _ANSWER = "backup/search", "backup/found/{}"
_TOKEN, _DRIVES = "x-amz-meta-token", "x-amz-meta-drives"
_MOST_DAMAGED = 10_000
_LINGER = 30  # the timers of two hosts may not fire together
_PATIENCE = 400  # longer than from one look for a request to the next


def _searched(search: Search, directories: Sequence[str], keep: Callable[[Found], object]) -> list[int]:
    """The places of those that could be read."""
    read = []
    for place, directory in enumerate(directories):
        with suppress(OSError):
            for found in search(directory):
                keep(found)
            read.append(place)
    return read


def _put(
    store: Store, key: str, headers: Mapping[str, str], body: Iterable[bytes] = (), size: int = 0
) -> None:
    store.put(PROBE_BUCKET, key, Described(size, "", headers, {}), body, {})


def _metadata(store: Store, key: str) -> Mapping[str, str]:
    found = store.describe(PROBE_BUCKET, key)
    return found.headers if found else {}


def answer(store: Store, number: int, directories: Sequence[str], search: Search, linger: bool) -> None:
    """On each of the other nodes."""
    deadline = time.monotonic() + _LINGER * linger
    while True:
        token = _metadata(store, _REQUEST).get(_TOKEN)
        if token and token != _metadata(store, _ANSWER.format(number)).get(_TOKEN):
            break
        if time.monotonic() > deadline:
            return
        time.sleep(0.3)
    with tempfile.TemporaryFile() as file:
        read = _searched(search, directories, lambda found: file.write(json.dumps(found).encode() + b"\n"))
        size, headers = file.tell(), {_TOKEN: token, _DRIVES: json.dumps(read)}
        file.seek(0)
        _put(store, _ANSWER.format(number), headers, iter(partial(file.read, 1 << 18), b""), size)


class HiddenKeys:
    """On the first node. `sets` has the (node, directory) places of each erasure set.

    A write misses at most `parity` drives of its set, so one more than that is enough to read.
    """

    def __init__(self, store: Store, layout: Json, search: Search, tick: Callable[[str], object]) -> None:
        self._store, self._layout, self._search, self._tick = store, layout, search, tick
        self._table, self._has_searched = Table(), False
        self._damaged: set[str] = set()
        self._read: dict[int, list[int]] = {}
        self._token = os.urandom(8).hex()
        if len(layout["nodes"]) > 1:
            with suppress(ProbeError):  # a tenant that takes no writes still needs its backup
                store.create_bucket(PROBE_BUCKET)
                _put(store, _REQUEST, {_TOKEN: self._token})
                return
        self._token = ""

    def _keep(self, found: Found) -> None:
        name, version = found
        if version:
            self._table.add([from_drive(name, version)], newest_first=True)
        elif len(self._damaged) < _MOST_DAMAGED:
            self._damaged.add(name)

    def _is_enough(self) -> bool:
        counts = (sum(d in self._read.get(node, ()) for node, d in places) for places in self._layout["sets"])
        return all(count > self._layout["parity"] for count in counts)

    def _gather(self) -> None:
        self._tick("searching the drives")
        began = time.monotonic()
        self._read[0] = _searched(self._search, self._layout["directories"], self._keep)
        deadline = time.monotonic() + 2 * (time.monotonic() - began) + _PATIENCE
        while self._token and not self._is_enough() and self._silent() and time.monotonic() < deadline:
            self._tick(f"waiting for {', '.join(self._silent().values())} to search their drives")
            time.sleep(0.1)
            for number in self._silent():
                if (said := _metadata(self._store, _ANSWER.format(number))).get(_TOKEN) == self._token:
                    self._take_answer(number)
                    self._read[number] = json.loads(said[_DRIVES])
        with tolerating(*range(400, 600)):
            self._store.call("DELETE", f"/{PROBE_BUCKET}/{_REQUEST}", {})

    def _take_answer(self, number: int) -> None:
        with tempfile.TemporaryFile() as file:
            with self._store.read(PROBE_BUCKET, _ANSWER.format(number)) as response:
                file.writelines(response.chunks())
            file.seek(0)
            for line in file:
                self._keep(json.loads(line))

    def _silent(self) -> dict[int, str]:
        return {n: host for n, host in enumerate(self._layout["nodes"]) if n not in self._read}

    def of(self, bucket: str) -> Iterator[Entry]:
        if not self._has_searched:
            self._has_searched = True
            self._gather()
        for key, versions in groupby(self._table.below(bucket), lambda entry: entry.key.partition("/")[2]):
            yield from (entry._replace(key=key) for entry in reversed(list(versions)))

    def unsearched(self) -> list[str]:
        if self._is_enough() or not self._has_searched:
            lost = [name for name in sorted(self._damaged) if not self._table.of(name)]
            return [f"{name!r}: no drive can read its metadata" for name in lost[:10]]
        where = ", ".join(self._silent().values()) or "its hosts"
        return [f"any keys that its listings hide: too few drives could be searched on {where}"]
