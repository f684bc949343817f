"""The commands that grow, shrink and repair tenants."""

from pathlib import Path
from typing import Annotated

import typer

import s3fleet
from orchestrator.cli.arguments import Call, Tenant, command, flag, word
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.views.changes import show_deploy, show_maintenance, show_operation
from orchestrator.cli.views.reporting import show_maintenance_check

app = typer.Typer()

AcceptUnproved = Annotated[
    bool, flag("--accept-unproved", "Finish despite what an earlier run named as unproved.")
]


@command(app, "s3fleet drain initech main", changes=True)
def drain(
    call: Call,
    tenant: Tenant,
    pool: Annotated[str, word("POOL")],
    accept_unproved: AcceptUnproved = False,
    abandon_uploads: Annotated[
        bool, flag("--abandon-uploads", "Do not wait for the pool's multipart uploads, which are lost.")
    ] = False,
) -> int:
    """Move a pool's data to the others, so that it can leave the spec."""
    return run_on_fleet(
        call,
        lambda fleet: fleet.drain(
            tenant, pool, accept_unproved=accept_unproved, abandon_uploads=abandon_uploads
        ),
        show_operation,
    )


@command(app, "s3fleet rebalance initech", changes=True)
def rebalance(call: Call, tenant: Tenant, accept_unproved: AcceptUnproved = False) -> int:
    """Even out how full a tenant's pools are."""
    return run_on_fleet(
        call, lambda fleet: fleet.rebalance(tenant, accept_unproved=accept_unproved), show_operation
    )


@command(app, "s3fleet heal initech", changes=True)
def heal(call: Call, tenant: Tenant) -> int:
    """Refill swapped drives or a reinstalled host, and check every object."""
    return run_on_fleet(
        call, lambda fleet: fleet.heal(tenant, allow_downtime=call.allow_downtime), show_deploy
    )


@command(app, "s3fleet replace-host node3 node9 --allow-downtime", changes=True)
def replace_host(call: Call, hosts: Annotated[list[str], word("OLD NEW")]) -> int:
    """Put a new host in an old one's place, and heal it. Edit the inventory first."""
    if len(hosts) % 2 or len(set(hosts)) < len(hosts):
        raise typer.BadParameter(
            "give pairs of different hosts, the old one first; `heal` refills a reinstalled one"
        )
    swaps = dict(zip(hosts[::2], hosts[1::2], strict=True))
    return run_on_fleet(
        call,
        lambda fleet: fleet.replace_hosts(swaps, call.tenants, allow_downtime=call.allow_downtime),
        show_deploy,
    )


@command(
    app,
    *(f"s3fleet maintenance node3 --{step}" for step in ("check", "begin", "end")),
    "s3fleet maintenance rack1 --playbook patch-and-reboot.yml",
    changes=True,
)
def maintenance(
    call: Call,
    host: Annotated[str, word("HOST|PATTERN")],
    check: Annotated[bool, flag("--check", "Say whether it can go down now; exit 1 if not.")] = False,
    begin: Annotated[
        bool, flag("--begin", "Stop its servers until --end, across deploys and reboots.")
    ] = False,
    end: Annotated[bool, flag("--end", "Start them again, and heal what they missed.")] = False,
    playbook: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take each matching host out in turn, and run this on it."),
    ] = None,
) -> int:
    """Take a host out for all its tenants, and bring it back."""
    if check + begin + end + bool(playbook) != 1:
        raise typer.BadParameter("give one of --check, --begin, --end and --playbook")
    if playbook:
        return run_on_fleet(
            call,
            lambda fleet: fleet.maintain(host, playbook, call.tenants, allow_downtime=call.allow_downtime),
            show_maintenance,
        )
    if check:
        return run_on_fleet(
            call, lambda fleet: fleet.check_maintenance(host, call.tenants), show_maintenance_check
        )
    step = s3fleet.Fleet.begin_maintenance if begin else s3fleet.Fleet.end_maintenance
    return run_on_fleet(
        call,
        lambda fleet: step(fleet, host, call.tenants, allow_downtime=call.allow_downtime),
        show_operation,
    )
