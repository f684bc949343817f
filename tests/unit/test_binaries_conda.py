"""Against conda-forge itself."""

import os
import platform
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.binaries import Binaries
from orchestrator.binaries.conda import matches
from orchestrator.model.errors import Refusal
from orchestrator.model.spec import BinarySource
from tests.binaries import EARLY_MINIO, NEW_MINIO, OLD_MINIO, minio

CPU = platform.machine()


def run():
    return Binaries(Path.cwd(), "minio-server", "minio")


def resolve(version, cpu=CPU):
    return run().resolve(BinarySource("conda", version), cpu, None)


@pytest.fixture
def go_offline(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))

        def go_offline():
            for name in ("https_proxy", "HTTPS_PROXY"):
                monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
            for name in ("no_proxy", "NO_PROXY"):
                monkeypatch.delenv(name, raising=False)

        yield go_offline


def test_versions_match_by_whole_numbers():
    version = "2025.01.20.14.49.07"
    alike = ["latest", "2025", "2025.1.20", "2025-01-20", "RELEASE.2025-01-20T14-49-07Z", version]
    unlike = ["", "202", "2025.01.2", "2025.10", "newest", f"{version}.1"]
    assert [wanted for wanted in alike + unlike if matches(wanted, version)] == alike


@pytest.mark.parametrize(
    "version",
    [
        NEW_MINIO,
        OLD_MINIO,
        *(pytest.param(old, marks=pytest.mark.full) for old in (EARLY_MINIO, "2023.08.23")),
    ],
)
def test_the_release_read_from_the_file_is_the_one_it_prints(version):
    build = resolve(version)
    printed = subprocess.check_output([minio(version), "--version"], env=os.environ | {"MINIO_UPDATE": "off"})
    assert printed.decode().startswith(f"{build.product} version RELEASE.{build.release} ")
    assert build.package.startswith(version)


def test_an_exact_version_works_offline(go_offline):
    online = resolve(NEW_MINIO)
    go_offline()
    assert resolve("2025.1.20") == online
    assert run().fetch(BinarySource(), online) == minio()


def test_offline_with_nothing_cached(go_offline, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    go_offline()
    with pytest.raises(Refusal, match="cannot get minio-server from conda-forge"):
        resolve("latest")


def test_a_new_machine_gets_the_pinned_package_not_the_latest(tmp_path, monkeypatch):
    pinned = resolve(OLD_MINIO)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    binaries = run()
    path = binaries.fetch(BinarySource(), pinned)
    assert path.is_relative_to(tmp_path)
    assert run().resolve(BinarySource("path", str(path)), CPU, None) == replace(pinned, package=None)
    with pytest.raises(Refusal, match="lock --upgrade"):
        binaries.fetch(BinarySource(), replace(pinned, sha256="0" * 64, package="1999=gone_0"))
    with pytest.raises(Refusal, match=r"binary 1999: .*no such version.*2025\.01\.20"):
        binaries.resolve(BinarySource("conda", "1999"), CPU, None)


def test_a_cpu_without_packages():
    with pytest.raises(Refusal, match="no minio-server for mips"):
        resolve("latest", "mips")
