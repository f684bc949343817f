"""Shows the plans, and gets consent to a change, to an outage, and to going back to superseded settings."""

from collections import Counter

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.paths import SHARED, is_shared, spoken
from orchestrator.model.results import ChangeResult, TenantChange
from orchestrator.model.wording import plural
from orchestrator.phases.plans import Plans
from orchestrator.planning.endpoints import urls
from orchestrator.run import ChangeRequest, Run


def show(run: Run, plans: Plans) -> ChangeResult:
    for name, job in plans.jobs.items():
        entry, plan = plans.described.setdefault(name, TenantChange()), job.plan
        entry.changes, entry.disruption = list(plan.changes), plan.disruption
        entry.diff, entry.drift = plan.diff, list(plan.drift)
        if job.probe:
            entry.endpoint, entry.endpoints = urls(plan.record.layout, run.connections.inventory)
        if job.public:
            entry.endpoint, entry.published = job.public.public.url, True
    entries = sorted(plans.described.items())
    tenants = {name: entry for name, entry in entries if not is_shared(name)}
    result = run.reporter.so_far(ChangeResult(tenants))
    result.services = {name.removeprefix(SHARED): entry for name, entry in entries if is_shared(name)} or None
    if not plans.agreed:
        run.reporter.show_plan(result)
    return result


def consent(reporter: Reporter, request: ChangeRequest, plans: Plans) -> None:
    changing = [job.plan for job in plans.changing.values()]
    outages = [spoken(plan.name) for plan in changing if plan.disruption == "downtime"]
    reverting = [plan for plan in changing if plan.reverts and not request.allow_revert]
    lasting = "" if request.words[0] in ("stop", "destroy") else " for a while"
    question = f"This takes {', '.join(outages)} down{lasting}. Go ahead?" if outages else "Go ahead?"
    if plans.word:
        question = f"This deletes the data of {plans.word} for good. Go ahead?"
    if reverting:
        names = ", ".join(plan.name for plan in reverting)
        question = f"This goes back to superseded settings of {names}. {question}"
    outage = "this change needs an outage", "add --allow-downtime"
    grave = [Problem(name, *outage, "downtime") for name in outages if not request.allow_downtime]
    for plan in reverting:
        problem = f"this brings back what a later deploy replaced: {', '.join(plan.reverts)}"
        fix = "get the newest spec, for example with `git pull`; if you mean it, `deploy --allow-revert`"
        grave.append(Problem(plan.name, problem, fix, "revert"))
    if changing and not plans.agreed:
        kinds = Counter("shared service" if is_shared(plan.name) else "tenant" for plan in changing)
        doing = f"change {' and '.join(plural(count, kind) for kind, count in kinds.items())}"
        ask(reporter, request.command, question, plans.word, grave, doing)


def ask(
    reporter: Reporter, command: str, question: str, word: str | None, grave: list[Problem], doing: str | None
) -> None:
    """Only an answer, or a flag of its own, consents to what is `grave`. `doing` needs no more than --yes."""
    answer = reporter.ask(question, word)
    if answer is None:
        problem = f"this would {doing}, and there is no terminal to ask on"
        unasked = Problem(command, problem, "add --yes", "consent")
        refuse_if([*grave, unasked] if reporter.confirm and doing else grave)
    elif not answer:
        problem = "you declined, so nothing was changed"
        raise Refusal.at(command, problem, "run it again to go ahead", "declined")
