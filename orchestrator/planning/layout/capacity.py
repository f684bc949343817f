"""How much a tenant can hold, and which failures it survives."""

from collections import Counter

from orchestrator.engines import engine_named
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout, Sizes
from orchestrator.model.observation import Observation
from orchestrator.model.results import Outlook


def usable_bytes(layout: Layout, sizes: Sizes) -> int:
    return engine_named(layout.engine).usable_bytes(layout, sizes)


def shares(layout: Layout, observation: Observation) -> tuple[Sizes, Sizes]:
    """Each drive's total and free bytes. Drives on one filesystem divide it between them."""
    drives = observation.drives(layout).items()
    known = {key: found for key, found in drives if found.total_bytes and not found.is_unmounted}
    sharing = Counter((host, found.device) for (host, _), found in known.items() if not found.image)
    parts = {key: 1 if found.image else sharing[key[0], found.device] for key, found in known.items()}
    return (
        {key: found.total_bytes // parts[key] for key, found in known.items()},
        {key: found.free_bytes // parts[key] for key, found in known.items()},
    )


def room_left(layout: Layout, observation: Observation, reported_free: Sizes) -> int:
    """Servers cache free space and count a shared filesystem once per drive, so hosts cap their figures."""
    seen = shares(layout, observation)[1]
    return usable_bytes(layout, {key: min(free, seen.get(key, free)) for key, free in reported_free.items()})


def outlook(layout: Layout, observation: Observation) -> Outlook:
    sizes = {
        (host, path): pool.allowance or pool.volume_size
        for pool in layout.pools
        for host in pool.hosts
        for path in pool.directories
        if pool.volume_size
    }
    usable = usable_bytes(layout, sizes or shares(layout, observation)[0])
    return Outlook(usable, engine_named(layout.engine).tolerance(layout))


def zone_losses(layout: Layout, inventory: Inventory) -> dict[str, str]:
    """What the tenant can still do without each zone. Empty unless all its nodes have one."""
    zones: dict[str, set[tuple[str, str]]] = {}
    for host in layout.nodes:
        zone = inventory.hosts[host].zone if host in inventory.hosts else None
        if zone is None:
            return {}
        zones.setdefault(zone, set()).update((host, path) for path in layout.slots(host))
    left = {zone: engine_named(layout.engine).tolerance(layout, lost) for zone, lost in sorted(zones.items())}
    return {
        zone: "read-write" if spare.writes >= 0 else "read-only" if spare.reads >= 0 else "down"
        for zone, spare in left.items()
    }
