"""`drain` and `rebalance`: moving data between a running tenant's pools."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.model import plan as steps
from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.health import Move
from orchestrator.model.layout import Layout, Pool, Sizes
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Plan, Step, Verify
from orchestrator.model.results import Change, ChangeResult, TenantChange
from orchestrator.model.stored import move_name
from orchestrator.model.wording import format_size
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.observe import observe_one
from orchestrator.phases.plan import as_plans
from orchestrator.planning.layout.capacity import room_left, usable_bytes
from orchestrator.planning.lifecycle import require_settled, require_state
from orchestrator.planning.records import standing_record
from orchestrator.planning.sizes import is_shared_disk
from orchestrator.probes.drive_search import hides_keys
from orchestrator.probes.probe import Probe, redundancy_faults
from orchestrator.project import Project
from orchestrator.rollout.moves.pools import conclude
from orchestrator.rollout.moves.safekeeping import obstacles
from orchestrator.rollout.steps import Job
from orchestrator.run import ChangeRequest, Run
from orchestrator.s3.errors import ProbeError
from orchestrator.state.move_record import token_of

_HEADROOM = 1.1  # the server stops writing to a drive before it is full


@dataclass(frozen=True)
class Drain(ChangeRequest):
    tenant: str
    pool: str
    accept_unproved: bool = False
    abandon_uploads: bool = False


@dataclass(frozen=True)
class Rebalance(ChangeRequest):
    tenant: str
    accept_unproved: bool = False


@dataclass(frozen=True)
class _Pools:
    observation: Observation
    probe: Probe
    drains: dict[str, Move]
    rebalancing: Move
    used: Sizes
    free: Sizes
    stored_bytes: int  # in all pools, as the servers last counted
    unproved: dict[str, str]  # moves, with the tokens of their lists

    def usable(self, pools: list[Pool], sizes: Sizes) -> int:
        return usable_bytes(replace(self.probe.layout, pools=tuple(pools)), sizes)


def _look(run: Run, name: str, observation: Observation, layout: Layout) -> _Pools:
    if len(layout.pools) < 2:
        problem = "it has one pool, so its data has nowhere to go"
        raise Refusal.at(name, problem, "add a pool, and deploy", "unsupported")
    probe = deployed_probe(run, name, layout, observation)
    client = probe.clients[probe.nodes[0]]
    faults = redundancy_faults(probe, "moving data")
    if faults and not hides_keys(layout):
        with suppress(ProbeError):
            # Garage's drives count as healing for as long as its own drain runs.
            if any(move.state == "running" for move in probe.admin.drains(client)):
                faults = []
    refuse_if(faults)
    try:
        drains = probe.admin.drains(client)
        report = probe.admin.report(client)
        unproved = probe.path_keys.unproved(client) if hides_keys(layout) else {}
    except ProbeError as error:
        fix = f"see `s3fleet status -t {name}`"
        raise Refusal.at(name, f"its pools cannot be read: {error}", fix, "unhealthy") from None
    rebalancing = Move("idle")
    with suppress(ProbeError):  # unreadable once a pool that took part is gone; the server checks it too
        rebalancing = probe.admin.rebalancing(client)
    reported = {(drive.address, drive.path): drive for drive in report.drives}
    drives = {
        (host, path): reported[key]
        for host in layout.nodes
        for path in layout.slots(host)
        if (key := (probe.addresses[host], path)) in reported
    }
    return _Pools(
        observation,
        probe,
        {pool.name: move for pool, move in zip(layout.pools, drains, strict=True)},
        rebalancing,
        used={key: drive.used_bytes for key, drive in drives.items()},
        free={key: drive.total_bytes - drive.used_bytes for key, drive in drives.items()},
        stored_bytes=report.stored_bytes,
        unproved=unproved,
    )


def _record(project: Project, name: str, layout: Layout, pool: str | None) -> Path | None:
    return project.scratch() / f"{name}.{move_name(pool)}.sqlite" if hides_keys(layout) else None


def _check_list(found: _Pools, pool: str | None, record: Path | None, accept: bool) -> str:
    """Refuses to go on with a move whose list is elsewhere. Returns what the operator must accept."""
    token = found.unproved.get(move_name(pool))
    if not (record and token) or token == token_of(record) or (pool and found.drains[pool].state == "idle"):
        return ""
    if not accept:
        problem = (
            "this move was begun from another folder, whose list has the moved objects' tags and Expires"
        )
        fix = f"run the command there, or copy its {record.name} to {record.parent}"
        fix += "; if that is lost, add --accept-unproved"
        raise Refusal.at(found.probe.name, problem, fix, "wrong-state")
    return ". Its list is missing: what has moved so far is not checked, and may lack its tags and Expires"


def _check_objects(reporter: Reporter, probe: Probe, pools: Sequence[Pool], begun: bool) -> None:
    """Refuses what a move would harm. One that has begun must be stopped, and get its tags back, instead."""
    if hides_keys(probe.layout) and not begun:
        reporter.step("Searching the drives")
        refuse_if(obstacles(probe, pools))


def _open(run: Run, name: str) -> tuple[Observation, Layout]:
    observation = observe_one(run, name)
    require_state(name, observation, "active")
    require_settled(name, observation)
    return observation, standing_record(name, observation).layout


def _after_removal(run: Run, request: Drain, observation: Observation, layout: Layout) -> ChangeResult:
    name, pool = request.tenant, request.pool
    record = _record(run.project, name, layout, pool)
    unproved = record is not None and record.exists()  # its drain was accepted from another folder
    if record and unproved:
        probe = deployed_probe(run, name, layout, observation)
        conclude(probe, record, pool, request.accept_unproved, run.reporter)
    run.reporter.notice(f"Pool {pool} has been drained and removed.")
    return ChangeResult({name: TenantChange(result="done" if unproved else "unchanged")})


def _move(run: Run, request: ChangeRequest, found: _Pools, change: Change | None, step: Step) -> ChangeResult:
    name = found.probe.name
    changes, then = ((change,), (step, Verify(final=True))) if change else ((), ())
    plan = Plan(name, standing_record(name, found.observation), changes, then, live=True)
    return carry_out(run, request, as_plans(found.observation, Job(plan, found.probe)))


def _held_bytes(run: Run, found: _Pools, pool: Pool, room: int) -> int:
    """Its filesystems' usage, unless that is too much: other tenants may share them, so then it counts."""
    at_most = found.usable([pool], found.used)
    if at_most * _HEADROOM <= room:
        return at_most
    if pool.volume_size and not found.probe.layout.platform.machines:
        drive = pool.hosts[0], pool.directories[0]
        shared = is_shared_disk(found.used[drive] + found.free[drive], pool.volume_size)
        return min(at_most, found.stored_bytes) if shared else at_most
    host, directory = pool.hosts[0], pool.directories[0]  # every drive of a pool holds about the same
    run.reporter.step(f"Measuring {directory} on {host}")
    reply = run.connections.hosts.ask("usage", {host: {"directory": directory}}).complete()[host]
    return found.usable([pool], dict.fromkeys(product(pool.hosts, pool.directories), int(reply["bytes"])))


def _takers(found: _Pools, pool_name: str) -> list[Pool]:
    """The pools that would take this one's data. Refuses while other data is on the move."""
    name, layout = found.probe.name, found.probe.layout
    for other, move in found.drains.items():
        if move.state == "running" and other != pool_name:
            fix = f"finish `s3fleet drain {name} {other}` first"
            raise Refusal.at(name, f"pool {other} is draining", fix, "wrong-state")
    if found.rebalancing.state == "running":
        problem = "it is rebalancing"
        raise Refusal.at(name, problem, f"let `s3fleet rebalance {name}` finish first", "wrong-state")
    if move_name(None) in found.unproved:
        problem = "the result of its last rebalance has not been checked"
        raise Refusal.at(name, problem, f"run `s3fleet rebalance {name}` first", "wrong-state")
    idle = [pool for pool in layout.pools if found.drains[pool.name].state == "idle"]
    takers = [pool for pool in idle if pool.name != pool_name]
    if takers and found.drains[pool_name].state == "idle":
        fault = engine_named(layout.engine).layout_fault(replace(layout, pools=tuple(takers)))
        if fault:
            problem = f"without pool {pool_name}, {fault[0]}"
            raise Refusal.at(name, problem, "add a pool first, and deploy", "unsupported")
    return takers


def drain(run: Run, request: Drain) -> ChangeResult:
    name, pool_name, accept_unproved = request.tenant, request.pool, request.accept_unproved
    observation, layout = _open(run, name)
    if any(pool.name == pool_name for pool in layout.retired_pools):
        return _after_removal(run, request, observation, layout)
    pools = {pool.name: pool for pool in layout.pools}
    if pool_name not in pools and len(pools) > 1:
        fix = f"its pools are {', '.join(pools)}"
        raise Refusal.at(name, f"it has no deployed pool {pool_name}", fix, "not-found")
    found = _look(run, name, observation, layout)
    state, takers = found.drains[pool_name].state, _takers(found, pool_name)
    room = room_left(replace(layout, pools=tuple(takers)), observation, found.free)
    needed = _held_bytes(run, found, pools[pool_name], room) if state != "complete" else 0
    if state in ("idle", "failed") and (not takers or needed * _HEADROOM > room):
        problem = f"pool {pool_name} holds about {format_size(needed)}, "
        problem += f"and the others have room for {format_size(room)}"
        raise Refusal.at(name, problem, "add a pool or free space, with a tenth to spare", "full")
    others = ", ".join(pool.name for pool in takers)
    what = f"move all of pool {pool_name}'s data to {others}; it takes no more writes"
    record = _record(run.project, name, layout, pool_name)
    caveat = _check_list(found, pool_name, record, accept_unproved)
    if state != "complete":
        _check_objects(run.reporter, found.probe, [pools[pool_name]], state != "idle")
        if record and request.abandon_uploads and state == "idle":
            caveat += ". Multipart uploads that are under way in it are lost"
        change = Change(None, what + caveat, reversible=False)
    elif caveat or (record and record.exists()):
        what = f"restore the tags and Expires of what left pool {pool_name}, and check it all"
        change = Change(None, what + caveat, reversible=not caveat)
    else:
        change = None
    step = steps.Drain(pool_name, needed, record, accept_unproved, request.abandon_uploads)
    result = _move(run, request, found, change, step)
    if result.tenants[name].succeeded:
        run.reporter.notice(
            f"Pool {pool_name} is drained. Remove it from the spec and deploy; keep it running until then."
        )
    return result


def rebalance(run: Run, request: Rebalance) -> ChangeResult:
    name, accept_unproved = request.tenant, request.accept_unproved
    found = _look(run, name, *_open(run, name))
    if leaving := [pool for pool, move in found.drains.items() if move.state != "idle"]:
        problem = f"pool {leaving[0]} is being drained, or has been"
        fix = "finish that, remove the pool from the spec and deploy first"
        raise Refusal.at(name, problem, fix, "wrong-state")
    # The server counts what it has moved with its parity.
    usage = [
        [sum(sizes.get(drive, 0) for drive in pool.drives) for sizes in (found.used, found.free)]
        for pool in found.probe.layout.pools
    ]
    even = sum(used for used, _ in usage) / max(sum(used + free for used, free in usage), 1)
    excess = int(sum(max(0, used - even * (used + free)) for used, free in usage))
    layout, running = found.probe.layout, found.rebalancing.state == "running"
    record = _record(run.project, name, layout, None)
    caveat = _check_list(found, None, record, accept_unproved)
    begun = running or move_name(None) in found.unproved
    _check_objects(run.reporter, found.probe, layout.pools, begun)
    change = Change(None, f"move objects until its pools are about equally full{caveat}")
    return _move(run, request, found, change, steps.Rebalance(excess, record, accept_unproved))
