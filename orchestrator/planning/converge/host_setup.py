"""Directories, users and programs: what a tenant needs on its hosts and no generation holds."""

from orchestrator.engines import engine_named
from orchestrator.model.build import Build
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Change, Order
from orchestrator.planning.converge.orders import Orders
from orchestrator.planning.goals import Goal
from orchestrator.services.front.launcher import EXECUTABLE as CADDY

Uploads = dict[str, dict[str, Build]]  # by host and executable


def missing_programs(goal: Goal, observation: Observation) -> Uploads:
    server, uploads = engine_named(goal.record.layout.engine).executable, Uploads()
    for (host, _), generation in goal.generations.items():
        for name, build in ((server, generation.build), (CADDY, generation.front)):
            if build and not build.image and build.sha256 not in observation.hosts[host].binaries:
                uploads.setdefault(host, {})[name] = build
    return uploads


def host_setup(goal: Goal, observation: Observation, uploads: Uploads) -> tuple[Orders, list[Change]]:
    layout, newest = goal.record.layout, observation.newest(goal.name)
    orders, changes = Orders(), []
    for host in (host for host in layout.hosts if host not in goal.absent):
        facts, installed = observation.hosts[host], observation.installed(goal.name).get(host)
        # By its drives: it may leave one pool as it joins another.
        joins = newest is not None and newest.layout.slots(host).keys().isdisjoint(layout.slots(host))
        notes = []
        if installed and installed.maintenance:
            orders.add(host, Order(maintenance=False))
            notes.append("end its maintenance")
        for directory, slot in layout.slots(host).items():
            found, refill = facts.directories[directory], (host, directory) in goal.refill
            if refill or found.mark is None or not found.owned or installed is None:
                claim, mounts = {directory: slot}, {directory: found.mount}
                orders.add(host, Order(claim=claim, mounts=mounts, accept_empty=refill or joins))
                repair = "restore the owner and mode of" if found.mark else "restore the mark in"
                if refill:
                    changes.append(Change(host, f"refill the empty {directory} from the other drives"))
                else:
                    notes.append(f"{repair if found.exists else 'create'} {directory}")
        if not (installed and installed.services):
            continue  # installing it says it all
        if not installed.has_account:
            notes.append("restore its Unix user")
        if not facts.has_guard:
            notes.append("restore the start guard")
        active = (service.generation(service.active) for service in installed.services.values())
        in_use = {build for found in active if found for build in (found.build, found.front)}
        if in_use.intersection(uploads.get(host, {}).values()):
            notes.append("restore its binary, which is missing or was altered")
        if notes:
            orders.add(host, Order())
        changes += [Change(host, note) for note in notes]
    return orders, changes
