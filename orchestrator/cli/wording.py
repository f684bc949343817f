"""Phrases that several views share."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.model.results import LayoutSummary, TenantSummary
from orchestrator.model.wording import plural


def is_local(entry: TenantSummary) -> bool:
    return any(url.startswith("https://127.") for url in entry.endpoints[:1] or [str(entry.endpoint)])


def has_pods(layout: LayoutSummary | None) -> bool:
    return layout is not None and layout.topology == "cloud-scale"


def resilience(layout: LayoutSummary) -> str:
    pools, standalone = list(layout.pools.values()), layout.topology == "standalone"
    counts = [len(pool.drives) * (1 if standalone else len(pool.hosts)) for pool in pools]
    if sum(counts) == 1:
        return "1 drive, no redundancy"
    sets = " + ".join(
        f"{plural(n // p.set_size, 'set')} of {p.set_size}" for n, p in zip(counts, pools, strict=True)
    )
    text = f"{sum(counts)} drives in {sets}, parity {pools[0].parity}"
    if layout.copies:
        text = f"{layout.copies} copies on {sum(len(pool.hosts) for pool in pools)} hosts"
    if standalone:
        return text
    spare, unit = layout.tolerated_host_failures, "failed pod" if has_pods(layout) else "failed host"
    return f"{text}; writes survive {plural(spare.writes, unit)}, reads {spare.reads}"


def commit_advice(file: Path, tenants: Iterable[TenantSummary]) -> str:
    state = f"{file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
    # Another checkout could do nothing with the state of tenants that live in this one.
    return f"Wrote {state}." if any(map(is_local, tenants)) else f"Commit {state}."
