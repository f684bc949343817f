"""The fleet's state as one HTML page that loads nothing."""

from datetime import UTC, datetime

from orchestrator.cli.text import printable
from orchestrator.cli.views.status import picture
from orchestrator.model.results import Result, StatusResult, TenantStatus
from orchestrator.templating import render

_TENANTS_ACROSS = 8


def page(result: Result[TenantStatus]) -> bytes:
    """A run that was refused has a page too, with its errors."""
    fleet = result.fleet if isinstance(result, StatusResult) else "s3fleet"
    now = result.checked_at if isinstance(result, StatusResult) else datetime.now(UTC)
    columns = {name: found for name, entry in result.tenants.items() if (found := picture.cells(entry))}
    names = list(columns)
    bands = [names[start : start + _TENANTS_ACROSS] for start in range(0, len(names), _TENANTS_ACROSS)]
    size, counts = picture.tally(result.tenants)
    text = render(
        "report/status.html.j2",
        fleet=fleet,
        checked=f"{now:%Y-%m-%d %H:%M:%S} UTC",
        size=size,
        counts=counts,
        headings=picture.HEADINGS,
        spare_note=picture.SPARE_NOTE,
        tenants=[(picture.facts(name, entry, now), entry.endpoint) for name, entry in result.tenants.items()],
        bands=[(band, picture.host_rows([columns[name] for name in band])) for band in bands],
        errors=result.errors,
        warnings=result.warnings,
    )
    return printable(text).encode(errors="backslashreplace")
