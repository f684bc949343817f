"""Phrases that several views share."""

from collections.abc import Sequence

from orchestrator.cli.screen import Screen
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import plural

_LONGEST_LIST = 8


def listed(names: Sequence[str]) -> str:
    if len(names) <= _LONGEST_LIST:
        return ", ".join(names)
    return f"{', '.join(names[: _LONGEST_LIST - 1])} and {len(names) - _LONGEST_LIST + 1} more"


def is_local(entry: Json) -> bool:
    return str(entry.get("endpoint")).startswith("https://127.")


def resilience(entry: Json) -> str:
    pools = list(entry["pools"].values())
    standalone = entry["topology"] == "standalone"
    counts = [len(pool["drives"]) * (1 if standalone else len(pool["hosts"])) for pool in pools]
    if sum(counts) == 1:
        return "1 drive, no redundancy"
    sets = " + ".join(
        f"{plural(n // p['set_size'], 'set')} of {p['set_size']}" for n, p in zip(counts, pools, strict=True)
    )
    text = f"{sum(counts)} drives in {sets}, parity {pools[0]['parity']}"
    if entry["copies"]:
        text = f"{entry['copies']} copies on {sum(len(pool['hosts']) for pool in pools)} hosts"
    if standalone:
        return text
    spare = entry["tolerated_host_failures"]
    unit = "failed pod" if has_pods(entry) else "failed host"
    return f"{text}; writes survive {plural(spare['writes'], unit)}, reads {spare['reads']}"


def has_pods(entry: Json) -> bool:
    return entry.get("topology") == "cloud-scale"


def commit_advice(screen: Screen, outcome: Outcome) -> str:
    file = screen.options.file
    state = f"{file.with_suffix('.lock')} and {file.with_suffix('.secrets')}/"
    # Another checkout could do nothing with the state of tenants that live in this one.
    local = any(is_local(entry) for entry in outcome.tenants.values())
    return f"Wrote {state}." if local else f"Commit {state}."
