"""Real programs from conda-forge for the tests, fetched once into the user's cache."""

import functools
import platform
from pathlib import Path

from orchestrator.adapters.binaries import Binaries
from orchestrator.model.spec import BinarySource

NEW_MINIO = "2025.01.20"
OLD_MINIO = "2024.12.18"
MC = "2025.08.13"


@functools.cache
def conda_program(package, executable, version="latest"):
    binaries = Binaries(Path.cwd(), package, executable)
    source = BinarySource("conda", version)
    return binaries.fetch(source, binaries.resolve(source, platform.machine(), pinned=None))


def minio(version=NEW_MINIO):
    return conda_program("minio-server", "minio", version)


def mc():
    return conda_program("minio-client", "mc", MC)
