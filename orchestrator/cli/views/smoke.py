"""Smoke checks for people, with each one's latency, and as JUnit XML."""

import re
from statistics import median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span
from orchestrator.model.results import Check, Result, TenantSmoke
from orchestrator.model.wording import plural

# XML 1.0 cannot hold most of these, even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "skipped": "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def show_smoke(screen: Screen, result: Result[TenantSmoke]) -> None:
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
    results = [check.result for entry in result.tenants.values() for check in entry.checks]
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


def _legal(text: str) -> str:
    return _ILLEGAL.sub(lambda match: ascii(match[0])[1:-1], text)


def _case(suite: Element, group: str, name: str, seconds: float, tag: str | None, reason: str) -> None:
    case = SubElement(suite, "testcase", classname=_legal(group), name=_legal(name), time=f"{seconds:.3f}")
    if tag:
        SubElement(case, tag, message=_legal(reason)).text = _legal(reason)


def junit(result: Result[TenantSmoke]) -> bytes:
    """A suite for each tenant, and a case for each check on each endpoint."""
    root = Element("testsuites", name="s3fleet smoke")
    for name, entry in result.tenants.items():
        suite = SubElement(root, "testsuite", name=_legal(name))
        for check in entry.checks:
            title, tag = f"{check.name} at {check.endpoint}", _TAGS.get(check.result)
            _case(suite, name, title, check.seconds, tag, check.reason or "")
        if entry.reason:
            _case(suite, name, "ready to be checked", 0, "failure", entry.reason)
    # A run that was refused or cut short must not look green.
    if result.errors and (result.errors[-1].code == "interrupted" or root.find(".//failure") is None):
        suite = SubElement(root, "testsuite", name="s3fleet")
        for problem in result.errors:
            _case(suite, "s3fleet", problem.where, 0, "error", str(problem))
    for group in (root, *root):
        cases = list(group.iter("testcase"))
        group.set("tests", str(len(cases)))
        for attribute, counted in _COUNTS.items():
            group.set(attribute, str(len(list(group.iter(counted)))))
        group.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
