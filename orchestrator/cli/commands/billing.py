"""The commands that say what tenants have used and done."""

from typing import Annotated, Literal

import typer

from orchestrator.cli.arguments import Call, Tenant, command
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views import billing as views

app = typer.Typer()
Form = Annotated[Literal["table", "csv"], typer.Option("--format")]


def _is_csv(call: Call, form: str) -> bool:
    if form == "csv" and call.as_json:
        raise typer.BadParameter("give either --json or --format csv")
    return form == "csv"


@command(app, "s3fleet usage", "s3fleet usage --month 2026-11 --format csv")
def usage(
    call: Call,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="In UTC. Default: this one.")] = None,
    form: Form = "table",
) -> int:
    """Show what to bill: each tenant's storage, traffic and requests."""
    view = views.write_usage_csv if _is_csv(call, form) else views.show_usage
    return run_on_fleet(call, lambda fleet: fleet.usage(call.tenants, month=month), view)


@command(app, "s3fleet audit acme --since 24h", "s3fleet audit acme --bucket photos --key cat.jpg")
def audit(
    call: Call,
    tenant: Tenant,
    bucket: Annotated[str | None, typer.Option(metavar="NAME", help="Only this bucket.")] = None,
    key: Annotated[str | None, typer.Option("--key", metavar="KEY", help="Only this exact key.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 24h, 7d or 2026-11-30.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="The newest only.")] = 10_000,
    form: Form = "table",
) -> int:
    """Show who asked what of a tenant at the edge."""
    view = views.write_audit_csv if _is_csv(call, form) else views.show_audit
    return run_on_fleet(
        call, lambda fleet: fleet.audit(tenant, bucket=bucket, key=key, since=since, limit=limit), view
    )
