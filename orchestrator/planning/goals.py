"""The goal that each command hands to `converge`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from orchestrator.model import Json
from orchestrator.model.errors import Refusal
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Volumes
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Record
from orchestrator.model.results import Change
from orchestrator.model.secrets import ServerTls, joined_trust, pem_blocks
from orchestrator.planning import volumes
from orchestrator.planning.checks.drives import blank_drives
from orchestrator.planning.generations import DOMAIN, PUBLIC_NAME, Generations
from orchestrator.planning.records import record_for, standing_record


@dataclass(frozen=True)
class Goal:
    name: str
    record: Record
    generations: Generations
    tls: ServerTls | None = None  # None leaves the certificates as they are
    renewal: str | None = None  # why the certificate is a new one
    # For a change of CA: the same generations, trusting both the old and the new.
    bridge: Generations | None = None
    objects: Sequence[tuple[Json, Change]] = ()  # of the platform's own, those that are to be applied
    volumes: Mapping[str, Volumes] = field(default_factory=dict)  # by node: what opens them at boot
    restart: Mapping[str, str] = field(default_factory=dict)  # node -> why, though nothing differs
    refill: Collection[tuple[str, str]] = ()  # blank drives, to be healed onto
    heal: bool = False  # every object, though nothing says that any needs it
    absent: frozenset[str] = frozenset()  # hosts in maintenance or out of reach, left as they are


def from_spec(
    instance: Instance,
    observation: Observation,
    render: Callable[[Instance, str], Generations],
    tls: ServerTls,
    renewal: str | None,
    can_wait: bool = True,
) -> Goal:
    """`can_wait` is false when the certificates in place have expired, so nothing could roll on them."""
    name, trust = instance.tenant.name, joined_trust(tls.trust)
    installed = observation.members(name).values()
    trusted = {
        generation.trust
        for found in installed
        for service in found.services.values()
        for generation in (service.generation(service.running), service.generation(service.active))
        if generation and generation.trust
    }
    swaps = any(found.certificate != tls.certificate for found in installed)
    bridged = can_wait and swaps and bool(trusted - {trust})
    return Goal(
        name=name,
        record=record_for(name, instance.layout, observation, instance.secrets),
        generations=render(instance, trust),
        tls=tls,
        renewal=renewal,
        bridge=render(instance, joined_trust(trust, *trusted)) if bridged else None,
        volumes=volumes.setups(instance),
        absent=observation.in_maintenance(name).intersection(instance.layout.hosts),
    )


def refilling(goal: Goal, held: Layout | None, observation: Observation) -> Goal:
    """Also heals onto its empty drives, and checks every object. Without parity, nothing could be rebuilt."""
    blank = [drive for drive in blank_drives(held, observation) if drive[0] not in goal.absent]
    return replace(goal, heal=goal.record.layout.parity > 0, refill=blank)


def how_to_mend(name: str, observation: Observation) -> str:
    """A deploy leaves alone what is stopped or in maintenance; `heal` does not."""
    idle = observation.state(name) == "stopped" or observation.in_maintenance(name)
    return f"run `s3fleet {'heal' if idle else 'deploy -t'} {name}` first"


def as_deployed(name: str, observation: Observation) -> Goal:
    """What the hosts have now, whatever the spec says."""
    record = standing_record(name, observation)
    generations = _stored(name, observation, "active")
    nodes = [host for host in record.layout.nodes if host in observation.hosts]
    lacking = [host for host in nodes if (host, SERVER) not in generations]
    if lacking or len({tuple(sorted(generations[h, SERVER].lockstep.items())) for h in nodes}) > 1:
        problem = (
            f"it is not installed on {', '.join(lacking)}" if lacking else "a change to it was cut short"
        )
        raise Refusal.at(name, problem, how_to_mend(name, observation), "wrong-state")
    absent = observation.in_maintenance(name).union(observation.missing(record.layout.hosts))
    return Goal(name, record, generations, absent=absent)


def _stored(
    name: str, observation: Observation, which: Literal["active", "verified", "previous"]
) -> Generations:
    return {
        (host, role): generation
        for host, found in observation.members(name).items()
        for role, service in found.services.items()
        if (generation := service.generation(getattr(service, which)))
    }


def going_back(name: str, observation: Observation, unverified_only: bool = False) -> Goal:
    """Undoes a change that never passed its probes, or finishes undoing; failing that, the last that did."""
    record = standing_record(name, observation)
    active, verified = _stored(name, observation, "active"), _stored(name, observation, "verified")
    unverified = any(key in verified and verified[key].id != active[key].id for key in active)
    earlier = verified
    if unverified and not unverified_only:
        earlier = {key: old for key, old in verified.items() if key[1] != SERVER}
        for node, found in observation.members(name).items():
            if found.server and (old := found.server.generation(record.fallback.get(node))):
                earlier[node, SERVER] = old
    elif not unverified_only:
        previous = _stored(name, observation, "previous")
        earlier = {key: old for key, old in previous.items() if key[1] == SERVER}
    nodes = record.layout.nodes
    if any((node, SERVER) not in earlier for node in nodes):
        problem = "it has no earlier generation to go back to"
        if not unverified:
            problem += ": its last change is undone already, or it has had none"
        raise Refusal.at(name, problem, "for other settings, correct the spec and deploy", "wrong-state")
    if any(earlier[n, SERVER].lockstep != earlier[nodes[0], SERVER].lockstep for n in nodes):
        fix = f"run `s3fleet deploy -t {name}` first"
        raise Refusal.at(name, "a change to it was cut short", fix, "wrong-state")
    served = {block for found in observation.members(name).values() for block in pem_blocks(found.trust)}
    for key, old in earlier.items():
        now = active.get(key, old)
        crossed = [anchor for anchor, value in now.anchors.items() if old.anchors.get(anchor) != value]
        if "binary" in crossed and old.build and now.build:
            problem = (
                f"going back would put {old.build.label} on data that {now.build.label} may have rewritten"
            )
            fix = "roll forward: correct the spec, or deploy a later release"
            raise Refusal.at(name, problem, fix, "unsafe")
        if now.front and not old.front and not unverified:
            problem = "going back would take away the front that guards it"
            raise Refusal.at(name, problem, "roll forward: correct the spec, and deploy", "unsafe")
        finished = now.trust and old.trust != now.trust and not unverified
        if old.trust and (finished or not served <= pem_blocks(old.trust)):
            crossed.append("CA")
        if not unverified and DOMAIN in now.settings and now.settings[DOMAIN] != old.settings.get(DOMAIN):
            problem = (
                f"its certificate would go on covering *.{now.settings[DOMAIN]}, "
                "and clients of those names would write to the wrong bucket"
            )
            raise Refusal.at(name, problem, "change `domain` in the spec, and deploy", "unsafe")
        public = now.settings.get(PUBLIC_NAME)
        if public != old.settings.get(PUBLIC_NAME) and any(
            route.public and route.public.virtual and route.public.name == public
            for route in observation.routes(name).values()
        ):
            problem = (
                f"the edge would go on serving *.{public}, whose clients would write to the wrong bucket"
            )
            raise Refusal.at(name, problem, "roll forward: correct the spec, and deploy", "unsafe")
        if crossed:
            problem = f"the last change replaced its {' and '.join(crossed)}, which cannot be undone"
            raise Refusal.at(name, problem, "roll forward: correct the spec, and deploy", "unsafe")
    if not unverified_only:
        record = replace(record, fallback={node: earlier[node, SERVER].id for node in nodes})
    return Goal(name, record, {**active, **earlier}, absent=observation.in_maintenance(name))
