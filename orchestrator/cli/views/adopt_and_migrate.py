"""What `adopt` found, and what `migrate` copied, verified and left behind."""

from orchestrator.cli.screen import Screen
from orchestrator.model.results import Result, TenantAdoption, TenantMigration
from orchestrator.model.wording import format_size, plural

_ROWS = {
    "source": "at the source",
    "same": "already there",
    "copied": "copied",
    "verified": "read back and equal",
    "only_at_destination": "only at the destination",
    "failed": "failed",
}


def show_adopt(screen: Screen, result: Result[TenantAdoption]) -> None:
    file = screen.call.file
    for name, entry in result.tenants.items():
        rows = [("unit", f"{entry.unit}, run as {entry.user}"), ("binary", entry.binary)]
        rows += [
            (f"pool {label}", f"{', '.join(pool.hosts)}: {', '.join(pool.drives)}")
            for label, pool in (entry.layout.pools if entry.layout else {}).items()
        ]
        rows.append(("in the vault", ", ".join(["root keys", *entry.secret_env])))
        screen.table(("ADOPTED", name), rows)
        for consequence in entry.consequences:
            screen.note(f"At the takeover, {consequence}.")
        state = f"{file}, {file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
        screen.closing = [f"No host was changed. Commit {state}. Next: ", screen.suggest("plan")]


def show_migrate(screen: Screen, result: Result[TenantMigration]) -> None:
    for name, entry in result.tenants.items():
        objects, seconds = entry.objects, entry.seconds
        if "copy" not in seconds:
            continue
        rows = [(words, objects[row]) for row, words in _ROWS.items()]
        rows += [
            (f"left behind: {kind.replace('_', ' ')}", tally) for kind, tally in entry.left_behind.items()
        ]
        screen.table(
            ("OBJECTS", "COUNT", "SIZE"),
            [(words, str(tally.count), format_size(tally.bytes)) for words, tally in rows if tally.count],
        )
        if not result.errors:
            times = ", ".join(f"{step} {spent:.1f} s" for step, spent in seconds.items())
            copied, verified = plural(objects["copied"].count, "object"), objects["verified"].count
            screen.closing = [
                (f"Copied {copied} to {name} and verified {verified}", "green"),
                f" in {screen.elapsed} ({times}).",
            ]
