"""`usage` and `audit`, as tables and as CSV."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span, printable
from orchestrator.model.results import Result, TenantAudit, Usage, UsageResult, to_json
from orchestrator.model.wording import format_size, plural

_FIGURES = ("stored_bytes", "byte_hours", "sent_bytes", "received_bytes", "requests")
_EVENT = ("time", "user", "address", "method", "bucket", "key", "status", "detail")


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _write_csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        """A spreadsheet would run such a text as a formula."""
        if not isinstance(value, str):
            return value
        text = _one_line(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text

    print(",".join(headers))
    # All text in quotes, for spreadsheets that split at semicolons.
    csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(
        map(cell, row) for row in rows
    )


def _rows(result: UsageResult) -> Iterator[tuple[str, str, Usage]]:
    for name, entry in result.tenants.items():
        yield name, "", entry
        yield from ((name, bucket, usage) for bucket, usage in entry.buckets.items())


def write_usage_csv(screen: Screen, result: UsageResult) -> None:
    rows = (
        (result.month, name, bucket, *(getattr(usage, figure) for figure in _FIGURES), len(usage.gaps))
        for name, bucket, usage in _rows(result)
    )
    _write_csv(("month", "tenant", "bucket", *_FIGURES, "gaps"), rows)


def show_usage(screen: Screen, result: UsageResult) -> None:
    def cells(name: str, bucket: str, usage: Usage) -> list[Span]:
        return [
            f"  {_one_line(bucket)}" if bucket else (name, "bold"),
            "?" if usage.stored_bytes is None else format_size(usage.stored_bytes),
            f"{usage.byte_hours / 1024**3:,.2f}",
            format_size(usage.sent_bytes),
            format_size(usage.received_bytes),
            f"{usage.requests:,}",
            (str(len(usage.gaps)), "yellow") if usage.gaps and not bucket else "",
        ]

    headers = ("TENANT, BUCKET", "STORED", "GiB-HOURS", "SENT", "RECEIVED", "REQUESTS", "GAPS")
    screen.table(headers, (cells(*row) for row in _rows(result)))
    counted = plural(len(result.tenants), "tenant")
    screen.closing = [f"{counted} in {result.month} (UTC). Only traffic through the edge is counted."]


def write_audit_csv(screen: Screen, result: Result[TenantAudit]) -> None:
    events = (to_json(event) for entry in result.tenants.values() for event in entry.events)
    _write_csv(_EVENT, ([event[name] for name in _EVENT] for event in events))


def show_audit(screen: Screen, result: Result[TenantAudit]) -> None:
    for entry in result.tenants.values():
        rows = (
            (
                f"{event.time:%Y-%m-%d %H:%M:%S}",
                event.user,
                event.address,
                _one_line(f"{event.method} {event.detail}".strip()),
                (str(event.status), "" if event.status < 400 else "yellow"),
                _one_line(f"{event.bucket}/{event.key}"),
            )
            for event in entry.events
        )
        screen.table(("TIME (UTC)", "USER", "ADDRESS", "REQUEST", "STATUS", "BUCKET/KEY"), rows)
        screen.closing = [
            f"{plural(len(entry.events), 'request')}. Records are kept for {entry.retention_days} days, "
            "and only of requests through the edge."
        ]
