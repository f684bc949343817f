"""Executables from a path, a URL or conda-forge, known by their digest."""

from orchestrator.binaries.supply import Binaries

__all__ = ["Binaries"]
