"""A tenant's processes: staging, starting, steering and removing them."""

from __future__ import annotations

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from . import backups, files, generations, lease, machine, manifest, tls
from .manifest import Work
from .processes import Processes
from .site import EDGE, HostProblem, Json, Service, Site, describe
from .systemd import Systemd

_RELOAD_SECONDS = 30


def supervisor_for(site: Site) -> Systemd | Processes:
    return Processes() if site.local else Systemd()


def stage(work: Work, part: Json) -> None:
    known = work.saved["services"]
    for role, record in part["stage"].items():
        generations.stage(work.service(role), record, work.owner)
        if known.get(role, {}).get("active") not in (None, record["id"]):
            generations.try_out(work.service(role), record, work.owner)
    for role, generation in part["activate"].items():
        if role not in part["stage"]:
            service = work.service(role)
            generations.stage(service, generations.require(service, generation), work.owner)
        known.setdefault(role, {"verified": None, "previous": None})["active"] = generation


def activate(work: Work, part: Json) -> None:
    supervisor = supervisor_for(work.site)
    for role, generation in part["activate"].items():
        service = work.service(role)
        record = generations.require(service, generation)
        files.link(service.folder / "current", generation)
        files.write(supervisor.unit_file(service), record["contents"][generations.UNIT], 0o644)
        supervisor.set_enabled(service, True)
    for role in (*part["stop"], *part["remove"]):
        supervisor.set_enabled(work.service(role), False)


def supervise(works: list[Work]) -> None:
    """One call to the supervisor serves all the tenants."""

    def named(*keys: str) -> dict[Service, Work]:
        due = (work for work in works if "services" in work.order and not work.error)
        return {w.service(role): w for w in due for key in keys for role in w.order["services"][key]}

    supervisor = supervisor_for(works[0].site)
    if stopping := named("stop", "remove"):
        supervisor.stop(list(stopping))
        for service, state in supervisor.states(list(stopping)).items():
            if state["pid"]:
                problem = HostProblem(f"{service.unit} did not stop", "see `systemctl status` on the host")
                stopping[service].error = describe(problem)
    for service in named("remove"):
        files.remove(supervisor.unit_file(service))
    if named("activate", "remove"):
        supervisor.refresh()
    if starting := named("restart"):
        supervisor.restart(list(starting))


def reload(work: Work, part: Json) -> None:
    for service in map(work.service, part["reload"]):
        running = generations.load(service, generations.started(service).get("generation"))
        # The signal kills a server that has not loaded TLS yet; one that listens has.
        if running and set(running["ports"]) & set(machine.listening_ports()):
            reload_and_wait(service)


def reload_and_wait(service: Service) -> None:
    outcomes = service.runtime / "reloads"
    before = files.read(outcomes)
    supervisor_for(service.site).reload(service)
    if before is None:
        return  # only a launcher reports them
    deadline = time.monotonic() + _RELOAD_SECONDS
    while (now := files.read(outcomes)) == before and time.monotonic() < deadline:
        time.sleep(0.02)
    if now == before or not (now or "").endswith("."):
        raise HostProblem(f"its {service.role} could not reload", f"see `s3fleet logs {service.tenant}`")


def remove(work: Work, part: Json) -> None:
    for role in part["remove"]:
        if role == "server":
            backups.remove(work.site, work.tenant)
        files.remove(work.service(role).folder)
        work.saved["services"].pop(role, None)
    if part["remove"]:
        if not work.saved["services"]:
            tls.remove(work.site, work.tenant)
        manifest.save(work.site, work.saved)


@contextmanager
def connected(service: Service, name: str) -> Iterator[socket.socket]:
    """To a socket of its launcher."""
    with socket.socket(socket.AF_UNIX) as link, ExitStack() as opened:
        link.settimeout(15)
        # By a descriptor, since the full path may be longer than a socket's name can be.
        folder = os.open(service.runtime, os.O_PATH)
        opened.callback(os.close, folder)
        link.connect(f"/proc/self/fd/{folder}/{name}")
        yield link


def ask(service: Service, order: Json) -> Any:
    """A gateway's or the edge's answer. None if it is not running."""
    try:
        with connected(service, "steer.sock") as link:
            link.sendall(json.dumps(order).encode() + b"\n")
            return json.load(link.makefile("rb"))
    except (FileNotFoundError, ConnectionRefusedError):
        return None


def steer(site: Site, request: Json) -> Json:
    """Sets which nodes get no new requests, and for how long all new requests wait. Reports each node."""
    lease.check(site, request)
    order, nodes = {key: request[key] for key in ("tenant", "drain", "hold")}, dict[str, Json]()
    for owner in (request["tenant"], EDGE):  # one that is not running has no clients to protect
        for name, node in (ask(Service(site, owner, "gateway"), order) or {}).items():
            other = nodes.get(name, {"up": True, "requests": 0})
            nodes[name] = {"up": node["up"] and other["up"], "requests": node["requests"] + other["requests"]}
    return {"nodes": nodes}
