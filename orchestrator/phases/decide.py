"""Makes every decision about the chosen tenants, in memory: layout, binary, secrets and certificate."""

import platform
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from orchestrator.model.errors import Faults, Problem, Refusal, collecting, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import ServerTls, TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.model.stored import move_name
from orchestrator.phases.binaries import Pins
from orchestrator.phases.certificates import choose_tls
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.edge import EdgeDecision, decide_edge, is_public, silent_edges
from orchestrator.phases.observe import host_refusals, unreachable_hosts, unreachable_problems
from orchestrator.phases.secrets import Rotation, stored_secrets, wanted_secrets
from orchestrator.planning.backups import runs_on_hosts, store_faults
from orchestrator.planning.checks.machines import swapped_machines
from orchestrator.planning.checks.tenants import cpu_faults, identity_faults, old_unit_faults, release_faults
from orchestrator.planning.durability import lazy_mounts
from orchestrator.planning.encryption import with_key
from orchestrator.planning.endpoints import peer_addresses
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.layout.pools import drain_witnesses, kept_pools, reuse_faults, without_drained
from orchestrator.planning.render import hosts_with_fronts
from orchestrator.planning.takeover import inheriting
from orchestrator.platforms import lay_out_fleet
from orchestrator.project import is_selected
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError
from orchestrator.state.lock_file import lock_path


@dataclass(frozen=True)
class Decision:
    instance: Instance
    stored: TenantSecrets | None
    tls: ServerTls
    renewal: str | None


@dataclass
class Decisions:
    observation: Observation
    pins: Pins
    globs: Collection[str] = ()  # that chose the tenants
    frozen: bool = False  # whether the lock file and the vault must stay as they are
    tenants: dict[str, Decision] = field(default_factory=dict)
    held: dict[str, Layout | None] = field(default_factory=dict)  # what the data depends on
    refill: bool = False  # whether empty drives may be healed onto
    changes_edge: bool = False  # whether the edge itself follows the spec, and not only the tenants' routes
    edge: EdgeDecision | None = None
    silent_edges: list[str] = field(default_factory=list)  # its hosts that did not answer
    skipped: dict[str, list[str]] = field(default_factory=dict)  # tenant -> its unreachable hosts, if any
    faults: Faults = field(default_factory=Faults)  # of tenants that are skipped for them

    def set_aside(self, run: Run, faults: Faults) -> None:
        """Nothing is saved or done for these tenants. The run is refused only if that leaves none."""
        for name, problems in faults.items():
            self.faults.add(name, problems)
            self.tenants.pop(name, None)
            self.skipped.setdefault(name, [])
        if not self.tenants:
            refuse_if(self.faults.problems)
        run.reporter.fail(*faults.problems)

    def refuse_if_only_refused(self, run: Run) -> None:
        """For a run that changed nothing: if those faults are all that went wrong, it counts as refused."""
        if set(run.reporter.errors) <= set(self.faults.problems):
            refuse_if(self.faults.problems)

    @property
    def running(self) -> dict[str, Decision]:
        """Without stopped tenants: they stay as they are until they are started."""
        seen = self.observation
        return {
            name: decision
            for name, decision in self.tenants.items()
            if self.refill
            or not (
                seen.state(name) == "stopped"
                or seen.in_maintenance(name).issuperset(decision.instance.layout.nodes)
            )
        }


def decide(
    run: Run,
    observation: Observation,
    globs: Collection[str],
    *,
    frozen: bool = False,
    refill: bool = False,
    rotation: Rotation | None = None,
    upgrade: bool = False,
    changes_edge: bool = False,
    reshaped: Mapping[str, Layout] | None = None,
) -> Decisions:
    names = [name for name in run.project.spec.tenants if is_selected(name, globs)]
    decisions = Decisions(observation, Pins(run.project, observation, upgrade), globs, frozen, refill=refill)
    _decide_edge(run, decisions, names, changes_edge)
    run.project.vault.open_ahead(names)
    faults = run.project.unread(globs)
    mistakes: list[Problem] = []  # in the spec, so they stop every tenant
    for name in names:
        with faults.of(name):
            refuse_if([*run.project.spec.bad_files.get(name, ()), *host_refusals(run, name, observation)])
            if not run.project.vault.has(name):
                stored_secrets(run.project, name, observation)
    for name in [name for name in names if name not in faults]:
        faults.add(name, identity_faults(name, observation) + old_unit_faults(name, observation))
        held = (reshaped or {}).get(name) or held_layout(name, run.project.lock, observation)
        with faults.of(name):
            held = held and _after_drains(run, name, held, observation)
        decisions.held[name] = held
        if placed := held or run.project.lock.get(name):
            faults.add(name, swapped_machines(name, placed, run.project.deployed, observation))
        if missing := unreachable_hosts(run, name, observation, following_spec=True):
            decisions.skipped[name] = missing
            if held:
                tenant = run.project.spec.tenants[name]
                # An illegal edit is illegal whoever answers.
                with faults.of(name) if tenant.file else collecting(mistakes):
                    kept_pools(tenant, run.connections.inventory, held)
    sound = {n: decisions.held[n] for n in names if n not in decisions.skipped and n not in faults}
    layouts: dict[str, Layout] = {}
    with collecting(mistakes):
        layouts = lay_out_fleet(
            run.project.spec, run.connections.inventory, run.project.lock, sound, observation, faults
        )
    for name, layout in layouts.items():
        with faults.of(name):
            decisions.tenants[name] = _decide_one(run, name, layout, decisions, rotation)
    refuse_if(faults.problems + mistakes if mistakes else [])
    decisions.set_aside(run, faults)
    run.reporter.fail(*unreachable_problems(observation, decisions.skipped))
    return decisions


def _decide_edge(run: Run, decisions: Decisions, names: Collection[str], changing: bool) -> None:
    """A fault of the edge stops no command for chosen tenants that have nothing to do with it."""
    seen = decisions.observation
    decisions.silent_edges = silent_edges(run, seen)
    try:
        decisions.edge, decisions.changes_edge = decide_edge(run, seen, decisions.pins, changing), changing
    except Refusal as refusal:
        if not decisions.globs or any(is_public(run, name) or seen.routes(name) for name in names):
            raise
        run.reporter.warn(f"The edge is left as it is: {refusal.problems[0]}.")


def _after_drains(run: Run, name: str, held: Layout, observation: Observation) -> Layout:
    """Only the servers can say that a pool is drained, so they are asked when one has left the spec."""
    tenant = run.project.spec.tenants[name]
    kept = [pool for pool in held.pools if any(pool.name == wanted.name for wanted in tenant.pools)]
    if len(kept) in (0, len(held.pools)):
        return held
    probe = deployed_probe(run, name, held, observation)
    witnesses, fault = drain_witnesses(name, observation), "none runs with its pools as they were deployed"
    for key in (key for key in probe.nodes if key[0] in witnesses):
        try:
            moves = probe.admin.drains(probe.clients[key])
            unproved = probe.path_keys.unproved(probe.clients[key]) if probe.admin.path_keys else {}
        except ProbeError as error:
            fault = str(error)
            continue
        if len(moves) == len(held.pools):
            pairs = zip(held.pools, moves, strict=True)
            drained = [pool.name for pool, move in pairs if move.state == "complete"]
            after = without_drained(held, tenant, drained)
            leaving = [pool.name for pool in held.pools if pool not in after.pools]
            refuse_if(_unproved(tenant, pool) for pool in leaving if move_name(pool) in unproved)
            return after
    problem = f"a pool has left the spec, and the servers cannot say that it is drained: {fault}"
    fix = "put it back until the tenant runs and is deployed"
    raise Refusal.at(tenant.where("pools"), problem, fix, "unsafe")


def _unproved(tenant: Tenant, pool: str) -> Problem:
    problem = f"pool {pool} has left the spec, but the result of its drain has not been checked"
    fix = f"run `s3fleet drain {tenant.name} {pool}` again, from the folder where it was begun"
    return Problem(tenant.where("pools"), problem, fix, "unsafe")


def _decide_one(
    run: Run, name: str, layout: Layout, decisions: Decisions, rotation: Rotation | None
) -> Decision:
    tenant, observation = run.project.spec.tenants[name], decisions.observation
    held = decisions.held[name]
    if decisions.edge and tenant.publish:
        decisions.edge.edge.publishing(tenant)  # which refuses a name that the certificate lacks
    layout = replace(layout, origin=held.origin if held else None)
    refuse_if(cpu_faults(tenant, layout, observation) + reuse_faults(tenant, layout))
    stored = stored_secrets(run.project, name, observation)
    if stored and stored.inherited and not layout.origin:
        problem = f"it was adopted, and {lock_path(run.project.spec).name} has lost what was found then"
        fix = f"restore that file, or remove {name} from the spec and run `s3fleet adopt` again"
        raise Refusal.at(name, problem, fix, "adoption")
    secrets = wanted_secrets(run, tenant, stored, rotation, observation, decisions.frozen)
    tenant = inheriting(tenant, secrets)
    layout = replace(layout, id=secrets.id, builds=decisions.pins.builds(tenant, layout))
    layout = with_key(tenant, layout, secrets)
    builds = {node: layout.builds[observation.hosts[node].cpu] for node in layout.nodes}
    cpus = {host: observation.hosts[host].cpu for host in hosts_with_fronts(tenant, layout, builds)}
    if cpus:
        caddy_builds = decisions.pins.caddy_builds(name, cpus)
        layout = replace(layout, caddy=run.project.spec.caddy, caddy_builds=caddy_builds)
    layout = _with_rclone(run, tenant, layout, decisions)
    instance = Instance(
        tenant,
        layout,
        run.project.paths(name),
        secrets,
        addresses=peer_addresses(layout, run.connections.inventory),
        builds=builds,
        fronts={host: layout.caddy_builds[cpu] for host, cpu in cpus.items()},
        lazy_mounts=lazy_mounts(tenant, layout, observation),
    )
    refuse_if(release_faults(instance, observation))
    if store := run.project.spec.store_of(name):
        refuse_if(store_faults(instance, store, run.project.lock, run.connections.inventory, observation))
    return Decision(instance, stored, *choose_tls(run, tenant, layout, secrets, observation))


def _with_rclone(run: Run, tenant: Tenant, layout: Layout, decisions: Decisions) -> Layout:
    """A tenant that stops its backups keeps the pin, for restoring those that it has."""
    if not tenant.backup:
        before = run.project.lock.get(tenant.name) or decisions.held[tenant.name] or layout
        return replace(layout, rclone=before.rclone, rclone_builds=before.rclone_builds)
    on_hosts = runs_on_hosts(layout, run.connections.inventory)
    cpu = decisions.observation.hosts[layout.nodes[0]].cpu if on_hosts else platform.machine()
    builds = decisions.pins.rclone_builds(tenant.name, [cpu])
    return replace(layout, rclone=run.project.spec.rclone, rclone_builds=builds)
