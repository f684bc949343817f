"""Names on Kubernetes. A pod stands where a host would, as TENANT/POD."""

from collections.abc import Container
from dataclasses import dataclass

NODE_PORT = 9000  # of each pod; clients use the tenant's own port, on the Service
CONSOLE_PORT = 9090
HEADLESS_SERVICE = "nodes"
CLIENT_SERVICE = "s3"
TLS_SECRET = "tls"
CONTAINER = "server"

FLEET_LABEL = "s3fleet/fleet"
TENANT_LABEL = "s3fleet/tenant"
POOL_LABEL = "s3fleet/pool"
ID_LABEL = "s3fleet/id"
GENERATION_LABEL = "s3fleet/generation"


@dataclass(frozen=True)
class ClusterPlace:
    """Where a tenant is, and how its API server is reached."""

    namespace: str
    context: str | None = None
    via: str | None = None
    domain: str = "cluster.local"
    public_url: str | None = None  # for clients outside the cluster
    identity: str | None = None  # of the cluster that it was locked for, whatever kubeconfig calls it

    @property
    def nodes_domain(self) -> str:
        return f"{HEADLESS_SERVICE}.{self.namespace}.svc.{self.domain}"

    @property
    def service_address(self) -> str:
        return f"{CLIENT_SERVICE}.{self.namespace}.svc.{self.domain}"

    @property
    def certificate_names(self) -> list[str]:
        """First one for all pods, so that a new pool needs no new certificate."""
        ends = ("", f".{self.domain}", f".svc.{self.domain}")
        return [f"*.{self.nodes_domain}", *map(self.service_address.removesuffix, ends)]

    def address(self, host: str) -> str:
        name = pod_of(host)
        return self.service_address if name == CLIENT_SERVICE else f"{name}.{self.nodes_domain}"


def pod_hosts(tenant: str, pool: str, servers: int) -> tuple[str, ...]:
    return tuple(f"{tenant}/{pool}-{ordinal}" for ordinal in range(servers))


def service_host(tenant: str) -> str:
    return f"{tenant}/{CLIENT_SERVICE}"


def is_pod(host: str, tenants: Container[str]) -> bool:
    """`tenants` are those that have a place in a cluster."""
    return "/" in host and tenant_of(host) in tenants


def tenant_of(host: str) -> str:
    return host.partition("/")[0]


def pod_of(host: str) -> str:
    return host.partition("/")[2]


def pool_of(host: str) -> str:
    return pod_of(host).rpartition("-")[0]


def volume_directories(count: int) -> tuple[str, ...]:
    """A folder inside each volume, since the volume's root may hold lost+found."""
    return tuple(f"/volume{number}/data" for number in range(1, count + 1))


def volume_of(directory: str) -> str:
    return directory.split("/")[1]


def slot_of(host: str, directory: str) -> str:
    """As `Layout.slots` has it, for a retired pool too."""
    ordinal = int(host.rpartition("-")[2])
    return f"{pool_of(host)}/{ordinal + 1}/{volume_of(directory).removeprefix('volume')}"


def claim_name(host: str, directory: str) -> str:
    return f"{volume_of(directory)}-{pod_of(host)}"
