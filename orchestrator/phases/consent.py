"""The operator's consent to a change, to an outage, and to going back to superseded settings."""

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.plan import TenantPlan
from orchestrator.model.units import plural
from orchestrator.run import Fleet


def get_consent(fleet: Fleet, plans: list[TenantPlan], typed: str | None = None) -> None:
    options = fleet.options
    outages = [plan.name for plan in plans if plan.disruption == "downtime" and not options.allow_downtime]
    reverting = [plan for plan in plans if plan.reverts and not options.allow_revert]
    if options.yes and not (outages or reverting):
        return
    question = f"This takes {', '.join(outages)} down for a while. Go ahead?" if outages else "Go ahead?"
    if reverting:
        names = ", ".join(plan.name for plan in reverting)
        question = f"This goes back to superseded settings of {names}. {question}"
    # With --yes the operator has said that nothing should prompt.
    answer = None if options.yes else fleet.reporter.ask(question, typed)
    if answer is False:
        raise Refusal(
            Problem(
                options.command,
                "you declined, so nothing was changed",
                "run it again to go ahead",
                "declined",
            )
        )
    if answer is None:
        problems = [
            Problem(name, "this change needs an outage", "add --allow-downtime", "downtime")
            for name in outages
        ]
        problems += [
            Problem(
                plan.name,
                f"this brings back what a later deploy replaced: {', '.join(plan.reverts)}",
                "get the newest spec, for example with `git pull`; if you mean it, `deploy --allow-revert`",
                "revert",
            )
            for plan in reverting
        ]
        if not options.yes:
            problem = f"this would change {plural(len(plans), 'tenant')}, and there is no terminal to ask on"
            problems.append(Problem(options.command, problem, "add --yes", "consent"))
        raise Refusal(*problems)
