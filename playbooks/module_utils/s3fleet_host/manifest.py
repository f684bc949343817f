"""The host's own record of a tenant: the truth that lock files are rebuilt from."""

from __future__ import annotations

import os
from collections.abc import Iterator

from . import files, formats
from .site import HostProblem, Json, Service, Site

_ALWAYS = {"version", "fleet", "tenant", "revision", "services", "layout", "user", "ports", "directories"}


def load(site: Site, tenant: str) -> Json | None:
    path = site.tenant(tenant) / "manifest.json"
    if not os.path.lexists(path):
        return None
    manifest = formats.read(path)
    if manifest is None or _ALWAYS - manifest.keys() or not isinstance(manifest["version"], int):
        stop = "end its server" if site.local else f"run `systemctl stop 's3fleet-{site.fleet}.{tenant}.*'`"
        fix = f"there, {stop} and delete that file; `s3fleet deploy -t {tenant}` then writes it anew"
        raise HostProblem(f"{path} is damaged, though the tenant's data is untouched", fix)
    return manifest


def load_planned(site: Site, tenant: str, revision: int) -> Json:
    """The manifest to edit, provided that it is still the one that the plan was made from."""
    manifest = load(site, tenant) or {
        "fleet": site.fleet,
        "tenant": tenant,
        "revision": 0,
        "state": "active",
        "services": {},
        "mounts": {},
    }
    if manifest["revision"] != revision:
        raise HostProblem("another run changed this tenant after the plan was made", "run the command again")
    return manifest


def save(site: Site, manifest: Json) -> None:
    manifest.update(revision=manifest["revision"] + 1, version=formats.VERSION)
    files.write_json(site.tenant(manifest["tenant"]) / "manifest.json", manifest)


def of_fleet(site: Site) -> Iterator[Json]:
    for folder in files.children(site.fleets / site.fleet):
        manifest = load(site, folder.name) if folder.is_dir() else None
        if manifest:
            yield manifest


def of_every_fleet(site: Site) -> Iterator[Json]:
    for folder in files.children(site.fleets):
        yield from of_fleet(Site(folder.name, site.root))


def services(site: Site, manifest: Json) -> list[Service]:
    return [Service(site, manifest["tenant"], role) for role in sorted(manifest["services"])]
