"""What `stop` and `destroy` must say beyond their plans."""

from dataclasses import replace

from orchestrator.model.errors import Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Change, TenantPlan
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.secrets import required_secrets


def final_without_secrets(fleet: Fleet, plan: TenantPlan, observation: Observation) -> TenantPlan:
    """Taking a tenant down needs no secrets, so that it works in an emergency. Bringing it back does."""
    try:
        if plan.changes:
            required_secrets(fleet, plan.name, observation)
    except Refusal as refusal:
        fault = refusal.problems[0]
        what = f"it cannot be started again without its secrets ({fault.where}: {fault.problem})"
        return replace(plan, changes=(*plan.changes, Change(None, what, reversible=False)))
    return plan


def warn_of_survivors(fleet: Fleet, name: str, layout: Layout, observation: Observation) -> None:
    """A server whose records were deleted is out of reach, and must not pass for stopped."""
    has_served = layout.deployment_id and not layout.awaits_takeover
    for fault in port_faults(name, layout, observation) if has_served else ():
        fleet.reporter.warn(
            f"{fault.where}: {fault.problem}, which is left running. It may be a server of {name} "
            "whose files were deleted; `ss -ltnp` there names it."
        )
