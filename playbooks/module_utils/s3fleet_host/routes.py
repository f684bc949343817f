"""Each published tenant's route: one file on each of the edge's hosts, which its launcher reads."""

from __future__ import annotations

from pathlib import Path

from . import accounts, files, manifest, services
from .manifest import Work
from .site import EDGE, HostProblem, Json, Service, Site, describe

_NOT_SECRET = ("public", "certificate", "trust", "upstream", "about")


def _folder(site: Site) -> Path:
    return site.tenant(EDGE) / "routes"


def _write(site: Site, tenant: str, text: str | None) -> None:
    path = _folder(site) / f"{tenant}.json"
    if text is None:
        files.remove(path)
        return
    saved = manifest.load(site, EDGE)
    if not (owner := saved and accounts.find(site, saved["user"])):
        raise HostProblem("the edge is not installed", "run `s3fleet deploy`")
    files.make_folder_for(owner, path.parent)
    files.write_for(owner, path, text)


def apply(works: list[Work]) -> None:
    """One reload serves all the tenants. Should it fail, the files go back, so that the edge still starts."""
    site, before = works[0].site, {}
    due = [work for work in works if "route" in work.order and not work.error]
    try:
        for work in due:
            before[work.tenant] = files.read(_folder(site) / f"{work.tenant}.json")
            _write(site, work.tenant, work.order["route"]["text"])
        edge = Service(site, EDGE, "gateway")
        if due and services.supervisor_for(site).states([edge])[edge]["pid"]:
            services.reload_and_wait(edge)
    except (HostProblem, OSError) as error:
        for work in due:
            work.error = describe(error)
        for tenant, text in before.items():
            _write(site, tenant, text)
    # Only now has the edge been told, so a run that is killed sooner is repeated.
    for work in due:
        mark = _folder(site) / f"{work.tenant}.loaded"
        if not work.error:
            text = work.order["route"]["text"]
            files.write(mark, files.digest(text), 0o600) if text else files.remove(mark)


def inspect(site: Site) -> Json:
    """By tenant, without their secrets. A file that is damaged or not yet loaded has no digest."""
    found = {}
    for name in {path.stem for path in files.children(_folder(site)) if not path.name.startswith(".")}:
        path = _folder(site) / f"{name}.json"
        route, digest = files.read_json(path) or {}, files.digest(files.read(path) or "")
        found[name] = {key: route[key] for key in _NOT_SECRET if key in route}
        found[name]["digest"] = digest if files.read(path.with_suffix(".loaded")) == digest else ""
    return found


def certificates(site: Site, request: Json) -> Json:
    """As the running edge holds them, or None."""
    return {"tenants": services.ask(Service(site, EDGE, "gateway"), {"tenants": request["tenants"]})}
