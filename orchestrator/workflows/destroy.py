"""`destroy`: removes a tenant's services. Its data, ports and secrets stay unless purged."""

from orchestrator.model.errors import Problem, Refusal
from orchestrator.planning.lifecycle import plan_destroy
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.operate import carry_out
from orchestrator.workflows.proposing import Proposal
from orchestrator.workflows.survey import layout_of, survey_one


def destroy(fleet: Fleet, name: str, purge: bool) -> None:
    observation = survey_one(fleet, name)
    if observation is None:
        return
    layout = layout_of(fleet, name, observation)
    if layout is None:
        if purge and fleet.store.has(name):
            problem = (
                "neither the lock file nor any host that answered knows of it, so only its secrets remain"
            )
            raise Refusal(Problem(name, problem, f"if it is gone for good, delete {fleet.store.path(name)}"))
        fleet.outcome.tenant(name)["result"] = "unchanged"
        return
    plan = plan_destroy(name, layout, observation, purge)
    if carry_out(fleet, observation, Proposal(plan), typed=name if purge else None) and purge:
        # In this order, a kill in between leaves a lock entry, from which a rerun finishes.
        fleet.store.delete(name)
        fleet.save_lock({other: kept for other, kept in fleet.lock.items() if other != name})
    if missing := observation.missing(layout.former_hosts):
        fleet.reporter.warn(f"{', '.join(missing)} did not answer, and may still hold files of {name}.")
    if name in fleet.spec.tenants and not fleet.outcome.errors:
        sequel = "creates it anew, empty" if purge else "starts it again"
        fleet.reporter.notice(f"{name} is still in the spec, so the next deploy {sequel}.")
