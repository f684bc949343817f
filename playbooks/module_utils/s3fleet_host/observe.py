"""Everything that planning needs to know of a host, in one reply. Writes nothing."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from . import (
    accounts,
    backups,
    binaries,
    claims,
    distribution,
    drives,
    files,
    generations,
    lease,
    machine,
    manifest,
    routes,
    takeover,
    tls,
    volume_facts,
)
from .mounts import Mounts
from .services import supervisor_for
from .site import Json, Service, Site, describe


def _age(pid: int) -> float:
    started = machine.started_at(pid)
    return 0.0 if started is None else machine.since_boot() - started


def _service(service: Service, saved: Json, state: Json, owner: accounts.Account) -> Json:
    seen = generations.started(service) if state["pid"] else {}
    ids = {**saved, "running": seen.get("generation")}
    records = {name: record for name in set(ids.values()) if (record := generations.load(service, name))}
    active, running = records.get(ids["active"]), records.get(ids["running"])
    unit_file = supervisor_for(service.site).unit_file(service)
    return {
        **ids,
        **state,
        "age": _age(state["pid"]),
        "generations": {name: generations.public(record) for name, record in records.items()},
        "edits": generations.edits(service, active, unit_file, owner)
        if active
        else [f"{service.folder / saved['active']} is missing"],
        "started_edited": bool(running and generations.was_edited_at_start(running, seen)),
        "started_without": [str(path) for path in seen.get("missing_drives", [])],
    }


def _tenant(site: Site, saved: Json, states: dict[Service, Json]) -> Json:
    account = accounts.find(site, saved["user"])
    owner = account or accounts.NOBODY
    return {
        **saved,
        **tls.inspect(site, saved["tenant"], owner),
        "old_unit_back": takeover.is_back(saved),
        "has_account": account is not None,
        "services": {
            service.role: _service(service, saved["services"][service.role], states[service], owner)
            for service in manifest.services(site, saved)
        },
    }


def _free_bytes(path: Path) -> int:
    space = os.statvfs(files.nearest(path))
    return space.f_bavail * space.f_frsize


def observe(site: Site, request: Json) -> Json:
    clock = time.time()
    with lease.reading(site):
        ours, damaged = manifest.load_each(site, manifest.tenants(site))
        every = [service for saved in ours.values() for service in manifest.services(site, saved)]
        states, mounts = supervisor_for(site).states(every), Mounts()
        tenants, directories = {}, {}
        for name, saved in ours.items():
            try:
                account = accounts.find(site, saved["user"])
                for directory in saved["directories"]:
                    directories[directory] = drives.inspect(site, directory, mounts, saved, account)
                tenants[name] = _tenant(site, saved, states)
            except manifest.SIGNS_OF_DAMAGE:
                damaged[name] = describe(manifest.Damaged(site, name))
            except OSError as error:
                damaged[name] = describe(error)
        for directory in set(request["directories"]) - directories.keys():
            directories[directory] = drives.inspect(site, directory, mounts, {}, None)
        return {
            **machine.facts(),
            **distribution.facts(site),
            "identity": machine.lasting_identity(site.root),
            "clock": clock,
            "lease": lease.current(site),
            "binaries": binaries.present(site),
            "has_guard": binaries.has_starters(site),
            "system_free_bytes": _free_bytes(site.programs),
            "directories": directories,
            "tenants": tenants,
            "damaged": damaged,
            "claims": claims.held(site),
            "volume_support": volume_facts.support(),
            "volume_setups": volume_facts.setups(site, list(ours)),
            "routes": routes.inspect(site),
            "backups": backups.inspect(site, list(ours)),
            "stores": backups.stores(site),
            "host_keys": backups.host_keys(site),
        }


def processes(site: Site, request: Json) -> Json:
    """Whether some tenants' processes are alive: polled while they start."""
    loaded = manifest.load_each(site, request["tenants"])[0].values()
    states = supervisor_for(site).states([s for saved in loaded for s in manifest.services(site, saved)])
    reply: Json = {}
    for saved in loaded:
        found = set()
        for path in saved["directories"]:
            # A failed drive is for its tenant's probes to find, and not the others' fault.
            with suppress(OSError):
                found.add(drives.deployment_id(site.path(path), saved["format_file"]))
        reply[saved["tenant"]] = {"deployment_ids": sorted(filter(None, found)), "roles": {}}
    for service, state in states.items():
        reply[service.tenant]["roles"][service.role] = {**state, "age": _age(state["pid"])}
    return {"tenants": reply}


def logs(site: Site, request: Json) -> Json:
    service = Service(site, request["tenant"], request["role"])
    lines, cursor = supervisor_for(site).logs(service, request["lines"], request.get("cursor"))
    # A server may quote a setting that it rejects, so its secrets are hidden before they leave the host.
    for folder in files.children(service.folder):
        for secret in generations.secrets_of(generations.load(service, folder.name)):
            lines = [line.replace(secret, "<secret>") for line in lines]
    return {"lines": lines, "cursor": cursor}


def usage(site: Site, request: Json) -> Json:
    """The bytes that one directory takes on its drive, or would take `in_volume`."""

    def count(unit: str) -> int:
        path = os.path.realpath(site.path(request["directory"]))
        return int(machine.run("du", "-sx", unit, "--", path, check=False).split()[0])

    for_files = count("--inodes") * volume_facts.BYTES_A_FILE if request.get("in_volume") else 0
    return {"bytes": max(count("-k") * 1024, for_files)}
