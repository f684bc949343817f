"""The one JSON object that `--json` prints."""

import json
from dataclasses import asdict

from orchestrator.model.events import Outcome

VERSION = 1


def print_json(outcome: Outcome) -> None:
    envelope = {
        "version": VERSION,
        "ok": outcome.exit_code == 0,
        "errors": list(map(asdict, outcome.errors)),
        "warnings": outcome.warnings,
        "tenants": outcome.tenants,
    }
    print(json.dumps({**envelope, **outcome.extra}, indent=2))
