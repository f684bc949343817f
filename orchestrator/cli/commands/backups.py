"""The commands that take a tenant's data elsewhere, and bring it back."""

from pathlib import Path
from typing import Annotated

import typer

import s3fleet
from orchestrator.cli.arguments import Call, Tenant, command, flag
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views import backups as views
from orchestrator.model.results import Result, TenantBackups

app = typer.Typer()
At = Annotated[
    str | None, typer.Option(metavar="TIME|ID", help="The newest backup at or before this, such as 2d.")
]


@command(app, "s3fleet backup acme", "s3fleet backup acme --list", "s3fleet backup acme --verify")
def backup(
    call: Call,
    tenant: Tenant,
    listing: Annotated[bool, flag("--list", "List its backups instead.")] = False,
    verify: Annotated[bool, flag("--verify", "Read the newest back instead.")] = False,
    at: At = None,
    repair: Annotated[bool, flag("--repair", "Compare every object with the store, and mend it.")] = False,
) -> int:
    """Take a backup now, and wait for it."""
    if listing + verify + repair > 1:
        raise typer.BadParameter("choose one of --list, --verify and --repair")
    if at is not None and not verify:
        raise typer.BadParameter("--at goes with --verify")

    def work(fleet: "s3fleet.Fleet") -> Result[TenantBackups]:
        if listing:
            return fleet.backups(tenant)
        return fleet.verify_backup(tenant, at=at) if verify else fleet.backup(tenant, repair=repair)

    return run_on_fleet(call, work, views.show_list if listing else views.show_backup)


@command(
    app,
    "s3fleet restore acme --bucket photos --at 2026-05-01T09:00Z",
    "s3fleet restore acme2 --from acme",
)
def restore(
    call: Call,
    tenant: Tenant,
    source: Annotated[
        str | None, typer.Option("--from", metavar="SOURCE", help="Use this tenant's backups.")
    ] = None,
    at: At = None,
    bucket: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this; repeatable.")] = None,
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Only keys that begin with this.")] = "",
    overwrite: Annotated[bool, flag("--overwrite", "Replace what is newer in the tenant.")] = False,
    leave_behind: Annotated[bool, flag("--leave-behind", "Consent to lose what it cannot hold.")] = False,
) -> int:
    """Fill a tenant from a backup, and read it back."""
    return run_on_fleet(
        call,
        lambda fleet: fleet.restore(
            tenant,
            source=source,
            at=at,
            buckets=bucket,
            prefix=prefix,
            overwrite=overwrite,
            leave_behind=leave_behind,
        ),
        views.show_restore,
    )


@command(app, "s3fleet export acme --out acme-files")
def export(
    call: Call,
    tenant: Tenant,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> int:
    """Write a tenant's current objects as plain files, with a catalogue."""
    return run_on_fleet(call, lambda fleet: fleet.export(tenant, out), views.show_export)
