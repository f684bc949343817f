"""Smoke checks for people: each check's latency, per tenant."""

from statistics import median

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.model.results import Check, Result, TenantSmoke
from orchestrator.model.wording import plural


def show_smoke(screen: Screen, result: Result[TenantSmoke]) -> None:
    every = [check for entry in result.tenants.values() for check in entry.checks]
    for name, entry in result.tenants.items():
        by_name: dict[str, list[Check]] = {}
        for check in entry.checks:
            by_name.setdefault(check.name, []).append(check)
        tried = {check.endpoint for check in entry.checks}
        verdict: Span = ("passed", "green") if entry.ok else ("FAILED", "bold red")
        where = f" on {plural(len(tried), 'endpoint')}" if tried else ""
        state = f" ({entry.state})" if entry.state else ""
        route = ", through a port-forward" if entry.topology == "cloud-scale" else ", through SSH"
        screen.say((name, "bold"), ": ", verdict, where, state, route if entry.tunnelled else "")
        headers = ("  CHECK", "RESULT", *(("MEDIAN", "SLOWEST", "ON") if len(tried) > 1 else ("TIME",)))
        screen.table(headers, (_row(title, checks)[: len(headers)] for title, checks in by_name.items()))
        screen.say()
    results = [check.result for check in every]
    counts = ", ".join(f"{results.count(r)} {r}" for r in ("passed", "failed", "skipped") if r in results)
    ending: Span = ("Failed", "bold red") if result.errors else ("Passed", "green")
    failed = sum(not entry.ok for entry in result.tenants.values())
    share = f"; {failed} of {plural(len(result.tenants), 'tenant')} failed" if failed else ""
    screen.closing = [ending, f" in {screen.elapsed}: {counts or 'no checks'}{share}."]


def _row(title: str, checks: list[Check]) -> list[Span]:
    ran = [check for check in checks if check.result != "skipped"]
    if not ran:
        return [f"  {title}", ("skipped", "dim"), "", "", ""]
    failed = sum(check.result == "failed" for check in ran)
    share = f" {failed or len(ran)}/{len(checks)}" if len(checks) > 1 else ""
    slowest = max(ran, key=lambda check: check.seconds)
    return [
        f"  {title}",
        (f"FAILED{share}", "bold red") if failed else (f"ok{share}", "green"),
        _milliseconds(median(check.seconds for check in ran)),
        _milliseconds(slowest.seconds),
        slowest.host or "",
    ]


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:4.0f} ms"
