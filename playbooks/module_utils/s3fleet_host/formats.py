"""The version of what is stored on hosts: manifests, drive marks, leases and history entries.

A manifest's version stands for everything else in its tenant's folder, which is never read without it.
"""

from __future__ import annotations

from pathlib import Path

from . import files
from .site import HostProblem, Json

VERSION = 2


class NewerFormat(HostProblem):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer s3fleet", "upgrade s3fleet on this controller")


def stamped(document: Json) -> Json:
    return {**document, "version": VERSION}


def refuse_newer(path: Path, document: Json) -> None:
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise NewerFormat(path)


def read(path: Path) -> Json | None:
    """None for a file that is missing or damaged. A newer one must never pass for either."""
    document = files.read_json(path)
    refuse_newer(path, document or {})
    return document
