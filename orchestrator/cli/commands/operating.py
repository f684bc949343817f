"""The commands for one deployed tenant, day to day."""

from typing import Annotated, Literal

import typer

from orchestrator.cli.arguments import Call, Tenant, command, flag
from orchestrator.cli.runner import run_on_fleet, show_nothing
from orchestrator.cli.views.changes import show_operation
from orchestrator.cli.views.reporting import show_log_line

app = typer.Typer()


@command(app, 'eval "$(s3fleet credentials acme)"', "s3fleet credentials acme --user app --format aws")
def credentials(
    call: Call,
    tenant: Tenant,
    user: Annotated[str | None, typer.Option(metavar="LABEL", help="A user from the spec, not root.")] = None,
    form: Annotated[Literal["env", "json", "aws", "rclone", "mc"], typer.Option("--format")] = "env",
) -> int:
    """Print a tenant's endpoint and keys. No other command prints a secret."""
    from orchestrator.cli.views.credentials import keep_output_private, printer
    from orchestrator.commands.credentials import credentials

    keep_output_private()
    return run_on_fleet(call, lambda fleet: credentials(fleet, tenant, user), printer(form, user))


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
    from orchestrator.commands.logs import logs

    if follow and call.as_json:
        raise typer.BadParameter("--json prints one object, so it cannot --follow")
    emit = None if call.as_json else show_log_line
    return run_on_fleet(call, lambda fleet: logs(fleet, tenant, lines, follow, emit), show_nothing)


@command(app, "s3fleet stop acme", changes=True)
def stop(call: Call, tenant: Tenant) -> int:
    """Stop a tenant until `start`, across deploys and reboots."""
    from orchestrator.commands.operate import stop

    return run_on_fleet(
        call.with_options(allow_downtime=True), lambda fleet: stop(fleet, tenant), show_operation
    )


@command(app, "s3fleet start acme", changes=True)
def start(call: Call, tenant: Tenant) -> int:
    """Start a tenant as it was last deployed."""
    from orchestrator.commands.operate import start

    return run_on_fleet(call, lambda fleet: start(fleet, tenant), show_operation)


@command(app, "s3fleet restart initech", "s3fleet restart acme --allow-downtime", changes=True)
def restart(call: Call, tenant: Tenant) -> int:
    """Restart a tenant, node by node where it can stay writable."""
    from orchestrator.commands.operate import restart

    return run_on_fleet(call, lambda fleet: restart(fleet, tenant), show_operation)


@command(app, "s3fleet rollback acme --allow-downtime", changes=True)
def rollback(call: Call, tenant: Tenant) -> int:
    """Go back to a tenant's previous server settings."""
    from orchestrator.commands.operate import rollback

    return run_on_fleet(call, lambda fleet: rollback(fleet, tenant), show_operation)
