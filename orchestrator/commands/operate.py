"""`start`, `stop`, `restart` and `rollback`: they act on what is deployed, not on the spec."""

from dataclasses import dataclass, replace
from typing import Literal

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.model.results import ChangeResult
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.edge import is_public, silent_edges
from orchestrator.phases.observe import observe_one
from orchestrator.phases.plan import as_plans, plan_goal, plan_unproved
from orchestrator.phases.preflight import warn_of_survivors
from orchestrator.phases.save import save_rollback
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning import goals
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.converge.units import observed_units
from orchestrator.planning.goals import Goal
from orchestrator.planning.lifecycle import plan_stop, require_state
from orchestrator.platforms.kubernetes.planning.images import deployed_holes
from orchestrator.rollout.steps import Job
from orchestrator.run import ChangeRequest, Run


@dataclass(frozen=True)
class Operate(ChangeRequest):
    verb: Literal["start", "stop", "restart", "rollback"]
    tenant: str

    @property
    def words(self) -> list[str]:
        return [self.verb]


def _pursue(run: Run, request: Operate, goal: Goal, seen: Observation) -> ChangeResult:
    return carry_out(run, request, as_plans(seen, plan_goal(run, goal, seen)))


def stop(run: Run, request: Operate) -> ChangeResult:
    seen = observe_one(run, name := request.tenant)
    require_state(name, seen, "active", "stopped", in_maintenance_too=True)
    plan = plan_stop(name, seen)
    warn_of_survivors(run.reporter, name, plan.record.layout, seen)
    return carry_out(run, request, as_plans(seen, Job(plan)))


def start(run: Run, request: Operate) -> ChangeResult:
    seen = observe_one(run, name := request.tenant)
    require_state(name, seen, "active", "stopped")
    exposes = seen.state(name) == "stopped" and name not in run.project.accepting_holes
    if exposes and (why := deployed_holes(name, seen)):
        fix = "set `accept_known_holes: true` to start it, until you have deployed a Silo image"
        raise Refusal.at(name, why, fix, "unsafe")
    if exposes and lacks_front(name, seen):
        problem = "an earlier release of s3fleet deployed it, so it would take writes without the secret key"
        raise Refusal.at(name, problem, f"run `s3fleet heal {name}`, which starts it with a front", "unsafe")
    goal = goals.as_deployed(name, seen)
    try:
        required_secrets(run.project, name, seen)
    except Refusal as refusal:
        if seen.state(name) != "stopped":
            raise
        result = carry_out(run, request, as_plans(seen, plan_unproved(run, goal, seen)))
        problem = "without its secrets, nothing proves that it serves"
        unproved = Problem(name, problem, "try it with a client's keys", "unproved")
        run.reporter.fail(*refusal.problems, unproved)
        return result
    return _pursue(run, request, goal, seen)


def restart(run: Run, request: Operate) -> ChangeResult:
    seen = observe_one(run, name := request.tenant)
    require_state(name, seen, "active")
    goal = goals.as_deployed(name, seen)
    nodes = goal.record.layout.nodes
    units = observed_units(name, seen, deployed_probe(run, name, goal.record.layout, seen).idle_nodes())
    down = [node for node in nodes if not units[node, SERVER].serving]
    if 0 < len(down) < len(nodes):
        problem = f"a rolling restart needs every node, and {', '.join(down)} is down"
        raise Refusal.at(name, problem, f"bring it back first, with `s3fleet start {name}`", "unsafe")
    return _pursue(run, request, replace(goal, restart=dict.fromkeys(nodes, "as asked")), seen)


def rollback(run: Run, request: Operate) -> ChangeResult:
    seen = observe_one(run, name := request.tenant)
    require_state(name, seen, "active")
    if is_public(run, name) and (silent := silent_edges(run, seen)):
        problem = (
            f"{silent[0]} does not answer, so nothing shows that the edge could serve the earlier settings"
        )
        raise Refusal.at(name, problem, "bring it back, or correct the spec and deploy", "unreachable")
    result = _pursue(run, request, goal := goals.going_back(name, seen), seen)
    if not run.reporter.errors:
        save_rollback(run, goal)
        run.reporter.warn("The spec is unchanged: revert it too, or the next deploy makes the change again.")
    return result
