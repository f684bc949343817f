"""The certificate and its key change as a pair, by one link: a mismatch is fatal at the next start."""

from __future__ import annotations

from pathlib import Path

from . import files
from .accounts import Account
from .manifest import Work
from .site import Json, Site

_NAMES = {"certificate": "public.crt", "key": "private.key"}


def _folder(site: Site, tenant: str) -> Path:
    return site.tenant(tenant) / "tls"


def install(work: Work, part: Json) -> None:
    folder, pair, owner = _folder(work.site, work.tenant), part["tls"], work.owner
    home = folder / files.digest(pair["certificate"])[:12]
    for path in (folder, home):
        files.make_folder_for(owner, path)
    for key, name in _NAMES.items():
        files.write_for(owner, home / name, pair[key])
    files.link(folder / "current", home.name)
    for other in files.children(folder):
        if other.name not in (home.name, "current"):
            files.remove(other)


def inspect(site: Site, tenant: str, owner: Account) -> Json:
    folder = _folder(site, tenant)
    home = (folder / "current").resolve()
    key = files.read(home / _NAMES["key"])
    return {
        "certificate": files.read(home / _NAMES["certificate"]),
        "key_digest": key and files.digest(key),
        "tls_protected": all(files.is_folder_for(owner, path) for path in (folder, home))
        and all(files.is_file_for(owner, home / name) for name in _NAMES.values()),
    }


def remove(site: Site, tenant: str) -> None:
    files.remove(_folder(site, tenant))
