"""Says how two generations differ, for people. Works from masked text only."""

import difflib

from orchestrator.model.build import Build
from orchestrator.model.generation import Generation
from orchestrator.model.secrets import pem_blocks
from orchestrator.planning.generations import GUARD_INPUT

_LONGEST_VALUE = 60


def _setting(name: str, old: str | None, new: str | None) -> str:
    plain = all("<secret " not in text and len(text) <= _LONGEST_VALUE for text in (old or "", new or ""))
    if new is None:
        return f"{name} removed"
    if old is None:
        return f"{name} set to {new}" if plain else f"{name} set"
    return f"{name} {old} -> {new}" if plain else f"{name} changed"


def _changed_files(old: Generation, new: Generation) -> list[str]:
    """With all of the launcher's modules under its own name."""
    changed = (name for name in {*old.shown, *new.shown} if old.shown.get(name) != new.shown.get(name))
    return sorted({"launcher.py" if name.endswith(".py") else name for name in changed})


def _front(old: Build | None, new: Build | None) -> list[str]:
    if old and new:
        return [f"front {old.label} -> {new.label}"] if old.sha256 != new.sha256 else []
    if new:
        return [f"a front, {new.label}, takes over its port"]
    return ["its front goes"] if old else []


def reasons(old: Generation, new: Generation) -> str:
    found = [
        _setting(name, old.settings.get(name), new.settings.get(name))
        for name in sorted({*old.settings, *new.settings})
        if old.settings.get(name) != new.settings.get(name)
    ]
    if old.build and new.build and (old.build.product, new.build.product) == ("minio", "silo"):
        found.append("from MinIO to Silo, for good: s3fleet refuses the way back")
    found += _front(old.front, new.front)
    moved = old.anchors.get("pools or addresses") != new.anchors.get("pools or addresses")
    if moved and old.ports == new.ports:  # the port is part of each address
        found.append("its pools or addresses change")
    if old.trust != new.trust and old.trust and new.trust:
        grows = all(block in new.trust for block in pem_blocks(old.trust))
        found.append("trust the new CA too" if grows else "stop trusting the old CA")
    return ", ".join(found or [f"{name} changed" for name in _changed_files(old, new)])


def diff(role: str, old: Generation, new: Generation) -> str:
    if bool(old.front) != bool(new.front):
        return ""  # it would be hundreds of lines about one change
    lines: list[str] = []
    for name in _changed_files(old, new):
        if name != GUARD_INPUT and not name.endswith(".crt"):
            before, after = (side.shown.get(name, "").splitlines() for side in (old, new))
            lines += difflib.unified_diff(before, after, f"{role}/{name}", f"{role}/{name}", n=1, lineterm="")
    return "\n".join(lines)
