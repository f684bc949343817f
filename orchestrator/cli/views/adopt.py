"""What `adopt` found, and what the takeover will mean for clients."""

from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome


def show_adopt(screen: Screen, outcome: Outcome) -> None:
    file = screen.options.file
    for name, entry in outcome.tenants.items():
        rows = [("unit", f"{entry['unit']}, run as {entry['user']}"), ("binary", entry["binary"])]
        rows += [
            (f"pool {label}", f"{', '.join(pool['hosts'])}: {', '.join(pool['drives'])}")
            for label, pool in entry["pools"].items()
        ]
        rows.append(("in the vault", ", ".join(["root keys", *entry["secret_env"]])))
        screen.table(("ADOPTED", name), rows)
        for consequence in entry["consequences"]:
            screen.notice(f"At the takeover, {consequence}.")
        state = f"{file}, {file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
        screen.closing = [f"No host was changed. Commit {state}. Next: ", screen.suggest("plan")]
