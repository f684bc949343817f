"""Lays a cloud-scale tenant out. Kubernetes places the pods, so only pools, parity and a port are chosen."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import filterfalse

from orchestrator.model import cluster
from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Problem, Refusal, collecting, refuse_if
from orchestrator.model.inventory import Host, Inventory, url_host
from orchestrator.model.layout import ANY_CPU, Build, Layout
from orchestrator.model.spec import KubernetesSpec, Spec, Tenant
from orchestrator.planning.domains import is_under
from orchestrator.planning.layout import pools
from orchestrator.planning.layout.lay_out import kept_buckets
from orchestrator.planning.sizes import with_size


def _place(tenant: Tenant, wishes: KubernetesSpec, port: int) -> ClusterPlace:
    """Clients outside the cluster use the first of `tls.names`, or else `domain`, to reach the Service."""
    plain = (name for name in tenant.tls_names if "*" not in name)
    name = next((n for n in plain if not any(is_under(n, d) for d in tenant.domains)), tenant.domain)
    public = {"LoadBalancer": port, "NodePort": wishes.node_port}.get(wishes.service)
    return replace(wishes.place, public_url=f"https://{url_host(name)}:{public}" if name and public else None)


class Neighbours:
    """The namespace and the Service's port of each tenant, kept up to date as they are laid out."""

    def __init__(self, spec: Spec, layouts: Mapping[str, Layout]) -> None:
        self._range = spec.ports
        self._ports = Counter(tenant.port for tenant in spec.tenants.values())
        self._homes: dict[tuple[str | None, str], set[str]] = {}
        self._layouts: dict[str, Layout] = {}
        for name, layout in layouts.items():
            self.note(name, layout)

    def note(self, name: str, layout: Layout) -> None:
        if (old := self._layouts.get(name)) and old.cluster:
            self._ports[old.ports.get("service")] -= 1
            self._homes[old.cluster.context, old.cluster.namespace].remove(name)
        self._layouts[name] = layout
        if place := layout.cluster:
            self._ports[layout.ports.get("service")] += 1
            self._homes.setdefault((place.context, place.namespace), set()).add(name)

    def is_taken(self, place: ClusterPlace, name: str) -> bool:
        """By another tenant than `name`."""
        return bool(self._homes.get((place.context, place.namespace), set()) - {name})

    def free_port(self) -> int:
        """Each Service has an address of its own, so when the range runs out a port may repeat."""
        return next(filterfalse(self._ports.get, self._range), self._range[0])


def cloud_layout(
    tenant: Tenant, inventory: Inventory, held: Layout | None, earlier: Layout | None, neighbours: Neighbours
) -> Layout:
    wishes = tenant.kubernetes
    assert wishes
    placed = pools.kept_pools(tenant, inventory, held) if held else []
    order = [pool.name for pool in earlier.pools] if earlier else []
    for pool in sorted(tenant.pools, key=lambda pool: [*order, pool.name].index(pool.name)):
        if pool.name not in (kept.name for kept in placed):
            placed.append(pools.new_pool(tenant, pool, pool.hosts))
    # A lock entry is enough: a frozen run may have deployed it without being able to say so there.
    if earlier and (place := earlier.cluster) and place.nodes_domain != wishes.place.nodes_domain:
        problem = f"{tenant.name}'s data is in namespace {place.namespace} ({place.domain})"
        fix = "restore `namespace` and `cluster_domain`"
        if not held:
            fix += f"; if it has no data yet, `s3fleet destroy {tenant.name} --purge-data` frees it"
        raise Refusal.at(tenant.where("kubernetes"), problem, fix, "unsafe")
    if neighbours.is_taken(wishes.place, tenant.name):
        problem = f"another tenant has the namespace {wishes.place.namespace}"
        raise Refusal.at(tenant.where("kubernetes", "namespace"), problem, "give each tenant its own", "spec")

    kept_port = earlier.ports.get("service") if earlier else None
    port = tenant.port or kept_port or neighbours.free_port()
    if tenant.console and port == cluster.CONSOLE_PORT:
        problem = f"the console has port {port}"
        raise Refusal.at(tenant.where("port"), problem, "choose another `port`", "spec")
    console = {"console": cluster.CONSOLE_PORT} if tenant.console else {}
    pinned = earlier.parity if earlier and (held or earlier.pools[0] in placed) else None
    layout = Layout(
        id=earlier.id if earlier else "",
        engine=tenant.engine,
        topology=tenant.topology,
        pools=tuple(placed),
        parity=pools.choose_parity(tenant, placed, pinned),
        ports={**console, "s3": cluster.NODE_PORT, "service": port},
        builds={ANY_CPU: Build("", ANY_CPU, image=wishes.image)},
        deployment_id=held.deployment_id if held else None,
        retired_pools=held.retired_pools if held else (),
        cluster=_place(tenant, wishes, port),
    )
    return with_size(tenant, layout, held)


def lay_out_clusters(
    spec: Spec, inventory: Inventory, locked: Mapping[str, Layout], held: Mapping[str, Layout | None]
) -> dict[str, Layout]:
    """Of the tenants in `held` that the spec puts on Kubernetes."""
    neighbours, layouts, problems = Neighbours(spec, locked), {}, list[Problem]()
    for name in sorted(name for name in held if spec.tenants[name].kubernetes):
        with collecting(problems):
            tenant, earlier = spec.tenants[name], held[name] or locked.get(name)
            layout = cloud_layout(tenant, inventory, held[name], earlier, neighbours)
            layouts[name] = replace(layout, buckets=kept_buckets(tenant, held[name], locked.get(name)))
            neighbours.note(name, layout)
    refuse_if(problems)
    return layouts


def with_pods(found: Inventory, spec: Spec, places: Mapping[str, ClusterPlace], names: set[str]) -> Inventory:
    """With the pods that the spec or `names` have, and their Services, as further hosts."""
    pools = [pool.hosts for tenant in spec.tenants.values() if tenant.kubernetes for pool in tenant.pools]
    every = {*names, *map(cluster.service_host, places)}.union(*pools)
    pods = {h: Host(h, places[cluster.tenant_of(h)].address(h)) for h in every if cluster.is_pod(h, places)}
    return replace(found, hosts={**found.hosts, **pods}, matches={**found.matches, **{p: p for p in pools}})
