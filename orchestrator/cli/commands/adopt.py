"""The `adopt` command, and what it shows."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import Call, command
from orchestrator.cli.runner import run_on_fleet
from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome

app = typer.Typer()


@command(app, "s3fleet adopt legacy --hosts rack1 --unit minio.service")
def adopt(
    call: Call,
    tenant: Annotated[str, typer.Argument(metavar="TENANT", show_default=False)],
    hosts: Annotated[str, typer.Option(metavar="PATTERN", help="All its nodes, as an Ansible pattern.")],
    unit: Annotated[str, typer.Option("--unit", metavar="UNIT", help="The systemd unit that runs it.")],
) -> int:
    """Add a running MinIO to the spec, for the next deploy to take over. Changes no host."""
    from orchestrator.workflows.adopt.command import adopt

    return run_on_fleet(call, lambda fleet: adopt(fleet, tenant, hosts, unit), _adopted)


def _adopted(screen: Screen, outcome: Outcome) -> None:
    file = screen.options.file
    for name, entry in outcome.tenants.items():
        rows = [("unit", f"{entry['unit']}, run as {entry['user']}"), ("binary", entry["binary"])]
        rows += [
            (f"pool {label}", f"{', '.join(pool['hosts'])}: {', '.join(pool['drives'])}")
            for label, pool in entry["pools"].items()
        ]
        rows.append(("in the vault", ", ".join(["root keys", *entry["secret_env"]])))
        screen.table(("ADOPTED", name), rows)
        for consequence in entry["consequences"]:
            screen.notice(f"At the takeover, {consequence}.")
        state = f"{file}, {file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
        screen.closing = [f"No host was changed. Commit {state}. Next: ", screen.suggest("plan")]
