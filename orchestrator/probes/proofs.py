"""What `status` tries for itself, since servers call themselves healthy when they cannot read or write."""

from collections.abc import Callable
from dataclasses import replace

from orchestrator.model.health import Reading
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.planning.generations import Key
from orchestrator.planning.stored_data import bound_variables
from orchestrator.probes.exits import untimed
from orchestrator.probes.probe import Probe
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import ENCRYPTED, PLAIN, read_witness, round_trip
from orchestrator.threads import in_parallel


def try_writes(
    probe: Probe, readings: dict[Key, Reading], write: Callable[[Client], object] = round_trip
) -> None:
    writers = [key for key in probe.nodes if readings[key].service == "read-write"]
    for key, fault in probe.faults(writers, write).items():
        readings[key] = replace(readings[key], write_fault=fault)


def try_old_data(probe: Probe, readings: dict[Key, Reading]) -> None:
    def read(key: Key) -> Reading:
        reading, client = readings[key], probe.clients[key]
        try:
            if probe.may_encrypt:
                read_witness(client, ENCRYPTED)
        except ProbeError as error:
            reading = replace(reading, key_fault=str(error))
        try:
            return replace(reading, lacks_witness=not read_witness(client, PLAIN))
        except ProbeError as error:
            # A node that reads nothing says nothing about the key, unless it encrypts everything.
            same = reading.key_fault and error.status not in (0, 500, 503)
            return reading if same else replace(reading, read_fault=str(error), key_fault=None)

    serving = [key for key in probe.nodes if readings[key].report]
    readings.update(zip(serving, in_parallel(read, serving), strict=True))


def try_policies(probe: Probe, readings: dict[Key, Reading], seems_healthy: bool) -> None:
    """The root keys need none, so their success says nothing for the users."""
    # Without its key, MinIO never answers this.
    usable = (key for key in probe.nodes if readings[key].report and not readings[key].key_fault)
    if key := next((key for key in usable if readings[key].service == "read-write"), None):
        try:
            readings[key] = replace(readings[key], harms=probe.admin.warnings(probe.clients[key]))
        except ProbeError as error:
            if seems_healthy:
                readings[key] = replace(readings[key], fault=str(error))


def explain_dead_servers(probe: Probe, readings: dict[Key, Reading], observation: Observation) -> None:
    """MinIO does not start with a malformed key or a silent KMS, and only its log says so."""
    members = observation.members(probe.name)
    dead = [host for host, role in probe.nodes if host in members and not readings[host, role].service]
    if dead and bound_variables(probe.name, observation):
        for host, lines in probe.excerpts(SERVER, dead).items():
            for line in lines:
                if "FATAL" in line and "KMS" in line:
                    readings[host, SERVER] = replace(readings[host, SERVER], key_fault=untimed(line))
