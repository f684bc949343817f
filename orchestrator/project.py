"""What the operator keeps: the spec, and the lock file and vault beside it."""

import difflib
import fnmatch
import time
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from orchestrator.model.cluster import ClusterPlace
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Deployed, Layout, LockedEdge
from orchestrator.model.paths import EDGE, TenantPaths
from orchestrator.model.spec import Spec
from orchestrator.state.access_file import ReadAccess
from orchestrator.state.files import write_atomically
from orchestrator.state.lock_file import Lock, read_lock, update_lock
from orchestrator.state.run_lock import sole_run
from orchestrator.state.secret_store import SecretStore


def is_selected(name: str, globs: Collection[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs or "*")


class Project:
    def __init__(
        self, spec: Spec, vault: SecretStore, claimed: bool = False, access: ReadAccess | None = None
    ) -> None:
        """`claimed` means that the caller has waited for the folder, and holds it."""
        self.spec, self.vault, self.is_claimed = spec, vault, claimed
        self.access = access  # a file from `share`, where that is all there is
        self._claims = ExitStack()
        if spec.known_hosts and not spec.known_hosts.is_file():
            problem = f"`known_hosts` names {spec.known_hosts}, which does not exist"
            raise Refusal.at(spec.title, problem, "create it with the hosts' public keys", "file")

    def close(self) -> None:
        self._claims.close()

    def claim_folder(self) -> None:
        """Call before reading the lock file, in any command that may write it."""
        if not self.is_claimed:
            self._claims.enter_context(sole_run(self.spec.path))
            self.is_claimed = True

    def keep_claim(self, holder: ExitStack) -> None:
        """Hands the folder on, to be held after this is closed."""
        holder.enter_context(self._claims.pop_all())

    @cached_property
    def _locked(self) -> Lock:
        return read_lock(self.spec)

    @property
    def lock(self) -> dict[str, Layout]:
        return self._locked.layouts

    @property
    def deployed(self) -> dict[str, Deployed]:
        return self._locked.deployed

    @property
    def locked_edge(self) -> LockedEdge | None:
        return self._locked.edge

    @property
    def former_nodes(self) -> dict[str, int]:
        return self._locked.former_nodes

    @property
    def readers(self) -> dict[str, tuple[str, ...]]:
        return self._locked.readers

    def assume(self, spec: Spec, lock: Lock) -> None:
        """For a reader, who has neither file."""
        self.spec, self._locked = spec, lock

    def save_reader(self, name: str, hosts: Collection[str]) -> bool:
        readers = self.readers | {name: tuple(sorted(hosts))}
        return self._save(replace(self._locked, readers={n: each for n, each in readers.items() if each}))

    def save_edge(self, edge: LockedEdge) -> bool:
        return self._save(replace(self._locked, edge=edge))

    def save_lock(self, layouts: dict[str, Layout], deployed: dict[str, Deployed] | None = None) -> bool:
        """`deployed` has only the records that are new."""
        records = {name: each for name, each in (self.deployed | (deployed or {})).items() if name in layouts}
        left = (
            host
            for name, before in self.lock.items()
            for host in before.nodes
            if before.deployment_id
            and not before.cluster
            and host not in getattr(layouts.get(name), "nodes", ())
        )
        former = self.former_nodes | dict.fromkeys(left, int(time.time()))
        return self._save(Lock(layouts, records, self.locked_edge, former, self.readers))

    def _save(self, wanted: Lock) -> bool:
        changed = wanted != self._locked
        if changed:
            update_lock(self.spec, self._locked, wanted)
            self._locked = wanted
        return changed

    @cached_property
    def clusters(self) -> dict[str, ClusterPlace]:
        """Where cloud-scale tenants are. The spec says how to get there; the lock, where the data is."""
        places = {name: layout.cluster for name, layout in self.lock.items() if layout.cluster}
        for name, tenant in self.spec.tenants.items():
            if tenant.kubernetes:
                wanted = tenant.kubernetes.place
                places[name] = replace(places.get(name, wanted), context=wanted.context, via=wanted.via)
        return places

    @cached_property
    def accepting_holes(self) -> set[str]:
        return {name for name, tenant in self.spec.tenants.items() if tenant.accept_known_holes}

    @property
    def root(self) -> str:
        """The folder that stands for `/` on a local tenant's host."""
        return str(self.spec.folder / ".s3fleet" / "local") if self.spec.inventory == "local" else ""

    def scratch(self) -> Path:
        """The folder for local tenants and CA bundles. It keeps itself out of version control."""
        folder = self.spec.folder / ".s3fleet"
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", b"*\n", 0o644)
        return folder

    def paths(self, name: str) -> TenantPaths:
        return TenantPaths(self.spec.name, name, "" if name in self.clusters else self.root)

    def select(self, globs: Collection[str], also: Collection[str] = ()) -> list[str]:
        """The tenants that the globs pick, of those in the spec and `also`. No glob means all.

        Those that are `unread` are left out, and refused if the globs pick no other.
        """
        known = sorted({*self.spec.tenants, *also})
        named = [*known, *self.spec.unread]
        refuse_if(self.unknown(glob, named) for glob in globs if not fnmatch.filter(named, glob))
        chosen = [name for name in known if is_selected(name, globs)]
        refuse_if([] if chosen else self.unread(globs).problems)
        return chosen

    def unread(self, globs: Collection[str]) -> Faults:
        """The tenants that the globs pick, of those whose own files cannot be used."""
        return Faults({n: list(self.spec.bad_files[n]) for n in self.spec.unread if is_selected(n, globs)})

    def known_tenants(self, globs: Collection[str]) -> list[str]:
        """With those that only the lock file or the vault remembers."""
        return self.select(globs, also={*self.lock, *(() if self.access else self.vault.tenants())})

    def unknown(self, name: str, known: Collection[str]) -> Problem:
        if name in self.spec.unread:
            return self.spec.bad_files[name][0]
        close = difflib.get_close_matches(name, known, n=1)
        listed = f"its tenants are {', '.join(sorted(known)[:20])}" if known else "it has no tenants"
        fix = f"did you mean {close[0]}?" if close else listed
        return Problem(self.spec.title, f"there is no tenant {name}", fix, "not-found")

    def require(self, name: str) -> None:
        """For commands that also work on a tenant that has left the spec."""
        if name == EDGE or not (name in self.spec.tenants or name in self.lock or self.vault.has(name)):
            raise Refusal(self.unknown(name, {*self.spec.tenants, *self.lock}))
