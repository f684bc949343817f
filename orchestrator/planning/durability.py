"""Finds the drives on which a server must sync its whole host, since they do not commit its renames."""

from collections.abc import Iterator

from orchestrator.engines import engine_named
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant
from orchestrator.planning.generations import in_service
from orchestrator.planning.wording import listed


def lazy_mounts(tenant: Tenant, layout: Layout, observation: Observation) -> tuple[tuple[str, str], ...]:
    """As (host, mount point). A drive that cannot be tried now is taken to be as it was."""
    variable = engine_named(tenant.engine).sync_variable
    if variable is None or tenant.durability == "relaxed":
        return ()
    running = in_service(tenant.name, observation)
    was_lazy = not running or any(variable in each.settings for each in running)
    found = []
    for host in layout.nodes:
        for path in layout.slots(host):
            seen = observation.hosts[host].directories.get(path)
            tried = seen.syncs_renames if seen and not seen.missing_mount else None
            if layout.cluster or (was_lazy if tried is None else not tried):
                found.append((host, seen.mount if seen else path))
    return tuple(dict.fromkeys(found))


def durability_warnings(instance: Instance) -> Iterator[str]:
    if not instance.lazy_mounts:
        return
    name = instance.tenant.name
    if instance.layout.cluster:
        yield (
            f"{name} syncs its nodes after each upload. For its last deletes to survive a power cut too, "
            "its storage class needs `dirsync` under `mountOptions`."
        )
        return
    hosts, points = (list(dict.fromkeys(side)) for side in zip(*instance.lazy_mounts, strict=True))
    yield (
        f"{name} must sync its whole host after each upload, and a power cut can undo its last second of "
        f"deletes. To end both, unmount {listed(points)} on {listed(hosts)} and mount with `dirsync` (XFS), "
        "or use ext4."
    )
