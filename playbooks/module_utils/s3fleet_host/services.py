"""A tenant's processes: staging, starting, steering and removing them."""

from __future__ import annotations

import json
import os
import socket
import time
from contextlib import ExitStack

from . import files, generations, lease, machine, manifest, tls
from .manifest import Work
from .processes import Processes
from .site import HostProblem, Json, Service, Site, describe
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
            _reload_and_wait(service)


def _reload_and_wait(service: Service) -> None:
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
        files.remove(work.service(role).folder)
        work.saved["services"].pop(role, None)
    if part["remove"]:
        if not work.saved["services"]:
            tls.remove(work.site, work.tenant)
        manifest.save(work.site, work.saved)


def steer(site: Site, request: Json) -> Json:
    """Sets which nodes get no new requests, and for how long all new requests wait. Reports each node."""
    lease.check(site, request)
    with socket.socket(socket.AF_UNIX) as gateway, ExitStack() as opened:
        gateway.settimeout(15)
        try:
            # By a descriptor, since the full path may be longer than a socket's name can be.
            folder = os.open(Service(site, request["tenant"], "gateway").runtime, os.O_PATH)
            opened.callback(os.close, folder)
            gateway.connect(f"/proc/self/fd/{folder}/steer.sock")
        except (FileNotFoundError, ConnectionRefusedError):
            return {"nodes": {}}  # not running, so it has no clients to protect
        gateway.sendall(json.dumps({"drain": request["drain"], "hold": request["hold"]}).encode() + b"\n")
        return {"nodes": json.load(gateway.makefile("rb"))}
