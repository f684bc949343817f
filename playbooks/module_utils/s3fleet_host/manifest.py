"""The host's own record of a tenant: the truth that lock files are rebuilt from."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import files, formats
from .accounts import NOBODY, Account
from .site import HostProblem, Json, Service, Site, describe

_ALWAYS = {"version": int, "fleet": str, "tenant": str, "revision": int, "user": str}
_ALWAYS_MAPPINGS = ("services", "layout")

# What code that trusts a tenant's files may raise when they are not as they were written.
SIGNS_OF_DAMAGE = (AttributeError, KeyError, TypeError, ValueError)


@dataclass
class Work:
    """One tenant's order, as its handlers carry it out."""

    site: Site
    tenant: str
    order: Json  # its parts, by kind
    saved: Json = field(default_factory=dict)  # the manifest
    owner: Account = NOBODY  # until the order is found to install something
    error: Json | None = None

    def service(self, role: str) -> Service:
        return Service(self.site, self.tenant, role)


class Damaged(HostProblem):
    def __init__(self, site: Site, tenant: str) -> None:
        path = site.tenant(tenant) / "manifest.json"
        stop = "end its server" if site.local else f"run `systemctl stop 's3fleet-{site.fleet}.{tenant}.*'`"
        fix = f"there, {stop} and delete that file; `s3fleet deploy -t {tenant}` then writes it anew"
        super().__init__(f"{path} is damaged, though the tenant's data is untouched", fix)


def is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _is_whole(manifest: Json) -> bool:
    return (
        all(isinstance(manifest.get(key), kind) for key, kind in _ALWAYS.items())
        and all(isinstance(manifest.get(key), dict) for key in _ALWAYS_MAPPINGS)
        and is_list_of(manifest.get("ports"), int)
        and is_list_of(manifest.get("directories"), str)
    )


def load(site: Site, tenant: str) -> Json | None:
    path = site.tenant(tenant) / "manifest.json"
    if not os.path.lexists(path):
        return None
    try:
        manifest = formats.read(path)
    except OSError:
        manifest = None
    if manifest is None or not _is_whole(manifest):
        raise Damaged(site, tenant)
    return manifest


def load_each(site: Site, names: Iterable[str]) -> tuple[dict[str, Json], Json]:
    """Those that can be read, and the problems of those that are damaged."""
    loaded, damaged = {}, {}
    for name in names:
        try:
            if saved := load(site, name):
                loaded[name] = saved
        except Damaged as error:
            damaged[name] = describe(error)
    return loaded, damaged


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


def tenants(site: Site) -> list[str]:
    return [folder.name for folder in files.children(site.fleets / site.fleet) if folder.is_dir()]


def services(site: Site, manifest: Json) -> list[Service]:
    return [Service(site, manifest["tenant"], role) for role in sorted(manifest["services"])]
