"""What `status` asks of a tenant that has a dead node.

The other nodes of a MinIO tenant go on waiting for it: every request hangs for up to 30 s, and each node's
first read after that for 5 s. So what they do not answer soon is left unproved, and is no fault.
"""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import as_completed, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial

from orchestrator.engines import engine_named
from orchestrator.model.health import Reading, ServerReport, Service
from orchestrator.model.layout import Layout
from orchestrator.model.paths import SERVER
from orchestrator.planning.generations import Key
from orchestrator.probes.probe import Probe
from orchestrator.probes.proofs import try_old_data, try_policies, try_writes
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import write_and_delete
from orchestrator.s3.sockets import TIMEOUT
from orchestrator.threads import in_background, in_parallel, start_each

_PATIENCE_SECONDS = 1.5
_MOST_SECONDS = TIMEOUT - 0.5  # before any request times out, which would count as a fault


def service_by_quorum(layout: Layout, running: Collection[str]) -> Service:
    lost = [(host, path) for host in layout.nodes if host not in running for path in layout.slots(host)]
    left = engine_named(layout.engine).tolerance(layout, lost)
    return "read-write" if left.writes >= 0 else "read-only" if left.reads >= 0 else "offline"


def read_beside_the_dead(
    probe: Probe, dead: Collection[str], on_hosts: Mapping[str, ServerReport]
) -> tuple[dict[Key, Reading], bool]:
    """Also says whether all was answered. `on_hosts` has each node's drives as its host sees them."""
    began, live = time.monotonic(), [key for key in probe.clients if key[0] not in dead]
    # A server turns this down without asking its peers. A gateway might pass it to the dead node.
    servers = [key for key in live if key[1] == SERVER]
    faults = probe.faults(servers, lambda client: client.request("GET", "/", signed=False))
    answering = [key for key in live if key not in faults]
    deadline = time.monotonic() + min(_PATIENCE_SECONDS + 4 * (time.monotonic() - began), _MOST_SECONDS)

    nodes = [key for key in servers if key not in faults]
    presumed = service_by_quorum(probe.layout, [host for host, _ in nodes])
    readings = {key: Reading(fault=faults.get(key)) for key in probe.clients}
    readings |= {key: Reading(presumed, on_hosts[key[0]] if key in nodes else None) for key in answering}

    def ask_service(key: Key) -> None:
        try:
            service = probe.admin.service(probe.clients[key])
            readings[key] = Reading(service, readings[key].report if service != "offline" else None)
        except ProbeError as error:
            readings[key] = Reading(fault=str(error))

    def prove() -> None:
        in_parallel(ask_service, answering)
        try_writes(probe, readings, write_and_delete)
        try_old_data(probe, readings)
        try_policies(probe, readings, seems_healthy=False)

    reports = start_each({key: partial(probe.admin.drive_report, probe.clients[key]) for key in nodes}, 32)
    proofs = in_background(prove)
    with suppress(TimeoutError):  # each names every drive, so one will do
        any(not each.exception() for each in as_completed(reports.values(), deadline - time.monotonic()))
    if is_proved := bool(wait([proofs], deadline - time.monotonic()).done):
        proofs.result()
    found = dict(readings)  # the proofs may go on
    given = {key: each.result() for key, each in reports.items() if each.done() and not each.exception()}
    for key in (key for key in nodes if given and found[key].report):
        found[key] = replace(found[key], report=given.get(key, ServerReport(())))
    return found, is_proved and (bool(given) or not any(each.report for each in found.values()))
