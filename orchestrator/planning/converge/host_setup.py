"""What a tenant needs on each host and no generation holds, with a planner for each kind of thing."""

import hashlib
from collections.abc import Callable, Iterable, Iterator

from orchestrator.engines import engine_named
from orchestrator.model.generation import Generation
from orchestrator.model.layout import Build
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.orders import Certificate, Directories, Manifest, Objects, Orders, Part, Services
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.results import Change
from orchestrator.planning.converge.volumes import plan_volumes
from orchestrator.planning.goals import Goal
from orchestrator.services.front.launcher import EXECUTABLE as CADDY

Planned = Iterator[Part | Change]  # what one host is to do, and what people are told of it
Planner = Callable[[Goal, Observation, str], Planned]


def _repairs(goal: Goal, observation: Observation, host: str, note: str) -> list[Change]:
    """None for a new host, where installing the service says it all."""
    installed = observation.installed(goal.name).get(host)
    return [Change(host, note)] if installed and installed.services else []


def plan_directories(goal: Goal, observation: Observation, host: str) -> Planned:
    layout, newest = goal.record.layout, observation.newest(goal.name)
    slots = layout.slots(host)
    # By its drives: it may leave one pool as it joins another.
    joins = newest is not None and newest.layout.slots(host).keys().isdisjoint(slots)
    for directory, slot in slots.items() if layout.platform.readable_drives else ():
        found, refill = observation.hosts[host].directories[directory], (host, directory) in goal.refill
        if refill or found.mark is None or not found.owned or host not in observation.installed(goal.name):
            yield Directories({directory: slot}, {directory: found.mount}, accept_empty=refill or joins)
            fix = "restore the owner and mode of" if found.mark else "restore the mark in"
            repair = f"{fix if found.exists else 'create'} {directory}"
            if refill:
                yield Change(host, f"refill the empty {directory} from the other drives")
            else:
                yield from _repairs(goal, observation, host, repair)
        elif found.is_unmounted:  # a closed volume, which may never have been claimed
            yield Directories({directory: slot}, {directory: found.mount})


def plan_manifest(goal: Goal, observation: Observation, host: str) -> Planned:
    if (installed := observation.installed(goal.name).get(host)) and installed.maintenance:
        yield Manifest(maintenance=False)
        yield from _repairs(goal, observation, host, "end its maintenance")


def plan_programs(goal: Goal, observation: Observation, host: str) -> Planned:
    """These come with the uploads, or with any order."""
    facts, installed = observation.hosts[host], observation.installed(goal.name).get(host)
    if not (installed and installed.services):
        return
    active = filter(None, (service.generation(service.active) for service in installed.services.values()))
    in_use = {build for found in active for build in (found.build, found.front)}
    wanted = filter(None, (goal.generations.get((host, role)) for role in (SERVER, GATEWAY)))
    lost = any(build in in_use for each in wanted for _, build in _unsent(goal, each, facts))
    notes = ["restore its Unix user"] * (not installed.has_account)
    notes += ["restore the start guard"] * (not facts.has_guard)
    notes += ["restore its binary, which is missing or was altered"] * lost
    for note in notes:
        yield from (Manifest(), Change(host, note))


def plan_objects(goal: Goal, observation: Observation, host: str) -> Planned:
    for wanted, change in goal.objects if (host,) == goal.record.layout.nodes[:1] else ():
        yield from (Objects((wanted,)), change)


def plan_certificate(goal: Goal, observation: Observation, host: str) -> Planned:
    tls, found = goal.tls, observation.installed(goal.name).get(host)
    assert tls
    key_digest = hashlib.sha256(tls.key.encode()).hexdigest()
    if not found or (found.certificate, found.key_digest) != (tls.certificate, key_digest):
        roles = tuple(role for role in (SERVER, GATEWAY) if (host, role) in goal.generations)
        yield from (Certificate(tls), Services(reload=roles))
        if found and found.services:
            why = goal.renewal or "it is not the one that the tenant should serve"
            yield Change(host, f"reload a new certificate: {why}", reversible=False)
    elif not found.tls_protected:
        yield from (Certificate(tls), Change(host, "restore the owner and mode of its certificate and key"))


# Their orders go out in a plan's first write. The host's apply.py has the other half of each kind.
PLANNERS: tuple[Planner, ...] = (plan_volumes, plan_directories, plan_manifest, plan_programs, plan_objects)


def gather(planners: Iterable[Planner], goal: Goal, observation: Observation) -> tuple[Orders, list[Change]]:
    orders, changes = Orders(), []
    for host in (host for host in goal.record.layout.hosts if host not in goal.absent):
        for found in (found for planner in planners for found in planner(goal, observation, host)):
            if isinstance(found, Change):
                changes.append(found)
            else:
                orders.add(host, found)
    return orders, changes


def _unsent(goal: Goal, generation: Generation, facts: HostFacts) -> Iterator[tuple[str, Build]]:
    for build in (generation.build, generation.front):
        if build and not build.image and build.sha256 not in facts.binaries:
            is_front = build is generation.front
            yield CADDY if is_front else engine_named(goal.record.layout.engine).executable, build


def missing_programs(goal: Goal, observation: Observation) -> dict[str, dict[str, Build]]:
    """By host and executable."""
    uploads: dict[str, dict[str, Build]] = {}
    for (host, _), generation in goal.generations.items():
        for name, build in _unsent(goal, generation, observation.hosts[host]):
            uploads.setdefault(host, {})[name] = build
    return uploads
