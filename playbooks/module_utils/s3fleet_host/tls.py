"""The certificate and its key change as a pair, by one link: a mismatch is fatal at the next start."""

from __future__ import annotations

from pathlib import Path

from . import files
from .site import Json, Site

_NAMES = {"certificate": "public.crt", "key": "private.key"}


def _folder(site: Site, tenant: str) -> Path:
    return site.tenant(tenant) / "tls"


def install(site: Site, tenant: str, pair: Json, group: int) -> None:
    folder = _folder(site, tenant)
    home = folder / files.digest(pair["certificate"])[:12]
    for path in (folder, home):
        files.make_folder(path, 0o750, group)
        files.set_rights(path, 0o750, group)
    for part, name in _NAMES.items():
        files.write(home / name, pair[part], 0o640, group)
    files.link(folder / "current", home.name)
    for other in files.children(folder):
        if other.name not in (home.name, "current"):
            files.remove(other)


def inspect(site: Site, tenant: str, group: int) -> Json:
    folder = _folder(site, tenant)
    home = (folder / "current").resolve()
    key = files.read(home / _NAMES["key"])
    return {
        "certificate": files.read(home / _NAMES["certificate"]),
        "key_digest": key and files.digest(key),
        "tls_protected": all(files.has_rights(path, 0o750, group) for path in (folder, home))
        and all(files.has_rights(home / name, 0o640, group) for name in _NAMES.values()),
    }


def remove(site: Site, tenant: str) -> None:
    files.remove(_folder(site, tenant))
