"""The order in which tenants change: new ones at once, then a canary, then batches."""

from collections.abc import Collection, Sequence

from orchestrator.model.paths import is_shared
from orchestrator.model.plan import Plan

DEFAULT_BATCH = 5


def batches(plans: Sequence[Plan], size: int | None) -> list[list[Plan]]:
    """Outages go one tenant at a time. Only a given `size` lets standalone tenants share one."""

    def goes_alone(plan: Plan) -> bool:
        return plan.disruption == "downtime" and (size is None or len(plan.record.layout.nodes) > 1)

    result = [[plan] for plan in plans if is_shared(plan.name)]  # first, since tenants need them
    plans = [plan for plan in plans if not is_shared(plan.name)]
    new = [plan for plan in plans if not plan.live]
    result += [new] if new else []
    # Each class of change gets its own canary: a renewed certificate says nothing about an upgrade.
    for disruption in ("none", "rolling", "downtime"):
        alike = [plan for plan in plans if plan.live and plan.disruption == disruption]
        batch: list[Plan] | None = None
        for plan in alike:
            if plan is alike[0] or goes_alone(plan):
                result.append([plan])
                batch = None
            elif batch is not None and len(batch) < (size or DEFAULT_BATCH):
                batch.append(plan)
            else:
                result.append(batch := [plan])
    return result


def next_batch(
    plans: Sequence[Plan], size: int | None, done: Collection[str], left_out: Collection[str]
) -> list[Plan]:
    """Empty at the end. If a canary is left out, the next tenant takes its place."""
    ordered = batches([plan for plan in plans if plan.name not in left_out], size)
    return next(filter(None, ([plan for plan in batch if plan.name not in done] for batch in ordered)), [])
