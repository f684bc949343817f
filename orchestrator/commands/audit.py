"""`audit`: who asked what of a tenant at the edge."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.model import Json
from orchestrator.model.edge import AUDIT_DAYS
from orchestrator.model.errors import Refusal
from orchestrator.model.results import AuditEvent, Gap, Result, TenantAudit
from orchestrator.phases.metering import ask_hosts, edge_spans
from orchestrator.phases.moments import parse_moment
from orchestrator.planning.usage import lost_time, moment
from orchestrator.run import Run


@dataclass(frozen=True)
class Audit:
    tenant: str
    bucket: str | None
    key: str | None
    since: str | datetime | None
    limit: int


def audit(run: Run, request: Audit) -> Result[TenantAudit]:
    # As `usage` names a purged tenant whose name was used again.
    (name, _, earlier), now = request.tenant.partition("."), run.now.timestamp()
    since = max(
        parse_moment("--since", request.since, run.now).timestamp() if request.since is not None else 0,
        now - AUDIT_DAYS * 86400,
    )
    layout, tenant, edges = (
        run.project.lock.get(name),
        run.project.spec.tenants.get(name),
        edge_spans(run, since),
    )
    asked: Json = {
        "tenant": name,
        "id": earlier or (layout.id if layout else ""),
        "since": since,
        "limit": request.limit + 1,
    }
    asked |= {"bucket": request.bucket, "key": request.key}
    replies, silent = ask_hosts(run, "audit", dict.fromkeys(edges, asked))
    rows = sorted((row for reply in replies.values() for row in reply["events"]), key=lambda row: row[0])
    if not (rows or silent or (tenant and tenant.audit)):
        if not any(reply["since"] for reply in replies.values()):  # a purged tenant's trail is still kept
            run.project.require(name)
        if tenant and not any(reply["audited"] for reply in replies.values()):
            fix = "give it `publish: true` and `audit: true`, then deploy"
            raise Refusal.at(name, "its requests are not recorded", fix, "not-found")
    if tenant and not tenant.audit:
        run.reporter.warn(f"{name} has no `audit: true` now, so its latest requests may not be here.")
    gaps = [Gap("audit", moment(since), moment(edges[host][1]), f"{host} did not answer") for host in silent]
    for host, reply in replies.items():
        spans = [(start, end, "could not save its records") for _, start, end in reply["gaps"]]
        spans.append((0, reply["trimmed"], "has dropped the oldest records, to keep within its limit"))
        spans = [(max(start, reply["since"]), end, why) for start, end, why in spans if reply["since"]]
        for start, end, why in (*spans, (*lost_time(edges[host], reply), "has lost its records")):
            if max(start, since) < end:
                gaps.append(Gap("audit", moment(max(start, since)), moment(end), f"the edge on {host} {why}"))
    for gap in gaps:
        run.reporter.warn(
            f"Requests from {gap.start:%F %T} to {gap.end:%F %T} UTC may be missing: {gap.reason}."
        )
    if truncated := len(rows) > request.limit:
        run.reporter.warn(
            f"These are only the newest {request.limit:,}. Narrow the search, or raise --limit."
        )
    run.reporter.fail(*silent.values())
    events = [AuditEvent(moment(time), *rest) for time, *rest in rows[-request.limit :]]
    return Result({request.tenant: TenantAudit(events, AUDIT_DAYS, gaps, truncated)})
