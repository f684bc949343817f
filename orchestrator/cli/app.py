"""The commands. Each imports its workflow only when it runs, which keeps --help quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from orchestrator.cli.arguments import Call, Tenant, command, flag
from orchestrator.cli.commands import adopt, migrate, reporting, resizing
from orchestrator.cli.runner import run, run_on_fleet
from orchestrator.cli.views import outcomes

app = typer.Typer(
    help="Give each tenant its own S3 server, and prove that it works.",
    epilog="\b\nFrom nothing to a running fleet:\n"
    "  s3fleet init --topology standalone\n  s3fleet plan\n  s3fleet deploy\n  s3fleet credentials acme",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.add_typer(reporting.app)
app.add_typer(resizing.app)
app.add_typer(adopt.app)
app.add_typer(migrate.app)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"s3fleet {version('s3fleet')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None: ...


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
    from orchestrator.workflows.init import init

    return run(call, lambda _, outcome: init(folder, topology, outcome), outcomes.initialised)


@command(app, "s3fleet validate", "s3fleet validate -f prod/fleet.yml --json")
def validate(call: Call) -> int:
    """Check the spec and the inventory, connecting to nothing."""
    from orchestrator.workflows.validate import validate

    return run_on_fleet(call, validate, outcomes.validated)


@command(app, "s3fleet render --out review")
def render(call: Call, out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")]) -> int:
    """Write each tenant's configs for review, secrets masked."""
    from orchestrator.workflows.render import render

    return run_on_fleet(call, lambda fleet: render(fleet, out), outcomes.rendered)


@command(app, "s3fleet plan", "s3fleet plan --check -t 'acme-*'")
def plan(
    call: Call, check: Annotated[bool, flag("--check", "Exit 3 on any change or drift.")] = False
) -> int:
    """Show what a deploy would do. Writes nothing."""
    from orchestrator.workflows.plan import plan

    return run_on_fleet(call, lambda fleet: plan(fleet, check), outcomes.planned)


@command(app, "s3fleet lock", "s3fleet lock --upgrade -t acme")
def lock(
    call: Call,
    upgrade: Annotated[bool, flag("--upgrade", "Move `conda: latest` to the newest release.")] = False,
) -> int:
    """Record ports, placement, digests and secrets. Changes no host."""
    from orchestrator.workflows.lock import lock

    return run_on_fleet(call, lambda fleet: lock(fleet, upgrade), outcomes.locked)


@command(
    app,
    "s3fleet deploy",
    "s3fleet deploy --yes --frozen",
    "s3fleet deploy -t acme --allow-downtime",
    changes=True,
)
def deploy(
    call: Call,
    frozen: Annotated[bool, flag("--frozen", "Refuse to change the lock file or the secrets.")] = False,
    batch: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Running tenants to change at once, after the first."),
    ] = None,
) -> int:
    """Make the hosts match the spec, then prove that S3 works."""
    from orchestrator.workflows.deploy import deploy

    return run_on_fleet(call.with_options(frozen=frozen, batch=batch), deploy, outcomes.deployed)


@command(app, 'eval "$(s3fleet credentials acme)"', "s3fleet credentials acme --user app --format aws")
def credentials(
    call: Call,
    tenant: Tenant,
    user: Annotated[str | None, typer.Option(metavar="LABEL", help="A user from the spec, not root.")] = None,
    form: Annotated[Literal["env", "json", "aws", "rclone", "mc"], typer.Option("--format")] = "env",
) -> int:
    """Print a tenant's endpoint and keys. No other command prints a secret."""
    from orchestrator.cli.views.credentials import printer
    from orchestrator.workflows.credentials import credentials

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
    from orchestrator.workflows.logs import logs

    if follow and call.as_json:
        raise typer.BadParameter("--json prints one object, so it cannot --follow")
    emit = None if call.as_json else outcomes.log_line
    return run_on_fleet(call, lambda fleet: logs(fleet, tenant, lines, follow, emit), outcomes.nothing)


@command(app, "s3fleet stop acme", changes=True)
def stop(call: Call, tenant: Tenant) -> int:
    """Stop a tenant until `start`, across deploys and reboots."""
    from orchestrator.workflows.operate import stop

    return run_on_fleet(
        call.with_options(allow_downtime=True), lambda fleet: stop(fleet, tenant), outcomes.operated
    )


@command(app, "s3fleet start acme", changes=True)
def start(call: Call, tenant: Tenant) -> int:
    """Start a tenant as it was last deployed."""
    from orchestrator.workflows.operate import start

    return run_on_fleet(call, lambda fleet: start(fleet, tenant), outcomes.operated)


@command(app, "s3fleet restart initech", "s3fleet restart acme --allow-downtime", changes=True)
def restart(call: Call, tenant: Tenant) -> int:
    """Restart a tenant, node by node where it can stay writable."""
    from orchestrator.workflows.operate import restart

    return run_on_fleet(call, lambda fleet: restart(fleet, tenant), outcomes.operated)


@command(app, "s3fleet rollback acme --allow-downtime", changes=True)
def rollback(call: Call, tenant: Tenant) -> int:
    """Go back to a tenant's previous server settings."""
    from orchestrator.workflows.operate import rollback

    return run_on_fleet(call, lambda fleet: rollback(fleet, tenant), outcomes.operated)


@command(
    app,
    "s3fleet rotate acme --certs",
    "s3fleet rotate acme --user app",
    "s3fleet rotate acme --root --allow-downtime",
    changes=True,
)
def rotate(
    call: Call,
    tenant: Tenant,
    root: Annotated[bool, flag("--root", "The root secret key.")] = False,
    access_key: Annotated[bool, flag("--access-key", "With --root: its access key too.")] = False,
    user: Annotated[str | None, typer.Option(metavar="LABEL", help="Both keys of this user.")] = None,
    certs: Annotated[bool, flag("--certs", "The certificate and its key.")] = False,
    ca: Annotated[bool, flag("--ca", "The CA, and so the certificate.")] = False,
) -> int:
    """Replace a tenant's secrets or certificates."""
    from orchestrator.workflows.deploy import rotate
    from orchestrator.workflows.keeping_secrets import Rotation

    if not (root or user or certs or ca) or (access_key and not root):
        raise typer.BadParameter("say what to rotate: --root [--access-key], --user LABEL, --certs or --ca")
    if user:
        call = call.with_options(command=f"{call.options.command} --user {user}")
    rotation = Rotation(root, access_key, user, certs, ca)
    return run_on_fleet(call, lambda fleet: rotate(fleet, tenant, rotation), outcomes.deployed)


@command(app, "s3fleet destroy acme", "s3fleet destroy acme --purge-data", changes=True)
def destroy(
    call: Call,
    tenant: Tenant,
    pool: Annotated[
        str | None, typer.Option(metavar="POOL", help="Only this drained pool, once it has left the spec.")
    ] = None,
    purge_data: Annotated[
        bool, flag("--purge-data", "Delete its objects and secrets too, for good.")
    ] = False,
) -> int:
    """Remove a tenant's services. Its data stays unless purged."""
    from orchestrator.workflows.destroy import destroy, destroy_pool

    call = call.with_options(allow_downtime=True)
    if pool is not None:
        call = call.with_options(command=f"{call.options.command} --pool {pool}")
        return run_on_fleet(
            call, lambda fleet: destroy_pool(fleet, tenant, pool, purge_data), outcomes.operated
        )
    return run_on_fleet(call, lambda fleet: destroy(fleet, tenant, purge_data), outcomes.operated)


@command(app, "s3fleet image --out minio.tar --tag registry.example/minio:2025-01-20")
def image(
    call: Call,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the archive.")],
    tag: Annotated[str, typer.Option(metavar="REF", help="The image's name and tag.")],
    cpu: Annotated[str | None, typer.Option(help="x86_64 or aarch64. [default: this machine's]")] = None,
) -> int:
    """Build an OCI image archive from the spec's binary, for Kubernetes."""
    from orchestrator.workflows.image import image

    return run_on_fleet(call, lambda fleet: image(fleet, out, tag, cpu), outcomes.image_built)


@command(app, "s3fleet history", "s3fleet history -t acme --json")
def history(call: Call) -> int:
    """Show who changed what, when, and the outcome."""
    from orchestrator.workflows.history import history

    return run_on_fleet(call, history, outcomes.history)


@command(app, "s3fleet schema > fleet.schema.json")
def schema(call: Call) -> int:
    """Print the spec's JSON Schema, for editors."""
    from orchestrator.spec.schema import json_schema

    return run(call, lambda _, outcome: outcome.extra.update(schema=json_schema()), outcomes.schema)
