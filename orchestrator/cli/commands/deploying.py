"""The commands that create, change and remove tenants."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, Tenant, command, flag
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views.changes import show_deploy, show_operation

app = typer.Typer()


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
    allow_revert: Annotated[
        bool, flag("--allow-revert", "Consent to access or expiry that a later deploy had replaced.")
    ] = False,
    batch: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Running tenants to change at once, after the first."),
    ] = None,
) -> int:
    """Make the hosts match the spec, then prove that S3 works."""
    from orchestrator.commands.deploy import deploy

    call = call.with_options(frozen=frozen, allow_revert=allow_revert, batch=batch)
    return run_on_fleet(call, deploy, show_deploy)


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
    user: Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Both keys of this user.")] = None,
    certs: Annotated[bool, flag("--certs", "The certificate and its key.")] = False,
    ca: Annotated[bool, flag("--ca", "The CA, and so the certificate.")] = False,
) -> int:
    """Replace a tenant's secrets or certificates."""
    from orchestrator.commands.deploy import rotate
    from orchestrator.phases.secrets import Rotation

    if not (root or any(user or ()) or certs or ca) or (access_key and not root):
        raise typer.BadParameter("say what to rotate: --root [--access-key], --user LABEL, --certs or --ca")
    if user and len(set(user)) > 1:  # keeping only the last would leave the others' keys in use
        raise typer.BadParameter("--user takes one user; run the command for each")
    if user:
        call = call.with_options(command=f"{call.options.command} --user {user[0]}")
    rotation = Rotation(root, access_key, user[0] if user else None, certs, ca)
    return run_on_fleet(call, lambda fleet: rotate(fleet, tenant, rotation), show_deploy)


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
    gone: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="A machine that is gone for good; repeatable."),
    ] = None,
) -> int:
    """Remove a tenant's services. Its data stays unless purged."""
    from orchestrator.commands.destroy import destroy, destroy_pool

    call = call.with_options(allow_downtime=True, gone=tuple(dict.fromkeys(gone or ())))
    if pool is not None:
        call = call.with_options(command=f"{call.options.command} --pool {pool}")
        return run_on_fleet(call, lambda fleet: destroy_pool(fleet, tenant, pool, purge_data), show_operation)
    return run_on_fleet(call, lambda fleet: destroy(fleet, tenant, purge_data), show_operation)
