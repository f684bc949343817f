"""The fleet's state as one HTML page that loads nothing."""

import math
from datetime import UTC, datetime

from orchestrator.cli.text import printable
from orchestrator.cli.views.status import picture
from orchestrator.model.results import Result, StatusResult, TenantStatus, TenantUsage
from orchestrator.model.wording import format_size
from orchestrator.templating import render

_TENANTS_ACROSS = 8
_CHARTS = {
    "Stored": "stored_bytes",
    "Sent": "sent_bytes",
    "Received": "received_bytes",
    "Requests": "requests",
}
_CHART_HEIGHT = 32


def _chart(usage: TenantUsage, figure: str) -> dict[str, object]:
    def shown(value: int | None) -> str:
        return "no sample" if value is None else f"{value:,}" if figure == "requests" else format_size(value)

    is_level = figure == "stored_bytes"
    gaps = [(f"{g.start:%F}", f"{g.end:%F}") for g in usage.gaps if (g.what == "storage") == is_level]
    values = {day.day: getattr(day, figure) for day in usage.days}
    most = max(filter(None, values.values()), default=1)
    bars = [
        {
            "title": f"{day}: {shown(value)}",
            "height": math.ceil(_CHART_HEIGHT * (value or 0) / most),
            "has_gap": any(first <= day <= last for first, last in gaps),
        }
        for day, value in values.items()
    ]
    return {"bars": bars, "caption": f"{shown(getattr(usage, figure))} {'now' if is_level else 'in all'}"}


def page(result: Result[TenantStatus]) -> bytes:
    """A run that was refused has a page too, with its errors."""
    fleet = result.fleet if isinstance(result, StatusResult) else "s3fleet"
    now = result.checked_at if isinstance(result, StatusResult) else datetime.now(UTC)
    columns = {name: found for name, entry in result.tenants.items() if (found := picture.cells(entry))}
    names = list(columns)
    bands = [names[start : start + _TENANTS_ACROSS] for start in range(0, len(names), _TENANTS_ACROSS)]
    (size, counts), headings = picture.tally(result.tenants), picture.headings(result.tenants)
    text = render(
        "report/status.html.j2",
        fleet=fleet,
        checked=f"{now:%Y-%m-%d %H:%M:%S} UTC",
        size=size,
        counts=counts,
        headings=headings,
        spare_note=picture.SPARE_NOTE,
        tenants=[
            (picture.facts(name, entry, now)[: len(headings)], entry.endpoint)
            for name, entry in result.tenants.items()
        ],
        bands=[(band, picture.host_rows([columns[name] for name in band])) for band in bands],
        chart_titles=_CHARTS,
        usage={
            name: [_chart(entry.usage, figure) for figure in _CHARTS.values()]
            for name, entry in result.tenants.items()
            if entry.usage
        },
        errors=result.errors,
        warnings=result.warnings,
    )
    return printable(text).encode(errors="backslashreplace")
