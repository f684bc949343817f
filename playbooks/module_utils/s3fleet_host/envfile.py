"""Reads environment files as systemd does, for the forms that s3fleet and people write."""

from __future__ import annotations

import re

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\n]*))""", re.MULTILINE | re.DOTALL
)


def parse(text: str) -> dict[str, str]:
    values = {}
    for match in _ASSIGNMENT.finditer(text):
        name, single, double, bare = match.groups()
        if double is not None:
            values[name] = re.sub(r'\\(["\\`$])', r"\1", double)
        else:
            values[name] = single if single is not None else bare.strip()
    return values


def edited_names(expected: str, found: str) -> list[str]:
    before, after = parse(expected), parse(found)
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
