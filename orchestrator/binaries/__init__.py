"""Executables from a path, a URL or conda-forge, known by their digest."""

from orchestrator.binaries.supply import Binaries, identify_early

__all__ = ["Binaries", "identify_early"]
