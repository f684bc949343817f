"""`start`, `stop`, `restart` and `rollback`: they act on what is deployed, not on the spec."""

from dataclasses import replace

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.planning import goals
from orchestrator.planning.drive_checks import drive_faults
from orchestrator.planning.goal import Goal
from orchestrator.planning.lifecycle import plan_stop, require_state
from orchestrator.planning.units import observed_units
from orchestrator.workflows.applying import apply, get_consent, report_plan
from orchestrator.workflows.certificates import choose_tls, has_expired_certificate
from orchestrator.workflows.endpoints import urls
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.keeping_secrets import required_secrets
from orchestrator.workflows.proposing import Proposal, plan_goal, roll_faults
from orchestrator.workflows.reaching import probe_for
from orchestrator.workflows.survey import survey_one


def carry_out(fleet: Fleet, observation: Observation, proposal: Proposal, typed: str | None = None) -> bool:
    plan = proposal.plan
    report_plan(fleet, plan)
    fleet.reporter.show_plan(fleet.outcome.tenants)
    if not plan.changes:
        if proposal.probe:
            proposal.probe.verify_unchanged(None, observation.youngest(plan.name))
        fleet.outcome.tenant(plan.name)["result"] = "unchanged"
        return True
    get_consent(fleet, [plan], typed)
    return plan.name in apply(fleet, observation, {plan.name: proposal})


def propose_goal(fleet: Fleet, goal: Goal, observation: Observation) -> Proposal:
    name, layout = goal.name, goal.record.layout
    secrets = required_secrets(fleet, name, observation)
    refuse_if(drive_faults(name, True, layout, layout, observation, bool(goal.refill), goal.absent))
    tenant = fleet.spec.tenants.get(name)
    if tenant and has_expired_certificate(fleet, name, observation):
        tls, renewal = choose_tls(fleet, tenant, layout, secrets, observation)
        goal = replace(goal, tls=tls, renewal=renewal)
    probe = probe_for(fleet, name, layout, secrets, observation).without(goal.absent)
    plan = plan_goal(goal, observation, probe)
    if plan.uploads:
        problem = f"its binary is missing or was altered on {', '.join(plan.uploads)}"
        raise Refusal(Problem(name, problem, goals.how_to_mend(name, observation)))
    refuse_if(roll_faults(plan, probe))
    fleet.outcome.tenant(name).update(urls(layout, fleet.inventory))
    return Proposal(plan, probe)


def _pursue(fleet: Fleet, goal: Goal, observation: Observation) -> None:
    carry_out(fleet, observation, propose_goal(fleet, goal, observation))


def stop(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active", "stopped", resting_too=True)
        carry_out(fleet, observation, Proposal(plan_stop(name, observation)))


def start(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active", "stopped")
        _pursue(fleet, goals.as_deployed(name, observation), observation)


def restart(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active")
        goal = goals.as_deployed(name, observation)
        nodes = goal.record.layout.nodes
        secrets = required_secrets(fleet, name, observation)
        idle = probe_for(fleet, name, goal.record.layout, secrets, observation).idle_nodes()
        units = observed_units(name, observation, idle)
        down = [node for node in nodes if not units[node, SERVER].serving]
        if 0 < len(down) < len(nodes):
            problem = f"a rolling restart needs every node, and {', '.join(down)} is down"
            raise Refusal(Problem(name, problem, f"bring it back first, with `s3fleet start {name}`"))
        _pursue(fleet, replace(goal, restart=dict.fromkeys(nodes, "as asked")), observation)


def rollback(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active")
        _pursue(fleet, goals.going_back(name, observation), observation)
        if not fleet.outcome.errors:
            fleet.reporter.warn(
                "The spec is unchanged: revert it too, or the next deploy makes the change again."
            )
