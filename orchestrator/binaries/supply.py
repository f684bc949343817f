"""From a source in the spec to an exact build, and from that build to a file."""

import dataclasses
import hashlib
import os
import re
import shutil
import stat
import threading
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from orchestrator.binaries.archive import extract_executable, is_archive
from orchestrator.binaries.cache import Cache, stamp
from orchestrator.binaries.conda import CondaForge
from orchestrator.binaries.download import download
from orchestrator.binaries.identify import Unusable, identify
from orchestrator.engines import ENGINES
from orchestrator.model.errors import FleetError, Refusal
from orchestrator.model.layout import ANY_CPU, Build
from orchestrator.model.spec import BinarySource
from orchestrator.threads import in_background

_T = TypeVar("_T")


class Binaries:
    """Safe to share between threads. Each question, even one that fails, is looked into once."""

    def __init__(self, folder: Path, package: str, executable: str) -> None:
        self._folder = folder
        self._cache = Cache(executable)
        self._usual_package = package
        self._packages = {package: CondaForge(self._cache, package, executable)}
        is_server = any(engine.executable == executable for engine in ENGINES.values())
        self._key = "binary" if is_server else f"tools.{executable}"  # in the spec
        self._lock = threading.RLock()
        self._answers: dict[Hashable, object] = {}

    def resolve(self, source: BinarySource, cpu: str, pinned: Build | None) -> Build:
        """`pinned` is what the lock file has for this same source and CPU."""
        if pinned and source.sha256 and source.sha256.lower() != _digest_as_given(pinned):
            pinned = None
        version = self._stamp(source)
        if pinned and version is None:
            return pinned
        build = self._once(source, ("resolve", cpu, version), lambda: self._look_up(source, cpu))
        if build.cpu not in (cpu, ANY_CPU):
            problem = f"is built for {build.cpu}, but the host is {cpu}"
            raise self._refusal(source, Unusable(problem, f"use a build for {cpu}"))
        return build

    def fetch(self, source: BinarySource, build: Build) -> Path:
        """An executable file with exactly the build's digest."""
        return self._once(source, ("fetch", build, self._stamp(source)), lambda: self._obtain(source, build))

    def _once(self, source: BinarySource, question: Hashable, work: Callable[[], _T]) -> _T:
        key = (source, question)
        with self._lock:
            if key not in self._answers:
                try:
                    self._answers[key] = work()
                except Unusable as error:
                    self._answers[key] = self._refusal(source, error)
                except FleetError as error:
                    self._answers[key] = error
            answer = self._answers[key]
        if isinstance(answer, FleetError):
            raise type(answer)(*answer.problems)
        return cast(_T, answer)

    def _look_up(self, source: BinarySource, cpu: str) -> Build:
        expected = source.sha256.lower() if source.sha256 else None
        if source.kind == "url":
            return self._once(source, "download", lambda: self._download(source, expected))
        if source.kind == "path":
            return self._inspect(source, expected)
        return self._conda(source).resolve(source.location, cpu)

    def _conda(self, source: BinarySource) -> CondaForge:
        package = source.package or self._usual_package
        return self._packages.setdefault(package, CondaForge(self._cache, package, None))

    def _obtain(self, source: BinarySource, build: Build) -> Path:
        if not self._cache.find(build.sha256):
            if source.kind == "url":
                _check_digest(self._download(source, _digest_as_given(build)).sha256, build.sha256)
            elif source.kind == "conda":
                _check_digest(self._conda(source).fetch(build).sha256, build.sha256)
            else:
                found = self._inspect(source, None)
                _check_digest(found.sha256, build.sha256)
                if found.archive:
                    return self._cache.path(build.sha256)
                if os.access(self._path(source), os.X_OK):
                    return self._path(source)
                with self._cache.scratch() as scratch:  # rather than change the mode of the user's file
                    copy = shutil.copyfile(self._path(source), scratch / "copy")
                    _check_digest(self._cache.keep(copy).sha256, build.sha256)
        return self._cache.path(build.sha256)

    def _download(self, source: BinarySource, expected: str | None) -> Build:
        if expected and (cached := self._cache.find(expected) or self._unpacked(expected)):
            return cached
        with self._cache.scratch() as scratch:
            file = scratch / "download"
            digest = download(source.location, file)
            if is_archive(file):
                return self._unpack(file, digest, expected)
            if expected and digest != expected:
                identify(file)  # "this is a web page" says more than two digests do
                _check_digest(digest, expected)
            return self._cache.keep(file)

    def _unpack(self, archive: Path, digest: str, expected: str | None) -> Build:
        _check_digest(digest, expected)  # before anything in it is read
        if cached := self._unpacked(digest):
            return cached
        with self._cache.scratch() as scratch:
            build = self._cache.keep(extract_executable(archive, scratch))
        self._cache.write_note(f"archives/{digest}", {"sha256": build.sha256})
        return dataclasses.replace(build, archive=digest)

    def _unpacked(self, digest: str) -> Build | None:
        """The cached executable of the archive with this digest."""
        inside = self._cache.read_note(f"archives/{digest}").get("sha256")
        build = self._cache.find(str(inside)) if inside else None
        return build and dataclasses.replace(build, archive=digest)

    def _inspect(self, source: BinarySource, expected: str | None) -> Build:
        path = self._path(source)
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                raise Unusable(f"{path} is not a file", "give the path of the executable itself")
            if is_archive(path):
                with path.open("rb") as file:
                    return self._unpack(path, hashlib.file_digest(file, "sha256").hexdigest(), expected)
            build = self._cache.identify(path)
        except FileNotFoundError:
            fix = "put the executable there, or correct the path"
            raise Unusable(f"{path} does not exist", fix) from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise Unusable(f"{path} cannot be read: {reason}", "check the path and its permissions") from None
        _check_digest(build.sha256, expected)
        return build

    def _path(self, source: BinarySource) -> Path:
        return self._folder / os.path.expanduser(source.location)

    def _stamp(self, source: BinarySource) -> tuple[int, ...] | None:
        """None unless the source is a path with something at it."""
        try:
            return stamp(self._path(source)) if source.kind == "path" else None
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            return ()  # inspecting it will say what is wrong

    def _refusal(self, source: BinarySource, error: Unusable) -> Refusal:
        # A URL's query may be a signature.
        location = re.split(r"[?#]", source.location)[0] if source.kind == "url" else source.location
        offer = f"; or bring the executable or its .tar.gz here, and set `{self._key}` to `{{path: FILE}}`"
        fix = error.fix + (offer if error.offer_file else "")
        return Refusal.at(f"{self._key} {location}", error.problem, fix, "binary")


def identify_early(folder: Path, sources: Iterable[BinarySource]) -> None:
    """Reads new files while the run waits for its inventory and hosts. `resolve` then finds the notes."""
    for path in {folder / os.path.expanduser(each.location) for each in sources if each.kind == "path"}:
        if os.path.isfile(path):
            in_background(partial(Cache(path.name).identify, path))


def _digest_as_given(build: Build) -> str:
    """Of the file that a path or a URL names."""
    return build.archive or build.sha256


def _check_digest(actual: str, expected: str | None) -> None:
    if expected and actual != expected:
        fix = "get the right file, or change the spec if this one is meant"
        raise Unusable(f"has sha256 {actual}, but {expected} is expected", fix)
