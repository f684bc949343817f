"""The commands that report on a running fleet."""

from pathlib import Path
from typing import Annotated

import typer

import s3fleet
from orchestrator.cli.arguments import Call, command, flag
from orchestrator.cli.runner import Report, open_fleet, run, run_on_fleet, show_nothing
from orchestrator.cli.screen import Screen
from orchestrator.cli.views.reporting import show_history, show_metrics_config
from orchestrator.model.results import Result, TenantSmoke

app = typer.Typer()


@command(app, "s3fleet status", "s3fleet status --watch", "s3fleet status --html fleet.html")
def status(
    call: Call,
    watch: Annotated[bool, flag("--watch", "Keep it up to date, until Ctrl-C.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as a web page.")] = None,
) -> int:
    """Show each tenant, node, drive and certificate."""
    from orchestrator.cli.views.status.page import page
    from orchestrator.cli.views.status.terminal import show_status, watch_status

    report = Report("html", html, page) if html else None
    if not watch:
        return run(
            call,
            lambda screen: open_fleet(screen).status(call.tenants, usage=bool(html)),
            show_status,
            report,
        )
    if call.as_json:
        raise typer.BadParameter("--json prints one object, so it cannot --watch")
    return run(call, lambda screen: watch_status(screen, report), show_nothing)


@command(
    app,
    "s3fleet smoke --junit smoke.xml",
    "s3fleet smoke --endpoint https://s3.example.com --ca-bundle ca.pem",
)
def smoke(
    call: Call,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Check only this, with keys from AWS_* and no spec.")
    ] = None,
    ca_bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --endpoint: the CAs to trust.")
    ] = None,
) -> int:
    """Try S3 and access rules on every node and gateway."""
    from orchestrator.cli.views import smoke as views

    if endpoint is None and ca_bundle:
        raise typer.BadParameter("--ca-bundle goes with --endpoint; a tenant's own CA is known already")
    if endpoint is not None and (call.tenants or call.inventory):
        raise typer.BadParameter("--endpoint reads no spec, so -t and -i do not apply")

    def work(screen: Screen) -> Result[TenantSmoke]:
        if endpoint is None:
            return open_fleet(screen).smoke(call.tenants)
        return s3fleet.smoke_endpoint(endpoint, ca_bundle=ca_bundle, on_event=screen.show)

    return run(call, work, views.show_smoke, Report("junit", junit, views.junit) if junit else None)


@command(app, "s3fleet history", "s3fleet history -t acme --json")
def history(call: Call) -> int:
    """Show who changed what, when, and the outcome."""
    return run_on_fleet(call, lambda fleet: fleet.history(call.tenants), show_history)


@command(app, "s3fleet metrics-config", "s3fleet metrics-config -t 'acme-*' --out monitoring")
def metrics_config(
    call: Call,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, instead of fleet.metrics/.")
    ] = None,
) -> int:
    """Write a Prometheus scrape config, tokens and alert rules."""
    return run_on_fleet(call, lambda fleet: fleet.metrics_config(out, call.tenants), show_metrics_config)
