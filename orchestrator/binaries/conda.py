"""One executable out of a conda-forge package."""

import dataclasses
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from orchestrator.binaries.cache import Cache
from orchestrator.binaries.identify import Unusable
from orchestrator.model.layout import Build

DEADLINE_SECONDS = 900
_VERSIONS_SHOWN = 12
MIRROR_VARIABLE = "S3FLEET_CONDA_MIRROR"
_SUBDIRS = {
    "x86_64": "linux-64",
    "aarch64": "linux-aarch64",
    "ppc64le": "linux-ppc64le",
    "s390x": "linux-s390x",
}


@dataclasses.dataclass(frozen=True)
class Package:
    version: str
    build: str
    url: str
    sha256: str  # of the archive

    @property
    def name(self) -> str:
        return f"{self.version}={self.build}"


def version_parts(version: str) -> tuple[int | str, ...]:
    """2025.01.20, 2025.1.20 and 2025-01-20 are alike, and a release tag reads as its version."""
    parts = re.split(r"[.T_-]", version.strip().removeprefix("RELEASE.").removesuffix("Z"))
    return tuple(int(part) if re.fullmatch(r"[0-9]{1,20}", part) else part for part in parts)


def matches(wanted: str, version: str) -> bool:
    prefix = version_parts(wanted)
    return wanted == "latest" or version_parts(version)[: len(prefix)] == prefix


class CondaForge:
    def __init__(self, cache: Cache, package: str, executable: str | None) -> None:
        """`executable` is None for a package that the operator chose, which may call it anything."""
        self._cache = cache
        self._package = package
        self._executable = executable
        self._listings: dict[str, list[Package]] = {}

    def resolve(self, wanted: str, cpu: str) -> Build:
        """The newest build of the newest matching version."""
        parts = version_parts(wanted)
        # Three numbers name one release, which later uploads do not change; fewer name a range.
        exact = len(parts) >= 3 and all(isinstance(part, int) for part in parts)
        key = ".".join(map(str, parts))
        if exact and (build := self._recall(key, cpu)):
            return build
        packages = self._list(cpu)
        matching = [package for package in packages if matches(wanted, package.version)]
        if not matching:
            versions = list(dict.fromkeys(package.version for package in reversed(packages)))
            older = " or an older one" if len(versions) > _VERSIONS_SHOWN else ""
            problem = f"conda-forge has no such version of {self._package} for {cpu}"
            raise Unusable(problem, f"use one of {', '.join(versions[:_VERSIONS_SHOWN])}{older}")
        build = self._recall(matching[-1].name, cpu) or self._download(matching[-1], cpu)
        if exact:
            self._remember(key, cpu, build)
        return build

    def fetch(self, pinned: Build) -> Build:
        """Downloads the very package that was pinned, whatever has been published since."""
        for package in reversed(self._list(pinned.cpu)):
            if package.name == pinned.package:
                return self._download(package, pinned.cpu)
        wanted = f"{self._package} {pinned.package or pinned.label}"
        problem = f"conda-forge does not have {wanted}, which is pinned"
        raise Unusable(problem, "run `s3fleet lock --upgrade`", offer_file=True)

    def _list(self, cpu: str) -> list[Package]:
        """Oldest first."""
        if cpu in _SUBDIRS and cpu not in self._listings:
            reply = _ask(
                channel=os.environ.get(MIRROR_VARIABLE) or "conda-forge",
                package=self._package,
                subdir=_SUBDIRS[cpu],
                cache=str(self._cache.root / "repodata"),
            )
            self._listings[cpu] = [Package(**package) for package in reply["packages"]]
        if not self._listings.get(cpu):
            problem = f"conda-forge has no {self._package} for {cpu}"
            raise Unusable(problem, "use a package that is built for that CPU", offer_file=True)
        return self._listings[cpu]

    def _download(self, package: Package, cpu: str) -> Build:
        with self._cache.scratch() as scratch:
            _ask(url=package.url, sha256=package.sha256, into=str(scratch / "package"))
            file = self._executable_in(scratch / "package" / "bin", package)
            build = _of_package(self._cache.keep(file), package.name)
        self._remember(package.name, cpu, build)
        return build

    def _executable_in(self, folder: Path, package: Package) -> Path:
        """In a chosen package: the file that has its name, or the usual name, or else the only one."""
        entries = () if folder.is_symlink() else folder.glob("*")
        files = {file.name: file for file in entries if file.is_file() and not file.is_symlink()}
        only = list(files) if len(files) == 1 else []
        names = [self._executable] if self._executable else [self._package, self._cache.executable, *only]
        for name in names:
            if name in files:
                return files[name]
        held = f", only {', '.join(map(ascii, sorted(files)[:5]))}" if files else ""
        problem = f"{self._package} {package.name} has no bin/{names[0]}{held}"
        raise Unusable(problem, "use another package or version", offer_file=True)

    def _remember(self, key: str, cpu: str, build: Build) -> None:
        self._cache.write_note(self._note(key, cpu), {"sha256": build.sha256, "package": build.package})

    def _recall(self, key: str, cpu: str) -> Build | None:
        note = self._cache.read_note(self._note(key, cpu))
        build = self._cache.find(str(note["sha256"])) if {"sha256", "package"} <= note.keys() else None
        return build and _of_package(build, note["package"])

    def _note(self, key: str, cpu: str) -> str:
        return f"conda/{self._package}/{self._cache.executable}-{cpu}-{key}"


def _ask(**request: str) -> dict[str, Any]:
    # -P keeps the worker's own folder off its import path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("rattler_worker.py"))]
    try:
        done = subprocess.run(
            command,
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=DEADLINE_SECONDS,
            check=False,
        )
        reply: dict[str, Any] = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        reply = {"error": f"no answer in {DEADLINE_SECONDS} seconds"}
    except (OSError, ValueError):
        reply = {"error": "py-rattler ended without an answer"}
    if "error" in reply:
        reason = re.sub(r"//[^/\s]*@", "//", " ".join(reply["error"].split()))[:300]
        problem = f"cannot get {request.get('package', 'the package')} from conda-forge: {reason}"
        fix = f"check {MIRROR_VARIABLE if os.environ.get(MIRROR_VARIABLE) else 'the network'} and any proxy"
        raise Unusable(problem, fix, offer_file=True)
    return reply


def _of_package(build: Build, package: str) -> Build:
    """The version stands in for the release of a program that does not name its own.

    Not for Silo, whose release decides whether it is guarded: a packager's numbers need not compare with it.
    """
    version = None if build.product == "silo" else package.partition("=")[0]
    return dataclasses.replace(build, package=package, release=build.release or version)
