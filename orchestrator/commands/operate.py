"""`start`, `stop`, `restart` and `rollback`: they act on what is deployed, not on the spec."""

from dataclasses import replace

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.observe import survey_one
from orchestrator.phases.plan import Proposal, propose_goal, propose_unproved
from orchestrator.phases.save import save_rollback
from orchestrator.phases.secrets import required_secrets
from orchestrator.phases.taking_down import warn_of_survivors
from orchestrator.planning import goals
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.converge.units import observed_units
from orchestrator.planning.goals import Goal
from orchestrator.planning.kubernetes.images import deployed_holes
from orchestrator.planning.lifecycle import plan_stop, require_state
from orchestrator.run import Fleet


def _pursue(fleet: Fleet, goal: Goal, observation: Observation) -> None:
    carry_out(fleet, observation, propose_goal(fleet, goal, observation))


def stop(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active", "stopped", in_maintenance_too=True)
        plan = plan_stop(name, observation)
        warn_of_survivors(fleet, name, plan.record.layout, observation)
        carry_out(fleet, observation, Proposal(plan))


def start(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active", "stopped")
        exposes = observation.state(name) == "stopped" and name not in fleet.accepting_holes
        if exposes and (why := deployed_holes(name, observation)):
            fix = "set `accept_known_holes: true` to start it, until you have deployed a Silo image"
            raise Refusal(Problem(name, why, fix, "unsafe"))
        if exposes and lacks_front(name, observation):
            problem = (
                "an earlier release of s3fleet deployed it, so it would take writes without the secret key"
            )
            raise Refusal(
                Problem(name, problem, f"run `s3fleet heal {name}`, which starts it with a front", "unsafe")
            )
        goal = goals.as_deployed(name, observation)
        try:
            required_secrets(fleet, name, observation)
        except Refusal as refusal:
            if observation.state(name) != "stopped":
                raise
            carry_out(fleet, observation, propose_unproved(goal, observation))
            problem = "without its secrets, nothing proves that it serves"
            fleet.outcome.fail(
                *refusal.problems, Problem(name, problem, "try it with a client's keys", "unproved")
            )
        else:
            _pursue(fleet, goal, observation)


def restart(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active")
        goal = goals.as_deployed(name, observation)
        nodes = goal.record.layout.nodes
        idle = deployed_probe(fleet, name, goal.record.layout, observation).idle_nodes()
        units = observed_units(name, observation, idle)
        down = [node for node in nodes if not units[node, SERVER].serving]
        if 0 < len(down) < len(nodes):
            problem = f"a rolling restart needs every node, and {', '.join(down)} is down"
            raise Refusal(
                Problem(name, problem, f"bring it back first, with `s3fleet start {name}`", "unsafe")
            )
        _pursue(fleet, replace(goal, restart=dict.fromkeys(nodes, "as asked")), observation)


def rollback(fleet: Fleet, name: str) -> None:
    if observation := survey_one(fleet, name):
        require_state(name, observation, "active")
        goal = goals.going_back(name, observation)
        _pursue(fleet, goal, observation)
        if not fleet.outcome.errors:
            save_rollback(fleet, goal)
            fleet.reporter.warn(
                "The spec is unchanged: revert it too, or the next deploy makes the change again."
            )
