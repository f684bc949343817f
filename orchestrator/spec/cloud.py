"""The keys that only a cloud-scale tenant has."""

import hashlib
from collections.abc import Iterator

from orchestrator.model.cluster import ClusterPlace, pod_hosts, volume_directories
from orchestrator.model.spec import KubernetesSpec, PoolSpec
from orchestrator.spec import schema
from orchestrator.spec.document import Place
from orchestrator.spec.kubernetes_keys import Kubernetes
from orchestrator.spec.settings import Conflict, Settings, is_given

HOST_KEYS = ("hosts", "drives", "paths", "gateway", "shared_drives")
POOL_KEYS = ("servers", "volumes", "size", "storage_class")
_LONGEST_NAMESPACE = 63


def read_cloud_pools(tenant: str, place: Place, settings: Settings) -> tuple[PoolSpec, ...] | None:
    written = settings.get("pools")
    if not written or not written.given:
        place.complain("`pools` is missing", "add `pools: {main: {servers: 4, size: 10Gi}}`")
    if not written or not written.value:
        return None
    pools = []
    for name, entry in written.place.entries().items():
        keys: schema.Pool = written.value[name]
        for key in (key for key in HOST_KEYS if getattr(keys, key, None)):
            entry.at(key).complain(f"`{key}` does not apply on Kubernetes", "use `servers` and `volumes`")
        if keys.servers is None or not (keys.size or is_given(settings, "size")):
            entry.complain("a cloud-scale pool needs `servers` and `size`", "write {servers: 4, size: 10Gi}")
        elif keys.servers == 1 and len(written.value) > 1:
            problem = "a pool of one server cannot be combined with others"
            entry.complain(problem, "give it two servers or more")
        else:
            hosts, directories = pod_hosts(tenant, name, keys.servers), volume_directories(keys.volumes or 1)
            pools.append(PoolSpec(name, hosts, directories, keys.size, keys.storage_class))
    return tuple(pools) if len(pools) == len(written.value) else None


def cloud_conflicts(keys: schema.Tenant, settings: Settings, place: Place, local: bool) -> Iterator[Conflict]:
    if keys.topology != "cloud-scale":
        if keys.topology and keys.kubernetes:
            fix = "remove it, or change `topology`"
            yield place.at("kubernetes"), "`kubernetes` goes only with cloud-scale", fix
        for name, pool in (keys.pools or {}).items():
            for key in (key for key in POOL_KEYS if keys.topology and getattr(pool, key)):
                fix = "use `hosts` and `drives`, or `topology: cloud-scale`"
                fix = "give the tenant itself a `size`" if key == "size" else fix
                yield settings["pools"].place.at(name, key), f"`{key}` applies only on Kubernetes", fix
        return
    for key in (key for key in HOST_KEYS if getattr(keys, key)):
        fix = "remove it; see `pools` and `kubernetes`"
        yield settings[key].place, f"`{key}` does not apply on Kubernetes", fix
    if keys.encryption:
        problem = "`encryption` does not apply on Kubernetes, where no front or volume of s3fleet's runs"
        yield (
            settings["encryption"].place,
            problem,
            "write `encryption: false`, and use a `storage_class` that encrypts",
        )
    if not is_given(settings, "kubernetes"):
        fix = "build one with `s3fleet image`, push it, and name it there"
        yield place, "`kubernetes.image` is missing", fix
    if keys.kubernetes and keys.kubernetes.via and local:
        yield settings["kubernetes"].place.at("via"), "`via` needs an SSH host", "use an Ansible inventory"


def _namespace(fleet: str, tenant: str) -> str:
    name = f"{fleet}-{tenant}"
    if len(name) <= _LONGEST_NAMESPACE:
        return name
    return f"{name[: _LONGEST_NAMESPACE - 9]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def kubernetes_spec(fleet: str, tenant: str, keys: Kubernetes) -> KubernetesSpec:
    namespace = keys.namespace or _namespace(fleet, tenant)
    return KubernetesSpec(
        image=keys.image,
        place=ClusterPlace(namespace, keys.context, keys.via, keys.cluster_domain),
        service=keys.service,
        node_port=keys.node_port,
        spread=keys.spread,
        node_selector=keys.node_selector or {},
        tolerations=tuple(each.as_kubernetes() for each in keys.tolerations or ()),
        pull_secrets=tuple(keys.pull_secrets or ()),
        annotations=keys.annotations or {},
        service_annotations=keys.service_annotations or {},
    )
