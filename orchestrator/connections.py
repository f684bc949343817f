"""A run's ways to its hosts, clusters and servers. Each is opened when it is first needed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from orchestrator.connectors.inventory import BadPatterns, LoadedInventory, load_inventory
from orchestrator.connectors.reader import NEW_FILE
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.transport import Transport
from orchestrator.model.cluster import is_pod
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.inventory import Inventory
from orchestrator.model.spec import HostPattern, Tenant
from orchestrator.platforms import Platforms
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.kubernetes.planning.layout import with_pods
from orchestrator.project import Project

if TYPE_CHECKING:
    from orchestrator.s3.client import Network


class WrongFiles(Exception):
    """Some tenants' own files name hosts that the inventory lacks. The command starts again without them."""

    def __init__(self, faults: Faults) -> None:
        self.faults = faults


def _patterns_of(tenant: Tenant) -> Iterator[tuple[HostPattern, str]]:
    """Each with where it was written."""
    if tenant.kubernetes:
        if via := tenant.kubernetes.place.via:
            yield (via,), tenant.where("kubernetes", "via")
        return
    for pool in tenant.pools:
        yield pool.hosts, tenant.where("pools", pool.name, "hosts")
    if tenant.gateway:
        yield tenant.gateway.hosts, tenant.where("gateway", "hosts")


def _placed(problem: Problem, where: str, first_use: str) -> Problem:
    """At one use of the pattern that it is about."""
    text = problem.problem if problem.where == first_use else f"{problem.where}: {problem.problem}"
    return replace(problem, where=where, problem=text)


class Connections:
    def __init__(
        self,
        project: Project,
        reporter: Reporter,
        forks: int,
        timeout: float,
        given: LoadedInventory | None = None,
    ) -> None:
        """`given` stands for the inventory of a reader, who has none."""
        self._given = given
        self._project, self._reporter = project, reporter
        self.forks, self.timeout = forks, timeout  # hosts at once; seconds to pass each probe
        self._open = ExitStack()
        self._named: set[str] = set()
        self.extra_patterns: dict[HostPattern, str] = {}  # -> where it was given; fill before using hosts

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _loaded(self) -> LoadedInventory:
        if self._given:
            return self._given
        patterns = dict(self.extra_patterns)
        for tenant in self._project.spec.tenants.values():
            if (store := self._project.spec.store_of(tenant.name)) and store.host:
                patterns.setdefault((store.host,), store.where)
            for pattern, where in _patterns_of(tenant):
                patterns.setdefault(pattern, where)
        locked = {
            host for layout in self._project.lock.values() for host in (*layout.hosts, *layout.past_hosts)
        }
        if edge := self._project.spec.edge:
            patterns.setdefault(edge.hosts, edge.where("hosts"))
        if kept := self._project.locked_edge:
            locked.update(kept.layout.hosts, kept.layout.former_hosts)
        bastions = {place.via for place in self._project.clusters.values() if place.via}
        names = sorted(locked | bastions | self._named)
        try:
            loaded = load_inventory(self._project.spec, patterns, names, self._project.vault.passphrase)
            fix = "name one host of the inventory there"
            refuse_if(
                Problem(patterns.get((via,), "kubernetes.via"), f"{via} is not a host", fix, "inventory")
                for via in bastions - loaded.inventory.hosts.keys()
            )
        except Refusal as refusal:
            by_pattern = refusal.by_pattern if isinstance(refusal, BadPatterns) else {}
            everywhere = (
                _placed(problem, where, patterns[pattern])
                for tenant in self._project.spec.tenants.values()
                for pattern, where in _patterns_of(tenant)
                for problem in refusal.problems
                if problem.where == patterns[pattern] or problem in by_pattern.get(pattern, ())
            )
            if faults := self._project.spec.in_own_files(everywhere):
                raise WrongFiles(faults) from None
            raise
        return loaded

    @cached_property
    def inventory(self) -> Inventory:
        named = self._named.union(*(layout.hosts for layout in self._project.lock.values()))
        return with_pods(self._loaded.inventory, self._project.spec, self._project.clusters, named)

    @property
    def access(self) -> Mapping[str, HostAccess]:
        return self._loaded.access

    def lacking(self, host: str, fix: str = "put it back there") -> Problem:
        """For a host that is named, and cannot be looked up."""
        if self._given:
            return Problem(host, "this file does not cover it", NEW_FILE, "inventory")
        return Problem(host, "it is not in the inventory", fix, "inventory")

    def include_hosts(self, names: Iterable[str]) -> None:
        """Resolves hosts that neither the spec nor the lock file names. Call before any write."""
        unresolved = set(names) - self.inventory.hosts.keys()
        if extra := {n for n in unresolved if is_pod(n, self._project.clusters) or n in self.inventory.names}:
            self._named |= extra
            for stale in ("_loaded", "inventory", "platforms", "network"):
                self.__dict__.pop(stale, None)

    @cached_property
    def platforms(self) -> Platforms:
        project, reporter = self._project, self._reporter
        ssh = self._open.enter_context(Transport(project.spec, self._loaded, self.forks, reporter.detail))
        hosts = Hosts(ssh, project.spec.name, project.root)
        if not project.clusters:
            return Platforms(hosts)
        from orchestrator.platforms.kubernetes.platform import Kubernetes

        clusters = Kubernetes(ssh, project.spec, project.clusters, self.timeout, reporter)
        return Platforms(hosts, self._open.enter_context(closing(clusters)), project.clusters)

    @property
    def hosts(self) -> Hosts:
        return self.platforms.hosts

    @cached_property
    def network(self) -> "Network":
        from orchestrator.s3.client import Network

        if self.inventory.local and not self._project.clusters:
            return self._open.enter_context(Network())
        on = self.platforms.holding
        network = Network(
            lambda host, *to: on(host).dial(host, *to), lambda host: on(host).behind_bastion(host)
        )
        return self._open.enter_context(network)
