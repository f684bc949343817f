"""The commands that report on a running fleet."""

import os
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, command, flag
from orchestrator.cli.reports import run_then, save
from orchestrator.cli.runner import run_on_fleet, show_nothing
from orchestrator.cli.screen import Screen
from orchestrator.cli.views.reporting import show_history, show_metrics_config
from orchestrator.model.events import Outcome

app = typer.Typer()


@command(app, "s3fleet status", "s3fleet status --watch", "s3fleet status --html fleet.html")
def status(
    call: Call,
    watch: Annotated[bool, flag("--watch", "Keep it up to date, until Ctrl-C.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as a web page.")] = None,
) -> int:
    """Show each tenant, node, drive and certificate."""
    from orchestrator.cli.views.status.page import page
    from orchestrator.cli.views.status.terminal import show_status
    from orchestrator.cli.watch import watch_status
    from orchestrator.commands.status import status
    from orchestrator.run import Fleet

    def once(screen: Screen, outcome: Outcome) -> None:
        with Fleet(call.options, screen, outcome) as fleet:
            status(fleet)

    def publish(outcome: Outcome) -> None:
        if html:
            save(html, page(outcome))
            outcome.extra["html"] = str(html)

    if not watch:
        return run_then(call, once, publish, show_status)
    if call.as_json:
        raise typer.BadParameter("--json prints one object, so it cannot --watch")
    return run_then(call, lambda screen, _: watch_status(screen, publish), lambda _: None, show_nothing)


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
    from orchestrator.cli.views.junit import junit as junit_xml
    from orchestrator.cli.views.smoke import show_smoke

    if endpoint is None and ca_bundle:
        raise typer.BadParameter("--ca-bundle goes with --endpoint; a tenant's own CA is known already")
    if endpoint is not None and (call.options.tenants or call.options.inventory):
        raise typer.BadParameter("--endpoint reads no spec, so -t and -i do not apply")

    def work(screen: Screen, outcome: Outcome) -> None:
        if endpoint is not None:
            from orchestrator.commands.smoke.endpoint import smoke_endpoint

            smoke_endpoint(endpoint, ca_bundle, os.environ, screen, outcome)
            return
        from orchestrator.commands.smoke.tenants import smoke
        from orchestrator.run import Fleet

        with Fleet(call.options, screen, outcome) as fleet:
            smoke(fleet)

    def publish(outcome: Outcome) -> None:
        if junit:
            save(junit, junit_xml(outcome))
            outcome.extra["junit"] = str(junit)

    return run_then(call, work, publish, show_smoke)


@command(app, "s3fleet history", "s3fleet history -t acme --json")
def history(call: Call) -> int:
    """Show who changed what, when, and the outcome."""
    from orchestrator.commands.history import history

    return run_on_fleet(call, history, show_history)


@command(app, "s3fleet metrics-config", "s3fleet metrics-config -t 'acme-*' --out monitoring")
def metrics_config(
    call: Call,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, instead of fleet.metrics/.")
    ] = None,
) -> int:
    """Write a Prometheus scrape config, tokens and alert rules."""
    from orchestrator.commands.metrics import metrics_config

    return run_on_fleet(call, lambda fleet: metrics_config(fleet, out), show_metrics_config)
