"""Every secret that a host holds of one tenant, for rebuilding a vault that was lost. Writes nothing."""

from __future__ import annotations

import os
from contextlib import suppress

from . import envfile, files, generations, lease
from .site import Json, Service, Site
from .volume_facts import Setup


def _server(site: Site, tenant: str, generation: str | None) -> Json:
    """As it was written, whatever has been edited since."""
    record = generations.load(Service(site, tenant, "server"), generation) or {"contents": {}, "shown": {}}
    contents = record["contents"]
    wanted = (name for name, shown in record["shown"].items() if not shown.startswith("<program "))
    return {
        "env": envfile.parse(contents.get(generations.ENV, "")),
        "files": {name: contents[name] for name in wanted if name != generations.ENV},
    }


def _backup(site: Site, tenant: str) -> Json | None:
    remote = (files.read_json(site.tenant(tenant) / "backup/job.json") or {}).get("remote")
    return {"key": remote["key"], "stores": [remote["store"]]} if remote else None


def _on_drive(site: Site, drive: str, name: str) -> str | None:
    """In hexadecimal. The tenant owns the drive, so no link in it is followed."""
    path = site.path(drive).resolve() / name
    with suppress(OSError):
        if path.resolve() == path and path.is_file():
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                return file.read(1024).hex()
    return None


def read(site: Site, request: Json) -> Json:
    """Its keys are the fields of the controller's `HeldSecrets`."""
    tenant = request["tenant"]
    with lease.reading(site):
        return {
            **_server(site, tenant, request["generation"]),
            "node_key": request["node_key"] and _on_drive(site, *request["node_key"]),
            "backup": _backup(site, tenant),
            "volume_key": files.read(Setup(site, tenant).key),
            "server_key": files.read((site.tenant(tenant) / "tls/current").resolve() / "private.key"),
        }
