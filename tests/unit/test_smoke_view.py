"""The latency table of a tenant with several endpoints."""

from orchestrator.cli.screen import Screen
from orchestrator.cli.views.smoke import show_smoke
from orchestrator.commands.smoke.results import as_json
from orchestrator.model.events import Outcome
from orchestrator.model.smoke import Check
from orchestrator.options import Options


def test_each_check_is_one_row_that_names_the_slowest_host(capsys):
    checks = [
        as_json(check, host, "server")
        for host, seconds, failure in (("a", 0.01, None), ("b", 0.9, "timed out"), ("c", 0.02, None))
        for check in (
            Check("put", f"https://{host}:1", seconds, failure),
            Check("get", f"https://{host}:1", 0 if failure else 0.005, skipped=failure and "put failed"),
        )
    ]
    outcome = Outcome({"acme": {"ok": False, "checks": checks}})
    show_smoke(Screen(Options("smoke"), outcome, as_json=False, verbose=False), outcome)
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "acme: FAILED on 3 endpoints",
        "CHECK RESULT MEDIAN SLOWEST ON",
        "put FAILED 1/3 20 ms 900 ms b",
        "get ok 2/3 5 ms 5 ms a",
        "",
    ]
