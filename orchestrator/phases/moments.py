"""A time, as an operator types it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from orchestrator.model.errors import Refusal

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_moment(option: str, given: str | datetime, now: datetime) -> datetime:
    if isinstance(given, str):
        if found := re.fullmatch(r"([0-9]{1,5}) ?([smhdw])", text := given.strip()):
            return now - timedelta(**{_UNITS[found[2]]: int(found[1])})
        with suppress(ValueError, OverflowError):
            written = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
            return parse_moment(option, written, now).astimezone(UTC)
        fix = f"write an age such as 30m, 24h or 7d, or a time such as {now:%F} or {now:%FT%TZ}"
        raise Refusal.at(option, f"{given[:40]!r} is not a time", fix, "usage")
    return given if given.tzinfo else given.replace(tzinfo=UTC)
