"""The commands for one deployed tenant, day to day."""

from typing import Annotated, Literal

import typer

from orchestrator.cli.arguments import Call, Tenant, command, flag
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views.backups import show_access
from orchestrator.cli.views.changes import show_operation
from orchestrator.cli.views.credentials import keep_output_private, printer
from orchestrator.cli.views.reporting import show_log_line, show_logs
from orchestrator.model.results import Result

app = typer.Typer()


@command(app, 'eval "$(s3fleet credentials acme)"', "s3fleet credentials acme --user app --format aws")
def credentials(
    call: Call,
    tenant: Tenant,
    user: Annotated[str | None, typer.Option(metavar="LABEL", help="A user from the spec, not root.")] = None,
    form: Annotated[
        Literal["env", "json", "aws", "rclone", "mc", "backup"], typer.Option("--format")
    ] = "env",
    direct: Annotated[bool, flag("--direct", "Its dedicated port, though it is published.")] = False,
) -> int:
    """Print a tenant's endpoint and keys. No other command prints a secret."""
    keep_output_private()
    if form == "backup":
        if user or direct:
            raise typer.BadParameter("--format backup opens the store, so --user and --direct do not apply")
        return run_on_fleet(call, lambda fleet: Result({tenant: fleet.backup_access(tenant)}), show_access)
    return run_on_fleet(
        call,
        lambda fleet: Result({tenant: fleet.credentials(tenant, user=user, direct=direct)}),
        printer(form, user),
    )


@command(app, "s3fleet logs acme", "s3fleet logs acme --follow")
def logs(
    call: Call,
    tenant: Tenant,
    follow: Annotated[bool, flag("--follow", "Go on printing new lines.")] = False,
    lines: Annotated[
        int, typer.Option("-n", "--lines", min=1, max=100_000, metavar="N", help="Per host.")
    ] = 100,
) -> int:
    """Print a tenant's logs from all its hosts."""
    if follow and call.as_json:
        raise typer.BadParameter("--json prints one object, so it cannot --follow")
    each_line = show_log_line if follow else None
    return run_on_fleet(call, lambda fleet: fleet.logs(tenant, lines=lines, follow=each_line), show_logs)


@command(app, "s3fleet stop acme", changes=True)
def stop(call: Call, tenant: Tenant) -> int:
    """Stop a tenant until `start`, across deploys and reboots."""
    return run_on_fleet(call, lambda fleet: fleet.stop(tenant), show_operation)


@command(app, "s3fleet start acme", changes=True)
def start(call: Call, tenant: Tenant) -> int:
    """Start a tenant as it was last deployed."""
    return run_on_fleet(
        call, lambda fleet: fleet.start(tenant, allow_downtime=call.allow_downtime), show_operation
    )


@command(app, "s3fleet restart initech", "s3fleet restart acme --allow-downtime", changes=True)
def restart(call: Call, tenant: Tenant) -> int:
    """Restart a tenant, node by node where it can stay writable."""
    return run_on_fleet(
        call, lambda fleet: fleet.restart(tenant, allow_downtime=call.allow_downtime), show_operation
    )


@command(app, "s3fleet rollback acme --allow-downtime", changes=True)
def rollback(call: Call, tenant: Tenant) -> int:
    """Go back to a tenant's previous server settings."""
    return run_on_fleet(
        call, lambda fleet: fleet.rollback(tenant, allow_downtime=call.allow_downtime), show_operation
    )
