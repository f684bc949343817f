"""The `migrate` command and its report."""

import os
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, command, flag
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome
from orchestrator.model.units import format_size, plural

app = typer.Typer()

_ROWS = {
    "source": "at the source",
    "same": "already there",
    "copied": "copied",
    "verified": "read back and equal",
    "only_at_destination": "only at the destination",
    "failed": "failed",
}


@command(
    app,
    "s3fleet migrate old new",
    "s3fleet migrate https://minio.example.com:9000 acme --bucket logs --ca-bundle ca.pem",
)
def migrate(
    call: Call,
    source: Annotated[str, typer.Argument(metavar="SOURCE", show_default=False)],
    destination: Annotated[str, typer.Argument(metavar="DEST", show_default=False)],
    bucket: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only these buckets; repeatable.")
    ] = None,
    ca_bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With a URL: the CAs to trust.")
    ] = None,
    leave_behind: Annotated[
        bool, flag("--leave-behind", "Consent to go without what cannot be copied, such as history.")
    ] = False,
    overwrite: Annotated[
        bool, flag("--overwrite", "Consent to replace objects that are newer in DEST.")
    ] = False,
    quick: Annotated[bool, flag("--quick", "Read back only what this run copies.")] = False,
) -> int:
    """Copy a tenant's objects to another, and read them back.

    SOURCE may be a URL, with keys from AWS_*. --forks sets how many objects or parts move at once.
    """
    from orchestrator.workflows.migrate.command import Request, migrate

    if call.options.tenants:
        raise typer.BadParameter("this command takes SOURCE and DEST, so -t does not apply")
    request = Request(source, destination, tuple(bucket or ()), ca_bundle, leave_behind, overwrite, quick)
    return run_on_fleet(call, lambda fleet: migrate(fleet, request, os.environ), _report)


def _report(screen: Screen, outcome: Outcome) -> None:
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
