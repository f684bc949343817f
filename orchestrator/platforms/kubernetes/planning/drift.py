"""Where a live object differs from the one that s3fleet applies. What the server fills in is no drift."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from orchestrator.model import Json
from orchestrator.model.results import Change
from orchestrator.platforms.kubernetes.planning.objects import DIGEST, title

_SCALES: dict[str, int | Decimal] = {"": 1, "m": Decimal("0.001")}
_SCALES |= {unit: 1000**power for power, unit in enumerate("kMGTPE", 1)}
_SCALES |= {f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", 1)}
_QUANTITIES = ("limits", "requests", "hard")
# The server adds nothing to these mappings, and never adds these keys, so an addition is someone's edit.
_CLOSED = ("selector", "matchLabels", "nodeSelector", "limits")
_NEVER_FILLED = ("command", "from")
_CLIENTS_NOTICE = re.compile(r"spec\.(type|ports\.0\.(port|nodePort))")


def quantity(text: object) -> Decimal | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d{1,2})?)([a-zA-Z]{0,2})", str(text))
    return Decimal(found[1]) * _SCALES[found[2]] if found and found[2] in _SCALES else None


def _added(wanted: Json, live: Json | None, path: tuple[str, ...]) -> list[str]:
    closed = bool(path) and path[-1] in _CLOSED
    return [key for key in live or {} if key not in wanted and (closed or key in _NEVER_FILLED)]


def with_removals(wanted: Json, live: Json, path: tuple[str, ...] = ()) -> Json:
    """As a merge patch, in which null takes out what was added. Lists are replaced whole."""
    patch: Json = dict.fromkeys(_added(wanted, live, path))
    for key, value in wanted.items():
        nested = isinstance(value, dict) and isinstance(live.get(key), dict)
        patch[key] = with_removals(value, live[key], (*path, key)) if nested else value
    return patch


def differing(wanted: Any, live: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The paths of the fields that differ. Never their values."""
    if isinstance(wanted, dict) and isinstance(live, dict | None):
        for key, value in wanted.items():
            yield from differing(value, (live or {}).get(key), (*path, key))
        yield from (".".join((*path, key)) for key in _added(wanted, live, path))
    elif isinstance(wanted, list) and isinstance(live, list | None) and len(wanted) == len(live or ()):
        for index, pair in enumerate(zip(wanted, live or (), strict=True)):
            yield from differing(*pair, (*path, str(index)))
    elif len(path) > 1 and path[-2] in _QUANTITIES:
        if quantity(wanted) != quantity(live):  # the server respells 2000m as 2
            yield ".".join(path)
    elif wanted != live:
        yield ".".join(path)


def edited_fields(wanted: Json, live: Json) -> str:
    fields = list(differing({"metadata": wanted["metadata"], "spec": wanted.get("spec", {})}, live))
    plain = [field for field in fields if not field.endswith(DIGEST)]
    return ", ".join(plain[:5]) or ("fields that it no longer has" if fields else "")


def outdated(wanted: Sequence[Json], live: Mapping[str, Json | None]) -> list[tuple[Json, Change]]:
    """An object that `live` does not list is one that the deployer may not manage."""
    found = []
    for each in (each for each in wanted if title(each) in live):
        seen = live[title(each)]
        if seen is None:
            found.append((each, Change(None, f"create {title(each)}")))
        elif fields := edited_fields(each, seen):
            cuts_clients = each["kind"] == "Service" and _CLIENTS_NOTICE.search(fields)
            change = Change(None, f"update {title(each)}: {fields}", "downtime" if cuts_clients else "none")
            found.append((each, change))
    return found
