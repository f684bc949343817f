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
    return run_on_fleet(
        call,
        lambda fleet: fleet.deploy(
            call.tenants,
            allow_downtime=call.allow_downtime,
            allow_revert=allow_revert,
            frozen=frozen,
            batch=batch,
        ),
        show_deploy,
    )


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
    if user and len(set(user)) > 1:  # keeping only the last would leave the others' keys in use
        raise typer.BadParameter("--user takes one user; run the command for each")
    label = user[0] if user else None
    return run_on_fleet(
        call,
        lambda fleet: fleet.rotate(
            tenant,
            root=root,
            access_key=access_key,
            user=label,
            certs=certs,
            ca=ca,
            allow_downtime=call.allow_downtime,
        ),
        show_deploy,
    )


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
    return run_on_fleet(
        call,
        lambda fleet: fleet.destroy(tenant, pool=pool, purge_data=purge_data, gone=gone or ()),
        show_operation,
    )
