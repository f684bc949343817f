"""Another conda package than the usual one, from a channel on loopback."""

import platform
import shutil
import socket
import tarfile

import pytest

from orchestrator.binaries import Binaries
from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.spec import BinarySource
from tests.conda_channel import serving_channel
from tests.unit.test_binaries import elf

CPU = platform.machine()
SILO = BinarySource(package="silo")
LINK = {"type": tarfile.SYMTYPE, "linkname": "server"}


def silo(release="2026-11-12"):
    modules = b"\nmod\tgithub.com/minio/minio\t(devel)\t\ndep\tgithub.com/pgsty/silo-pkg/v3\tv3\th1:\n"
    stamp = f"RELEASE.{release}T00-00-00Z\0".encode() if release else b""
    return elf(62 if CPU == "x86_64" else 183, modules + stamp)


@pytest.fixture
def channel(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving_channel(tmp_path / "channel") as channel:
        monkeypatch.setenv("S3FLEET_CONDA_MIRROR", channel.url)
        yield channel


@pytest.fixture
def run(tmp_path):
    return lambda: Binaries(tmp_path, "minio-server", "minio")


def test_the_chosen_package_is_pinned_and_the_file_says_what_it_is(channel, run, tmp_path):
    channel.publish("minio-server", "2027.1.1", {"bin/minio": b"#!/bin/sh\n"})
    channel.publish("silo", "20261112000000.0.0", {"bin/silo": silo(), "bin/minio": b"#!/bin/sh\n"})
    binaries = run()
    pinned = binaries.resolve(SILO, CPU, None)
    assert (pinned.product, pinned.release) == ("silo", "2026-11-12T00-00-00Z")
    assert not engine_named("minio").has_known_holes(pinned)
    assert binaries.resolve(BinarySource(), CPU, None).package == "2027.1.1=h0_0"

    channel.publish("silo", "20261201000000.0.0", {"bin/silo": silo("2026-12-01")})
    shutil.rmtree(tmp_path / "cache")
    assert run().fetch(SILO, run().resolve(SILO, CPU, pinned)).read_bytes() == silo()
    assert run().resolve(SILO, CPU, None).release == "2026-12-01T00-00-00Z"


@pytest.mark.parametrize(
    "entries",
    [{"bin/minio": silo(), "bin/mcli": elf()}, {"bin/server": silo(), "bin/silo": LINK}],
    ids=["the usual name", "the only file"],
)
def test_the_executable_is_found_under_another_name(channel, run, entries):
    channel.publish("silo", "1", entries)
    assert run().resolve(SILO, CPU, None).product == "silo"


def test_a_package_that_leaves_a_choice_is_refused(channel, run):
    channel.publish("silo", "1", {"bin/a": silo(), "bin/b": elf()})
    with pytest.raises(Refusal, match="silo 1=h0_0 has no bin/silo, only 'a', 'b'"):
        run().resolve(SILO, CPU, None)


def test_a_packages_version_never_makes_silo_count_as_fixed(channel, run):
    channel.publish("silo", "2026.08.06", {"bin/silo": silo(release=None)})  # as text, after 2026-11-12
    assert engine_named("minio").has_known_holes(run().resolve(SILO, CPU, None))


def test_an_offline_controller_is_told_how_to_give_a_tool(channel, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("S3FLEET_CONDA_MIRROR", f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Refusal) as raised:
            Binaries(tmp_path, "caddy", "caddy").resolve(BinarySource(), CPU, None)
    [problem] = raised.value.problems
    assert problem.where == "tools.caddy latest" and "set `tools.caddy` to `{path: FILE}`" in problem.fix
    assert "binary" not in str(problem) and "hunter2" not in str(problem)
