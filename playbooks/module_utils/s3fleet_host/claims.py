"""The ports and directories that the tenants of every fleet hold on this host, or are about to take.

Plans keep clear of them. Two fleets may plan at once, though, so the host has the last word.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from . import drives, files, formats, lease, manifest
from .mounts import is_within
from .site import HostProblem, Json, Site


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


def _fleets(site: Site) -> list[Site]:
    return [Site(folder.name, site.root) for folder in files.children(site.fleets)]


def _of_fleet(site: Site) -> list[Json]:
    return [claim for tenant in manifest.tenants(site) if (claim := _of_tenant(site, tenant))]


def held(site: Site) -> list[Json]:
    return [claim for fleet in _fleets(site) for claim in _of_fleet(fleet)]


def _reservation(site: Site) -> Path:
    return site.leases / f"{site.fleet}.claims"


def _of_other_fleets(site: Site) -> Iterator[Json]:
    for other in _fleets(site):
        yield from _of_fleet(other) if other != site else ()
    for path in site.leases.glob("*.claims"):
        other, reserved = Site(path.stem, site.root), formats.read(path)
        holder = lease.current(other) if other != site else None
        if reserved and holder and holder["token"] == reserved["token"]:
            yield from reserved["claims"]


def check(site: Site, tenant: str, wanted: Json) -> None:
    """Refuses those of the `ports` and `directories` that are new to the tenant, and another fleet's."""
    claim, had = _claim(site, tenant, wanted), _of_tenant(site, tenant) or {"ports": [], "real_paths": []}
    ports, paths = (set(claim[kind]) - set(had[kind]) for kind in ("ports", "real_paths"))
    for other in _of_other_fleets(site) if ports or paths else ():
        taken = [p for p in paths for o in other["real_paths"] if is_within(p, o) or is_within(o, p)]
        taken += [f"port {port}" for port in ports.intersection(other["ports"])]
        if taken:
            rival = re.sub(
                "^tenant _", "shared service ", f"tenant {other['tenant']} of fleet {other['fleet']}"
            )
            raise HostProblem(f"{rival} took {min(taken)} after the plan was made", "run the command again")


def reserve(site: Site, token: str, wanted: Json) -> Json:
    """For as long as the lease lasts, so that a run gives way before it writes to any of its hosts.

    Returns, by tenant, why nothing was reserved.
    """
    refused = {}
    for tenant, each in wanted.items():
        try:
            check(site, tenant, each)
        except HostProblem as error:
            refused[tenant] = {"problem": error.problem, "fix": error.fix}
    if wanted and not refused:
        claims = [_claim(site, tenant, each) for tenant, each in wanted.items()]
        files.write_json(_reservation(site), formats.stamped({"token": token, "claims": claims}))
    return refused
