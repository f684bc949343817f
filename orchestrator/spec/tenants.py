"""Each tenant: its own keys over the defaults, the rules between keys, and the result."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from orchestrator.engines import ENGINES
from orchestrator.model.errors import Faults, Problem
from orchestrator.model.spec import (
    BackupSpec,
    BinarySource,
    BucketSpec,
    GatewaySpec,
    Limits,
    PoolSpec,
    RootSpec,
    StoreSpec,
    SuppliedTls,
    Tenant,
    UserSpec,
)
from orchestrator.spec import schema, values
from orchestrator.spec.backups import backup_conflicts
from orchestrator.spec.cloud import HOST_KEYS, cloud_conflicts, kubernetes_spec, read_cloud_pools
from orchestrator.spec.document import MAX_VALUES, Block, Null, Place, size_of
from orchestrator.spec.edge import publishing_conflicts
from orchestrator.spec.files import Files
from orchestrator.spec.included import MAX_OWN_DIRECTORIES, MAX_TENANTS, SPLIT, Included
from orchestrator.spec.mistakes import Invalid, Report, quoted, unknown
from orchestrator.spec.pools import (
    SHORTHAND,
    SHORTHAND_POOL,
    check_storage_keys,
    count_directories,
    read_pools,
)
from orchestrator.spec.settings import Conflict, Setting, Settings, is_given, read_settings

MAX_DIRECTORIES = 200_000


def read_tenants(
    fleet: str,
    root: Place,
    included: Included,
    files: Files,
    defaults: Settings | None,
    stores: Mapping[str, StoreSpec],
    local: bool,
) -> tuple[dict[str, Tenant], Faults]:
    """The faults are those that stop only their own tenant. One whose own file is wrong is left out."""
    tenants: dict[str, Tenant] = {}
    directories, faults, has_edge = 0, Faults(included.faults), bool(root.at("edge").entries())

    def read(name: str, place: Place, inherited: Settings | None) -> Tenant | None:
        nonlocal directories
        own = read_tenant_keys(place, files)
        if own is None or inherited is None:
            return None
        settings = _with_defaults(own, inherited)
        faults.add(name, (problem for setting in settings.values() for problem in setting.bad_files))
        if (count := count_directories(settings)) > MAX_OWN_DIRECTORIES and place.report.of_one_tenant:
            place.complain(f"it lists more than {MAX_OWN_DIRECTORIES:,} directories", "check its ranges")
            return None
        if (directories := directories + count) > MAX_DIRECTORIES:
            problem = f"the tenants up to here list more than {MAX_DIRECTORIES:,} directories"
            root.report.add(Problem(place.where, problem, SPLIT, "spec"))
            return None
        tenant = _build_tenant(fleet, name, place, settings, stores, local, has_edge)
        for fault in ENGINES[tenant.engine].check(tenant) if tenant else ():
            place.report.add(fault)
        return tenant

    for name, place in (_tenant_entries(root) | included.places).items():
        try:
            values.name(name)
        except Invalid as error:
            place.complain(error.problem, error.fix)
        tenant = None
        if not place.report.of_one_tenant:
            tenant = read(name, place, defaults)
        else:
            with faults.of(name):
                drafted = read(name, place, _lent(defaults, root.report.collected_by(place.report)))
                place.report.refuse_if_any(bad_files_too=False)
                tenant = drafted and replace(drafted, file=place.report.file)
        if tenant and name not in included.faults:
            tenants[name] = tenant
        if directories > MAX_DIRECTORIES:
            break
    return tenants, faults


def _lent(defaults: Settings | None, report: Report) -> Settings | None:
    """Where a default does not go with a file's keys, it is that file's mistake."""
    return defaults and {
        key: replace(setting, place=setting.place._replace(report=report))
        for key, setting in defaults.items()
    }


def _tenant_entries(root: Place) -> dict[str, Place]:
    place = root.at("tenants")
    entries = place.entries()
    if not isinstance(place.value, Block | Null | None):
        place.complain("expected a mapping", "write each tenant as `name:` with its keys below, without `-`")
    elif len(entries) > MAX_TENANTS:
        place.complain(f"there are more than {MAX_TENANTS:,} tenants", SPLIT)
    elif size_of(root.value) + len(entries) * size_of(root.at("defaults").value) > MAX_VALUES:
        place.complain(f"the spec has more than {MAX_VALUES:,} values once defaults are applied", SPLIT)
    else:
        return entries
    return {}


def read_tenant_keys(place: Place, files: Files) -> Settings | None:
    """The keys of a tenant or of `defaults`. None when they cannot be made sense of at all."""
    if not isinstance(place.value, Block | Null | None):
        place.complain("expected a mapping", "write keys such as `topology`, `hosts` and `drives` under it")
        return None
    settings = read_settings(schema.Tenant, place, files)
    if not check_storage_keys(settings):
        settings |= {key: Setting(place, broken=True) for key in ("pools", *SHORTHAND)}
        del settings["paths"]
    return settings


def _build_tenant(
    fleet: str,
    name: str,
    place: Place,
    settings: Settings,
    stores: Mapping[str, StoreSpec],
    local: bool,
    has_edge: bool,
) -> Tenant | None:
    """None when something is wrong, which has then been reported."""
    keys = schema.Tenant.model_construct(
        **{key: setting.value for key, setting in settings.items() if setting.value is not None}
    )
    cloud = keys.topology == "cloud-scale"
    pools = read_cloud_pools(name, place, settings) if cloud else read_pools(name, place, settings, local)
    conflicts = 0
    for at, problem, fix in chain(
        _layout_conflicts(keys, settings, place, local),
        _undeclared_grants(name, settings),
        cloud_conflicts(keys, settings, place, local),
        publishing_conflicts(keys, settings, place, has_edge),
        backup_conflicts(keys, settings, stores),
    ):
        at.complain(problem, fix)
        conflicts += 1
    if conflicts or not pools or not keys.topology or any(setting.broken for setting in settings.values()):
        return None
    one_server = keys.topology == "standalone" or (cloud and len(pools[0].hosts) == 1)
    one_drive = one_server and len(pools[0].directories) == 1
    if one_drive and "parity" not in place.entries():
        keys = keys.model_copy(update={"parity": None})
    return replace(_assemble(fleet, name, keys, pools), places=_places(place, settings))


def _with_defaults(own: Settings, defaults: Settings) -> Settings:
    given = {key for key, setting in own.items() if setting.given}
    ignored: set[str] = set()
    if "pools" in given:
        ignored.update(SHORTHAND)
    if given.intersection(SHORTHAND):
        ignored.add("pools")
    if given & {"drives", "paths"}:
        ignored.update(("drives", "paths"))
    topology = own.get("topology") or defaults.get("topology")
    cloud = bool(topology and topology.value == "cloud-scale")
    ignored.update((*HOST_KEYS, "publish") if cloud else ["kubernetes"])
    if _engine_of(own if "engine" in own else defaults) != _engine_of(defaults):
        ignored.update(("binary", "env"))
    if engine := ENGINES.get(_engine_of(own if "engine" in own else defaults)):
        ignored.update(key for key in ("parity", "console") if not getattr(engine.capabilities, key))
    default_pools = defaults["pools"].value if "pools" in defaults else None
    if default_pools and cloud != any(pool.servers for pool in default_pools.values()):
        ignored.add("pools")
    return {key: setting for key, setting in defaults.items() if key not in ignored} | dict(own)


def _engine_of(settings: Settings) -> str:
    return str((settings["engine"].value if "engine" in settings else None) or Tenant.engine)


def _layout_conflicts(
    keys: schema.Tenant, settings: Settings, place: Place, local: bool
) -> Iterator[Conflict]:
    if "topology" not in settings or not settings["topology"].given:
        yield place, "`topology` is missing", "add `topology: standalone`, `distributed` or `cloud-scale`"
    if keys.topology == "standalone" and keys.pools and len(keys.pools) > 1:
        fix = "give it `hosts` and `drives`, or use `topology: distributed`"
        yield settings["pools"].place, "a standalone tenant has exactly one pool", fix
    if local and keys.topology == "distributed":
        problem = "a distributed tenant needs several hosts, and `inventory: local` has one"
        yield settings["topology"].place, problem, "use `topology: standalone`, or an Ansible inventory"
    if local and keys.gateway and keys.topology != "cloud-scale":
        problem = "a gateway cannot run with `inventory: local`"
        yield settings["gateway"].place, problem, "remove `gateway`, or use an Ansible inventory"
    if local and keys.size and keys.topology != "cloud-scale":
        problem = "`size` takes root to enforce, so it does not apply with `inventory: local`"
        yield settings["size"].place, problem, "remove `size`, or use an Ansible inventory"
    engine = ENGINES[keys.engine]
    if keys.encryption and not is_given(settings, "size") and not engine.capabilities.encryption:
        problem = f"{keys.engine} cannot encrypt, so its `encryption` needs the volumes that `size` gives"
        yield settings["encryption"].place, problem, "add `size`"


def _undeclared_grants(tenant: str, settings: Settings) -> Iterator[Conflict]:
    """Works on the text as written, so that a mistake in one user or bucket does not hide these."""
    buckets = settings.get("buckets")
    declared = buckets.place.entries() if buckets else {}
    if "users" not in settings or (buckets and buckets.broken and not declared):
        return
    for user in settings["users"].place.entries().values():
        for grant in (*user.at("read").elements(), *user.at("read_write").elements()):
            bucket = grant.value.strip() if type(grant.value) is str else None
            if bucket and bucket not in declared:
                why = _not_a_bucket(tenant, bucket, declared)
                yield grant, why.problem, why.fix


def _not_a_bucket(tenant: str, text: str, declared: Collection[str]) -> Invalid:
    if len(names := re.findall(r"[^\s,;]+", text)) > 1:
        listed = f"[{', '.join(names)}]"
        return Invalid(f"{quoted(text)} is several names in one", f"write a list: {quoted(listed)}")
    if re.search(r"[*/:]", text):
        fix = "write each bucket's bare name; for a prefix or a wildcard, give the user a `policy`"
        return Invalid(f"{quoted(text)} is not a bucket's name", fix)
    try:
        values.bucket_name(text)
        fix = f"add it to the `buckets` of tenant {quoted(tenant)}"
    except Invalid:
        fix = f"no bucket can have that name; use one of the `buckets` of tenant {quoted(tenant)}"
    return unknown(f"the bucket {quoted(text)} is not declared", text, declared, fix)


def _places(tenant: Place, settings: Settings) -> dict[tuple[str, ...], str]:
    places: dict[tuple[str, ...], str] = {(): tenant.where}

    def record(keys: tuple[str, ...], place: Place) -> None:
        places[keys] = place.where
        for key, entry in place.entries().items():
            record((*keys, key), entry)

    for key, setting in settings.items():
        if setting.given:
            record((key,), setting.place)
            if key in SHORTHAND:
                record(("pools", SHORTHAND_POOL, key), setting.place)
    # Later layers speak of a pool's drives, whichever key listed them.
    for keys in [keys for keys in places if len(keys) == 3 and keys[::2] == ("pools", "paths")]:
        places[(*keys[:2], "drives")] = places[keys]
    return places


def _assemble(fleet: str, name: str, keys: schema.Tenant, pools: tuple[PoolSpec, ...]) -> Tenant:
    assert keys.topology
    root, tls, limits, gateway = keys.root, keys.tls, keys.limits, keys.gateway
    return Tenant(
        name=name,
        topology=keys.topology,
        pools=pools,
        engine=keys.engine,
        binary=binary_source(keys.binary, ENGINES[keys.engine].conda_package),
        port=keys.port,
        parity=keys.parity,
        region=keys.region,
        shared_drives=keys.shared_drives,
        console=keys.console,
        accept_known_holes=keys.accept_known_holes,
        durability=keys.durability,
        size=keys.size,
        encryption=keys.encryption,
        env=keys.env or {},
        limits=Limits(limits.memory, limits.cpu) if limits else Limits(),
        root=RootSpec(root.access_key or root.access_key_file, root.secret_key_file) if root else RootSpec(),
        domain=None if keys.domain == values.NO_DOMAIN else keys.domain,
        path_style_only=keys.domain == values.NO_DOMAIN,
        tls_names=_distinct(tls.names if tls else None),
        tls=SuppliedTls(tls.cert, tls.key, tls.ca) if tls and tls.cert and tls.key else None,
        gateway=GatewaySpec(tuple(gateway.hosts), gateway.port) if gateway else None,
        publish=keys.publish,
        access=keys.suspended or "open",
        audit=keys.audit and keys.publish,
        backup=BackupSpec(keys.backup.to, keys.backup.every, keys.backup.keep) if keys.backup else None,
        kubernetes=kubernetes_spec(fleet, name, keys.kubernetes) if keys.kubernetes else None,
        buckets={bucket: _bucket(written) for bucket, written in (keys.buckets or {}).items()},
        users={
            label: UserSpec(_distinct(user.read), _distinct(user.read_write), user.policy)
            for label, user in (keys.users or {}).items()
        },
    )


def default_binary(defaults: Settings) -> BinarySource:
    binary = defaults["binary"].value if "binary" in defaults else None
    return binary_source(binary, ENGINES[_engine_of(defaults)].conda_package)


def binary_source(binary: schema.Binary | None, usual_package: str) -> BinarySource:
    if binary and binary.path:
        return BinarySource("path", binary.path, binary.sha256)
    if binary and binary.url:
        return BinarySource("url", binary.url, binary.sha256)
    if binary and binary.conda:
        # Pins go by the source, so naming the usual package must not make it another one.
        package = None if binary.package == usual_package else binary.package
        return BinarySource("conda", binary.conda, package=package)
    return BinarySource()


def _bucket(bucket: schema.Bucket | None) -> BucketSpec:
    if not bucket:
        return BucketSpec()
    versioning = bucket.object_lock or bucket.versioning
    return BucketSpec(
        versioning,
        bucket.object_lock,
        bucket.public_read,
        bucket.quota,
        bucket.expire_days,
        _distinct(bucket.cors),
    )


def _distinct(names: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names or ()))
