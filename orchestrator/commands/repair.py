"""`heal` and `replace-host`: deploys that may put empty drives into a tenant, for its peers to refill."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.results import ChangeResult
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.decide import decide
from orchestrator.phases.observe import observe_deployed, observe_for_change
from orchestrator.phases.plan import plan
from orchestrator.phases.preflight import preflight
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.layout.pools import is_replacing, with_host_replaced
from orchestrator.run import ChangeRequest, Run, Selection


@dataclass(frozen=True)
class Heal(ChangeRequest):
    tenant: str


def heal(run: Run, request: Heal) -> ChangeResult:
    name = request.tenant
    decisions = decide(run, observe_deployed(run, name, at_rest_too=True), [name], refill=True)
    layouts = [decision.instance.layout for decision in decisions.tenants.values()]
    preflight(run, decisions)
    result = carry_out(run, request, plan(run, decisions))
    if any(layout.parity == 0 for layout in layouts):
        run.reporter.notice(f"{name} has no redundancy, so there is nothing to heal its objects from.")
    return result


@dataclass(frozen=True, kw_only=True)
class ReplaceHosts(Selection, ChangeRequest):
    # Old -> new. Several at once, since nothing can change while a tenant still has a dead one.
    swaps: Mapping[str, str]

    @property
    def words(self) -> list[str]:
        return ["replace-host", *(host for pair in self.swaps.items() for host in pair)]


def replace_hosts(run: Run, request: ReplaceHosts) -> ChangeResult:
    swaps = request.swaps
    if not swaps or len({*swaps, *swaps.values()}) < 2 * len(swaps):
        problem = "give pairs of different hosts, the old one first; `heal` refills a reinstalled one"
        raise Refusal.at("s3fleet replace-host", problem, "see `s3fleet replace-host --help`", "usage")
    run.project.claim_folder()
    problem = "it is not in the inventory"
    refuse_if(
        Problem(new, problem, f"add it there in place of {old}, then try again", "inventory")
        for old, new in swaps.items()
        if new not in run.connections.inventory.names
    )
    names = run.project.select(request.tenants)
    run.reporter.fail(*run.project.unread(request.tenants).problems)
    observation = observe_for_change(run, names)
    swapped: dict[str, Layout] = {}
    faults = Faults()
    affected: dict[str, list[str]] = {old: [] for old in swaps}
    for name in names:
        held = held_layout(name, run.project.lock, observation)
        for old, new in swaps.items():
            if held and is_replacing(name, held, old, new, observation):
                affected[old].append(name)
                with faults.of(name):
                    swapped[name] = with_host_replaced(name, swapped.get(name, held), old, new)
                    _check_tenant(run, request, name, observation, old, new)
    problem = "no tenant of the spec has a server there"
    fix = "check its name against `s3fleet status`; a gateway moves with a plain deploy"
    refuse_if(Problem(old, problem, fix, "not-found") for old in swaps if not affected[old])
    swapped = {name: layout for name, layout in swapped.items() if name not in faults}
    faults.refuse_if_all(swapped)
    decisions = decide(run, observation, swapped, refill=True, reshaped=swapped)
    decisions.set_aside(run, faults)
    preflight(run, decisions)
    result = carry_out(run, request, plan(run, decisions))
    # Of one that answered, the plan has said the same.
    for old in observation.missing(swaps):
        for name in (n for n in affected[old] if result.tenants[n].succeeded):
            run.reporter.warn(
                f"{old} may still hold {name}'s keys: run `s3fleet rotate {name} --root --access-key --ca`."
            )
    return result


def _check_tenant(
    run: Run, request: ReplaceHosts, name: str, observation: Observation, old: str, new: str
) -> None:
    tenant, state = run.project.spec.tenants[name], observation.state(name)
    hosts = {host for pool in tenant.pools for host in run.connections.inventory.matches[pool.hosts]}
    if old in hosts or new not in hosts:
        problem = f"its hosts {f'still include {old}' if old in hosts else f'do not include {new}'}"
        fix = f"first put {new} in {old}'s place in the inventory or spec"
        raise Refusal.at(tenant.where("hosts"), problem, fix, "inventory")
    if state in ("stopped", "destroyed") and name not in request.tenants:
        problem = f"it is {state}, and only running peers can refill a host"
        raise Refusal.at(name, problem, f"add `-t {name}` to have it started", "wrong-state")
