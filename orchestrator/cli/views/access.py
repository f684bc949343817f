"""What `share` and `recover` show."""

import shlex

from orchestrator.cli.screen import Screen
from orchestrator.model.paths import spoken
from orchestrator.model.results import Result, ShareResult, TenantRecovery
from orchestrator.model.wording import listed


def show_readers(screen: Screen, result: ShareResult) -> None:
    screen.table(("READER", "HOSTS"), [(name, listed(hosts)) for name, hosts in result.readers.items()])
    if result.file and not result.errors:
        use = f"s3fleet status -f {shlex.quote(result.file)}"
        screen.closing = [f"Wrote {result.file}. Hand it over in private, for ", (use, "bold")]
    elif not (result.readers or result.errors):
        screen.closing = ["Nobody has read-only access."]


def show_recovery(screen: Screen, result: Result[TenantRecovery]) -> None:
    for name, entry in result.tenants.items():
        screen.say((spoken(name), "bold"))
        for what in entry.recovered:
            screen.say(("  recovered ", "green"), what)
        for what in entry.lost:
            screen.say(("  lost      ", "yellow"), what)
    if result.tenants:
        folder = screen.call.file.with_suffix(".secrets")
        advice = f"Commit {folder}/. `s3fleet credentials` gives bundles with the old CA and the new. Next: "
        screen.closing = [advice, screen.suggest("deploy")]
    elif not result.errors:
        screen.closing = ["No vault file is missing."]
