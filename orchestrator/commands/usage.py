"""`usage`: what to bill each tenant for a month."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from orchestrator.model.errors import Refusal
from orchestrator.model.results import UsageResult
from orchestrator.model.wording import merged
from orchestrator.phases.metering import metered
from orchestrator.phases.read_access import look
from orchestrator.planning.usage import Period
from orchestrator.run import Run, Selection

_KEPT = timedelta(days=400)  # as on the hosts


@dataclass(frozen=True)
class GetUsage(Selection):
    month: str | None = None


def usage(run: Run, request: GetUsage) -> UsageResult:
    written = f"{run.now:%Y-%m}" if request.month is None else request.month.strip()
    if not (found := re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", written)):
        fix = f"write YYYY-MM, such as {run.now:%Y-%m}"
        raise Refusal.at("--month", f"{written[:40]!r} is not a month", fix, "usage")
    start = datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC)
    end, month = (start + timedelta(days=31)).replace(day=1), f"{start:%Y-%m}"
    if not run.now - _KEPT <= start <= run.now:
        problem = (
            "has not begun"
            if start > run.now
            else f"began more than {_KEPT.days} days ago, and is no longer kept"
        )
        raise Refusal.at("--month", f"{month} {problem}", f"it is now {run.now:%Y-%m} in UTC", "usage")
    period = Period(*(int(each.timestamp()) for each in (start, end, run.now)))
    if run.project.access:
        look(run, request.tenants)
    tenants, problems = metered(run, request.tenants, period)
    run.reporter.fail(*problems)
    if run.project.access:  # a revoked file is refused by every host alike
        run.reporter.errors = merged(run.reporter.errors)
    for name, entry in tenants.items():
        for gap in entry.gaps:
            times = f"{gap.start:%Y-%m-%d %H:%M:%S} to {gap.end:%Y-%m-%d %H:%M:%S} UTC"
            run.reporter.warn(f"{name}'s {gap.what} has a gap from {times}: {gap.reason}.")
    return UsageResult(tenants, month=month)
