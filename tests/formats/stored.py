"""Lays out a release's files where s3fleet expects them, and compares what it reads with what they hold."""

import dataclasses
import hashlib
import platform
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest
import yaml

from tests.driver import LocalProject, Project

V1, V2 = (Path(__file__).with_name(name) for name in ("v1", "v2"))
PASSPHRASE = "test passphrase, not a secret"
# A local tenant's files hold absolute paths. These stand for the project's folder in them.
WRITTEN_IN = {V1: "/srv/v1-project", V2: "/srv/v2-project"}


def listing(name, release=V1):
    return yaml.load((release / name).read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def lay_out_host(name, root, project_folder=WRITTEN_IN[V1]):
    """A host's files are kept as one listing, since git would lose their modes and empty folders."""
    for place, entry in listing(name).items():
        path = root / place.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
            continue
        if "text" in entry:
            path.write_text(entry["text"].replace(WRITTEN_IN[V1], str(project_folder)))
        else:
            path.mkdir()
        path.chmod(int(entry["mode"], 8))


class StoredProject(LocalProject):
    """A copy of RELEASE/FLEET. Never let the driver write its spec: do not call `save` or `deploy`."""

    def __init__(self, folder, fleet, release=V1):
        Project.__init__(self, folder, fleet)
        shutil.copytree(release / fleet, self.folder, dirs_exist_ok=True)
        self.release = release
        self.env = {"S3FLEET_PASSPHRASE": PASSPHRASE}
        self.root = self.folder / ".s3fleet/local"


def unpack(archive, folder):
    subprocess.run(["tar", "--no-same-owner", "-xpf", archive, "-C", folder], check=True)


def local_project(folder, release=V1):
    """As after a reboot: both tenants have data and should run, and neither does."""
    if platform.machine() != "x86_64":
        pytest.skip("the stored tenants are pinned to x86_64 binaries")
    project = StoredProject(folder, "local", release)
    if release == V1:
        lay_out_host("local/host.yml", project.root, project.folder)
        unpack(V1 / "local/drives.tar.xz", project.root)
        return project
    unpack(release / "local/host.tar.xz", project.folder)
    for path in (project.folder / "fleet.yml", *(project.root / "etc").rglob("*")):
        if path.is_file() and not path.is_symlink():
            path.write_text(path.read_text().replace(WRITTEN_IN[release], str(project.folder)))
    return project


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


def as_written(found, expected):
    """`found` in the form of `expected`: without the fields that later releases add, and with a digest
    in place of each PEM text."""
    if dataclasses.is_dataclass(found) and isinstance(expected, dict):
        return {name: as_written(getattr(found, name), value) for name, value in expected.items()}
    if isinstance(found, Mapping) and isinstance(expected, dict):
        return {key: as_written(value, expected.get(key)) for key, value in found.items()}
    if isinstance(found, tuple | list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_written, found, expected))
    if isinstance(found, str) and found.startswith("-----BEGIN"):
        return f"PEM {hashlib.sha256(found.encode()).hexdigest()[:12]}"
    return found
