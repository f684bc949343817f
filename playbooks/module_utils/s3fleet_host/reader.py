"""All that a reader can ask of a host. This runs as root, and its input is not trusted.

A request names no path, port or program. A reply has only what is listed here, so that what other host
code comes to report reaches no reader by accident.
"""

from __future__ import annotations

import contextlib
import fcntl
import http.client
import json
import socket
import ssl
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

from . import files, manifest, metering, observe, routes, sharing
from .formats import NewerFormat
from .session import send, ticking
from .site import EDGE, HostProblem, Json, Site, describe

_MOST_BYTES = 256 * 1024
_IDLE_SECONDS = 300
_HEALTH_SECONDS = 12  # MinIO gives its peers ten
_PARTIAL_CHAIN: Any = 0x80000  # Python 3.9 has no name for it
_RENEW = "ask the fleet's operator to run `s3fleet share` again"

_FACTS = ("machine", "cpu", "clock", "directories", "damaged")
_MANIFEST = (
    *("host", "revision", "epoch", "state", "pending", "maintenance", "directories", "certificate", "since"),
)
_LAYOUT = (
    *("id", "engine", "topology", "pools", "parity", "ports", "gateways", "deployment_id", "former_hosts"),
    *("retired_pools", "size", "encryption"),
)
_ORIGIN = ("unit", "user", "group", "sha256", "pending", "names")
_SERVICE = ("active", "running", "pid")


def _only(found: Json, keys: Iterable[str]) -> Json:
    return {key: found[key] for key in keys if key in found}


def _config(site: Site) -> Json:
    return files.read_json(sharing.home(site) / "config.json") or {}


def _tenant(found: Json, settings: list[str]) -> Json:
    """Without its servers' variables and files: they are masked only where they are known to be secret."""

    def generation(record: Json) -> Json:
        shown = _only(record.get("settings", {}), settings)
        return {**_only(record, ("id", "build", "front")), "shown": {}, "settings": shown}

    origin = found["layout"].get("origin")
    return {
        **_only(found, _MANIFEST),
        "layout": {**_only(found["layout"], _LAYOUT), "origin": origin and _only(origin, _ORIGIN)},
        "services": {
            role: {
                **_only(each, _SERVICE),
                "generations": {n: generation(r) for n, r in each["generations"].items()},
            }
            for role, each in found["services"].items()
        },
    }


def _backup(site: Site, tenant: str, found: Json) -> Json:
    job = files.read_json(site.tenant(tenant) / "backup/job.json") or {}
    state = {**_only(found["state"], ("good", "installed", "unfinished")), "every": job.get("every", 0)}
    if found["state"].get("problems"):  # they name objects
        state["problems"] = ["the operator's `s3fleet status` says why"]
    return {**_only(found, ("store", "is_timed", "running")), "state": state}


def _observe(site: Site, request: Json) -> Json:
    # One at a time, or overlapping looks could keep a deploy from ever getting the host's lock.
    with (sharing.home(site) / "readers/.turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        facts = observe.observe(site, {"directories": []})
    settings = _config(site)["settings"]
    return {
        **_only(facts, _FACTS),
        "tenants": {name: _tenant(found, settings) for name, found in facts["tenants"].items()},
        "routes": {name: _only(found, ("digest", "public")) for name, found in facts["routes"].items()},
        "backups": {name: _backup(site, name, found) for name, found in facts["backups"].items()},
    }


def _own_tenants(site: Site, asked: Iterable[object]) -> list[str]:
    return sorted(set(manifest.tenants(site)).intersection(asked) - {EDGE})


def _service(saved: Json, role: str, paths: Json) -> Json:
    """What its server or gateway tells a caller without keys, on loopback."""
    layout = saved["layout"]
    bound = (layout.get("origin") or {}).get("listen", {}).get(saved["host"]) if role == "server" else None
    address = "127.0.0.1" if bound in (None, "", "0.0.0.0", "::") else bound
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False  # an operator's certificate does not name loopback
        context.verify_flags |= _PARTIAL_CHAIN
        context.load_verify_locations(cadata=saved["trust"])
        for service in ("read-write", "read-only"):
            port = layout["ports"]["s3" if role == "server" else role]
            link = http.client.HTTPSConnection(str(address), port, timeout=_HEALTH_SECONDS, context=context)
            with contextlib.closing(link):
                link.request("GET", paths[service])
                status = link.getresponse().status
            if status == 200:
                return {"service": service}
            if status not in (412, 503):
                return {"fault": f"its health check answers HTTP {status}"}
    except (OSError, http.client.HTTPException) as error:
        return {"fault": getattr(error, "strerror", None) or str(error)}
    return {"service": "offline"}


def _health(site: Site, request: Json) -> Json:
    """By tenant and role."""
    loaded, paths = (
        manifest.load_each(site, _own_tenants(site, request["tenants"]))[0],
        _config(site)["health"],
    )

    def ask(saved: Json) -> Json:
        return {role: _service(saved, role, paths[saved["layout"]["engine"]]) for role in saved["services"]}

    with ThreadPoolExecutor(32) as pool:
        return {"tenants": dict(zip(loaded, pool.map(ask, loaded.values())))}


def _metered(site: Site, request: Json) -> Json:
    period = {key: int(request[key]) for key in ("start", "end")}
    return metering.usage(site, {**period, "fresh": _own_tenants(site, request["fresh"])})


def _certificates(site: Site, request: Json) -> Json:
    return routes.certificates(
        site, {"tenants": sorted(set(routes.inspect(site)).intersection(request["tenants"]))}
    )


_QUESTIONS: dict[str, Callable[[Site, Json], Json]] = {
    "ping": lambda *_: {},
    "observe": _observe,
    "health": _health,
    "metered": _metered,
    "certificates": _certificates,
}


def answer(site: Site, grant: str, message: bytes) -> Json:
    try:
        # With each request, since a session or a shared SSH connection outlasts its key's removal.
        if grant not in sharing.grants(site):
            raise HostProblem("this file's access was revoked or replaced", _RENEW)
        request = json.loads(message).get("request", {"op": "ping"})
        if request["op"] not in _QUESTIONS:
            raise HostProblem("a reader may not ask that", _RENEW)
        return _QUESTIONS[request["op"]](site, request)
    except NewerFormat:
        return {"error": {"problem": "a newer s3fleet has deployed to it", "fix": _RENEW}}
    except (HostProblem, OSError) as error:
        return {"error": describe(error)}
    except Exception as error:  # without its text, which could quote a file
        return {"error": {"problem": f"it could not answer: {type(error).__name__}", "fix": _RENEW}}


def serve(fleet: str, link: socket.socket) -> None:
    """In session.py's frames. The first line is from the relay, and says whose key logged in."""
    link.settimeout(_IDLE_SECONDS)
    source: BinaryIO = link.makefile("rb")
    output: BinaryIO = link.makefile("wb")
    with contextlib.suppress(OSError):
        grant = source.readline(100).decode(errors="replace").strip()
        link.sendall(b"s3fleet-ready\n")
        while 0 < (size := int.from_bytes(source.read(4), "big")) <= _MOST_BYTES:
            message = source.read(size)
            with ticking(output):
                reply = answer(Site(fleet), grant, message)
            send(output, json.dumps(reply).encode())
