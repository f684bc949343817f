"""`deploy`, and its first parts as commands of their own: `plan` and `lock`."""

from dataclasses import dataclass

from orchestrator.binaries import identify_early
from orchestrator.model.errors import Problem
from orchestrator.model.results import ChangeResult, LockResult, TenantLock
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.consent import show
from orchestrator.phases.decide import decide
from orchestrator.phases.observe import observe, observe_for_change
from orchestrator.phases.plan import plan
from orchestrator.phases.preflight import preflight
from orchestrator.phases.save import check_savable, save, unsaved_decisions
from orchestrator.planning.endpoints import summarised
from orchestrator.project import is_selected
from orchestrator.rollout.lease import is_dead
from orchestrator.run import ChangeRequest, Run, Selection


@dataclass(frozen=True)
class Deploy(Selection, ChangeRequest):
    frozen: bool = False


def deploy(run: Run, request: Deploy) -> ChangeResult:
    run.project.claim_folder()
    spec = run.project.spec
    binaries = [tenant.binary for name, tenant in spec.tenants.items() if is_selected(name, request.tenants)]
    identify_early(spec.folder, [*binaries, spec.caddy])
    seen = observe_for_change(run, run.project.known_tenants(request.tenants))
    wanted = decide(run, seen, request.tenants, frozen=request.frozen, changes_edge=True)
    preflight(run, wanted)
    return carry_out(run, request, plan(run, wanted))


def preview(run: Run, request: Selection) -> ChangeResult:
    """`s3fleet plan`."""
    seen = observe(run, run.project.known_tenants(request.tenants), strict=True)
    for facts in seen.hosts.values():
        if facts.lease and not is_dead(facts.lease):
            run.reporter.warn(f"{facts.lease.in_the_way('').problem}, so this plan may be out of date.")
    wanted = decide(run, seen, request.tenants, changes_edge=True)
    preflight(run, wanted)
    result = show(run, plans := plan(run, wanted))
    result.needs_lock = bool(unsaved_decisions(run.project, wanted))
    for name in sorted(plans.unread.keys() - plans.changing.keys()):
        problem = f"its buckets and users could not be read: {plans.unread[name]}"
        run.reporter.fail(Problem(name, problem, f"see `s3fleet status -t {name}`", "unhealthy"))
    wanted.refuse_if_only_refused(run)
    return result


@dataclass(frozen=True)
class Lock(Selection):
    upgrade: bool = False


def lock(run: Run, request: Lock) -> LockResult:
    run.project.claim_folder()
    seen = observe(run, run.project.known_tenants(request.tenants), strict=True)
    wanted = decide(run, seen, request.tenants, upgrade=request.upgrade, changes_edge=True)
    check_savable(run.project, wanted)
    result = run.reporter.so_far(LockResult(wrote=save(run.project, wanted)))
    for name, decision in wanted.tenants.items():
        layout = decision.instance.layout
        binary = ", ".join(build.label for build in layout.builds.values())
        result.tenants[name] = summarised(TenantLock(binary=binary), layout, run.connections.inventory)
    if not result.wrote:
        wanted.refuse_if_only_refused(run)
    return result
