"""`status`: the state of each tenant, node, drive and certificate. Writes nothing to them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.adapters.s3.network import Client
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.events import Json
from orchestrator.model.health import Reading
from orchestrator.model.observation import Observation
from orchestrator.planning.assessment import assess, unprobed_state
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.generations import Key
from orchestrator.planning.kubernetes.images import deployed_holes, exposure
from orchestrator.planning.wording import merged
from orchestrator.state.certificates import expires
from orchestrator.targets.parallel import in_parallel
from orchestrator.targets.probing import Probe
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.certificates import expiry_warnings
from orchestrator.workflows.steps.clients import probe_for
from orchestrator.workflows.steps.endpoints import peer_addresses, summary, urls
from orchestrator.workflows.steps.secrets import required_secrets
from orchestrator.workflows.steps.survey import known_tenants, layout_of, survey, unreachable_hosts

_TIME = "%Y-%m-%dT%H:%M:%SZ"


def status(fleet: Fleet) -> None:
    fleet.now = datetime.now(UTC)  # --watch comes here again with the same fleet
    fleet.outcome.extra.update(fleet=fleet.spec.name, checked_at=fleet.now.strftime(_TIME))
    names = known_tenants(fleet)
    observation = survey(fleet, names)
    names = sorted({*names, *filter(fleet.is_selected, observation.tenants)})
    # One that left the spec is shown only while it may still run.
    names = [name for name in names if name in fleet.spec.tenants or _may_run(fleet, name, observation)]
    probes, locked_out = _probes(fleet, names, observation)
    names = list(probes)
    readings = in_parallel(lambda name: _read(probes[name]), names, fleet.options.forks)
    missing = [unreachable_hosts(fleet, name, observation, following_spec=False) for name in names]
    fleet.outcome.fail(*merged(observation.unreachable[host] for hosts in missing for host in hosts))
    for name, found in zip(names, readings, strict=True):
        _report(fleet, name, observation, found)
    for name, refusal in locked_out.items():
        fleet.outcome.tenant(name).update(in_spec=name in fleet.spec.tenants, state="unknown")
        fleet.outcome.fail(*refusal.problems)
    fleet.outcome.tenants = dict(sorted(fleet.outcome.tenants.items()))


def _may_run(fleet: Fleet, name: str, observation: Observation) -> bool:
    if state := observation.state(name):
        return state in ("active", "stopped")
    return bool(unreachable_hosts(fleet, name, observation, following_spec=False))


def _probes(
    fleet: Fleet, names: list[str], observation: Observation
) -> tuple[dict[str, Probe | None], dict[str, Refusal]]:
    """One tenant's missing secrets must not hide the others. If no tenant's open, that is bad input."""
    probes, locked_out = {}, {}
    for name in names:
        try:
            probes[name] = _probe(fleet, name, observation)
        except Refusal as refusal:
            locked_out[name] = refusal
    if not any(probes.values()):
        refuse_if(list(dict.fromkeys(p for refusal in locked_out.values() for p in refusal.problems)))
    return probes, locked_out


def _probe(fleet: Fleet, name: str, observation: Observation) -> Probe | None:
    layout = layout_of(fleet, name, observation)
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    if layout is None or unprobed_state(name, layout, observation, missing):
        return None
    secrets = required_secrets(fleet, name, observation)
    served = [found.certificate for found in observation.members(name).values() if found.certificate]
    for certificate in served or [""]:
        for warning in expiry_warnings(fleet, name, certificate, secrets):
            fleet.reporter.warn(warning)
    return probe_for(fleet, name, layout, secrets, observation)


def _read(probe: Probe | None) -> dict[Key, Reading]:
    if probe is None:
        return {}

    def read(client: Client) -> Reading:
        try:
            service = probe.admin.service(client)
        except ProbeError as error:
            return Reading(fault=str(error))
        try:
            # Health checks need no keys, so the signed report is also what proves that ours work.
            return Reading(service, probe.admin.report(client) if service != "offline" else None)
        except ProbeError as error:
            return Reading(service, fault=str(error))

    return dict(zip(probe.clients, in_parallel(read, probe.clients.values()), strict=True))


def _report(fleet: Fleet, name: str, observation: Observation, readings: Mapping[Key, Reading]) -> None:
    layout = layout_of(fleet, name, observation)
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    entry: Json = fleet.outcome.tenant(name)
    entry["in_spec"] = name in fleet.spec.tenants
    faults: list[Problem] = []
    if layout is None:
        entry["state"] = "unknown" if missing else "not-deployed"
    else:
        addresses = peer_addresses(layout, fleet.inventory)
        assessment, faults = assess(name, layout, observation, addresses, readings)
        ends = [expires(found.certificate or "") for found in observation.members(name).values()]
        first_end = min(filter(None, ends), default=None)
        entry.update(summary(layout), **urls(layout, fleet.inventory), **assessment)
        entry["certificate_expires"] = first_end and first_end.strftime(_TIME)
        if deployed_holes(name, observation):
            fleet.reporter.warn(exposure(name, name in fleet.accepting_holes))
        if lacks_front(name, observation):
            fix = "" if name in fleet.accepting_holes else f" `s3fleet deploy -t {name}` adds one."
            fleet.reporter.warn(f"{name} has no front, so an access key alone can write to it.{fix}")
    if entry["state"] == "not-deployed":
        faults = [Problem(name, "it is not deployed", f"run `s3fleet deploy -t {name}`")]
    fleet.outcome.fail(*faults)
