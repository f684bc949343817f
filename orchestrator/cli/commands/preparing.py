"""The commands that come before a deploy. None changes a host."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import s3fleet
from orchestrator.cli.arguments import Call, command, flag, word
from orchestrator.cli.runner import open_fleet, run, run_on_fleet
from orchestrator.cli.screen import Screen
from orchestrator.cli.views import preparing as views
from orchestrator.cli.views.changes import show_plan_verdict
from orchestrator.model.results import ChangeResult

app = typer.Typer()

_CHANGES_FOUND = 3


@command(app, "s3fleet init --topology standalone", "s3fleet init prod --topology distributed")
def init(
    call: Call,
    folder: Annotated[Path, word("[DIR]")] = Path(),
    topology: Annotated[
        Literal["standalone", "distributed", "cloud-scale", "local"],
        typer.Option(help="`local` needs no hosts."),
    ] = "standalone",
) -> int:
    """Write a commented spec and inventory."""
    return run(call, lambda _: s3fleet.init(folder, topology=topology), views.show_init)


@command(app, "s3fleet validate", "s3fleet validate -f prod/fleet.yml --json")
def validate(call: Call) -> int:
    """Check the spec and the inventory, connecting to nothing."""
    return run_on_fleet(call, lambda fleet: fleet.validate(call.tenants), views.show_validate)


@command(app, "s3fleet render --out review")
def render(call: Call, out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")]) -> int:
    """Write each tenant's configs for review, secrets masked."""
    return run_on_fleet(call, lambda fleet: fleet.render(out, call.tenants), views.show_render)


@command(app, "s3fleet plan", "s3fleet plan --check -t 'acme-*'")
def plan(
    call: Call, check: Annotated[bool, flag("--check", "Exit 3 on any change or drift.")] = False
) -> int:
    """Show what a deploy would do. Writes nothing."""

    def work(screen: Screen) -> ChangeResult:
        result = open_fleet(screen).plan(call.tenants)
        if check and any(entry.changes or entry.drift for entry in result.tenants.values()):
            screen.exit_code = _CHANGES_FOUND
        return result

    return run(call, work, show_plan_verdict)


@command(app, "s3fleet lock", "s3fleet lock --upgrade -t acme", queues=True)
def lock(
    call: Call,
    upgrade: Annotated[bool, flag("--upgrade", "Move `conda: latest` to the newest release.")] = False,
) -> int:
    """Record ports, placement, digests and secrets. Changes no host."""
    return run_on_fleet(call, lambda fleet: fleet.lock(call.tenants, upgrade=upgrade), views.show_lock)


@command(app, "s3fleet image --out silo.tar --tag registry.example/silo:1")
def image(
    call: Call,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the archive.")],
    tag: Annotated[str, typer.Option(metavar="REF", help="The image's name and tag.")],
    cpu: Annotated[str | None, typer.Option(help="x86_64 or aarch64. [default: this machine's]")] = None,
) -> int:
    """Build an OCI image archive from the spec's binary, for Kubernetes."""
    return run_on_fleet(call, lambda fleet: fleet.image(out, tag, call.tenants, cpu=cpu), views.show_image)


@command(app, "s3fleet schema > fleet.schema.json")
def schema(
    call: Call, tenant_file: Annotated[bool, flag("--tenant-file", "That of one tenant's own file.")] = False
) -> int:
    """Print the spec's JSON Schema, for editors."""
    return run(
        call, lambda _: views.SchemaResult(schema=s3fleet.schema(tenant_file=tenant_file)), views.show_schema
    )
