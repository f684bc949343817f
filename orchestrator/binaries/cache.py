"""Executables kept by digest, and notes that save looking at the same thing twice."""

import contextlib
import dataclasses
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from orchestrator.binaries.identify import Unusable, identify
from orchestrator.model.errors import Failure
from orchestrator.model.layout import Build
from orchestrator.state.files import write_atomically, writing

# A file edited twice within one tick of a coarse filesystem clock keeps its times, so a note is
# taken only of a file that has been still for longer than that.
SETTLED_SECONDS = 2.0
_identifying = threading.Lock()


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does: unlike mtime, ctime cannot be put back."""
    status = path.stat()
    return (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Cache:
    def __init__(self, executable: str) -> None:
        self.root = platformdirs.user_cache_path("s3fleet")
        self.executable = executable

    def path(self, sha256: str) -> Path:
        # The file keeps its usual name because some programs act on it.
        return self.root / "binaries" / sha256 / self.executable

    def find(self, sha256: str) -> Build | None:
        """The cached executable with this digest, unless it is absent or damaged."""
        try:
            build = self.identify(self.path(sha256))
        except (OSError, Unusable):
            return None
        return build if build.sha256 == sha256 and self.path(sha256).stat().st_mode & 0o100 else None

    def identify(self, path: Path) -> Build:
        with _identifying:  # so that a second caller finds the first one's note
            started, before = time.time_ns(), stamp(path)
            name = f"files-2/{before[0]}-{before[1]}"  # the number grows when `identify` learns more
            note = self.read_note(name)
            if note.get("stamp") == list(before):
                with contextlib.suppress(KeyError, TypeError):
                    return Build(**note["build"])
            build = identify(path)
            if started - before[-1] >= SETTLED_SECONDS * 1e9 and stamp(path) == before:
                self.write_note(name, {"stamp": before, "build": dataclasses.asdict(build)})
            return build

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder from which `keep` is a rename, so concurrent runs see whole files only."""
        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.root, prefix="partial-") as folder:
                yield Path(folder)

    def keep(self, file: Path) -> Build:
        build = identify(file)
        file.chmod(0o755)
        self.path(build.sha256).parent.mkdir(parents=True, exist_ok=True)
        os.replace(file, self.path(build.sha256))
        return build

    def read_note(self, name: str) -> dict[str, Any]:
        try:
            note = json.loads(self._note_path(name).read_bytes())
        except (OSError, ValueError):
            return {}
        return note if isinstance(note, dict) else {}

    def write_note(self, name: str, note: dict[str, Any]) -> None:
        with contextlib.suppress(Failure):  # notes only save time
            write_atomically(self._note_path(name), json.dumps(note).encode(), 0o644)

    def _note_path(self, name: str) -> Path:
        return self.root / "notes-1" / f"{name}.json"
