"""Turns smoke checks into an outcome's JSON and problems."""

from collections.abc import Sequence

from orchestrator.model.errors import Problem
from orchestrator.model.events import Json
from orchestrator.model.smoke import Check


def as_json(check: Check, host: str | None = None, role: str | None = None) -> Json:
    return {
        "name": check.name,
        "endpoint": check.endpoint,
        "host": host,
        "role": role,
        "result": "failed" if check.failure else "skipped" if check.skipped else "passed",
        "reason": check.failure or check.skipped,
        "seconds": round(check.seconds, 4),
    }


def failures(where: str, checks: Sequence[Check], fix: str) -> list[Problem]:
    return [
        Problem(where, f"{check.name}: {check.failure}", fix, "unhealthy")
        for check in checks
        if check.failure
    ]
