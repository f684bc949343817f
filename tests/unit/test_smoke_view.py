"""The latency table of a tenant with several endpoints."""

from orchestrator.cli.arguments import Call
from orchestrator.cli.screen import Screen
from orchestrator.cli.views.smoke import show_smoke
from orchestrator.model.results import Check, Result, TenantSmoke


def test_each_check_is_one_row_that_names_the_slowest_host(capsys):
    checks = [
        Check(name, f"https://{host}:1", seconds, result, host=host)
        for host, name, seconds, result in (
            ("a", "put", 0.01, "passed"),
            ("a", "get", 0.005, "passed"),
            ("b", "put", 0.9, "failed"),
            ("b", "get", 0, "skipped"),
            ("c", "put", 0.02, "passed"),
            ("c", "get", 0.005, "passed"),
        )
    ]
    show_smoke(Screen(Call("smoke")), Result({"acme": TenantSmoke(False, checks)}))
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "acme: FAILED on 3 endpoints",
        "CHECK RESULT MEDIAN SLOWEST ON",
        "put FAILED 1/3 20 ms 900 ms b",
        "get ok 2/3 5 ms 5 ms a",
        "",
    ]
