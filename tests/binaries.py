"""Real programs from conda-forge for the tests, fetched once into the user's cache."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest

from orchestrator.binaries import Binaries
from orchestrator.model.spec import BinarySource

NEW_MINIO = "2025.01.20"
OLD_MINIO = "2024.12.18"
EARLY_MINIO = "2024.02.06"  # its nodes make other calls to each other
GARAGE = "2.2.0"
CADDY = "2.11.2"
MC = "2025.08.13"
RCLONE = "1.73.3"
RESTIC = "0.18.1"
ACTIONLINT = "1.7.12"
# In a process of its own, as in the product: py-rattler can crash while the interpreter shuts down.
INSTALL = """
import asyncio, os, sys, rattler
async def install():
    system = rattler.VirtualPackage.detect()
    found = await rattler.solve(["conda-forge"], [sys.argv[2]], virtual_packages=system)
    await rattler.install(found, sys.argv[1], show_progress=False)
asyncio.run(install())
os._exit(0)
"""


@functools.cache
def conda_program(package, executable, version="latest"):
    binaries = Binaries(Path.cwd(), package, executable)
    source = BinarySource("conda", version)
    return binaries.fetch(source, binaries.resolve(source, platform.machine(), pinned=None))


@functools.cache
def conda_environment(name, package):
    """For a program that is more than one file."""
    folder = platformdirs.user_cache_path("s3fleet-tests") / name
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-c", INSTALL, folder, package], check=True)
        (folder / "complete").touch()
    return folder


def minio(version=NEW_MINIO):
    return conda_program("minio-server", "minio", version)


def garage():
    return conda_program("garage", "garage", GARAGE)


def caddy():
    return conda_program("caddy", "caddy", CADDY)


def mc():
    return conda_program("minio-client", "mc", MC)


def rclone():
    return conda_program("rclone", "rclone", RCLONE)


def restic():
    return conda_program("restic", "restic", RESTIC)


def aws_cli():
    return conda_environment("awscli2", "awscli 2.*") / "bin/aws"


def faketime():
    """A library that shifts the clock of a program that preloads it."""
    return conda_environment("faketime", "libfaketime ==0.9.8") / "lib/faketime/libfaketimeMT.so.1"


def actionlint():
    return conda_program("actionlint", "actionlint", ACTIONLINT)


def installed(program, package):
    """A program from the system's packages. Without it a test is skipped, but in CI it fails."""
    if path := shutil.which(program):
        return path
    reason = f"{program} is not installed (Debian's package is {package})"
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def pretend_silo(file, release):
    """MinIO, edited to call itself Silo of that day. It serves, and has all of MinIO's holes."""
    content = minio().read_bytes()
    for old, new in (
        (b"\ndep\tgithub.com/minio/pkg", b"\ndep\tgithub.com/pgsty/pkg"),
        (b"RELEASE.2025-01-20T14-49-07Z\0", f"RELEASE.{release}T00-00-00Z\0".encode()),
    ):
        assert old in content and len(old) == len(new)
        content = content.replace(old, new)
    file.write_bytes(content)
    file.chmod(0o755)
    return file
