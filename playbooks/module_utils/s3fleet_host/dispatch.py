"""The one entry point, shared by the Ansible module, SSH sessions and local runs."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from . import binaries, claims, lease, observe
from .formats import NewerFormat
from .machine import listening_ports
from .site import HostProblem, Json, Site, describe

_held: set[tuple[Site, str]] = set()


def _acquire(site: Site, request: Json) -> Json:
    holder = lease.acquire(site, request["lease"], request["dead_tokens"])
    if holder is None:
        token = request["lease"]["token"]
        _held.add((site, token))
        with lease.writing(site):
            if taken := claims.reserve(site, token, request.get("claims", {}), request.get("known")):
                return {"holder": None, "taken": taken}
    return {"holder": holder}


def _renew(site: Site, request: Json) -> Json:
    lease.check(site, request)
    _held.add((site, request["token"]))
    return {}


def _release(site: Site, request: Json) -> Json:
    try:
        with lease.guarded(site, request):
            # Another fleet's run may have sent a binary that no generation names yet.
            if request["prune"] and not lease.held_by_another_fleet(site):
                binaries.prune(site)
    finally:
        lease.release(site, request["token"])
    return {}


_OPERATIONS: dict[str, Callable[[Site, Json], Json]] = {
    "observe": observe.observe,
    "processes": observe.processes,
    "ports": lambda *_: {"listening": listening_ports()},
    "logs": observe.logs,
    "usage": observe.usage,
    "lease": lambda site, _: {"holder": lease.current(site)},
    "acquire": _acquire,
    "renew": _renew,
    "release": _release,
}


def _other_operations() -> dict[str, Callable[[Site, Json], Json]]:
    """Imported late: a session compiles what it imports, and most sessions only observe."""
    from . import (
        apply,
        backups,
        clear_data,
        held_secrets,
        maintenance,
        metering,
        peers,
        records,
        routes,
        services,
        sharing,
        space,
        stale_copies,
        stored_keys,
        unmanaged,
    )

    return {
        "largest-tenants": space.largest_tenants,
        "clear-data": clear_data.count,
        "search": stored_keys.search,
        "inspect": stored_keys.inspect,
        "discard": stale_copies.discard,
        "history": records.history,
        "listen": peers.listen,
        "reach": peers.reach,
        "apply": apply.apply,
        "record": records.record,
        "unmanaged-unit": unmanaged.unit,
        "unmanaged-read": unmanaged.read,
        "unmanaged-program": unmanaged.program,
        "unmanaged-ask": unmanaged.ask,
        "steer": services.steer,
        "certificates": routes.certificates,
        "metered": metering.usage,
        "audit": metering.audit,
        "backup": backups.run,
        "played": maintenance.played,
        "unsettled": maintenance.unsettled,
        "share": sharing.share,
        "readers": sharing.readers,
        "held-secrets": held_secrets.read,
    }


def _perform(request: Json, payload: BinaryIO | None) -> Json:
    if request["op"] == "ping":
        digest = payload and hashlib.sha256(payload.read()).hexdigest()
        return {"echo": request.get("echo"), "uid": os.geteuid(), "payload_sha256": digest}
    site = Site(request["fleet"], request["root"])
    if request["op"] == "install" and payload is not None:
        lease.check(site, request)
        binaries.install(site, request["sha256"], request["name"], payload)
        return {}
    operation = _OPERATIONS.get(request["op"]) or _other_operations().get(request["op"])
    if operation is None:
        raise HostProblem(f"unknown operation {request['op']}", "report this as a bug in s3fleet")
    return operation(site, request)


def handle(request: Json, payload: BinaryIO | None = None) -> Json:
    try:
        return _perform(request, payload)
    except NewerFormat as error:
        return {"error": describe(error), "kind": "newer"}
    except Exception as error:  # the controller reports it, with the host's name
        return {"error": describe(error)}


def end_session() -> None:
    """The controller has gone, perhaps killed: free its leases, so that the next run need not wait."""
    for site, token in _held:
        with suppress(OSError):
            lease.release(site, token)
