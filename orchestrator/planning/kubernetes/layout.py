"""Lays a cloud-scale tenant out. Kubernetes places the pods, so only pools, parity and a port are chosen."""

from collections.abc import Collection
from dataclasses import replace

from orchestrator.model import cluster
from orchestrator.model.build import ANY_CPU, Build
from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.inventory import Inventory, url_host
from orchestrator.model.layout import Layout
from orchestrator.model.spec import KubernetesSpec, Spec, Tenant
from orchestrator.planning.layout import pools


def _place(tenant: Tenant, wishes: KubernetesSpec, port: int) -> ClusterPlace:
    """Clients outside the cluster use the first of `tls.names`, which the operator points at the Service."""
    name = next((name for name in tenant.tls_names if "*" not in name), None)
    public = {"LoadBalancer": port, "NodePort": wishes.node_port}.get(wishes.service)
    return replace(wishes.place, public_url=f"https://{url_host(name)}:{public}" if name and public else None)


def cloud_layout(
    spec: Spec,
    tenant: Tenant,
    inventory: Inventory,
    held: Layout | None,
    earlier: Layout | None,
    others: Collection[Layout],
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
        raise Refusal(Problem(tenant.where("kubernetes"), problem, fix))
    home = wishes.place.context, wishes.place.namespace
    if any(other.cluster and (other.cluster.context, other.cluster.namespace) == home for other in others):
        problem = f"another tenant has the namespace {wishes.place.namespace}"
        raise Refusal(Problem(tenant.where("kubernetes", "namespace"), problem, "give each tenant its own"))

    taken = {other.ports.get("service") for other in others} | {t.port for t in spec.tenants.values()}
    kept_port = earlier.ports.get("service") if earlier else None
    # Each Service has an address of its own, so when the range runs out a port may repeat.
    port = tenant.port or kept_port or next((port for port in spec.ports if port not in taken), spec.ports[0])
    if tenant.console and port == cluster.CONSOLE_PORT:
        raise Refusal(Problem(tenant.where("port"), f"the console has port {port}", "choose another `port`"))
    ports = {
        "s3": cluster.NODE_PORT,
        "service": port,
        **({"console": cluster.CONSOLE_PORT} if tenant.console else {}),
    }
    pinned = earlier.parity if earlier and (held or earlier.pools[0] in placed) else None
    return Layout(
        id=earlier.id if earlier else "",
        engine=tenant.engine,
        topology=tenant.topology,
        pools=tuple(placed),
        parity=pools.choose_parity(tenant, placed, pinned),
        ports=dict(sorted(ports.items())),
        builds={ANY_CPU: Build("", ANY_CPU, image=wishes.image)},
        deployment_id=held.deployment_id if held else None,
        retired_pools=held.retired_pools if held else (),
        cluster=_place(tenant, wishes, port),
    )
