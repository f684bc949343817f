"""One run's view of a fleet: its spec, local state and connections, each opened when first needed."""

import difflib
import fnmatch
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from orchestrator.connectors.inventory import LoadedInventory, load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.cluster import ClusterPlace, service_host, tenant_of
from orchestrator.model.deployed import Deployed
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.events import Outcome, Reporter
from orchestrator.model.inventory import Host, Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.paths import TenantPaths
from orchestrator.model.spec import HostPattern
from orchestrator.options import Options
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.kubernetes.channel import ClusterChannel
from orchestrator.spec.load import load_spec
from orchestrator.state.files import write_atomically
from orchestrator.state.lock_file import Lock, read_lock, update_lock
from orchestrator.state.run_lock import sole_run
from orchestrator.state.secret_store import SecretStore

if TYPE_CHECKING:
    from orchestrator.s3.network import Network


class Fleet:
    def __init__(self, options: Options, reporter: Reporter, outcome: Outcome) -> None:
        self.options, self.reporter, self.outcome = options, reporter, outcome
        self.spec = load_spec(options.file, options.inventory, isolating=True)
        if self.spec.known_hosts and not self.spec.known_hosts.is_file():
            problem = f"`known_hosts` names {self.spec.known_hosts}, which does not exist"
            raise Refusal(
                Problem(str(options.file), problem, "create it with the hosts' public keys", "file")
            )
        self.store = SecretStore(self.spec, reporter.notice)
        self.now = datetime.now(UTC)
        self._open = ExitStack()
        self._named: set[str] = set()
        self.extra_patterns: dict[HostPattern, str] = {}  # -> where it was given; fill before using hosts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def claim_folder(self) -> None:
        """Call before reading the lock file, in any command that may write it."""
        self._open.enter_context(sole_run(self.spec.path))

    @cached_property
    def _locked(self) -> Lock:
        return read_lock(self.spec)

    @property
    def lock(self) -> dict[str, Layout]:
        return self._locked.layouts

    @property
    def deployed(self) -> dict[str, Deployed]:
        return self._locked.deployed

    def save_lock(self, layouts: dict[str, Layout], deployed: dict[str, Deployed] | None = None) -> bool:
        """`deployed` has only the records that are new."""
        records = {name: each for name, each in (self.deployed | (deployed or {})).items() if name in layouts}
        wanted = Lock(layouts, records)
        changed = wanted != self._locked
        if changed:
            update_lock(self.spec, self._locked, wanted)
            self._locked = wanted
        return changed

    @cached_property
    def _loaded(self) -> LoadedInventory:
        patterns = dict(self.extra_patterns)
        for tenant in self.spec.tenants.values():
            if tenant.kubernetes:
                if via := tenant.kubernetes.place.via:
                    patterns.setdefault((via,), tenant.where("kubernetes", "via"))
                continue
            for pool in tenant.pools:
                patterns.setdefault(pool.hosts, tenant.where("pools", pool.name, "hosts"))
            if tenant.gateway:
                patterns.setdefault(tenant.gateway.hosts, tenant.where("gateway", "hosts"))
        locked = {host for layout in self.lock.values() for host in (*layout.hosts, *layout.past_hosts)}
        bastions = {place.via for place in self._places.values() if place.via}
        loaded = load_inventory(self.spec, patterns, sorted(locked | bastions | self._named))
        fix = "name one host of the inventory there"
        refuse_if(
            [
                Problem("kubernetes.via", f"{via} is not a host", fix, "inventory")
                for via in bastions - loaded.inventory.hosts.keys()
            ]
        )
        return loaded

    @cached_property
    def _places(self) -> dict[str, ClusterPlace]:
        """Where cloud-scale tenants are. The spec says how to get there; the lock, where the data is."""
        places = {name: layout.cluster for name, layout in self.lock.items() if layout.cluster}
        for name, tenant in self.spec.tenants.items():
            if tenant.kubernetes:
                wanted = tenant.kubernetes.place
                places[name] = replace(places.get(name, wanted), context=wanted.context, via=wanted.via)
        return places

    @cached_property
    def inventory(self) -> Inventory:
        """With the pods of cloud-scale tenants, and their Services, as further hosts."""
        found = self._loaded.inventory
        pools = [
            pool.hosts for tenant in self.spec.tenants.values() if tenant.kubernetes for pool in tenant.pools
        ]
        named = self._named.union(
            *pools, *(layout.hosts for layout in self.lock.values()), map(service_host, self._places)
        )
        pods = {
            host: Host(host, self._places[tenant_of(host)].address(host))
            for host in named
            if self.is_pod(host)
        }
        matches = {**found.matches, **{hosts: hosts for hosts in pools}}
        return replace(found, hosts={**found.hosts, **pods}, matches=matches)

    def is_pod(self, host: str) -> bool:
        return "/" in host and tenant_of(host) in self._places

    def include_hosts(self, names: Iterable[str]) -> None:
        """Resolves hosts that neither the spec nor the lock file names. Call before any write."""
        unresolved = set(names) - self.inventory.hosts.keys()
        if extra := {name for name in unresolved if self.is_pod(name) or name in self.inventory.names}:
            self._named |= extra
            for stale in ("_loaded", "inventory", "hosts", "network"):
                self.__dict__.pop(stale, None)

    @cached_property
    def accepting_holes(self) -> set[str]:
        return {name for name, tenant in self.spec.tenants.items() if tenant.accept_known_holes}

    @cached_property
    def hosts(self) -> Hosts:
        ssh = self._open.enter_context(
            Transport(self.spec, self._loaded, self.options.forks, self.reporter.detail)
        )
        if not self._places:
            return Hosts(ssh, self.spec.name, self._root)
        channel = ClusterChannel(
            ssh, self.spec.name, self._places, self.accepting_holes, self.options.timeout, self.reporter
        )
        return Hosts(self._open.enter_context(closing(channel)), self.spec.name, self._root)

    @cached_property
    def network(self) -> "Network":
        from orchestrator.s3.network import Network

        transport, direct = self.hosts.transport, self.inventory.local and not self._places
        return self._open.enter_context(
            Network() if direct else Network(transport.dial, transport.behind_bastion)
        )

    @property
    def _scratch(self) -> Path:
        return self.spec.folder / ".s3fleet"

    @property
    def _root(self) -> str:
        return str(self._scratch / "local") if self.spec.inventory == "local" else ""

    def scratch(self) -> Path:
        """The folder for local tenants and CA bundles. It keeps itself out of version control."""
        if not (self._scratch / ".gitignore").exists():
            write_atomically(self._scratch / ".gitignore", b"*\n", 0o644)
        return self._scratch

    def paths(self, name: str) -> TenantPaths:
        return TenantPaths(self.spec.name, name, "" if name in self._places else self._root)

    def select(self, also: Collection[str] = ()) -> list[str]:
        """The tenants that -t picks, of those in the spec and `also`."""
        known = sorted({*self.spec.tenants, *also})
        refuse_if(
            [self.unknown(glob, known) for glob in self.options.tenants if not fnmatch.filter(known, glob)]
        )
        return [name for name in known if self.is_selected(name)]

    def is_selected(self, name: str) -> bool:
        return any(fnmatch.fnmatchcase(name, glob) for glob in self.options.tenants or "*")

    def unknown(self, name: str, known: Collection[str]) -> Problem:
        close = difflib.get_close_matches(name, known, n=1)
        listed = f"its tenants are {', '.join(sorted(known)[:20])}" if known else "it has no tenants"
        fix = f"did you mean {close[0]}?" if close else listed
        return Problem(str(self.options.file), f"there is no tenant {name}", fix, "not-found")

    def require(self, name: str) -> None:
        """For commands that also work on a tenant that has left the spec."""
        if name not in self.spec.tenants and name not in self.lock and not self.store.has(name):
            raise Refusal(self.unknown(name, {*self.spec.tenants, *self.lock}))
