"""Whether hosts and drives can keep what `size` and `encryption` promise."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from orchestrator.model.errors import Code, Problem
from orchestrator.model.generation import Instance
from orchestrator.model.health import RESERVE
from orchestrator.model.layout import Layout, Sizes
from orchestrator.model.observation import Directory, HostFacts, Observation
from orchestrator.model.results import Reservation
from orchestrator.model.wording import format_size, listed
from orchestrator.planning.checks.drives import unusable
from orchestrator.planning.checks.hosts import Findings
from orchestrator.planning.sizes import MIB
from orchestrator.planning.volumes import Need, needs

MOST_COPIED = 50 * 1024**3  # on one host, which takes no other order meanwhile
# Others copy on write, or lie elsewhere, so that a preallocated file promises nothing.
_RESERVING = ("ext4", "xfs", "tmpfs", "overlay")
_LARGEST_ON_EXT4 = 16 * 1024**4 - 4096
_MIGRATE = "deploy a new tenant with these settings, and `s3fleet migrate` the objects to it"

Fault = tuple[str, str, Code]
Drive = tuple[str, str]  # machine and device


def _needs(instance: Instance, observation: Observation) -> Iterator[tuple[str, Need]]:
    name, layout = instance.tenant.name, instance.layout
    for host in layout.nodes:
        yield from ((host, n) for n in needs(name, layout, observation, host) if not unusable("", n.found))


def to_measure(instances: Mapping[str, Instance], observation: Observation) -> list[tuple[str, str]]:
    """The directories that are to be copied, and that no open volume gives the size of."""
    return [
        (host, need.directory)
        for instance in instances.values()
        for host, need in _needs(instance, observation)
        if need.action == "copy" and not need.has and not need.found.empty
    ]


def spare_bytes(found: Directory) -> int:
    """What may be promised of its drive, whose other users keep their reserve."""
    total, free = found.drive_space
    return max(free - int(max(total * RESERVE["share"], RESERVE["least_bytes"])), 0)


def check_volumes(
    found: Findings, instances: Mapping[str, Instance], observation: Observation, measured: Sizes
) -> None:
    """Tenants get room in the order of their names, and one that is refused takes none."""
    promised = Counter[Drive]()
    for name, instance in sorted(instances.items()):
        layout = instance.layout
        if not layout.platform.machines:
            continue
        own = list(_needs(instance, observation))
        for host in layout.nodes:
            due = [need for at, need in own if at == host and need.action]
            for problem, fix, code in _host_faults(instance, host, observation.hosts[host], due, measured):
                found.faults.add(name, [Problem(f"{name} on {host}", problem, fix, code)])
        found.warnings += _warnings(instance, observation)
        asked, drives = Counter[Drive](), dict[Drive, tuple[str, Directory]]()
        for host, need in own:
            drive = observation.hosts[host].machine, need.found.device
            asked[drive] += need.more_bytes
            drives[drive] = host, need.found
        for drive, (host, seen) in drives.items():
            if asked[drive] > (left := max(spare_bytes(seen) - promised[drive], 0)):
                others = ", after what this plan gives other tenants" * bool(promised[drive])
                problem = f"its size needs {format_size(asked[drive])} more of {seen.mount}, "
                problem += f"which has {format_size(left)} to give{others}"
                fix = "lower `size`, make room there, or use other `drives`"
                found.faults.add(name, [Problem(f"{name} on {host}", problem, fix, "full")])
        if name not in found.faults:
            promised += asked


def _host_faults(
    instance: Instance, host: str, facts: HostFacts, due: list[Need], measured: Sizes
) -> Iterator[Fault]:
    layout = instance.layout
    for path in layout.slots(host):
        yield from _drive_faults(instance, path, facts.directories[path])
    if due:
        yield from _support_faults(layout, facts)
    copied = 0
    for need in due:
        yield from _place_faults(need)
        if need.action == "copy":
            copied += (held := need.has.used_bytes if need.has else measured.get((host, need.directory), 0))
            yield from _fit_faults(layout, host, need, held)
    if copied > MOST_COPIED:
        problem = f"it has {format_size(copied)} here to copy into new volumes, "
        yield (
            problem + f"and s3fleet stops a server for {format_size(MOST_COPIED)} at most",
            _MIGRATE,
            "unsupported",
        )


def _drive_faults(instance: Instance, path: str, found: Directory) -> Iterator[Fault]:
    layout, has = instance.layout, found.image
    if has and has.mark.id == layout.id:
        if not layout.has_volumes:
            yield f"{path} is in a volume, and the tenant has no `size`", "restore `size`", "unsafe"
        elif has.key_id and not layout.encryption:
            yield f"the volume of {path} is encrypted", "restore `encryption: true`", "unsafe"
        elif layout.encryption and has.key_id not in ("", layout.encryption.key_id):
            problem = (
                f"the volume of {path} is encrypted with key {has.key_id}, which its vault does not hold"
            )
            yield problem, "restore the vault from version control or a backup", "secrets"
    elif found.volume and found.volume.mark.id != layout.id:
        owner = f"tenant {found.volume.mark.tenant} of fleet {found.volume.mark.fleet}"
        yield f"{path} has a volume of {owner}", "give this tenant other `drives`", "conflict"
    if _lies_beside_key(instance, found) and not instance.tenant.shared_drives:
        problem = (
            f"{path} is on the filesystem that would hold its key, so `encryption` would protect nothing"
        )
        yield problem, "use a drive of its own, or accept that with `shared_drives: true`", "unsafe"


def _lies_beside_key(instance: Instance, found: Directory) -> bool:
    return bool(instance.layout.encryption and found.on_root and not (instance.local or found.missing_mount))


def _warnings(instance: Instance, observation: Observation) -> Iterator[str]:
    drives = observation.drives(instance.layout).items() if instance.tenant.shared_drives else ()
    if hosts := list(dict.fromkeys(host for (host, _), found in drives if _lies_beside_key(instance, found))):
        yield f"On {listed(hosts)}, {instance.tenant.name}'s key is on the same filesystem as its data."
    if instance.local and instance.layout.encryption:
        yield "A local tenant's key lies beside its data, so its `encryption` is only for trying it out."


def _support_faults(layout: Layout, facts: HostFacts) -> Iterator[Fault]:
    if layout.awaits_takeover:
        yield "a server cannot get a `size` as it is taken over", "deploy without it first", "unsupported"
    if lacks := facts.volume_support.lacks:
        fix = "install e2fsprogs and util-linux; a container also needs loop devices"
        yield f"`size` needs {listed(lacks)}, which the host lacks", fix, "unfit-host"
    if layout.encryption and not facts.volume_support.encrypts:
        fix = "boot Linux 5.4 or later, with CONFIG_FS_ENCRYPTION"
        yield "`encryption` needs a kernel that encrypts ext4", fix, "unfit-host"


def _place_faults(need: Need) -> Iterator[Fault]:
    found = need.found
    if found.mount == found.real_path:
        problem = f"{need.directory} is a mount point, and `size` needs room beside it on the same drive"
        yield problem, "use a directory below it" if found.empty else _MIGRATE, "unsupported"
    elif shared := found.shared_parent:
        problem = f"another user than root can write to {shared}, and so could swap the file of a volume"
        yield problem, f"run `chown root {shared}` and `chmod go-w {shared}`", "drive"
    elif found.filesystem not in _RESERVING:
        problem = f"{found.mount} is {found.filesystem}, where a file cannot reserve the room for `size`"
        yield problem, "use a drive with XFS or ext4", "unsupported"
    elif found.filesystem == "ext4" and need.wanted.bytes > _LARGEST_ON_EXT4:
        problem = f"{found.mount} is ext4, which has no file as large as this `size` needs"
        yield problem, "use XFS, or more drives", "unsupported"


def _fit_faults(layout: Layout, host: str, need: Need, held: int) -> Iterator[Fault]:
    # What a closed volume holds cannot be seen. If it does not fit, the copy fails and changes nothing.
    if need.has and (need.wanted.bytes >= need.has.bytes or not need.has.is_open):
        return
    pool = next(pool for pool in layout.pools if host in pool.hosts and need.directory in pool.directories)
    if held > (allowance := pool.allowance or 1):
        enough = format_size(math.ceil(1.05 * (layout.size or 0) * held / allowance / MIB) * MIB)
        problem = (
            f"{need.directory} holds {format_size(held)}, and this `size` allows it {format_size(allowance)}"
        )
        yield problem, f"delete objects first, or give it a size of {enough} or more", "full"


def reservations(instances: Mapping[str, Instance], observation: Observation) -> dict[str, list[Reservation]]:
    """By tenant: what it will hold of each drive, and what is left of that drive after the whole plan."""
    change, own = Counter[Drive](), dict[tuple[str, str, Drive], tuple[int, Directory]]()
    for name, instance in instances.items():
        for host, need in _needs(instance, observation):
            drive = observation.hosts[host].machine, need.found.device
            change[drive] += need.wanted.bytes - (need.has.bytes if need.has else 0)
            own[name, host, drive] = own.get((name, host, drive), (0,))[0] + need.wanted.bytes, need.found
    found: dict[str, list[Reservation]] = {}
    for (name, host, drive), (size, seen) in own.items():
        total, free = seen.drive_space
        found.setdefault(name, []).append(
            Reservation(host, seen.mount, size, total, max(free - change[drive], 0))
        )
    return found
