"""A tenant's pools, from `pools` or from the `hosts` and `drives` shorthand."""

from orchestrator.model.spec import PoolSpec
from orchestrator.spec import directories
from orchestrator.spec.document import Place
from orchestrator.spec.mistakes import Invalid
from orchestrator.spec.settings import Setting, Settings

SHORTHAND = ("hosts", "drives", "paths")
SHORTHAND_POOL = "main"


def check_storage_keys(settings: Settings) -> bool:
    """Whether the keys written together in one mapping agree on where the data goes."""
    given = {key for key, setting in settings.items() if setting.given}
    if "pools" in given and (beside := [key for key in SHORTHAND if key in given]):
        for key in beside:
            settings[key].place.complain(f"`{key}` does not go with `pools`", "move it into each pool")
        return False
    if {"drives", "paths"} <= given:
        fix = "keep one: `drives` get the tenant's name appended, `paths` are exact"
        settings["paths"].place.complain("both `drives` and `paths` are given", fix)
        return False
    return True


def count_directories(settings: Settings) -> int:
    """How many directories a tenant's settings stand for, without expanding them."""
    value = {key: setting.value for key, setting in settings.items()}
    lists = [value.get("drives"), value.get("paths")]
    lists += (pool.drives or pool.paths for pool in (value.get("pools") or {}).values())
    volumes = sum((pool.servers or 0) * (pool.volumes or 1) for pool in (value.get("pools") or {}).values())
    return volumes + sum(directories.count(patterns) for patterns in lists if patterns)


def read_pools(tenant: str, place: Place, settings: Settings, local: bool) -> tuple[PoolSpec, ...] | None:
    """None when something is wrong, which has then been reported."""
    written = settings.get("pools")
    if not written or not written.given:
        pools = [_read_pool(tenant, SHORTHAND_POOL, place, settings, local)]
    elif written.broken:
        return None
    else:
        pools = []
        for name, entry in written.place.entries().items():
            keys = {key: Setting(entry.at(key), getattr(written.value[name], key)) for key in SHORTHAND}
            pools.append(_read_pool(tenant, name, entry, keys, local) if check_storage_keys(keys) else None)
    return tuple(filter(None, pools)) if all(pools) else None


def _read_pool(tenant: str, name: str, place: Place, settings: Settings, local: bool) -> PoolSpec | None:
    given = {key: settings[key] for key in SHORTHAND if key in settings and settings[key].given}
    hosts = given["hosts"].value if "hosts" in given else ["localhost"] if local else None
    if "hosts" not in given and not local:
        place.complain("`hosts` is missing", "add `hosts` here, naming a host or group of the inventory")
    storage = given.get("drives") or given.get("paths")
    if not storage:
        place.complain("`drives` is missing", "add `drives` here, such as /data or /disk{1...4}/data")
    if not storage or storage.broken:
        return None
    try:
        found = directories.expand(storage.value)
        if "drives" in given:
            found = [f"{drive.rstrip('/')}/{tenant}" for drive in found]
        for directory in found:
            directories.check_allowed(directory)
    except Invalid as error:
        storage.place.complain(error.problem, error.fix)
        return None
    return PoolSpec(name, tuple(hosts), tuple(found)) if hosts else None
