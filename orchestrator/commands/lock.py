"""`lock`: records ports, placement, digests and secrets, for a commit. Changes no host."""

from orchestrator.phases.decide import decide
from orchestrator.phases.endpoints import summary, urls
from orchestrator.phases.observe import known_tenants, survey
from orchestrator.phases.save import save, unsaved_secrets
from orchestrator.run import Fleet


def lock(fleet: Fleet, upgrade: bool) -> None:
    fleet.claim_folder()
    names = known_tenants(fleet)
    observation = survey(fleet, names, strict=True)
    decisions = decide(
        fleet, [name for name in names if name in fleet.spec.tenants], observation, upgrade=upgrade
    )
    if unsaved_secrets(decisions):
        fleet.store.check_can_save()
    fleet.outcome.extra["wrote"] = save(fleet, decisions)
    for name, decision in decisions.tenants.items():
        layout = decision.instance.layout
        binary = ", ".join(build.label for build in layout.builds.values())
        fleet.outcome.tenant(name).update(summary(layout), **urls(layout, fleet.inventory), binary=binary)
    if not fleet.outcome.extra["wrote"]:
        fleet.outcome.note_no_change(decisions.faults.problems)
