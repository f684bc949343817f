"""The two programs that every start runs through: the guard, and the way to the host's Python."""

from __future__ import annotations

import os
import shlex
import sys

from . import files
from .site import Site

_HEAD = (
    "#!/bin/sh\n# Written by s3fleet. An upgrade of the system may remove the Python that was found then.\n"
)
_FALLBACK = """\
for s3fleet_python in /usr/bin/python3 /usr/local/bin/python3 /usr/bin/python3.* /usr/local/bin/python3.*; do
    case $s3fleet_python in *-*) continue ;; esac
    if "$s3fleet_python" -IS -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
        exec "$s3fleet_python" "$@"
    fi
done
echo "s3fleet refuses to start: this host has no Python 3.9 or later; install one" >&2
exit 127
"""


def _shebang(site: Site) -> str:
    return f"#!{site.python} -IS\n"


def install(site: Site, guard: str) -> None:
    found = shlex.quote(os.path.realpath(sys.executable))
    files.write(site.python, f'{_HEAD}[ -x {found} ] && exec {found} "$@"\n{_FALLBACK}', 0o755)
    files.write(site.guard, _shebang(site) + guard, 0o755)


def are_in_place(site: Site) -> bool:
    """False too for those of an earlier release, which named one Python for good."""
    beginnings = {site.python: _HEAD, site.guard: _shebang(site)}
    return all(
        files.has_rights(path, 0o755) and (files.read(path) or "").startswith(start)
        for path, start in beginnings.items()
    )
