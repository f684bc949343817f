"""Whether each data directory is fit for its tenant: mounted, its own, and not lost."""

import json
from collections.abc import Collection, Iterator, Sequence

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.health import RESERVE
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Directory, HostFacts, Installed, Observation
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import format_size
from orchestrator.planning.generations import GUARD_INPUT

MIN_FREE_BYTES = 64 * 1024**2
_FULL_SYSTEM_BYTES = 1024**2
_OTHER_PLACE = "give this tenant other `drives`"


def is_full(total_bytes: int, free_bytes: int) -> bool:
    return total_bytes > 0 and free_bytes <= max(total_bytes * RESERVE["share"], RESERVE["least_bytes"])


def lacks_inodes(found: Directory) -> bool:
    return found.free_inodes is not None and found.free_inodes < RESERVE["inodes"]


def lacks_room(layout: Layout, observation: Observation) -> bool:
    """Whether one of its drives is full, or the system's own filesystem on one of its hosts."""
    if not layout.platform.machines:
        return False
    hosts = (observation.hosts[host] for host in layout.hosts if host in observation.hosts)
    drives = observation.drives(layout).values()
    return any(facts.system_free_bytes <= _FULL_SYSTEM_BYTES for facts in hosts) or any(
        is_full(found.total_bytes, found.free_bytes) or lacks_inodes(found) for found in drives
    )


def unusable(where: str, found: Directory) -> Problem | None:
    if found.missing_mount:
        fix = "mount it, then run the command again"
        return Problem(where, f"{found.missing_mount} is not mounted", fix, "drive")
    if found.fault:
        return Problem(where, f"it cannot be read: {found.fault}", found.fault_fix, "drive")
    return None


def _common_fault(where: str, found: Directory) -> Problem | None:
    if problem := unusable(where, found):
        return problem
    if found.read_only:
        fix = "check the drive, and remount it read-write"
        return Problem(where, "its filesystem is read-only", fix, "drive")
    if found.closed_parent:
        closed = f"the tenant's own user cannot enter {found.closed_parent}"
        return Problem(where, closed, "allow that with `chmod o+x`, or choose another place", "drive")
    return None


def _foreign(where: str, name: str, found: Directory) -> Problem | None:
    fix = _OTHER_PLACE
    if found.mark and found.mark.tenant == name:
        problem = f"it holds the data of another tenant named {name}, of fleet {found.mark.fleet}"
        fix = f"restore that tenant's secrets and lock file, or {_OTHER_PLACE}"
    elif found.mark:
        problem = f"it belongs to tenant {found.mark.tenant} of fleet {found.mark.fleet}"
    elif not found.empty:
        problem, fix = "it holds files that s3fleet did not put there", f"move them, or {_OTHER_PLACE}"
    elif found.inside:
        problem = f"it lies inside {found.inside}, which another server uses"
    else:
        return None
    return Problem(where, problem, fix, "conflict")


def _new_fault(where: str, name: str, found: Directory) -> Problem | None:
    if problem := _common_fault(where, found) or _foreign(where, name, found):
        return problem
    if found.free_bytes < MIN_FREE_BYTES or is_full(found.total_bytes, found.free_bytes):
        fix = f"make room, or {_OTHER_PLACE}"
        return Problem(where, f"only {format_size(found.free_bytes)} is free", fix, "full")
    return None


def _shared(name: str, host: str, directories: Sequence[str], facts: HostFacts) -> Iterator[Problem]:
    first_on: dict[str, str] = {}
    for directory in directories:
        found = facts.directories[directory]
        other = "/" if found.on_root else first_on.setdefault(found.device, directory)
        if other != directory and not found.missing_mount:
            problem = f"it shares a filesystem with {other}, so it is no drive of its own; is it mounted?"
            fix = "mount a drive there, or set `shared_drives: true` and accept that they fail together"
            yield Problem(_where(name, host, directory), problem, fix, "drive")


def _where(name: str, host: str, directory: str) -> str:
    return f"{name} on {host}: {directory}"


def new_drive_faults(
    tenant: Tenant, host: str, directories: Sequence[str], facts: HostFacts
) -> list[Problem]:
    """For a standalone tenant that is yet to be placed."""
    name = tenant.name
    faults = [_new_fault(_where(name, host, path), name, facts.directories[path]) for path in directories]
    if len(directories) > 1 and not tenant.shared_drives:
        faults += _shared(name, host, directories, facts)
    return list(filter(None, faults))


def _is_joining(installed: Installed, directory: str) -> bool:
    """Whether the host has yet to be verified with this drive, which may then have stored nothing."""
    server = installed.server
    if installed.state != "active" or not (server and server.verified):
        return installed.state == "active"
    verified = server.generation(server.verified)
    # A local tenant's paths begin at its root folder.
    drives = json.loads(verified.shown[GUARD_INPUT])["drives"] if verified else [directory]
    return not any(path.endswith(directory) for path in drives)


def blank_drives(held: Layout | None, observation: Observation) -> list[tuple[str, str]]:
    """The (host, directory) pairs that should hold the tenant's data, are mounted, and hold nothing."""
    if held is None or held.deployment_id is None or not held.platform.readable_drives:
        return []
    blank = []
    for host in (host for host in held.nodes if host in observation.hosts):
        facts = observation.hosts[host]
        for directory in held.slots(host):
            if (found := facts.directories[directory]).empty and not unusable("", found):
                installed = (each for each in facts.tenants.values() if each.layout.id == held.id)
                if not (found.mark and any(_is_joining(each, directory) for each in installed)):
                    blank.append((host, directory))
    return blank


def _own_fault(where: str, found: Directory, slot: str, layout: Layout) -> Problem | None:
    if found.mark and found.mark.slot != slot:
        problem = f"it holds the drive of slot {found.mark.slot} (pool/host/drive), and should hold {slot}"
        return Problem(where, problem, "mount each drive where it was before", "drive")
    if layout.deployment_id and found.deployment_id not in (None, layout.deployment_id):
        problem = "it holds the data of another deployment"
        return Problem(where, problem, "mount the drive that was there before", "drive")
    return _common_fault(where, found)


def drive_faults(
    name: str,
    may_share: bool,
    layout: Layout,
    held: Layout | None,
    observation: Observation,
    refill: bool = False,
    absent: Collection[str] = (),
) -> list[Problem]:
    """With `refill`, blank drives are accepted, for the rest to heal onto."""
    if not layout.platform.readable_drives:
        return []
    blank = set(blank_drives(held, observation))
    problems: list[Problem | None] = []
    if refill and engine_named(layout.engine).tolerance(layout, blank).reads < 0:
        problems.append(_too_many_lost(name, blank))
    for host in (host for host in layout.nodes if host not in absent):
        facts, slots = observation.hosts[host], layout.slots(host)
        all_blank = all((host, directory) in blank for directory in slots)
        for directory, slot in slots.items():
            where, found = _where(name, host, directory), facts.directories[directory]
            refilled = found.deployment_id is not None and found.deployment_id == layout.deployment_id
            ours = found.mark.id == layout.id if found.mark else refilled
            # A marked drive beside others with data is one that the server is refilling by itself.
            if (host, directory) in blank and not refill and (all_blank or not ours):
                problems.append(_lost(where, name, layout))
            elif ours:
                problems.append(_own_fault(where, found, slot, layout))
            else:
                problems.append(_new_fault(where, name, found))
        if layout.drive_count > 1 and not may_share:
            problems += _shared(name, host, list(slots), facts)
    return list(filter(None, problems))


def _lost(where: str, name: str, layout: Layout) -> Problem:
    fix = f"if the drive was replaced, `s3fleet heal {name}` refills it"
    if layout.parity == 0:
        fix = f"if the data is gone for good, `s3fleet destroy {name} --purge-data` lets it start anew"
    problem = "it should hold the tenant's data, and is empty"
    return Problem(where, problem, f"mount or restore it; {fix}", "drive")


def _too_many_lost(name: str, blank: Collection[tuple[str, str]]) -> Problem:
    drives = ", ".join(f"{host}:{directory}" for host, directory in sorted(blank)[:8])
    fix = f"mount or restore the missing drives; `s3fleet destroy {name} --purge-data` gives the data up"
    return Problem(name, f"too few drives still hold its data to refill {drives}", fix, "unsafe")
