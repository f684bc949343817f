"""The commands that bring existing servers and objects into the fleet."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, command, flag, word
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views.adopt_and_migrate import show_adopt, show_migrate

app = typer.Typer()


@command(app, "s3fleet adopt legacy --hosts rack1 --unit minio.service", queues=True)
def adopt(
    call: Call,
    tenant: Annotated[str, word("TENANT")],
    hosts: Annotated[str, typer.Option(metavar="PATTERN", help="All its nodes, as an Ansible pattern.")],
    unit: Annotated[str, typer.Option("--unit", metavar="UNIT", help="The systemd unit that runs it.")],
) -> int:
    """Add a running MinIO to the spec, for the next deploy to take over. Changes no host."""
    return run_on_fleet(call, lambda fleet: fleet.adopt(tenant, hosts=hosts, unit=unit), show_adopt)


@command(
    app,
    "s3fleet migrate old new",
    "s3fleet migrate https://minio.example.com:9000 acme --bucket logs --ca-bundle ca.pem",
)
def migrate(
    call: Call,
    source: Annotated[str, word("SOURCE")],
    destination: Annotated[str, word("DEST")],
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
    if call.tenants:
        raise typer.BadParameter("this command takes SOURCE and DEST, so -t does not apply")
    return run_on_fleet(
        call,
        lambda fleet: fleet.migrate(
            source,
            destination,
            buckets=bucket,
            ca_bundle=ca_bundle,
            leave_behind=leave_behind,
            overwrite=overwrite,
            quick=quick,
        ),
        show_migrate,
    )
