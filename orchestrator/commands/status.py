"""`status`: the state of each tenant, node, drive and certificate. Changes none of them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, NoReturn

from orchestrator.model.errors import Faults, FleetError, Problem, refuse_if
from orchestrator.model.health import Reading
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.model.results import StatusResult, TenantStatus
from orchestrator.model.wording import format_size, listed, merged
from orchestrator.phases.access import lost_buckets, lost_witness
from orchestrator.phases.certificates import expiry_warnings
from orchestrator.phases.clear_data import count_clear
from orchestrator.phases.clients import probe_for
from orchestrator.phases.metering import metered
from orchestrator.phases.observe import layout_of, observe, unreachable_hosts
from orchestrator.phases.public_status import add_public_status
from orchestrator.phases.read_access import UNCHECKED, drives_on_host, look, readings_of
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.assessment import Largest, Readings, assess, doubtful_drives, unprobed_state
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.durability import unsynced_drives
from orchestrator.planning.endpoints import endpoints, peer_addresses, summarised
from orchestrator.planning.usage import Period
from orchestrator.platforms.kubernetes.planning.images import deployed_holes, exposure
from orchestrator.probes.probe import Probe
from orchestrator.probes.proofs import explain_dead_servers, try_old_data, try_policies, try_writes
from orchestrator.probes.stalls import read_beside_the_dead
from orchestrator.project import is_selected
from orchestrator.run import Run, Selection
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel
from orchestrator.tls.certificates import expires

_WATCH_PAUSE = 2
_DAY, _USAGE_DAYS = 86400, 30
_STALLED = (
    "{name}'s other nodes still wait for {dead}, so requests may hang, and their writes, reads and drives "
    "were not all checked. Run `s3fleet status -t {name}` again later."
)


class _Examined(NamedTuple):
    readings: Readings
    doubtful: list[tuple[str, str]]  # drives
    is_stalled: bool = False


@dataclass(frozen=True)
class Status(Selection):
    usage: bool = False


@dataclass(frozen=True, kw_only=True)
class Watch(Status):
    show: Callable[[StatusResult], object]


def watch(run: Run, request: Watch) -> NoReturn:
    """Again and again over the same connections, until the run is cancelled."""
    reporter, is_first = run.reporter, True
    while True:
        now = datetime.now(UTC)
        try:
            result = status(replace(run, now=now), request)
        except FleetError as error:
            if is_first:  # bad input, which waiting will not mend
                raise
            reporter.fail(*error.problems)
            result = StatusResult(fleet=run.project.spec.name, checked_at=now)
        reporter.call_back(request.show, replace(result, errors=reporter.errors, warnings=reporter.warnings))
        reporter.errors, reporter.warnings, is_first = [], [], False  # they were true of that moment
        reporter.pause(_WATCH_PAUSE)


def status(run: Run, request: Status) -> StatusResult:
    result = run.reporter.so_far(StatusResult(fleet=run.project.spec.name, checked_at=run.now))
    run.connections.hosts.give_up_on_the_dead(_servers(run))
    if run.project.access:
        return _status_for_reader(run, request, result)
    names = run.project.known_tenants(request.tenants)
    observation = observe(run, names)
    others = (*observation.tenants, *run.project.spec.unread)
    names = sorted({*names, *(name for name in others if is_selected(name, request.tenants))})
    # One that left the spec is shown only while it may still run.
    names = [name for name in names if run.project.spec.names(name) or _may_run(run, name, observation)]
    seen = {name: observation.seen_by(name) for name in names}
    probes, locked_out = {}, Faults()
    for name in names:
        with locked_out.of(name):  # one tenant's missing secrets must not hide the others
            probes[name] = _probe(run, name, seen[name])
    if not any(probes.values()):  # if no tenant's open, that is bad input
        refuse_if(locked_out.problems)
    names = list(probes)
    examined = in_parallel(lambda name: _examine(run, probes[name], seen[name]), names, run.connections.forks)
    largest = _largest_tenants(run, observation, [drive for each in examined for drive in each.doubtful])
    missing = {name: unreachable_hosts(run, name, observation, following_spec=False) for name in names}
    run.reporter.fail(*merged(seen[name].unreachable[host] for name in names for host in missing[name]))
    stalled = [name for name, each in zip(names, examined, strict=True) if each.is_stalled]
    for name, (readings, _, is_stalled) in zip(names, examined, strict=True):
        entry = result.tenants[name] = _report(run, name, seen[name], readings, largest)
        probe = probes[name]
        if is_stalled:
            entry.warnings.append(_STALLED.format(name=name, dead=listed(missing[name])))
            run.reporter.warn(entry.warnings[-1])
        elif probe and (
            lost := lost_buckets(run.project, probe, readings) + lost_witness(run.project, probe, readings)
        ):
            run.reporter.fail(*lost)
            entry.state = "degraded" if entry.state == "healthy" else entry.state
        if probe and probe.layout.server_encrypts and entry.encrypted and entry.clear_bytes is None:
            _add_clear_data(run, probe, seen[name], entry)
    _add_services(run, request, observation, result, stalled)
    for name in locked_out:
        result.tenants[name] = TenantStatus(state="unknown", in_spec=run.project.spec.names(name))
    run.reporter.fail(*locked_out.problems)
    return replace(result, tenants=dict(sorted(result.tenants.items())))


def _servers(run: Run) -> dict[str, list[tuple[str, int]]]:
    found: dict[str, list[tuple[str, int]]] = {}
    edge = [locked.layout] if (locked := run.project.locked_edge) else []
    for layout in (*run.project.lock.values(), *edge):
        for endpoint in endpoints(layout, run.connections.inventory).values():
            found.setdefault(endpoint.host, []).append((endpoint.address, endpoint.port))
    return found


def _status_for_reader(run: Run, request: Status, result: StatusResult) -> StatusResult:
    observation = look(run, request.tenants)
    run.reporter.warn(UNCHECKED)
    damaged = {
        n: why for facts in observation.hosts.values() for n, why in facts.damaged.items() if n != EDGE
    }
    names = run.project.select(request.tenants, also=damaged)
    readings = readings_of(run, [name for name in names if name in run.project.lock], observation)
    for name in names:
        seen = observation.seen_by(name)
        missing = unreachable_hosts(run, name, observation, following_spec=False)
        run.reporter.fail(*(seen.unreachable[host] for host in missing))
        result.tenants[name] = _report(run, name, seen, readings.get(name, {}), {})
    _add_services(run, request, observation, result)
    for name, entry in result.tenants.items():
        entry.in_spec = None
        entry.state = "up" if entry.state in ("healthy", "suspended") else entry.state
        if (tenant := run.project.spec.tenants.get(name)) and tenant.access != "open":
            entry.warnings.append(f"{name} is {tenant.access} at the edge.")
            run.reporter.warn(entry.warnings[-1])
    run.reporter.errors = merged(run.reporter.errors)
    return result


def _add_services(
    run: Run, request: Status, observation: Observation, result: StatusResult, stalled: Collection[str] = ()
) -> None:
    for name, entry in result.tenants.items():
        if run.project.spec.store_of(name):
            from orchestrator.phases.backup_status import add_backup_status  # slow to import

            add_backup_status(run, name, observation.seen_by(name), entry)
    add_public_status(run, observation, result.tenants, stalled)
    if request.usage:
        _add_usage(run, result)


def _add_clear_data(run: Run, probe: Probe, observation: Observation, entry: TenantStatus) -> None:
    found = count_clear(run, probe.layout, observation)
    entry.clear_bytes = found.bytes if found.complete else None
    if warning := found.warning(probe.name):
        entry.warnings.append(warning)
        run.reporter.warn(warning)


def _add_usage(run: Run, result: StatusResult) -> None:
    """Hosts that do not answer have been reported, and show as gaps."""
    now = int(run.now.timestamp())
    end = now - now % _DAY + _DAY
    if known := [
        name for name in result.tenants if name in run.project.lock or name in run.project.spec.tenants
    ]:
        for name, usage in metered(run, known, Period(end - _USAGE_DAYS * _DAY, end, now))[0].items():
            if name in result.tenants:
                result.tenants[name].usage = usage


def _may_run(run: Run, name: str, observation: Observation) -> bool:
    if state := observation.state(name):
        return state in ("active", "stopped")
    return bool(unreachable_hosts(run, name, observation, following_spec=False))


def _probe(run: Run, name: str, observation: Observation) -> Probe | None:
    layout = layout_of(run.project, name, observation)
    missing = unreachable_hosts(run, name, observation, following_spec=False)
    if layout is None or unprobed_state(name, layout, observation, missing):
        return None
    secrets = required_secrets(run.project, name, observation)
    return probe_for(run, name, layout, secrets, observation)


def _examine(run: Run, probe: Probe | None, observation: Observation) -> _Examined:
    if probe is None:
        return _Examined({}, [])
    layout, dead, is_complete = probe.layout, run.connections.hosts.dead, True
    if lacks_a_node := any(host in dead for host in layout.nodes):
        on_hosts = {host: drives_on_host(run, layout, host, observation) for host, _ in probe.nodes}
        readings, is_complete = read_beside_the_dead(probe, dead, on_hosts)
    else:
        live = {key: client for key, client in probe.clients.items() if key[0] not in dead}
        readings = dict(zip(live, in_parallel(partial(_read, probe), live.values()), strict=True))
    addresses = peer_addresses(layout, run.connections.inventory)
    claimed = assess(probe.name, layout, observation, addresses, readings)[0]
    if not lacks_a_node:
        try_writes(probe, readings)
        try_old_data(probe, readings)
        try_policies(probe, readings, claimed.state == "healthy")
    explain_dead_servers(probe, readings, observation)
    return _Examined(readings, [] if layout.has_volumes else doubtful_drives(claimed), not is_complete)


def _largest_tenants(run: Run, observation: Observation, drives: list[tuple[str, str]]) -> Largest:
    devices: dict[str, set[str]] = {}
    for host, path in drives:
        if host in observation.hosts and run.connections.platforms.holding(host).traits.readable_drives:
            devices.setdefault(host, set()).add(observation.hosts[host].directories[path].device)
    requests = {host: {"devices": sorted(each)} for host, each in devices.items()}
    replies = run.connections.hosts.ask("largest-tenants", requests).replies if requests else {}
    largest = {}
    for host, reply in replies.items():
        for device, found in reply["devices"].items():
            whose = "" if found["fleet"] == run.project.spec.name else f" of fleet {found['fleet']}"
            which = "its largest tenant" if found["complete"] else "as far as was counted, its largest tenant"
            largest[host, device] = f"{which} is {found['tenant']}{whose}, with {format_size(found['bytes'])}"
    return largest


def _read(probe: Probe, client: Client) -> Reading:
    try:
        service = probe.admin.service(client)
    except ProbeError as error:
        return Reading(fault=str(error))
    try:
        # Health checks need no keys, so the signed report is also what proves that ours work.
        return Reading(service, probe.admin.report(client) if service != "offline" else None)
    except ProbeError as error:
        return Reading(service, fault=str(error))


def _report(
    run: Run, name: str, observation: Observation, readings: Readings, largest: Largest
) -> TenantStatus:
    layout, inventory = layout_of(run.project, name, observation), run.connections.inventory
    faults: list[Problem] = []
    if layout is None:
        missing = unreachable_hosts(run, name, observation, following_spec=False)
        entry = TenantStatus(state="unknown" if missing else "not-deployed")
    else:
        addresses = peer_addresses(layout, inventory)
        entry, faults = assess(name, layout, observation, addresses, readings, largest)
        ends = [expires(found.certificate or "") for found in observation.members(name).values()]
        summarised(entry, layout, inventory).certificate_expires = min(filter(None, ends), default=None)
    entry.in_spec = run.project.spec.names(name)
    entry.warnings += dict.fromkeys(_warnings(run, name, observation, probed=bool(readings)))
    for warning in entry.warnings:
        run.reporter.warn(warning)
    if entry.state == "not-deployed":
        faults = [Problem(name, "it is not deployed", f"run `s3fleet deploy -t {name}`", "not-deployed")]
    run.reporter.fail(*faults)
    return entry


def _warnings(run: Run, name: str, observation: Observation, probed: bool) -> Iterator[str]:
    if probed:
        secrets = None if run.project.access else required_secrets(run.project, name, observation)
        served = [found.certificate for found in observation.members(name).values() if found.certificate]
        for certificate in served or [""]:
            yield from expiry_warnings(run, name, certificate, secrets)
    for problem in run.project.spec.bad_files.get(name, ()):
        yield f"{name} cannot be deployed: {problem.where}: {problem.problem}."
    if (newest := observation.newest(name)) and (drives := unsynced_drives(name, newest.layout, observation)):
        yield f"Until its next deploy, a power cut can undo {name}'s last writes to {listed(drives)}."
    if deployed_holes(name, observation):
        yield exposure(name, name in run.project.accepting_holes)
    if lacks_front(name, observation):
        fix = "" if name in run.project.accepting_holes else f" `s3fleet deploy -t {name}` adds one."
        yield f"{name} has no front, so an access key alone can write to it.{fix}"
