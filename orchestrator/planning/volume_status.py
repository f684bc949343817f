"""What `status` says of a tenant's size and encryption."""

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.results import DriveStatus, TenantStatus
from orchestrator.model.wording import format_size, listed
from orchestrator.planning.generations import in_service
from orchestrator.planning.sizes import is_shared_disk
from orchestrator.planning.volumes import lost_bytes

_NEARLY_FULL = 0.8
_MORE_ROOM = "delete objects, or raise `size` and deploy"


def _used(
    layout: Layout, observation: Observation, place: tuple[str, str], drive: DriveStatus, claim: int
) -> int | None:
    if layout.platform.machines:
        found = observation.directory(*place)
        return found.image.used_bytes if found and found.image and found.image.is_open else None
    if not drive.total_bytes or is_shared_disk(drive.total_bytes, claim):
        return None
    return drive.total_bytes - drive.free_bytes


def assess_size(name: str, layout: Layout, observation: Observation, entry: TenantStatus) -> list[Problem]:
    """Fills in the entry. One full volume stops some uploads, however empty the others are."""
    if layout.size is None:
        return []
    used = allowed = 0
    fullest, full = 0.0, []
    for pool in layout.pools:
        for host, path in pool.drives:
            drive = entry.nodes[host].drives[path]
            if (taken := _used(layout, observation, (host, path), drive, pool.volume_size or 0)) is not None:
                used, allowed = used + taken, allowed + (pool.allowance or 0)
                fullest = max(fullest, taken / (pool.allowance or 1))
                full += [host] * (drive.state == "full")
    entry.size_bytes = entry.usable_bytes = layout.size
    entry.free_bytes = max(layout.size - layout.size * used // allowed, 0) if allowed else None
    words = f"it has used {min(used / (allowed or 1), 1):.0%} of its size of {format_size(layout.size)}"
    if full and layout.has_volumes:
        where = name if used >= 0.9 * allowed else f"{name} on {listed(list(dict.fromkeys(full)))}"
        why = words if used >= 0.9 * allowed else f"a volume has no room or inodes left, though {words}"
        return [Problem(where, f"it is full: {why}", _MORE_ROOM, "full")]
    if fullest >= _NEARLY_FULL:
        uneven = f", and {fullest:.0%} of one drive's share" * (used < _NEARLY_FULL * allowed)
        entry.warnings.append(f"{name} is nearly full: {words}{uneven}.")
    return []


def volume_faults(name: str, layout: Layout, observation: Observation) -> list[Problem]:
    problems = []
    for (host, path), found in observation.drives(layout).items() if layout.has_volumes else ():
        where, fix = f"{name} on {host}", f"run `s3fleet deploy -t {name}`"
        if not found.image and not found.empty and not found.fault:
            problems.append(
                Problem(where, f"{path} has no volume, so `size` does not hold there", fix, "drive")
            )
        elif found.image and (lost := lost_bytes(found.image)):
            problem = (
                f"the volume of {path} has lost {format_size(lost)} of its reservation, so writes can fail"
            )
            problems.append(Problem(where, problem, f"make room on {found.mount}, then {fix}", "drive"))
    return problems


def assess_encryption(name: str, layout: Layout, observation: Observation, entry: TenantStatus) -> None:
    """Where the server encrypts and had data before, only it can say how much is in clear."""
    if layout.encryption is None:
        return
    variable = engine_named(layout.engine).key_variable
    has_key = all(variable in generation.settings for generation in in_service(name, observation))
    entry.encrypted = has_key or not layout.server_encrypts
    if not entry.encrypted:
        entry.warnings.append(
            f"{name} stores uploads in clear: the deploy that was to encrypt it did not finish."
        )
    elif layout.server_encrypts:
        entry.clear_bytes = None if layout.encryption.began_clear else 0
    else:
        _assess_volumes(name, layout, observation, entry)


def _assess_volumes(name: str, layout: Layout, observation: Observation, entry: TenantStatus) -> None:
    drives = observation.drives(layout)
    clear = [
        f"{path} on {host}"
        for (host, path), found in drives.items()
        if (not found.image.key_id or found.image.untidy if found.image else not found.empty)
    ]
    if clear:
        entry.warnings.append(
            f"Until `s3fleet deploy -t {name}` finishes, data is in clear in {listed(clear)}."
        )
    elif len(drives) == layout.drive_count and not any(found.missing_mount for found in drives.values()):
        entry.clear_bytes = 0
