"""Reads environment files as systemd does, for the forms that s3fleet and people write."""

from __future__ import annotations

import re

_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|[ \t]""", re.DOTALL)
# Quotes count only at the start of a value; what follows them runs to the first unescaped line end.
_ASSIGNMENT = re.compile(
    rf"^[ \t]*(?P<name>\w+)[ \t]*=(?P<quoted>(?:{_QUOTED.pattern})*)(?P<bare>(?:[^\\\r\n]|\\.)*)",
    re.MULTILINE | re.DOTALL,
)


def _unescaped(text: str, escapable: str) -> str:
    return re.sub(rf"\\(?:\n|({escapable}))", lambda match: match[1] or "", text)


def parse(text: str) -> dict[str, str]:
    values = {}
    for match in _ASSIGNMENT.finditer(text):
        parts = (
            single or _unescaped(double, r'["\\`$]') for single, double in _QUOTED.findall(match["quoted"])
        )
        values[match["name"]] = "".join(parts) + _unescaped(match["bare"].rstrip(" \t"), ".")
    return values


def edited_names(expected: str, found: str) -> list[str]:
    before, after = parse(expected), parse(found)
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
