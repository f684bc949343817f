"""The fleet's state as a table."""

from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome


def show_status(screen: Screen, outcome: Outcome) -> None:
    rows = [(name, entry["state"], entry.get("endpoint") or "") for name, entry in outcome.tenants.items()]
    screen.table(("TENANT", "STATE", "ENDPOINT"), rows)
