"""What `migrate` copied, verified and left behind."""

from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome
from orchestrator.model.units import format_size, plural

_ROWS = {
    "source": "at the source",
    "same": "already there",
    "copied": "copied",
    "verified": "read back and equal",
    "only_at_destination": "only at the destination",
    "failed": "failed",
}


def show_migrate(screen: Screen, outcome: Outcome) -> None:
    for name, entry in outcome.tenants.items():
        objects, seconds = entry["objects"], entry["seconds"]
        if "copy" not in seconds:
            continue
        rows = [(words, objects[row]) for row, words in _ROWS.items()]
        rows += [
            (f"left behind: {kind.replace('_', ' ')}", tally) for kind, tally in entry["left_behind"].items()
        ]
        screen.table(
            ("OBJECTS", "COUNT", "SIZE"),
            [
                (words, str(tally["count"]), format_size(tally["bytes"]))
                for words, tally in rows
                if tally["count"]
            ],
        )
        if not outcome.errors:
            times = ", ".join(f"{step} {spent:.1f} s" for step, spent in seconds.items())
            copied, verified = plural(objects["copied"]["count"], "object"), objects["verified"]["count"]
            screen.closing = [
                (f"Copied {copied} to {name} and verified {verified}", "green"),
                f" in {screen.elapsed} ({times}).",
            ]
