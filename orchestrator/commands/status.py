"""`status`: the state of each tenant, node, drive and certificate. Changes none of them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.events import Json
from orchestrator.model.health import Reading
from orchestrator.model.observation import Observation
from orchestrator.model.units import format_size
from orchestrator.phases.access import lost_buckets, lost_witness
from orchestrator.phases.certificates import expiry_warnings
from orchestrator.phases.clients import probe_for
from orchestrator.phases.endpoints import peer_addresses, summary, urls
from orchestrator.phases.observe import known_tenants, layout_of, survey, unreachable_hosts
from orchestrator.phases.proofs import explain_dead_servers, try_old_data, try_policies, try_writes
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.assessment import Largest, Readings, assess, doubtful_drives, unprobed_state
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.durability import unsynced_drives
from orchestrator.planning.generations import Key
from orchestrator.planning.kubernetes.images import deployed_holes, exposure
from orchestrator.planning.wording import listed, merged
from orchestrator.probes.probe import Probe
from orchestrator.run import Fleet
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.network import Client
from orchestrator.threads import in_parallel
from orchestrator.tls.certificates import expires

_TIME = "%Y-%m-%dT%H:%M:%SZ"


def status(fleet: Fleet) -> None:
    fleet.now = datetime.now(UTC)  # --watch comes here again with the same fleet
    fleet.outcome.extra.update(fleet=fleet.spec.name, checked_at=fleet.now.strftime(_TIME))
    names = known_tenants(fleet)
    observation = survey(fleet, names)
    names = sorted({*names, *filter(fleet.is_selected, observation.tenants)})
    # One that left the spec is shown only while it may still run.
    names = [name for name in names if name in fleet.spec.tenants or _may_run(fleet, name, observation)]
    probes, locked_out = _probes(fleet, names, observation)
    names = list(probes)
    seen = {name: observation.seen_by(name) for name in names}
    examined = in_parallel(lambda name: _examine(fleet, probes[name], seen[name]), names, fleet.options.forks)
    largest = _largest_tenants(fleet, observation, [drive for _, drives in examined for drive in drives])
    missing = {name: unreachable_hosts(fleet, name, observation, following_spec=False) for name in names}
    fleet.outcome.fail(*merged(seen[name].unreachable[host] for name in names for host in missing[name]))
    for name, (readings, _) in zip(names, examined, strict=True):
        _report(fleet, name, seen[name], readings, largest)
        if (probe := probes[name]) and (
            lost := lost_buckets(fleet, probe, readings) + lost_witness(fleet, probe, readings)
        ):
            fleet.outcome.fail(*lost)
            if fleet.outcome.tenant(name)["state"] == "healthy":
                fleet.outcome.tenant(name)["state"] = "degraded"
    for name, refusal in locked_out.items():
        fleet.outcome.tenant(name).update(in_spec=name in fleet.spec.tenants, state="unknown", warnings=[])
        fleet.outcome.fail(*refusal.problems)
    fleet.outcome.tenants = dict(sorted(fleet.outcome.tenants.items()))


def _may_run(fleet: Fleet, name: str, observation: Observation) -> bool:
    if state := observation.state(name):
        return state in ("active", "stopped")
    return bool(unreachable_hosts(fleet, name, observation, following_spec=False))


def _probes(
    fleet: Fleet, names: list[str], observation: Observation
) -> tuple[dict[str, Probe | None], dict[str, Refusal]]:
    """One tenant's missing secrets must not hide the others. If no tenant's open, that is bad input."""
    probes, locked_out = {}, {}
    for name in names:
        try:
            probes[name] = _probe(fleet, name, observation.seen_by(name))
        except Refusal as refusal:
            locked_out[name] = refusal
    if not any(probes.values()):
        refuse_if(list(dict.fromkeys(p for refusal in locked_out.values() for p in refusal.problems)))
    return probes, locked_out


def _probe(fleet: Fleet, name: str, observation: Observation) -> Probe | None:
    layout = layout_of(fleet, name, observation)
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    if layout is None or unprobed_state(name, layout, observation, missing):
        return None
    secrets = required_secrets(fleet, name, observation)
    return probe_for(fleet, name, layout, secrets, observation)


def _examine(
    fleet: Fleet, probe: Probe | None, observation: Observation
) -> tuple[dict[Key, Reading], list[tuple[str, str]]]:
    """The readings, and the drives in doubt."""
    if probe is None:
        return {}, []
    readings, addresses = _read(probe), peer_addresses(probe.layout, fleet.inventory)
    claimed = assess(probe.name, probe.layout, observation, addresses, readings)[0]
    try_writes(probe, readings)
    try_old_data(probe, readings)
    explain_dead_servers(probe, readings, observation)
    try_policies(probe, readings, claimed["state"] == "healthy")
    return readings, doubtful_drives(claimed)


def _largest_tenants(fleet: Fleet, observation: Observation, drives: list[tuple[str, str]]) -> Largest:
    devices: dict[str, set[str]] = {}
    for host, path in drives:
        if host in observation.hosts and not fleet.is_pod(host):
            devices.setdefault(host, set()).add(observation.hosts[host].directories[path].device)
    requests = {host: {"devices": sorted(each)} for host, each in devices.items()}
    largest = {}
    for host, reply in fleet.hosts.ask("largest-tenants", requests).replies.items() if requests else ():
        for device, found in reply["devices"].items():
            who = found["tenant"] + (
                "" if found["fleet"] == fleet.spec.name else f" of fleet {found['fleet']}"
            )
            which = "its largest tenant" if found["complete"] else "as far as was counted, its largest tenant"
            largest[host, device] = f"{which} is {who}, with {format_size(found['bytes'])}"
    return largest


def _read(probe: Probe) -> dict[Key, Reading]:
    def read(client: Client) -> Reading:
        try:
            service = probe.admin.service(client)
        except ProbeError as error:
            return Reading(fault=str(error))
        try:
            # Health checks need no keys, so the signed report is also what proves that ours work.
            return Reading(service, probe.admin.report(client) if service != "offline" else None)
        except ProbeError as error:
            return Reading(service, fault=str(error))

    return dict(zip(probe.clients, in_parallel(read, probe.clients.values()), strict=True))


def _report(fleet: Fleet, name: str, observation: Observation, readings: Readings, largest: Largest) -> None:
    layout = layout_of(fleet, name, observation)
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    entry: Json = fleet.outcome.tenant(name)
    entry.update(in_spec=name in fleet.spec.tenants, warnings=[])
    faults: list[Problem] = []
    if layout is None:
        entry["state"] = "unknown" if missing else "not-deployed"
    else:
        addresses = peer_addresses(layout, fleet.inventory)
        assessment, faults = assess(name, layout, observation, addresses, readings, largest)
        ends = [expires(found.certificate or "") for found in observation.members(name).values()]
        first_end = min(filter(None, ends), default=None)
        entry.update(summary(layout), **urls(layout, fleet.inventory), **assessment)
        entry["certificate_expires"] = first_end and first_end.strftime(_TIME)
    entry["warnings"] += dict.fromkeys(_warnings(fleet, name, observation, probed=bool(readings)))
    for warning in entry["warnings"]:
        fleet.reporter.warn(warning)
    if entry["state"] == "not-deployed":
        faults = [Problem(name, "it is not deployed", f"run `s3fleet deploy -t {name}`", "not-deployed")]
    fleet.outcome.fail(*faults)


def _warnings(fleet: Fleet, name: str, observation: Observation, probed: bool) -> Iterator[str]:
    if probed:
        secrets = required_secrets(fleet, name, observation)
        served = [found.certificate for found in observation.members(name).values() if found.certificate]
        for certificate in served or [""]:
            yield from expiry_warnings(fleet, name, certificate, secrets)
    for problem in fleet.spec.bad_files.get(name, ()):
        yield f"{name} cannot be deployed: {problem.where}: {problem.problem}."
    if (newest := observation.newest(name)) and (drives := unsynced_drives(name, newest.layout, observation)):
        yield f"Until its next deploy, a power cut can undo {name}'s last writes to {listed(drives)}."
    if deployed_holes(name, observation):
        yield exposure(name, name in fleet.accepting_holes)
    if lacks_front(name, observation):
        fix = "" if name in fleet.accepting_holes else f" `s3fleet deploy -t {name}` adds one."
        yield f"{name} has no front, so an access key alone can write to it.{fix}"
