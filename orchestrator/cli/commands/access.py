"""The commands that give a colleague access, and get the operator's own back."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, command, flag, word
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views.access import show_readers, show_recovery

app = typer.Typer()


@command(
    app,
    "s3fleet share finance --out ~/finance.access",
    "s3fleet share finance --revoke",
    "s3fleet share --list",
    queues=True,
)
def share(
    call: Call,
    reader: Annotated[str | None, word("[READER]")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write; it ends in .access.")
    ] = None,
    revoke: Annotated[bool, flag("--revoke", "End that reader's access.")] = False,
    listing: Annotated[bool, flag("--list", "Show who has access.")] = False,
) -> int:
    """Make a file with which `status` and `usage` work, and nothing else."""
    if call.tenants:
        raise typer.BadParameter("a reader sees the whole fleet, so -t does not apply")
    if listing and not (reader or out or revoke):
        return run_on_fleet(call, lambda fleet: fleet.readers(), show_readers)
    if listing or reader is None or revoke == bool(out):
        raise typer.BadParameter("give READER --out FILE, READER --revoke, or --list")
    return run_on_fleet(
        call, lambda fleet: fleet.share(reader, out) if out else fleet.unshare(reader), show_readers
    )


@command(app, "s3fleet recover acme", "s3fleet recover", queues=True)
def recover(
    call: Call,
    tenant: Annotated[str | None, word("[TENANT]")] = None,
    accept_loss: Annotated[bool, flag("--accept-loss", "Go without what cannot be read now.")] = False,
) -> int:
    """Rebuild lost secrets from the hosts, with a new CA. Changes no host."""
    if call.tenants:
        raise typer.BadParameter("name one TENANT, or none for all that lack their secrets")
    return run_on_fleet(call, lambda fleet: fleet.recover(tenant, accept_loss=accept_loss), show_recovery)
