"""`deploy` and `rotate`: lock, converge, then prove that S3 works."""

from dataclasses import replace
from pathlib import Path

from orchestrator.model.errors import Failure, Faults, Problem, Refusal
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record
from orchestrator.phases.carry_out import apply
from orchestrator.phases.certificates import client_trust, write_ca_bundle
from orchestrator.phases.consent import get_consent
from orchestrator.phases.decide import Decisions, decide
from orchestrator.phases.head_start import get_a_head_start
from orchestrator.phases.observe import known_tenants, survey_for_change, unreachable_hosts
from orchestrator.phases.plan import Proposal, propose
from orchestrator.phases.report import report
from orchestrator.phases.save import check_frozen, save, save_success, unsaved_secrets
from orchestrator.phases.secrets import Rotation, finish_rotation
from orchestrator.phases.takeover import recover_binary
from orchestrator.planning.checks.tenants import is_unguarded
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.lifecycle import require_state
from orchestrator.planning.render import render_tenant
from orchestrator.planning.trust import joined_trust
from orchestrator.run import Fleet
from orchestrator.threads import in_parallel


def deploy(fleet: Fleet) -> None:
    fleet.claim_folder()
    names = known_tenants(fleet)
    get_a_head_start(fleet, names)
    observation = survey_for_change(fleet, names)
    deploy_decided(fleet, decide(fleet, [name for name in names if name in fleet.spec.tenants], observation))


def survey_deployed(fleet: Fleet, name: str, at_rest_too: bool = False) -> Observation:
    """For a deploy of one tenant that makes sense only once it has been deployed."""
    fleet.claim_folder()
    if name not in fleet.spec.tenants:
        raise Refusal(fleet.unknown(name, fleet.spec.tenants))
    fleet.options = replace(fleet.options, tenants=(name,))
    observation = survey_for_change(fleet, [name])
    # Its only host may have been reinstalled, and then the lock file alone knows that it has data.
    forgotten = at_rest_too and not observation.newest(name) and held_layout(name, fleet.lock, observation)
    if not (forgotten or unreachable_hosts(fleet, name, observation, following_spec=True)):
        states = ("active", "stopped", "destroyed") if at_rest_too else ("active",)
        require_state(name, observation, *states, in_maintenance_too=at_rest_too)
    return observation


def rotate(fleet: Fleet, name: str, rotation: Rotation) -> None:
    """A deploy of one tenant with new secrets, so that one mechanism gates, verifies and resumes both."""
    observation = survey_deployed(fleet, name)
    _refuse_other_changes(decide(fleet, [name], observation))
    decisions = decide(fleet, [name], observation, rotation)
    for instance in (decision.instance for decision in decisions.tenants.values()):
        if rotation.root and not rotation.access_key and is_unguarded(instance.tenant, instance.layout):
            fleet.reporter.warn(
                f"Whoever knows {name}'s access key can still write. After a leak, add --access-key."
            )
    if rotation.ca:
        fleet.reporter.warn(
            f"Clients of {name} that trust only its old CA will fail once the new one is in use."
        )
    deploy_decided(fleet, decisions)


def _refuse_other_changes(decisions: Decisions) -> None:
    """New secrets cannot be rolled back, so a bad setting that went out with them could not be either."""
    for name, decision in decisions.tenants.items():
        if decision.instance.secrets.rotating:
            continue  # it is being finished, so the hosts are behind in any case
        generations = render_tenant(decision.instance, joined_trust(decision.tls.trust))
        for (host, role), wanted in generations.items():
            installed = decisions.observation.installed(name).get(host)
            service = installed.services.get(role) if installed else None
            if service is None or service.active != wanted.id:
                problem = "the spec has changes to its servers that are not deployed"
                raise Refusal(
                    Problem(
                        name,
                        problem,
                        f"deploy or revert them first; see `s3fleet plan -t {name}`",
                        "wrong-state",
                    )
                )


def deploy_decided(fleet: Fleet, decisions: Decisions) -> None:
    if fleet.options.frozen:
        check_frozen(fleet, decisions)
    if unsaved_secrets(decisions):
        fleet.store.check_can_save()
    proposals = propose(fleet, decisions)
    report(fleet, decisions, proposals)
    changing = {name: proposal for name, proposal in proposals.items() if proposal.plan.changes}

    def save_state() -> None:
        if save(fleet, decisions):
            fleet.outcome.extra["wrote"] = True
        for name, decision in decisions.tenants.items():
            if decision.instance.secrets.retired_authorities:  # clients need the new CA before it is used
                write_ca_bundle(fleet, name, client_trust(fleet, name, decision.instance.secrets))

    binaries = _fetch_binaries(fleet, decisions, changing)
    for name in proposals.keys() - decisions.tenants.keys():
        del proposals[name], changing[name]
        fleet.outcome.tenant(name)["result"] = "skipped"
    done: dict[str, Record] = {}
    if changing:
        get_consent(fleet, [proposal.plan for proposal in changing.values()])
        done = apply(fleet, decisions.observation, changing, binaries, save_state)
    else:
        save_state()
    unchanged = [proposal for name, proposal in proposals.items() if name not in changing]
    # After a rollout, what the hosts said before it proves nothing.
    done.update(_verify_unchanged(fleet, Observation() if changing else decisions.observation, unchanged))
    _note_success(fleet, decisions, done)
    for name, proposal in proposals.items():
        if proposal.probe and name in done:
            clients = proposal.probe.clients.values()
            fleet.outcome.tenant(name)["tunnelled"] = any(client.tunnelled for client in clients)
    if not (changing or fleet.outcome.extra.get("wrote")):
        fleet.outcome.note_no_change(decisions.faults.problems)


def _fetch_binaries(fleet: Fleet, decisions: Decisions, changing: dict[str, Proposal]) -> dict[str, Path]:
    files, faults = {}, Faults()
    for name, proposal in changing.items():
        instance = decisions.tenants[name].instance
        for builds in proposal.plan.uploads.values():
            for program, build in builds.items():
                if build.sha256 not in files and name not in faults:
                    with faults.of(name):
                        recover_binary(fleet, instance, build, decisions.observation)
                        files[build.sha256] = decisions.pins.fetch(instance.tenant, program, build)
    decisions.set_aside(fleet, faults)
    return files


def _verify_unchanged(fleet: Fleet, observation: Observation, proposals: list[Proposal]) -> dict[str, Record]:
    def verify(proposal: Proposal) -> list[Problem]:
        assert proposal.probe is not None
        try:
            proposal.probe.verify_unchanged(proposal.certificate, observation.youngest(proposal.plan.name))
        except Failure as failure:
            return list(failure.problems)
        return proposal.compare_late() if proposal.unread else []

    if proposals:
        fleet.reporter.step("Proving S3 through every node")
    done = {}
    faults = in_parallel(verify, proposals, fleet.options.forks)
    for proposal, problems in zip(proposals, faults, strict=True):
        fleet.outcome.fail(*problems)
        fleet.outcome.tenant(proposal.plan.name)["result"] = "failed" if problems else "unchanged"
        if not problems:
            done[proposal.plan.name] = proposal.plan.record
    return done


def _note_success(fleet: Fleet, decisions: Decisions, done: dict[str, Record]) -> None:
    save_success(fleet, decisions, done)
    for name in done:
        decision = decisions.tenants[name]
        secrets = finish_rotation(fleet, name, decision.instance.secrets)
        if decision.instance.secrets.rotating or decision.renewal:
            write_ca_bundle(fleet, name, joined_trust(decision.tls.trust, secrets.retired_authorities))
