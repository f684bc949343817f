"""A tenant's state, from what its hosts and its endpoints say."""

from collections.abc import Collection, Mapping

from orchestrator.engines import engine_named
from orchestrator.model.errors import Code, Problem
from orchestrator.model.health import DriveReport, Reading
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.results import DriveStatus, GatewayStatus, NodeStatus, TenantStatus, Tolerance
from orchestrator.model.wording import format_size, listed, merged
from orchestrator.planning.checks.drives import blank_drives, is_full, lacks_inodes
from orchestrator.planning.endpoints import reads_stop_with_writes
from orchestrator.planning.layout.capacity import shares, usable_bytes
from orchestrator.planning.stored_data import RESTORE_KEY
from orchestrator.planning.volume_status import assess_encryption, assess_size, volume_faults

Readings = Mapping[tuple[str, str], Reading]  # by host and role
Largest = Mapping[tuple[str, str], str]  # by host and device: words on the tenant that takes the most

_LOW_SHARE = 0.05
_UNWRITABLE = ("full", "read-only")
_NO_WRITES = "takes no writes"


def unprobed_state(
    name: str, layout: Layout, observation: Observation, missing: Collection[str]
) -> str | None:
    """The state of a tenant that should not be running, so has nothing to be asked."""
    state = observation.state(name)
    if state == "stopped" or (state == "active" and set(layout.nodes) <= observation.in_maintenance(name)):
        return "stopped"
    has_served = layout.deployment_id and not layout.awaits_takeover
    if state in ("destroyed", "purging") or (state is None and not missing and not has_served):
        return "not-deployed"
    return None


def assess(
    name: str,
    layout: Layout,
    observation: Observation,
    addresses: Mapping[str, str],
    readings: Readings,
    largest: Largest | None = None,
) -> tuple[TenantStatus, list[Problem]]:
    missing = observation.missing(layout.hosts)
    unprobed = unprobed_state(name, layout, observation, missing)
    blank = blank_drives(layout, observation)
    faults: list[Problem] = []
    warnings: list[str] = []

    look = f"see `s3fleet logs {name}` and `s3fleet plan`"

    def fault(host: str, problem: str, fix: str = look, code: Code = "unhealthy") -> None:
        if not unprobed:
            faults.append(Problem(f"{name} on {host}", problem, fix, code))

    def listener(host: str, role: str) -> NodeStatus:
        reading, installed = readings.get((host, role), Reading()), observation.installed(name).get(host)
        service = installed.services.get(role) if installed else None
        state = {"read-write": "up", "read-only": "read-only", "offline": "down"}.get(reading.service or "")
        state = "read-only" if state == "up" and reading.write_fault else state
        state = unprobed or state or ("unknown" if host in missing else "down")
        if installed and installed.maintenance:
            fault(host, "the host is in maintenance")
        elif host not in missing and not (service and service.pid):
            fault(host, f"the {role} is not {'running' if service else 'installed'}")
        elif reading.fault and state != "unknown":
            fault(host, f"the {role} does not answer as it should: {reading.fault}")
        elif reading.service == "offline" and (paths := [path for at, path in blank if at == host]):
            fault(host, f"the {role} cannot serve, and its data is gone from {listed(paths)}")
        elif reading.service in ("read-only", "offline"):
            fault(host, f"the {role} lacks the quorum to {'write' if state == 'read-only' else 'serve'}")
        elif reading.write_fault:
            fault(host, f"the {role} {_NO_WRITES}: {reading.write_fault}")
        elif reading.report and reading.report.fault and role == SERVER:
            fault(host, reading.report.fault)
        if reading.key_fault:
            fault(host, f"its encryption key is unusable: {reading.key_fault}", RESTORE_KEY)
        if reading.read_fault:
            fix = f"check its drives, and see `s3fleet logs {name}`"
            fault(host, f"the {role} cannot read old data: {reading.read_fault}", fix)
        for harm in reading.harms:
            fault(host, harm, "use `mc admin policy` with the root keys")
        running = service and service.generation(service.running or service.active)
        release = running.build.release if running and running.build else None
        if installed and running and running.build and running.build.image:
            release = (None, *installed.images.get(running.build.image, ()))[-1]
        return NodeStatus(state, release)

    nodes = {host: listener(host, SERVER) for host in layout.nodes}
    gateways = {host: GatewayStatus(listener(host, GATEWAY).state) for host in layout.gateways}
    by_address: dict[str | None, list[DriveReport]] = {}
    for reading in readings.values():
        for view in reading.report.drives if reading.report else ():
            by_address.setdefault(view.address, []).append(view)
    for host, node in nodes.items():
        by_url = len(layout.nodes) > 1 or layout.topology == "distributed"
        address = addresses.get(host, host).lower() if by_url else None
        reported = by_address.get(address, [])
        node.drives = {path: _drive(host, path, observation, reported) for path in layout.slots(host)}
        for path, drive in node.drives.items():
            volume = found.image if (found := observation.directory(host, path)) else None
            ailing = drive.state in ("offline", "healing") and node.state != "down"
            if ailing or drive.state in ("unmounted", "read-only"):
                opening = f"run `s3fleet deploy -t {name}`, which opens its volume"
                is_closed = volume and not volume.is_open
                fault(host, f"drive {path} is {drive.state}", opening if is_closed else look, "drive")
            elif volume:
                continue  # `assess_size` speaks for all its volumes
            elif drive.state == "full":
                room = _room(host, path, drive, observation, largest or {})
                fault(host, f"drive {path} is full: {room}", "delete objects there, or add space", "full")
            elif _is_low(drive) and not unprobed:
                room = _room(host, path, drive, observation, largest or {})
                warnings.append(f"{name}'s drive {path} on {host} is nearly full: {room}.")

    faults += [] if unprobed else volume_faults(name, layout, observation)
    if any(reading.lacks_witness for reading in readings.values()):
        warnings.append(f"There is no proof that {name} reads old data until `s3fleet deploy -t {name}`.")

    drives = {(host, path): drive for host, node in nodes.items() for path, drive in node.drives.items()}
    lost = {key for key, drive in drives.items() if drive.state != "ok" or nodes[key[0]].state == "down"}
    readable = {key for key in lost if drives[key].state in _UNWRITABLE and nodes[key[0]].state != "down"}
    tolerance = engine_named(layout.engine).tolerance
    writes, reads = tolerance(layout, lost).writes, tolerance(layout, lost - readable).reads
    reads = writes if reads_stop_with_writes(layout) else reads
    states = {node.state for node in nodes.values()}
    if "up" in states:
        state = "degraded" if faults or lost or missing else "healthy"
    else:
        state = unprobed or next((s for s in ("read-only", "down") if s in states), "unknown")
    deployments = {reading.report.deployment_id for reading in readings.values() if reading.report}
    if layout.deployment_id and deployments - {layout.deployment_id, None}:
        state = "down"
        fault(layout.nodes[0], "it serves a new, empty deployment: the drives that held its data are gone")
    if state not in ("healthy", unprobed) and not (faults or missing):
        fault(layout.nodes[0], "the state of some drives is unknown")
    total, free = shares(layout, observation)
    if not layout.platform.readable_drives:
        total = {key: drive.total_bytes for key, drive in drives.items() if drive.total_bytes}
        free = {key: drives[key].free_bytes for key in total}
    entry = TenantStatus(
        state=state,
        nodes=nodes,
        gateways=gateways,
        release=", ".join(sorted({node.release for node in nodes.values() if node.release})) or None,
        spare_hosts=Tolerance(max(writes, 0), max(reads, 0)),
        usable_bytes=usable_bytes(layout, total),
        free_bytes=usable_bytes(layout, free),
        warnings=warnings,
    )
    assess_encryption(name, layout, observation, entry)
    if (full := assess_size(name, layout, observation, entry)) and not unprobed:
        faults = full + [each for each in faults if not each.problem.startswith(f"the {SERVER} {_NO_WRITES}")]
    return entry, merged(faults)


def _is_low(drive: DriveStatus) -> bool:
    return drive.free_bytes < drive.total_bytes * _LOW_SHARE


def doubtful_drives(assessment: TenantStatus) -> list[tuple[str, str]]:
    """Those that may refuse a write, though servers go on calling themselves healthy."""
    return [
        (host, path)
        for host, node in assessment.nodes.items()
        for path, drive in node.drives.items()
        if drive.state in _UNWRITABLE or _is_low(drive)
    ]


def _room(host: str, path: str, drive: DriveStatus, observation: Observation, largest: Largest) -> str:
    room = f"{format_size(drive.free_bytes)} of {format_size(drive.total_bytes)} is free"
    found = observation.directory(host, path)
    if found and lacks_inodes(found):
        room = f"it has room for {found.free_inodes} more files"
    if found and (host, found.device) in largest:
        room += f" on {found.mount}, and {largest[host, found.device]}"
    return room


def _drive(host: str, path: str, observation: Observation, reported: list[DriveReport]) -> DriveStatus:
    found = observation.directory(host, path)
    # A local tenant's paths begin at its root folder.
    views = [drive for drive in reported if drive.path == path or (found and drive.path == found.real_path)]
    views = views or [drive for drive in reported if drive.address is None and drive.path.endswith(path)]
    states = {drive.state for drive in views}
    state = next((worst for worst in ("offline", "healing", "ok") if worst in states), "unknown")
    if found and found.is_unmounted:
        return DriveStatus("unmounted")
    total, free = (found.total_bytes, found.free_bytes) if found else (0, 0)
    if not total and (view := next((view for view in views if view.total_bytes), None)):
        total, free = view.total_bytes, view.total_bytes - view.used_bytes
    if state == "ok" and found and found.read_only:
        state = "read-only"
    elif state != "offline" and (is_full(total, free) or (found and lacks_inodes(found))):
        state = "full"
    return DriveStatus(state, total, free)
