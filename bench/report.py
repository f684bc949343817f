"""The figures as a Markdown table."""

import math
import os
import platform
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import median

from bench.rows import THROUGHPUT, Figure, Row, Trial
from bench.running import Figures

Results = Mapping[Trial, Figures]
_HEADERS = ("Work, hosts x tenants", "s3fleet", "Baseline", "Ratio", "Target", "Met")
_SATURATED_CORES = 0.85  # of the load generator's one thread


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _summary(values: Sequence[float], unit: str) -> str:
    spread = f"{_number(min(values))}-{_number(max(values))}" if len(values) > 1 else "1 run"
    return f"{_number(median(values))}{'' if unit.startswith('/') else ' '}{unit} ({spread})"


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """Holds the true median with at least 95% confidence, whatever the distribution, given six values."""
    ordered, count = sorted(values), len(values)
    skipped = 0
    while sum(math.comb(count, below) for below in range(skipped + 2)) / 2**count <= 0.025:
        skipped += 1
    return ordered[skipped], ordered[-1 - skipped]


def judge(row: Row, ours: Sequence[float], theirs: Sequence[float]) -> tuple[str, str]:
    """The ratio, and whether the target is met."""
    limit = row.limit or 0
    if row.target == "under":
        text, met = "", max(ours) < limit
    elif row.target == "the rate":
        # Neighbours in time saw the same machine, so their ratio is steadier than either rate.
        pairs = [mine / other for mine, other in zip(ours, theirs, strict=True)]
        low, high = median_interval(pairs)
        text, met = f"{median(pairs):.2f} ({low:.2f}-{high:.2f}) the rate", low >= limit
        if low < limit <= high:
            return text, "too close to tell"
    elif row.target == "as long":
        ratio = median(ours) / median(theirs)
        text, met = f"{ratio:.2f} as long", ratio <= limit
    elif row.target == "s more":
        extra = median(ours) - median(theirs)
        text, met = f"{extra:.2f} s more", extra <= limit
    else:
        ratio = median(theirs) / median(ours)
        text, met = f"{ratio:.2f} as fast", ratio >= limit
    return text, "" if row.limit is None else "yes" if met else "**no**"


def _cells(row: Row, results: Results, failed: Collection[Trial]) -> list[str]:
    def values(figure: Figure | None) -> list[float]:
        return results.get(figure.trial, {}).get(figure.name, []) if figure else []

    def shown(figure: Figure) -> str:
        text = _summary(values(figure), row.unit) if values(figure) else "not run"
        return f"{figure.label}: {text}" if figure.label else text

    ratio, met = "", ""
    if any(figure.trial in failed for figure in row.figures):
        met = "**a run failed**"
    elif all(map(values, row.figures)):
        ratio, met = judge(row, values(row.ours), values(row.baseline))
        client = results[row.ours.trial].get(f"{row.ours.name.rpartition(', ')[0]}, client cores")
        if row.target == "the rate" and client and median(client) > _SATURATED_CORES:
            met = "the client was the limit"
    bounds = {"as long": "at most {:g}", "s more": "at most {:g}", "under": f"under {{:g}} {row.unit}"}
    bound = bounds.get(row.target, "at least {:g}")
    target = "none" if row.limit is None else bound.format(row.limit)
    return [row.work, shown(row.ours), shown(row.baseline) if row.baseline else "", ratio, target, met]


def table(rows: Sequence[Row], results: Results, failed: Collection[Trial]) -> str:
    lines = [_HEADERS, ["---"] * len(_HEADERS), *(_cells(row, results, failed) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def notes(results: Results) -> list[str]:
    found = ["Medians, with the least and the greatest in brackets."]
    if trips := [trip for figures in results.values() for trip in figures.get("round trip", [])]:
        found.append(f"The round trip to delayed hosts measured {_summary(trips, 'ms')}.")
    by_workload = results.get(THROUGHPUT, {}).items()
    if cores := [median(values) for name, values in by_workload if name.endswith("client cores")]:
        found.append(
            "A ratio of rates has its 95% confidence interval in brackets. "
            f"The load generator took {_summary(cores, 'cores')}."
        )
    return found


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {cpu}, {memory:.0f} GiB, "
        f"Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}"
    )
