"""Every secret that a host holds of one tenant, for rebuilding a vault that was lost. Writes nothing."""

from __future__ import annotations

from . import envfile, files, generations, lease
from .site import Json, Service, Site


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


def read(site: Site, request: Json) -> Json:
    """Its keys are the fields of the controller's `HeldSecrets`."""
    tenant = request["tenant"]
    with lease.reading(site):
        return {
            **_server(site, tenant, request["generation"]),
            "backup": _backup(site, tenant),
            "server_key": files.read((site.tenant(tenant) / "tls/current").resolve() / "private.key"),
        }
