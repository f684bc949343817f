"""The JUnit report is valid whatever the text, and never green for a failed run."""

from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.cli.views.smoke import junit
from orchestrator.model.errors import Problem
from orchestrator.model.results import Check, Result, TenantSmoke


def check(result, reason=None, name="put"):
    return Check(name, "https://a:1", 0.25, result, reason)


def report(result):
    return ElementTree.fromstring(junit(result))


def totals(element):
    return [element.get(name) for name in ("tests", "failures", "errors", "skipped", "time")]


def test_totals_per_tenant_and_in_all():
    checks = [check("passed"), check("failed", "<no> & é"), check("skipped", "put failed")]
    tenants = {"a": TenantSmoke(False, checks), "b": TenantSmoke(False, [], reason="it is stopped")}
    root = report(Result(tenants, [Problem("a", "put", "look", "unhealthy")]))
    assert totals(root) == ["4", "2", "0", "1", "0.750"]
    assert [totals(suite) for suite in root] == [["3", "1", "0", "1", "0.750"], ["1", "1", "0", "0", "0.000"]]
    assert [found.get("message") for found in root.iter("failure")] == ["<no> & é", "it is stopped"]


def test_an_interrupted_run_is_an_error_though_its_checks_passed():
    result = Result({"a": TenantSmoke(False, [check("passed")])})
    result.errors.append(Problem("smoke", "interrupted", "run it again", "interrupted"))
    assert report(result).get("errors") == "1"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
@example("\x00\x1b[31m]]>\udc80\uffff")
def test_any_text_gives_valid_xml(text):
    tenants = {text: TenantSmoke(False, [check("failed", text, text)])}
    root = report(Result(tenants, [Problem(text, text, text, "interrupted")]))
    assert totals(root)[:3] == ["2", "1", "1"]
