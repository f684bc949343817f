"""The ports and directories that the tenants of every fleet hold on this host, or are about to take.

Plans keep clear of them. Two fleets may plan at once, though, so the host has the last word.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from . import drives, files, formats, lease, manifest
from .mounts import is_within
from .site import HostProblem, Json, Site, describe


def _claim(site: Site, tenant: str, wanted: Json) -> Json:
    paths = [os.path.realpath(site.path(directory)) for directory in wanted["directories"]]
    return {"fleet": site.fleet, "tenant": tenant, "ports": wanted["ports"], "real_paths": paths}


def _of_tenant(site: Site, tenant: str) -> Json | None:
    try:
        saved = manifest.load(site, tenant)
    except manifest.Damaged:
        # Its generations still name its ports, and marks protect its directories.
        records = (files.read_json(path) or {} for path in site.tenant(tenant).glob("*/*/generation.json"))
        listed = (record["ports"] for record in records if manifest.is_list_of(record.get("ports"), int))
        return _claim(site, tenant, {"ports": sorted(set().union(*listed)), "directories": []})
    if saved is None or (not saved["services"] and drives.went_to_another(site, saved)):
        return None
    return _claim(site, tenant, saved)


def held(site: Site, except_by: str | None = None) -> list[Json]:
    """Those of every fleet but the one named."""
    fleets = [Site(each.name, site.root) for each in files.children(site.fleets) if each.name != except_by]
    found = (_of_tenant(fleet, tenant) for fleet in fleets for tenant in manifest.tenants(fleet))
    return list(filter(None, found))


def _of_other_fleets(site: Site) -> Iterator[Json]:
    yield from held(site, except_by=site.fleet)
    for path in site.leases.glob("*.claims"):
        other, reserved = Site(path.stem, site.root), formats.read(path)
        holder = lease.current(other) if other != site else None
        if reserved and holder and holder["token"] == reserved["token"]:
            yield from reserved["claims"]


def check(site: Site, tenant: str, wanted: Json, rivals: Sequence[Json] = ()) -> None:
    """Refuses those of the `ports` and `directories` that are new to it, and a rival's or another fleet's."""
    claim, had = _claim(site, tenant, wanted), _of_tenant(site, tenant) or {"ports": [], "real_paths": []}
    ports, paths = (set(claim[kind]) - set(had[kind]) for kind in ("ports", "real_paths"))
    for other in (*rivals, *_of_other_fleets(site)) if ports or paths else ():
        taken = [p for p in paths for o in other["real_paths"] if is_within(p, o) or is_within(o, p)]
        taken += [f"port {port}" for port in ports.intersection(other["ports"])]
        if taken:
            name = other["tenant"]
            owner = f"the {name[1:]}" if name.startswith("_") else f"tenant {name}"
            problem = f"{owner} of fleet {other['fleet']} took {min(taken)} after the plan was made"
            raise HostProblem(problem, "run the command again")


def reserve(site: Site, token: str, wanted: Json, known: Sequence[str] | None = None) -> Json:
    """For as long as the lease lasts, so that a run gives way before it writes to any of its hosts.

    `known` are the fleet's tenants that the plan saw here. Another checkout may have added one since.
    Returns, by tenant, why nothing was reserved.
    """
    added = () if known is None else set(manifest.tenants(site)) - {*known, *wanted}
    rivals = list(filter(None, (_of_tenant(site, tenant) for tenant in added)))
    refused = {}
    for tenant, each in wanted.items():
        try:
            check(site, tenant, each, rivals)
        except HostProblem as error:
            refused[tenant] = describe(error)
    if wanted and not refused:
        claims = [_claim(site, tenant, each) for tenant, each in wanted.items()]
        reservation = formats.stamped({"token": token, "claims": claims})
        files.write_json(site.leases / f"{site.fleet}.claims", reservation)
    return refused
