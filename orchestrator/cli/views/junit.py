"""Smoke checks as JUnit XML: a suite for each tenant, a case for each check on each endpoint."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orchestrator.model.results import Result, TenantSmoke

# XML 1.0 cannot hold most of these, even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "skipped": "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _legal(text: str) -> str:
    return _ILLEGAL.sub(lambda match: ascii(match[0])[1:-1], text)


def _case(suite: Element, group: str, name: str, seconds: float, tag: str | None, reason: str) -> None:
    case = SubElement(suite, "testcase", classname=_legal(group), name=_legal(name), time=f"{seconds:.3f}")
    if tag:
        SubElement(case, tag, message=_legal(reason)).text = _legal(reason)


def junit(result: Result[TenantSmoke]) -> bytes:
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
