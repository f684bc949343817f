"""Finds the drives on which a server must sync its whole host, since they do not commit its renames."""

from collections.abc import Iterator

from orchestrator.engines import engine_named
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import listed
from orchestrator.planning.generations import DURABILITY, in_service


def lazy_mounts(tenant: Tenant, layout: Layout, observation: Observation) -> tuple[tuple[str, str], ...]:
    """As (host, mount point). A drive that cannot be tried now is taken to be as it was."""
    variable = engine_named(tenant.engine).sync_variable
    if variable is None or tenant.durability == "relaxed" or layout.has_volumes:
        return ()
    running = in_service(tenant.name, observation)
    was_lazy = not running or any(variable in each.settings for each in running)
    found = []
    for host in layout.nodes:
        for path in layout.slots(host):
            seen = observation.hosts[host].directories.get(path)
            tried = seen.syncs_renames if seen and not seen.missing_mount else None
            if not layout.platform.readable_drives or (was_lazy if tried is None else not tried):
                found.append((host, seen.mount if seen else path))
    return tuple(dict.fromkeys(found))


def unsynced_drives(name: str, layout: Layout, observation: Observation) -> list[str]:
    """Those that have stopped committing renames, as by a swap, since a strict tenant was deployed."""
    variable = None if layout.has_volumes else engine_named(layout.engine).sync_variable
    settings = [each.settings for each in in_service(name, observation)]
    if not (variable and any(each.get(DURABILITY) == "strict" and variable not in each for each in settings)):
        return []
    return [
        f"{path} on {host}"
        for (host, path), seen in observation.drives(layout).items()
        if seen.syncs_renames is False and not seen.missing_mount
    ]


def durability_warnings(instance: Instance) -> Iterator[str]:
    """They name no tenant, so that all on the same drives share one."""
    if instance.lazy_mounts and instance.layout.platform.readable_drives:
        hosts, points = (list(dict.fromkeys(side)) for side in zip(*instance.lazy_mounts, strict=True))
        yield (
            f"For {listed(points)} on {listed(hosts)}, MinIO must sync the whole host after each upload, "
            "and a power cut can undo the last second of deletes. On XFS, the mount option `dirsync` ends "
            "both (docs/durability.md)."
        )
