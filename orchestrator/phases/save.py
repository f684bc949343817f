"""Writes decisions to the lock file and the vault, or with --frozen, refuses any that would need it."""

import time
from collections.abc import Mapping
from dataclasses import replace

from orchestrator.model.edge import Published
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.layout import Deployed, Layout, LockedEdge
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.model.plan import Record
from orchestrator.model.secrets import TenantSecrets, joined_trust, trust_digest
from orchestrator.phases.certificates import client_trust, write_ca_bundle
from orchestrator.phases.decide import Decision, Decisions
from orchestrator.phases.secrets import finish_rotation
from orchestrator.planning.checks.machines import machines_of
from orchestrator.planning.generations import in_service, region_of
from orchestrator.planning.goals import Goal
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.state.lock_file import lock_path


def check_savable(project: Project, decisions: Decisions) -> None:
    if decisions.frozen:
        refuse_if(unsaved_decisions(project, decisions))
    if _unsaved_secrets(project, decisions):
        project.vault.check_can_save()


def unsaved_decisions(project: Project, decisions: Decisions) -> list[Problem]:
    """What the lock file and the vault lack, as --frozen refuses it."""

    def decided(layout: Layout) -> Layout:
        return replace(layout, deployment_id=None, buckets=(), former_hosts=(), retired_pools=(), origin=None)

    fix = "run `s3fleet lock` where you can commit, and commit what it writes"
    problems = []
    for name, decision in decisions.tenants.items():
        locked = project.lock.get(name)
        if locked is None or decided(locked) != decided(decision.instance.layout):
            problem = f"--frozen, and its entry for {name} is {'out of date' if locked else 'missing'}"
            problems.append(Problem(lock_path(project.spec).name, problem, fix, "frozen"))
        if decision.stored != decision.instance.secrets:
            problem = f"--frozen, and {name} needs new secrets"
            problems.append(Problem(project.vault.folder.name, problem, fix, "frozen"))
    if (edge := decisions.edge) and edge.layout:
        kept = project.locked_edge
        if not (kept and decided(kept.layout) == edge.layout and project.vault.has(EDGE)):
            problem = "--frozen, and its entry for the edge is missing or out of date"
            problems.append(Problem(lock_path(project.spec).name, problem, fix, "frozen"))
    return problems


def _unsaved_secrets(project: Project, decisions: Decisions) -> dict[str, TenantSecrets]:
    wanted = {name: decision.instance.secrets for name, decision in decisions.tenants.items()}
    unsaved = {name: secrets for name, secrets in wanted.items() if secrets != decisions.tenants[name].stored}
    return unsaved | (
        {EDGE: decisions.edge.secrets} if decisions.edge and not project.vault.has(EDGE) else {}
    )


def save(project: Project, decisions: Decisions) -> bool:
    """Secrets first: a lock entry without them could never be deployed. Says whether anything changed."""
    if decisions.frozen:
        return False
    unsaved = _unsaved_secrets(project, decisions)
    for name, secrets in unsaved.items():
        project.vault.save(name, secrets)
    observation = decisions.observation
    rebuilt = {name: newest.layout for name in observation.tenants if (newest := observation.newest(name))}
    decided = {name: decision.instance.layout for name, decision in decisions.tenants.items()}
    deployed = {}
    for name, each in decisions.tenants.items():
        served = (route.public for route in observation.routes(name).values() if route.public)
        public = next(served, None) if observation.newest(name) else _wanted_public(decisions, name)
        deployed[name] = _completed(_as_found(project, each, observation), project, decisions, name, public)
    wrote = project.save_lock({**rebuilt, **project.lock, **decided}, deployed)
    return _save_edge(project, decisions) or wrote or bool(unsaved)


def _wanted_public(decisions: Decisions, name: str) -> Published | None:
    tenant, edge = decisions.tenants[name].instance.tenant, decisions.edge
    return edge.edge.publishing(tenant) if edge and tenant.publish else None


def _completed(
    record: Deployed, project: Project, decisions: Decisions, name: str, public: Published | None
) -> Deployed:
    """A host of the edge that does not answer may still serve what was recorded."""
    before = project.deployed.get(name) or record
    on_hosts = (found.since for found in decisions.observation.members(name).values())
    record = replace(record, since=before.since or min(filter(None, on_hosts), default=None))
    if public:
        return replace(record, public_url=public.url, public_trust=trust_digest(public.trust or ""))
    if decisions.silent_edges:
        return replace(record, public_url=before.public_url, public_trust=before.public_trust)
    return record


def _save_edge(project: Project, decisions: Decisions) -> bool:
    """With every host that may run it, so that it is found again whatever the spec then says."""
    locked, newest = project.locked_edge, decisions.observation.newest(EDGE)
    wanted = decisions.edge.layout if decisions.edge else None
    earlier = locked.layout if locked else newest.layout if newest else None
    layout = wanted or (earlier and replace(earlier, gateways=()))
    if not (decisions.changes_edge and layout):
        return False
    former = {
        *(earlier.hosts + earlier.former_hosts if earlier else ()),
        *decisions.observation.installed(EDGE),
    }
    layout = replace(layout, former_hosts=tuple(sorted(former - set(layout.hosts))))
    return project.save_edge(replace(locked or LockedEdge(layout), layout=layout))


def save_edge_hosts(run: Run, decisions: Decisions) -> None:
    """Once it runs on its hosts, and is gone from the former ones, or they have left the inventory."""
    if (locked := run.project.locked_edge) and decisions.changes_edge and not decisions.frozen:
        now, reached = int(run.now.timestamp()), decisions.edge.reached if decisions.edge else ()
        silent = tuple(host for host in locked.layout.former_hosts if host in decisions.silent_edges)
        left = {**locked.left, **{host: now for host in locked.layout.former_hosts if host not in silent}}
        joined = {**dict.fromkeys(reached, int(time.time())), **locked.joined}
        left = {host: end for host, end in left.items() if host not in reached}
        run.project.save_edge(LockedEdge(replace(locked.layout, former_hosts=silent), joined, left))


def announce_new_authorities(run: Run, decisions: Decisions) -> None:
    """Clients need a new CA in their bundle before it is used."""
    for name, decision in decisions.tenants.items():
        if decision.instance.secrets.retired_authorities:
            write_ca_bundle(run.project, name, client_trust(run, name, decision.instance.secrets))


def _as_found(project: Project, decision: Decision, observation: Observation) -> Deployed:
    def for_clients(layout: Layout) -> object:
        return layout.ports, layout.nodes, layout.gateways, layout.cluster and layout.cluster.public_url

    name, layout = decision.instance.tenant.name, decision.instance.layout
    machines = machines_of(name, layout, project.deployed, observation)
    wanted = Deployed(decision.instance.tenant.region, trust_digest(decision.tls.trust), machines)
    newest, region = observation.newest(name), region_of(in_service(name, observation))
    if newest is None or region is None:
        return wanted
    trust = trust_digest(joined_trust(*(found.trust for found in observation.members(name).values())))
    found = replace(wanted, region=region, trust=trust)
    same = found == wanted and for_clients(newest.layout) == for_clients(layout)
    return found if same else replace(found, outgoing=newest.layout)


def save_success(project: Project, decisions: Decisions, done: Mapping[str, Record]) -> None:
    """The lock now says that these tenants have data, so that an emptied host is never taken for new."""
    deployed = {}
    for name, record in done.items():
        decision, layout, seen = decisions.tenants[name], record.layout, decisions.observation
        machines = machines_of(name, layout, project.deployed, seen)
        if layout.platform.machines:
            machines |= {host: seen.hosts[host].identity for host in layout.hosts if host in seen.hosts}
        served = Deployed(decision.instance.tenant.region, trust_digest(decision.tls.trust), machines)
        public = _wanted_public(decisions, name) if decisions.edge and decisions.edge.reached else None
        served = _completed(served, project, decisions, name, public)
        deployed[name] = replace(served, since=served.since or record.since)
    if not decisions.frozen:
        layouts = {name: record.layout for name, record in done.items()}
        project.save_lock(project.lock | layouts, deployed)
    for name in done:
        decision = decisions.tenants[name]
        secrets = decision.instance.secrets
        finished = secrets if decisions.frozen else finish_rotation(project, name, secrets)
        if secrets.rotating or decision.renewal:
            write_ca_bundle(project, name, joined_trust(decision.tls.trust, finished.retired_authorities))


def save_rollback(run: Run, goal: Goal) -> None:
    """Of all that clients need, only the region can go back."""
    recorded, region = run.project.deployed.get(goal.name), region_of(goal.generations.values())
    if not (recorded and region):
        return
    if run.project.save_lock(run.project.lock, {goal.name: replace(recorded, region=region)}):
        run.reporter.notice(f"Wrote {lock_path(run.project.spec).name}; commit it.")
