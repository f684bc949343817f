"""This Garage node's drives, and the blocks that it cut short when one of them ran out of space.

Garage never writes a block that it has a file for. So without a repair, a client that sent its refused
upload again would get 200 for the same stumps.
"""

from __future__ import annotations

import hashlib
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .polling import Poll
from .reserve import Drive, Reserve, measure

_BLOCK = re.compile(r"[0-9a-f]{64}(\.zst)?")
_WRITING_SECONDS = 60  # every write follows a measurement, by less than this
_SETTLING_SECONDS = 2  # for the writes that are under way
_ROLE_SECONDS = 5
_ZSTD = b"\x28\xb5\x2f\xfd"


class GarageDrives:
    def __init__(self, paths: list[str], reserve: Reserve, stores: Callable[[], bool]) -> None:
        self._paths, self._reserve = paths, reserve
        self._stores = Poll(stores, 0.5)
        self._lock = threading.Lock()
        self._had_room = -math.inf
        self._repairs = 0

    def look(self) -> tuple[list[Drive], bool]:
        """Those that may get a copy, and whether a repair is under way."""
        drives = [drive for path in self._paths if (drive := measure(path))]
        with self._lock:
            if not any(map(self._reserve.ran_out, drives)):
                self._had_room = time.time()
            elif time.time() - self._had_room < _WRITING_SECONDS:
                since, self._had_room = self._had_room - _WRITING_SECONDS, -math.inf
                self._repairs += 1
                threading.Thread(target=self._repair, args=(since,), daemon=True).start()
        is_full = any(map(self._reserve.is_full, drives))
        if is_full and self._stores.answer(time.monotonic() - _ROLE_SECONDS) is False:
            return [], False  # it has been drained
        return drives, self._repairs > 0

    def _repair(self, since: float) -> None:
        try:
            time.sleep(_SETTLING_SECONDS)
            if count := sum(set_aside_stumps(Path(path, "data"), since) for path in self._paths):
                print(f"s3fleet: a full drive cut {count} blocks short; they are set aside", file=sys.stderr)
        finally:
            with self._lock:
                self._repairs -= 1


def set_aside_stumps(data: Path, since: float) -> int:
    """Under the name that Garage gives a damaged block. It fetches those that it needs from its peers."""
    count = 0
    for block in _written(data, since):
        with suppress(OSError):
            # A write that runs out of space ends with one of the filesystem's blocks.
            if block.stat().st_size % 512 == 0 and not _is_whole(block):
                try:
                    block.rename(f"{block}.corrupted")
                except OSError:  # no room even for the longer name
                    block.unlink()
                count += 1
    return count


def _written(data: Path, since: float) -> Iterator[Path]:
    for folder in data.glob("??/??"):
        with suppress(OSError):
            for name in os.listdir(folder) if folder.stat().st_mtime >= since else ():
                with suppress(OSError):
                    if _BLOCK.fullmatch(name) and (folder / name).stat().st_mtime >= since:
                        yield folder / name


def _is_whole(block: Path) -> bool:
    content = block.read_bytes()
    if block.suffix != ".zst":
        return hashlib.blake2b(content).hexdigest()[:64] == block.name
    if not content.startswith(_ZSTD):
        return bool(content)  # not for this code to judge
    # RFC 8878: a header, then blocks that each give their length, then perhaps a checksum.
    flags = content[4]
    single = flags >> 5 & 1
    at = 5 + (not single) + (0, 1, 2, 4)[flags & 3] + (single, 2, 4, 8)[flags >> 6]
    while at + 3 <= len(content):
        header = int.from_bytes(content[at : at + 3], "little")
        at += 3 + (1 if header >> 1 & 3 == 1 else header >> 3)
        if header & 1:
            return at + (flags & 4) <= len(content)
    return False
