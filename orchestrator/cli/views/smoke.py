"""Smoke checks for people: each check's latency, per tenant."""

from statistics import median

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.cli.views.wording import has_pods
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import plural


def show_smoke(screen: Screen, outcome: Outcome) -> None:
    every = [check for entry in outcome.tenants.values() for check in entry.get("checks", ())]
    for name, entry in outcome.tenants.items():
        by_name: dict[str, list[Json]] = {}
        for check in entry.get("checks", ()):
            by_name.setdefault(check["name"], []).append(check)
        tried = {check["endpoint"] for check in entry.get("checks", ())}
        verdict: Span = ("passed", "green") if entry.get("ok") else ("FAILED", "bold red")
        where = f" on {plural(len(tried), 'endpoint')}" if tried else ""
        state = f" ({entry['state']})" if entry.get("state") else ""
        route = ", through a port-forward" if has_pods(entry) else ", through SSH"
        screen.say((name, "bold"), ": ", verdict, where, state, route if entry.get("tunnelled") else "")
        headers = ("  CHECK", "RESULT", *(("MEDIAN", "SLOWEST", "ON") if len(tried) > 1 else ("TIME",)))
        screen.table(headers, (_row(title, checks)[: len(headers)] for title, checks in by_name.items()))
        screen.say()
    if report := outcome.extra.get("junit"):
        screen.say(f"Wrote {report}.")
    results = [check["result"] for check in every]
    counts = ", ".join(f"{results.count(r)} {r}" for r in ("passed", "failed", "skipped") if r in results)
    ending: Span = ("Failed", "bold red") if outcome.errors else ("Passed", "green")
    failed = sum(not entry.get("ok") for entry in outcome.tenants.values())
    share = f"; {failed} of {plural(len(outcome.tenants), 'tenant')} failed" if failed else ""
    screen.closing = [ending, f" in {screen.elapsed}: {counts or 'no checks'}{share}."]


def _row(title: str, checks: list[Json]) -> list[Span]:
    ran = [check for check in checks if check["result"] != "skipped"]
    if not ran:
        return [f"  {title}", ("skipped", "dim"), "", "", ""]
    failed = sum(check["result"] == "failed" for check in ran)
    share = f" {failed or len(ran)}/{len(checks)}" if len(checks) > 1 else ""
    slowest = max(ran, key=lambda check: check["seconds"])
    return [
        f"  {title}",
        (f"FAILED{share}", "bold red") if failed else (f"ok{share}", "green"),
        _milliseconds(median(check["seconds"] for check in ran)),
        _milliseconds(slowest["seconds"]),
        slowest.get("host") or "",
    ]


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:4.0f} ms"
