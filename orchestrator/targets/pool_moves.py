"""Has the servers move data between pools, and follows it. They go on if the controller does not."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.adapters.s3.network import Client
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.events import Reporter
from orchestrator.model.health import Move
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Drain, Rebalance
from orchestrator.model.stored import named
from orchestrator.model.units import format_size, plural, progress_bar
from orchestrator.planning.generations import Key
from orchestrator.state.move_record import MoveRecord, open_record
from orchestrator.targets.probing import Probe
from orchestrator.targets.safekeeping import Proof, obstacles, prove, put_back

_PAUSE = 0.5
_BETWEEN_LOOKS = 10.0


def _follow(
    probe: Probe,
    node: Key,
    verb: str,
    expected: int,
    read: Callable[[Client], Move],
    meanwhile: Callable[[], None],
) -> None:
    """No deadline while the server says that it is at work: terabytes take days."""
    seen: list[Move] = []
    while not seen or seen[-1].state != "complete":
        meanwhile()
        time.sleep(_PAUSE)
        seen.clear()
        probe.until([node], lambda client: seen.append(read(client)), f"it does not say how {verb} goes")
        if seen[-1].state in ("failed", "idle"):
            why = f": {seen[-1].reason}" if seen[-1].reason else "; no data was lost"
            fix = f"see `s3fleet logs {probe.name}` and the free space, then run the command again"
            raise Failure(Problem(probe.name, f"{verb} stopped unfinished{why}", fix))
        moved = seen[-1].moved_bytes
        probe.tick(
            f"{verb} {progress_bar(moved, expected)} {format_size(moved)} of at most {format_size(expected)}"
        )


def _destroyed(probe: Probe, proof: Proof) -> list[Problem]:
    problem = f"these were hidden below another object, and are gone: {named(proof.destroyed)}"
    return [Problem(probe.name, problem, "restore them from a backup")] if proof.destroyed.count else []


@dataclass
class _Keeper:
    """Watches over one move. Clients write meanwhile, so it searches the drives again and again."""

    probe: Probe
    node: Key
    index: int | None  # of the pool that is drained
    record: MoveRecord
    due: float = 0

    def look(self) -> None:
        began, probe, pools = time.monotonic(), self.probe, self.probe.layout.pools
        put_back(probe, self.record)
        if found := obstacles(probe, pools if self.index is None else [pools[self.index]], self.record):
            keys = probe.admin.path_keys
            assert keys is not None
            probe.until([self.node], lambda client: keys.halt(client, self.index), "it does not stop moving")
            put_back(probe, self.record)
            stopped = Problem(probe.name, "the move is stopped", "then run the command again")
            found += _destroyed(probe, prove(probe, self.record, None))
            self.record.forget_hidden()  # the operator is about to delete them
            raise Failure(*found, stopped)
        self.due = time.monotonic() + max(_BETWEEN_LOOKS, time.monotonic() - began)

    def look_if_due(self) -> None:
        if time.monotonic() > self.due:
            self.look()


@contextmanager
def _kept(
    probe: Probe, node: Key, index: int | None, path: Path | None, reporter: Reporter
) -> Iterator[Callable[[], None]]:
    """Yields what to call while the servers are at work."""
    if path is None:
        yield lambda: None
        return
    with open_record(path) as record:
        keeper = _Keeper(probe, node, index, record)
        keeper.look()
        keeper.due = 0  # for what was written up to the start, after which the pool takes no new keys
        yield keeper.look_if_due
    conclude(probe, path, None if index is None else probe.layout.pools[index].name, reporter)


def conclude(probe: Probe, path: Path, drained: str | None, reporter: Reporter) -> None:
    """Proves the result against the list that was taken before, which then goes."""
    with open_record(path) as record:
        put_back(probe, record)
        proof = prove(probe, record, drained)
    if proof.unfinished.count:
        problem = f"these have not moved, or lack their tags or Expires: {named(proof.unfinished)}"
        fix = "keep the pool, upload them again or delete them, and run the command again"
        raise Failure(Problem(probe.name, problem, fix))
    path.unlink()
    if proof.deleted.count:
        reporter.warn(
            f"{probe.name}: gone since the move began, as is right only if clients or lifecycle rules "
            f"deleted them: {named(proof.deleted)}."
        )
    if lost := _destroyed(probe, proof):
        raise Failure(*lost)
    reporter.step(f"found {plural(proof.kept, 'version')} again on the drives", probe.name)


def drain(probe: Probe, step: Drain, reporter: Reporter) -> None:
    index, pool = next(pair for pair in enumerate(probe.layout.pools) if pair[1].name == step.pool)
    worker = pool.hosts[0], SERVER  # the pool's first node does the work, so it knows how far it is

    def check_complete(client: Client) -> None:
        if probe.admin.drains(client)[index].state != "complete":
            raise ProbeError("it has not heard that the pool is drained")

    def forget_unless_begun(client: Client) -> None:
        if step.record and probe.admin.drains(client)[index].state == "idle":
            step.record.unlink(missing_ok=True)

    probe.until([worker], forget_unless_begun, "its pools cannot be read")
    with _kept(probe, worker, index, step.record, reporter) as watch:
        probe.until(
            [worker], lambda client: probe.admin.start_drain(client, index), "it does not begin to drain"
        )
        _follow(
            probe,
            worker,
            f"draining {pool.name}",
            step.expected_bytes,
            lambda c: probe.admin.follow_drain(c, index),
            watch,
        )
        probe.until(probe.nodes, check_complete, "it disagrees with its peers")


def rebalance(probe: Probe, step: Rebalance, reporter: Reporter) -> None:
    with _kept(probe, probe.nodes[0], None, step.record, reporter) as watch:
        probe.until(probe.nodes[:1], probe.admin.start_rebalance, "it does not begin to rebalance")
        _follow(probe, probe.nodes[0], "rebalancing", step.expected_bytes, probe.admin.rebalancing, watch)
        probe.until(probe.nodes[:1], probe.admin.end_rebalance, "it does not end the rebalance")
