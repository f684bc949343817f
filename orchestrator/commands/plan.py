"""`plan`: what a deploy would do."""

from orchestrator.model.errors import Problem
from orchestrator.phases.decide import decide
from orchestrator.phases.head_start import get_a_head_start
from orchestrator.phases.observe import known_tenants, survey
from orchestrator.phases.plan import propose
from orchestrator.phases.report import report
from orchestrator.rollout.lease import held_by, is_dead
from orchestrator.run import Fleet

CHANGES_FOUND = 3


def plan(fleet: Fleet, check: bool) -> None:
    names = known_tenants(fleet)
    get_a_head_start(fleet, names)
    observation = survey(fleet, names, strict=True)
    for facts in observation.hosts.values():
        if facts.lease and not is_dead(facts.lease):
            fleet.reporter.warn(f"{held_by('', facts.lease).problem}, so this plan may be out of date.")
    decisions = decide(fleet, [name for name in names if name in fleet.spec.tenants], observation)
    proposals = propose(fleet, decisions)
    report(fleet, decisions, proposals)
    for name, proposal in proposals.items():
        if proposal.unread and not proposal.plan.changes:
            problem = f"its buckets and users could not be read: {proposal.unread}"
            fleet.outcome.fail(Problem(name, problem, f"see `s3fleet status -t {name}`", "unhealthy"))
    fleet.outcome.note_no_change(decisions.faults.problems)
    found = any(entry["changes"] or entry["drift"] for entry in fleet.outcome.tenants.values())
    if check and found and not fleet.outcome.errors:
        fleet.outcome.exit_code = CHANGES_FOUND
