"""Writes decisions to the lock file and the vault, or with --frozen, refuses any that would need it."""

from collections.abc import Mapping
from dataclasses import replace

from orchestrator.model.deployed import Deployed
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record
from orchestrator.model.secrets import TenantSecrets
from orchestrator.phases.decide import Decision, Decisions
from orchestrator.planning.checks.machines import machines_of
from orchestrator.planning.generations import in_service, region_of
from orchestrator.planning.goals import Goal
from orchestrator.planning.trust import joined_trust, trust_digest
from orchestrator.run import Fleet
from orchestrator.state.lock_file import lock_path


def check_frozen(fleet: Fleet, decisions: Decisions) -> None:
    def decided(layout: Layout) -> Layout:
        return replace(layout, deployment_id=None, buckets=(), former_hosts=(), retired_pools=(), origin=None)

    fix = "run `s3fleet lock` where you can commit, and commit what it writes"
    problems = []
    for name, decision in decisions.tenants.items():
        locked = fleet.lock.get(name)
        if locked is None or decided(locked) != decided(decision.instance.layout):
            problem = f"--frozen, and its entry for {name} is {'out of date' if locked else 'missing'}"
            problems.append(Problem(lock_path(fleet.spec).name, problem, fix, "frozen"))
        if decision.stored != decision.instance.secrets:
            problems.append(
                Problem(fleet.store.folder.name, f"--frozen, and {name} needs new secrets", fix, "frozen")
            )
    refuse_if(problems)


def unsaved_secrets(decisions: Decisions) -> dict[str, TenantSecrets]:
    wanted = {name: decision.instance.secrets for name, decision in decisions.tenants.items()}
    return {name: secrets for name, secrets in wanted.items() if secrets != decisions.tenants[name].stored}


def save(fleet: Fleet, decisions: Decisions) -> bool:
    """Secrets first: a lock entry without them could never be deployed. Says whether anything changed."""
    if fleet.options.frozen:
        return False
    unsaved = unsaved_secrets(decisions)
    for name, secrets in unsaved.items():
        fleet.store.save(name, secrets)
    observation = decisions.observation
    rebuilt = {name: newest.layout for name in observation.tenants if (newest := observation.newest(name))}
    decided = {name: decision.instance.layout for name, decision in decisions.tenants.items()}
    deployed = {name: _as_found(fleet, each, observation) for name, each in decisions.tenants.items()}
    return fleet.save_lock({**rebuilt, **fleet.lock, **decided}, deployed) or bool(unsaved)


def _as_found(fleet: Fleet, decision: Decision, observation: Observation) -> Deployed:
    def for_clients(layout: Layout) -> object:
        return layout.ports, layout.nodes, layout.gateways, layout.cluster and layout.cluster.public_url

    name, layout = decision.instance.tenant.name, decision.instance.layout
    machines = machines_of(name, layout, fleet.deployed, observation)
    wanted = Deployed(decision.instance.tenant.region, trust_digest(decision.tls.trust), machines)
    newest, region = observation.newest(name), region_of(in_service(name, observation))
    if newest is None or region is None:
        return wanted
    trust = trust_digest(joined_trust(*(found.trust for found in observation.members(name).values())))
    found = replace(wanted, region=region, trust=trust)
    same = found == wanted and for_clients(newest.layout) == for_clients(layout)
    return found if same else replace(found, outgoing=newest.layout)


def save_success(fleet: Fleet, decisions: Decisions, done: Mapping[str, Record]) -> None:
    """The lock now says that these tenants have data, so that an emptied host is never taken for new."""
    deployed = {}
    for name, record in done.items():
        decision, layout, seen = decisions.tenants[name], record.layout, decisions.observation
        machines = machines_of(name, layout, fleet.deployed, seen)
        if not layout.cluster:
            machines |= {host: seen.hosts[host].identity for host in layout.hosts if host in seen.hosts}
        deployed[name] = Deployed(decision.instance.tenant.region, trust_digest(decision.tls.trust), machines)
    if not fleet.options.frozen:
        fleet.save_lock({**fleet.lock, **{name: record.layout for name, record in done.items()}}, deployed)


def save_rollback(fleet: Fleet, goal: Goal) -> None:
    """Of all that clients need, only the region can go back."""
    recorded, region = fleet.deployed.get(goal.name), region_of(goal.generations.values())
    if recorded and region and fleet.save_lock(fleet.lock, {goal.name: replace(recorded, region=region)}):
        fleet.reporter.notice(f"Wrote {lock_path(fleet.spec).name}; commit it.")
