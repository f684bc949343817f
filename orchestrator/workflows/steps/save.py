"""Writes decisions to the lock file and the vault, or with --frozen, refuses any that would need it."""

from dataclasses import replace

from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.secrets import TenantSecrets
from orchestrator.state.lock_file import lock_path
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.decide import Decisions


def check_frozen(fleet: Fleet, decisions: Decisions) -> None:
    def decided(layout: Layout) -> Layout:
        return replace(layout, deployment_id=None, former_hosts=(), retired_pools=(), origin=None)

    fix = "run `s3fleet lock` where you can commit, and commit what it writes"
    problems = []
    for name, decision in decisions.tenants.items():
        locked = fleet.lock.get(name)
        if locked is None or decided(locked) != decided(decision.instance.layout):
            problem = f"--frozen, and its entry for {name} is {'out of date' if locked else 'missing'}"
            problems.append(Problem(lock_path(fleet.spec).name, problem, fix))
        if decision.stored != decision.instance.secrets:
            problems.append(Problem(fleet.store.folder.name, f"--frozen, and {name} needs new secrets", fix))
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
    return fleet.save_lock({**rebuilt, **fleet.lock, **decided}) or bool(unsaved)
