"""`heal` and `replace-host`: deploys that may put empty drives into a tenant, for its peers to refill."""

from dataclasses import replace

from orchestrator.model.errors import Failure, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.planning.layouts import held_layout
from orchestrator.planning.reshaping import with_host_replaced
from orchestrator.workflows.deciding import collecting, decide
from orchestrator.workflows.deploy import converge, survey_running
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.keeping_secrets import required_secrets
from orchestrator.workflows.reaching import probe_for
from orchestrator.workflows.survey import survey_for_change


def heal(fleet: Fleet, name: str) -> None:
    decisions = decide(fleet, [name], survey_running(fleet, name))
    converge(fleet, replace(decisions, refill=True))


def replace_host(fleet: Fleet, old: str, new: str) -> None:
    fleet.claim_folder()
    if new not in fleet.inventory.names:
        raise Refusal(
            Problem(new, "it is not in the inventory", f"add it there in place of {old}, then try again")
        )
    names = fleet.select()
    observation = survey_for_change(fleet, names)
    swapped: dict[str, Layout] = {}
    problems: list[Problem] = []
    for name in names:
        held = held_layout(name, fleet.lock, observation)
        # One that has the new host and has not been verified with it is a replacement that was cut short.
        unfinished = held and old in held.former_hosts and new in held.nodes
        if held and (old in held.nodes or unfinished):
            with collecting(problems):
                swapped[name] = with_host_replaced(name, held, old, new)
                _check_spec(fleet, name, observation, old, new)
    refuse_if(problems)
    if not swapped:
        fix = "check its name against `s3fleet status`; a gateway moves with a plain deploy"
        raise Refusal(Problem(old, "no tenant of the spec has a server there", fix))
    fleet.options = replace(fleet.options, tenants=tuple(swapped))
    decisions = decide(fleet, list(swapped), observation, reshaped=swapped)
    for name in decisions.tenants:
        _await_earlier_healing(fleet, name, observation, old, new)
    converge(fleet, replace(decisions, refill=True))
    if not fleet.outcome.errors:
        fleet.reporter.warn(
            f"{old} may still hold these tenants' keys: run `s3fleet rotate TENANT --root --ca` for each."
        )


def _check_spec(fleet: Fleet, name: str, observation: Observation, old: str, new: str) -> None:
    tenant = fleet.spec.tenants[name]
    hosts = {host for pool in tenant.pools for host in fleet.inventory.matches[pool.hosts]}
    if old in hosts or new not in hosts:
        problem = f"its hosts {f'still include {old}' if old in hosts else f'do not include {new}'}"
        raise Refusal(
            Problem(
                tenant.where("hosts"), problem, f"first put {new} in {old}'s place in the inventory or spec"
            )
        )
    if observation.state(name) in ("stopped", "destroyed"):
        problem = f"it is {observation.state(name)}, and only running peers can refill a host"
        raise Refusal(Problem(name, problem, "pick the other tenants with -t"))


def _await_earlier_healing(fleet: Fleet, name: str, observation: Observation, old: str, new: str) -> None:
    """The other hosts are all that is left to rebuild from, so they must be whole first."""
    newest = observation.newest(name)
    if newest and old in newest.layout.nodes:
        probe = probe_for(fleet, name, newest.layout, required_secrets(fleet, name, observation), observation)
        try:
            probe.without({old, new}).await_refilled()
        except Failure as failure:
            raise Refusal(*failure.problems) from None
