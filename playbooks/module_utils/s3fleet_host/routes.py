"""Each published tenant's route: one file on each of the edge's hosts, which its launcher reads."""

from __future__ import annotations

import json
from contextlib import suppress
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


def _wanted(work: Work) -> dict[str, str | None]:
    """By tenant."""
    part = work.order["route"]
    texts = {} if work.tenant == EDGE else {work.tenant: part["text"]}
    for tenant, access in part["restrict"].items():
        route = files.read_json(_folder(work.site) / f"{tenant}.json") if access else None
        if route:
            route["public"]["access"] = access
        texts[tenant] = route and json.dumps(route, sort_keys=True, separators=(",", ":"))
    return texts


def _put_in_force(site: Site, texts: dict[str, str | None]) -> None:
    """Each is marked once the edge has been told of it, so a run that is killed sooner is repeated."""
    marks = {tenant: _folder(site) / f"{tenant}.loaded" for tenant in texts}
    for tenant, text in texts.items():
        if marks[tenant].exists():
            files.write(marks[tenant], "", 0o600)
        _write(site, tenant, text)
    edge = Service(site, EDGE, "gateway")
    if services.supervisor_for(site).states([edge])[edge]["pid"]:
        services.reload_and_wait(edge)
    for tenant, text in texts.items():
        if text:
            files.write(marks[tenant], files.digest(text), 0o600)
        else:
            files.remove(marks[tenant])


def apply(works: list[Work]) -> None:
    """One reload serves all the tenants. Should it fail, the files go back, so that the edge still starts."""
    site, due = works[0].site, [work for work in works if "route" in work.order and not work.error]
    if not due:
        return
    wanted = {tenant: text for work in due for tenant, text in _wanted(work).items()}
    before = {tenant: files.read(_folder(site) / f"{tenant}.json") for tenant in wanted}
    try:
        _put_in_force(site, wanted)
    except (HostProblem, OSError) as error:
        for work in due:
            work.error = describe(error)
        with suppress(HostProblem, OSError):
            _put_in_force(site, before)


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
