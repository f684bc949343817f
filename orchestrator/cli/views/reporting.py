"""What the smaller reports show: logs, history, metrics-config and maintenance --check."""

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import printable
from orchestrator.model.results import LogLine, MetricsResult, Result, Safety, TenantHistory, TenantLogs
from orchestrator.model.wording import plural

_OUTCOME_STYLES = {"done": "green", "failed": "red"}


def show_log_line(entry: LogLine) -> None:
    source = entry.host + ("" if entry.role == "server" else f" ({entry.role})")
    print(printable(f"{source} | {entry.line}"), flush=True)


def show_logs(screen: Screen, result: Result[TenantLogs]) -> None:
    for entry in (entry for tenant in result.tenants.values() for entry in tenant.logs):
        show_log_line(entry)


def show_maintenance_check(screen: Screen, result: Result[Safety]) -> None:
    rows = [
        (name, ("yes", "green") if entry.safe else ("NO", "bold red"), entry.reason or "")
        for name, entry in result.tenants.items()
    ]
    screen.table(("TENANT", "KEEPS SERVING", "WHY NOT"), rows)
    if not result.errors:
        screen.closing = [("The host can go down now.", "green")]


def show_history(screen: Screen, result: Result[TenantHistory]) -> None:
    entries = [(entry, name) for name, tenant in result.tenants.items() for entry in tenant.history]
    for entry, name in sorted(entries, key=lambda pair: pair[0].time):
        when = entry.time[:19].replace("T", " ")
        outcome = entry.outcome, _OUTCOME_STYLES.get(entry.outcome, "yellow")
        screen.say(
            (f"{when} UTC  ", "dim"), (name, "bold"), f"  {entry.command} by {entry.operator}: ", outcome
        )
        for change in entry.changes:
            screen.say(f"    {change}")
    if not entries and not result.errors:
        screen.closing = ["No changes are recorded on these hosts."]


def show_metrics_config(screen: Screen, result: MetricsResult) -> None:
    if config := result.config:
        nodes = sum(len(entry.targets) for entry in result.tenants.values())
        screen.say(f"Wrote {config}, for {plural(nodes, 'node')} of {plural(len(result.tenants), 'tenant')}.")
        screen.closing = ["Copy its whole folder to the Prometheus server. The files in tokens/ are secret."]
