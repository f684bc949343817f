"""The operator's consent to a change, and to an outage."""

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.plan import TenantPlan
from orchestrator.model.units import plural
from orchestrator.workflows.fleet import Fleet


def get_consent(fleet: Fleet, plans: list[TenantPlan], typed: str | None = None) -> None:
    options = fleet.options
    outages = [plan.name for plan in plans if plan.disruption == "downtime" and not options.allow_downtime]
    if options.yes and not outages:
        return
    question = f"This takes {', '.join(outages)} down for a while. Go ahead?" if outages else "Go ahead?"
    # With --yes the operator has said that nothing should prompt.
    answer = None if options.yes else fleet.reporter.ask(question, typed)
    if answer is False:
        raise Refusal(
            Problem(options.command, "you declined, so nothing was changed", "run it again to go ahead")
        )
    if answer is None:
        problems = [Problem(name, "this change needs an outage", "add --allow-downtime") for name in outages]
        if not options.yes:
            problem = f"this would change {plural(len(plans), 'tenant')}, and there is no terminal to ask on"
            problems.append(Problem(options.command, problem, "add --yes"))
        raise Refusal(*problems)
