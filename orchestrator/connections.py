"""A run's ways to its hosts, clusters and servers. Each is opened when it is first needed."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from orchestrator.connectors.inventory import LoadedInventory, load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.cluster import service_host, tenant_of
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.inventory import Host, Inventory
from orchestrator.model.spec import HostPattern
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.kubernetes.channel import ClusterChannel
from orchestrator.project import Project

if TYPE_CHECKING:
    from orchestrator.s3.network import Network


class Connections:
    def __init__(self, project: Project, reporter: Reporter, forks: int, timeout: float) -> None:
        self._project, self._reporter = project, reporter
        self.forks, self.timeout = forks, timeout  # hosts at once; seconds to pass each probe
        self._open = ExitStack()
        self._named: set[str] = set()
        self.extra_patterns: dict[HostPattern, str] = {}  # -> where it was given; fill before using hosts

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _loaded(self) -> LoadedInventory:
        patterns = dict(self.extra_patterns)
        for tenant in self._project.spec.tenants.values():
            if tenant.kubernetes:
                if via := tenant.kubernetes.place.via:
                    patterns.setdefault((via,), tenant.where("kubernetes", "via"))
                continue
            for pool in tenant.pools:
                patterns.setdefault(pool.hosts, tenant.where("pools", pool.name, "hosts"))
            if tenant.gateway:
                patterns.setdefault(tenant.gateway.hosts, tenant.where("gateway", "hosts"))
        locked = {
            host for layout in self._project.lock.values() for host in (*layout.hosts, *layout.past_hosts)
        }
        bastions = {place.via for place in self._project.clusters.values() if place.via}
        names = sorted(locked | bastions | self._named)
        loaded = load_inventory(self._project.spec, patterns, names, self._project.vault.passphrase)
        fix = "name one host of the inventory there"
        refuse_if(
            [
                Problem("kubernetes.via", f"{via} is not a host", fix, "inventory")
                for via in bastions - loaded.inventory.hosts.keys()
            ]
        )
        return loaded

    @cached_property
    def inventory(self) -> Inventory:
        """With the pods of cloud-scale tenants, and their Services, as further hosts."""
        found = self._loaded.inventory
        pools = [
            pool.hosts
            for tenant in self._project.spec.tenants.values()
            if tenant.kubernetes
            for pool in tenant.pools
        ]
        named = self._named.union(
            *pools,
            *(layout.hosts for layout in self._project.lock.values()),
            map(service_host, self._project.clusters),
        )
        pods = {
            host: Host(host, self._project.clusters[tenant_of(host)].address(host))
            for host in named
            if self.is_pod(host)
        }
        matches = {**found.matches, **{hosts: hosts for hosts in pools}}
        return replace(found, hosts={**found.hosts, **pods}, matches=matches)

    def is_pod(self, host: str) -> bool:
        return "/" in host and tenant_of(host) in self._project.clusters

    def include_hosts(self, names: Iterable[str]) -> None:
        """Resolves hosts that neither the spec nor the lock file names. Call before any write."""
        unresolved = set(names) - self.inventory.hosts.keys()
        if extra := {name for name in unresolved if self.is_pod(name) or name in self.inventory.names}:
            self._named |= extra
            for stale in ("_loaded", "inventory", "hosts", "network"):
                self.__dict__.pop(stale, None)

    @cached_property
    def hosts(self) -> Hosts:
        ssh = self._open.enter_context(
            Transport(self._project.spec, self._loaded, self.forks, self._reporter.detail)
        )
        if not self._project.clusters:
            return Hosts(ssh, self._project.spec.name, self._project.root)
        channel = ClusterChannel(
            ssh,
            self._project.spec.name,
            self._project.clusters,
            self._project.accepting_holes,
            self.timeout,
            self._reporter,
        )
        return Hosts(self._open.enter_context(closing(channel)), self._project.spec.name, self._project.root)

    @cached_property
    def network(self) -> "Network":
        from orchestrator.s3.network import Network

        transport, direct = self.hosts.transport, self.inventory.local and not self._project.clusters
        return self._open.enter_context(
            Network() if direct else Network(transport.dial, transport.behind_bastion)
        )
