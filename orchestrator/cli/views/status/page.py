"""The fleet's state as one HTML page that loads nothing."""

from orchestrator.cli.text import printable
from orchestrator.cli.views.status import picture
from orchestrator.model.events import Outcome
from orchestrator.templating import render

_TENANTS_ACROSS = 8


def page(outcome: Outcome) -> bytes:
    now = picture.checked_at(outcome)
    columns = {name: found for name, entry in outcome.tenants.items() if (found := picture.cells(entry))}
    names = list(columns)
    bands = [names[start : start + _TENANTS_ACROSS] for start in range(0, len(names), _TENANTS_ACROSS)]
    size, counts = picture.tally(outcome.tenants)
    text = render(
        "report/status.html.j2",
        fleet=outcome.extra.get("fleet") or "s3fleet",
        checked=f"{now:%Y-%m-%d %H:%M:%S} UTC",
        size=size,
        counts=counts,
        headings=picture.HEADINGS,
        spare_note=picture.SPARE_NOTE,
        tenants=[
            (picture.facts(name, entry, now), entry.get("endpoint"))
            for name, entry in outcome.tenants.items()
        ],
        bands=[(band, picture.host_rows([columns[name] for name in band])) for band in bands],
        errors=outcome.errors,
        warnings=outcome.warnings,
    )
    return printable(text).encode(errors="backslashreplace")
