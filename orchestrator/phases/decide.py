"""Makes every decision about the chosen tenants, in memory: layout, binary, secrets and certificate."""

from collections.abc import Mapping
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
from orchestrator.phases.endpoints import peer_addresses
from orchestrator.phases.observe import host_refusals, report_unreachable, unreachable_hosts
from orchestrator.phases.secrets import Rotation, stored_secrets, wanted_secrets
from orchestrator.planning.checks.machines import swapped_machines
from orchestrator.planning.checks.tenants import cpu_faults, identity_faults, old_unit_faults, release_faults
from orchestrator.planning.durability import lazy_mounts
from orchestrator.planning.layout.lay_out import held_layout, lay_out
from orchestrator.planning.layout.pools import kept_pools
from orchestrator.planning.layout.reshaping import drain_witnesses, reuse_faults, without_drained
from orchestrator.planning.render import hosts_with_fronts
from orchestrator.planning.takeover import inheriting
from orchestrator.run import Fleet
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
    tenants: dict[str, Decision] = field(default_factory=dict)
    held: dict[str, Layout | None] = field(default_factory=dict)  # what the data depends on
    refill: bool = False  # whether empty drives may be healed onto
    skipped: dict[str, list[str]] = field(default_factory=dict)  # tenant -> its unreachable hosts, if any
    faults: Faults = field(default_factory=Faults)  # of tenants that are skipped for them

    def set_aside(self, fleet: Fleet, faults: Faults) -> None:
        """Nothing is saved or done for these tenants. The run is refused only if that leaves none."""
        for name, problems in faults.items():
            self.faults.add(name, problems)
            self.tenants.pop(name, None)
            self.skipped.setdefault(name, [])
        if not self.tenants:
            refuse_if(self.faults.problems)
        fleet.outcome.fail(*faults.problems)


def decide(
    fleet: Fleet,
    names: list[str],
    observation: Observation,
    rotation: Rotation | None = None,
    upgrade: bool = False,
    reshaped: Mapping[str, Layout] | None = None,
) -> Decisions:
    decisions = Decisions(observation, Pins(fleet, observation, upgrade))
    faults = Faults()
    mistakes: list[Problem] = []  # in the spec, so they stop every tenant
    for name in names:
        with faults.of(name):
            refuse_if([*fleet.spec.bad_files.get(name, ()), *host_refusals(fleet, name, observation)])
            if not fleet.store.has(name):
                stored_secrets(fleet, name, observation)
    for name in [name for name in names if name not in faults]:
        faults.add(name, identity_faults(name, observation) + old_unit_faults(name, observation))
        held = (reshaped or {}).get(name) or held_layout(name, fleet.lock, observation)
        with faults.of(name):
            held = held and _after_drains(fleet, name, held, observation)
        decisions.held[name] = held
        if placed := held or fleet.lock.get(name):
            faults.add(name, swapped_machines(name, placed, fleet.deployed, observation))
        if missing := unreachable_hosts(fleet, name, observation, following_spec=True):
            decisions.skipped[name] = missing
            if held:
                with collecting(mistakes):  # an illegal edit is illegal whoever answers
                    kept_pools(fleet.spec.tenants[name], fleet.inventory, held)
    sound = [name for name in names if name not in decisions.skipped and name not in faults]
    layouts: dict[str, Layout] = {}
    with collecting(mistakes):
        holding = {name: held for name, held in decisions.held.items() if held}
        layouts = lay_out(fleet.spec, sound, fleet.inventory, fleet.lock, observation, holding, faults)
    for name, layout in layouts.items():
        with faults.of(name):
            decisions.tenants[name] = _decide_one(fleet, name, layout, decisions, rotation)
    refuse_if(faults.problems + mistakes if mistakes else [])
    decisions.set_aside(fleet, faults)
    report_unreachable(fleet, observation, decisions.skipped)
    return decisions


def _after_drains(fleet: Fleet, name: str, held: Layout, observation: Observation) -> Layout:
    """Only the servers can say that a pool is drained, so they are asked when one has left the spec."""
    tenant = fleet.spec.tenants[name]
    kept = [pool for pool in held.pools if any(pool.name == wanted.name for wanted in tenant.pools)]
    if len(kept) in (0, len(held.pools)):
        return held
    probe = deployed_probe(fleet, name, held, observation)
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
            refuse_if([_unproved(tenant, pool) for pool in leaving if move_name(pool) in unproved])
            return after
    problem = f"a pool has left the spec, and the servers cannot say that it is drained: {fault}"
    fix = "put it back until the tenant runs and is deployed"
    raise Refusal(Problem(tenant.where("pools"), problem, fix, "unsafe"))


def _unproved(tenant: Tenant, pool: str) -> Problem:
    problem = f"pool {pool} has left the spec, but the result of its drain has not been checked"
    fix = f"run `s3fleet drain {tenant.name} {pool}` again, from the folder where it was begun"
    return Problem(tenant.where("pools"), problem, fix, "unsafe")


def _decide_one(
    fleet: Fleet, name: str, layout: Layout, decisions: Decisions, rotation: Rotation | None
) -> Decision:
    tenant, observation = fleet.spec.tenants[name], decisions.observation
    held = decisions.held[name]
    layout = replace(layout, origin=held.origin if held else None)
    refuse_if(cpu_faults(tenant, layout, observation) + reuse_faults(tenant, layout))
    stored = stored_secrets(fleet, name, observation)
    if stored and stored.inherited and not layout.origin:
        problem = f"it was adopted, and {lock_path(fleet.spec).name} has lost what was found then"
        fix = f"restore that file, or remove {name} from the spec and run `s3fleet adopt` again"
        raise Refusal(Problem(name, problem, fix, "adoption"))
    secrets = wanted_secrets(fleet, tenant, stored, rotation, observation)
    tenant = inheriting(tenant, secrets)
    layout = replace(layout, id=secrets.id, builds=decisions.pins.builds(tenant, layout))
    builds = {node: layout.builds[observation.hosts[node].cpu] for node in layout.nodes}
    cpus = {host: observation.hosts[host].cpu for host in hosts_with_fronts(tenant, layout, builds)}
    if cpus:
        caddy_builds = decisions.pins.caddy_builds(tenant, cpus)
        layout = replace(layout, caddy=fleet.spec.caddy, caddy_builds=caddy_builds)
    if layout.cluster:
        identity = observation.hosts[layout.nodes[0]].cluster
        layout = replace(layout, cluster=replace(layout.cluster, identity=identity))
    instance = Instance(
        tenant,
        layout,
        fleet.paths(name),
        secrets,
        addresses=peer_addresses(layout, fleet.inventory),
        builds=builds,
        fronts={host: layout.caddy_builds[cpu] for host, cpu in cpus.items()},
        lazy_mounts=lazy_mounts(tenant, layout, observation),
    )
    refuse_if(release_faults(instance, observation))
    return Decision(instance, stored, *choose_tls(fleet, tenant, layout, secrets, observation))
