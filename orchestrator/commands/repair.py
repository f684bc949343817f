"""`heal` and `replace-host`: deploys that may put empty drives into a tenant, for its peers to refill."""

from collections.abc import Mapping
from dataclasses import replace

from orchestrator.commands.deploy import deploy_decided, survey_deployed
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.phases.decide import decide
from orchestrator.phases.observe import survey_for_change
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.layout.reshaping import is_replacing, with_host_replaced
from orchestrator.probes.drive_search import hides_keys, searchable
from orchestrator.run import Fleet


def heal(fleet: Fleet, name: str) -> None:
    decisions = decide(fleet, [name], survey_deployed(fleet, name, at_rest_too=True))
    layouts = [decision.instance.layout for decision in decisions.tenants.values()]
    if any(hides_keys(layout) and not searchable(layout) for layout in layouts):
        fleet.reporter.warn(
            f"{name}'s drives cannot be searched, so any key `a/b` below an object `a` is not healed."
        )
    deploy_decided(fleet, replace(decisions, refill=True))
    if any(layout.parity == 0 for layout in layouts):
        fleet.reporter.notice(f"{name} has no redundancy, so there is nothing to heal its objects from.")


def replace_hosts(fleet: Fleet, swaps: Mapping[str, str]) -> None:
    """Old host -> new. Several at once, since nothing can change while a tenant still has a dead one."""
    fleet.claim_folder()
    refuse_if(
        [
            Problem(
                new,
                "it is not in the inventory",
                f"add it there in place of {old}, then try again",
                "inventory",
            )
            for old, new in swaps.items()
            if new not in fleet.inventory.names
        ]
    )
    names = fleet.select()
    observation = survey_for_change(fleet, names)
    swapped: dict[str, Layout] = {}
    faults = Faults()
    affected: dict[str, list[str]] = {old: [] for old in swaps}
    for name in names:
        held = held_layout(name, fleet.lock, observation)
        for old, new in swaps.items():
            if held and is_replacing(name, held, old, new, observation):
                affected[old].append(name)
                with faults.of(name):
                    swapped[name] = with_host_replaced(name, swapped.get(name, held), old, new)
                    _check_tenant(fleet, name, observation, old, new)
    fix = "check its name against `s3fleet status`; a gateway moves with a plain deploy"
    refuse_if(
        [
            Problem(old, "no tenant of the spec has a server there", fix, "not-found")
            for old in swaps
            if not affected[old]
        ]
    )
    swapped = {name: layout for name, layout in swapped.items() if name not in faults}
    faults.refuse_if_all(swapped)
    fleet.options = replace(fleet.options, tenants=(*swapped, *faults))
    decisions = decide(fleet, list(swapped), observation, reshaped=swapped)
    decisions.set_aside(fleet, faults)
    deploy_decided(fleet, replace(decisions, refill=True))
    # Of one that answered, the plan has said the same.
    for old in observation.missing(swaps):
        for name in (
            n for n in affected[old] if fleet.outcome.tenant(n).get("result") in ("done", "unchanged")
        ):
            fleet.reporter.warn(
                f"{old} may still hold {name}'s keys: run `s3fleet rotate {name} --root --access-key --ca`."
            )


def _check_tenant(fleet: Fleet, name: str, observation: Observation, old: str, new: str) -> None:
    tenant, state = fleet.spec.tenants[name], observation.state(name)
    hosts = {host for pool in tenant.pools for host in fleet.inventory.matches[pool.hosts]}
    if old in hosts or new not in hosts:
        problem = f"its hosts {f'still include {old}' if old in hosts else f'do not include {new}'}"
        fix = f"first put {new} in {old}'s place in the inventory or spec"
        raise Refusal(Problem(tenant.where("hosts"), problem, fix, "inventory"))
    if state in ("stopped", "destroyed") and name not in fleet.options.tenants:
        problem = f"it is {state}, and only running peers can refill a host"
        raise Refusal(Problem(name, problem, f"add `-t {name}` to have it started", "wrong-state"))
