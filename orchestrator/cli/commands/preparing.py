"""The commands that come before a deploy. None changes a host."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from orchestrator.cli.arguments import Call, command, flag
from orchestrator.cli.runner import run, run_on_fleet
from orchestrator.cli.views.plan import show_plan_verdict
from orchestrator.cli.views.preparing import (
    show_image,
    show_init,
    show_lock,
    show_render,
    show_schema,
    show_validate,
)

app = typer.Typer()


@command(app, "s3fleet init --topology standalone", "s3fleet init prod --topology distributed")
def init(
    call: Call,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", show_default=False)] = Path(),
    topology: Annotated[
        Literal["standalone", "distributed", "cloud-scale", "local"],
        typer.Option(help="`local` needs no hosts."),
    ] = "standalone",
) -> int:
    """Write a commented spec and inventory."""
    from orchestrator.commands.init import init

    return run(call, lambda _, outcome: init(folder, topology, outcome), show_init)


@command(app, "s3fleet validate", "s3fleet validate -f prod/fleet.yml --json")
def validate(call: Call) -> int:
    """Check the spec and the inventory, connecting to nothing."""
    from orchestrator.commands.validate import validate

    return run_on_fleet(call, validate, show_validate)


@command(app, "s3fleet render --out review")
def render(call: Call, out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")]) -> int:
    """Write each tenant's configs for review, secrets masked."""
    from orchestrator.commands.render.command import render

    return run_on_fleet(call, lambda fleet: render(fleet, out), show_render)


@command(app, "s3fleet plan", "s3fleet plan --check -t 'acme-*'")
def plan(
    call: Call, check: Annotated[bool, flag("--check", "Exit 3 on any change or drift.")] = False
) -> int:
    """Show what a deploy would do. Writes nothing."""
    from orchestrator.commands.plan import plan

    return run_on_fleet(call, lambda fleet: plan(fleet, check), show_plan_verdict)


@command(app, "s3fleet lock", "s3fleet lock --upgrade -t acme")
def lock(
    call: Call,
    upgrade: Annotated[bool, flag("--upgrade", "Move `conda: latest` to the newest release.")] = False,
) -> int:
    """Record ports, placement, digests and secrets. Changes no host."""
    from orchestrator.commands.lock import lock

    return run_on_fleet(call, lambda fleet: lock(fleet, upgrade), show_lock)


@command(app, "s3fleet image --out silo.tar --tag registry.example/silo:1")
def image(
    call: Call,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the archive.")],
    tag: Annotated[str, typer.Option(metavar="REF", help="The image's name and tag.")],
    cpu: Annotated[str | None, typer.Option(help="x86_64 or aarch64. [default: this machine's]")] = None,
) -> int:
    """Build an OCI image archive from the spec's binary, for Kubernetes."""
    from orchestrator.commands.image import image

    return run_on_fleet(call, lambda fleet: image(fleet, out, tag, cpu), show_image)


@command(app, "s3fleet schema > fleet.schema.json")
def schema(call: Call) -> int:
    """Print the spec's JSON Schema, for editors."""
    from orchestrator.spec.schema import json_schema

    return run(call, lambda _, outcome: outcome.extra.update(schema=json_schema()), show_schema)
