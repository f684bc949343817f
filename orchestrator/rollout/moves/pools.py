"""Has the servers move data between pools, and follows it. They go on if the controller is killed."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.events import Reporter
from orchestrator.model.health import Move
from orchestrator.model.migration import Tally
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Drain, Rebalance
from orchestrator.model.stored import Happening, move_name, named
from orchestrator.model.wording import format_size, plural, progress_bar
from orchestrator.planning.generations import Key
from orchestrator.probes.probe import Probe
from orchestrator.rollout.moves.overwrites import release
from orchestrator.rollout.moves.proof import prove
from orchestrator.rollout.moves.safekeeping import Keeper
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.state.move_record import open_record

_MOST_WAITING = 200_000
_PAUSE = 0.5
_BETWEEN_LOOKS = 10.0
_BETWEEN_NEWS = 0.02  # an overwrite is in danger until it is heard of


class _Obstructed(Failure):
    pass


def _follow(
    probe: Probe,
    node: Key,
    verb: str,
    expected: int,
    read: Callable[[Client], Move],
    pause: Callable[[], None],
) -> None:
    """No deadline while the server says that it is at work: terabytes take days."""
    move = Move("running")
    while move.state != "complete":
        pause()
        move = probe.ask(read, f"it does not say how {verb} goes", node)
        if move.state in ("failed", "idle"):
            why = f": {move.reason}" if move.reason else "; no data was lost"
            fix = f"see `s3fleet logs {probe.name}` and the free space, then run the command again"
            raise Failure.at(probe.name, f"{verb} stopped unfinished{why}", fix, "unhealthy")
        bar = progress_bar(move.moved_bytes, expected)
        probe.tick(f"{verb} {bar} {format_size(move.moved_bytes)} of at most {format_size(expected)}")


class _Watch:
    """Watches over one move. Clients write meanwhile, so it searches again and again."""

    def __init__(self, keeper: Keeper) -> None:
        self.keeper, self.due = keeper, 0.0

    def look(self) -> None:
        keeper = self.keeper
        keeper.hear()
        keeper.keep_overwrites()
        if (began := time.monotonic()) > self.due:
            keeper.search()
            if not keeper.obstacles():  # stopping comes first
                keeper.put_back()
            self.due = time.monotonic() + max(_BETWEEN_LOOKS, time.monotonic() - began)
        if found := keeper.obstacles():
            fix = "then run the command again"
            raise _Obstructed(*found, Problem(keeper.probe.name, "the move is stopped", fix, "unsafe"))

    def pause(self) -> None:
        self.look()
        until = time.monotonic() + _PAUSE
        while time.monotonic() < until:
            time.sleep(_BETWEEN_NEWS)
            self.keeper.hear()


def _mark(probe: Probe, drained: str | None, token: str | None) -> None:
    probe.ask(
        lambda client: probe.path_keys.mark(client, move_name(drained), token), "it cannot note the move"
    )


@contextmanager
def _keeping(
    probe: Probe, path: Path, drained: str | None, state: str, accept: bool, reporter: Reporter
) -> Iterator[Keeper]:
    """Ends with the proof. Only when that holds do the list and the tenant's mark go."""
    pools = [pool for pool in probe.layout.pools if drained in (None, pool.name)]
    with open_record(path) as record, listening(probe) as news:
        # Servers that restart take up a drain that was halted.
        if record["left"] == "moving" or (record["left"] == "halted" and state in ("running", "complete")):
            record["unwatched"], record["left"] = "yes", ""
        if accept:
            record.accept_faults()
        keeper = Keeper(probe, pools, record, news)
        yield keeper
        record["left"] = ""
        keeper.keep_overwrites()
        keeper.put_back()
        kept, problems = prove(keeper, drained, reporter)
        record.save()
        if problems:
            raise Failure(*problems)
        for name in record.overwritten():
            release(probe, record, name)
    _mark(probe, drained, None)
    path.unlink()
    reporter.step(f"found {plural(kept, 'version')} again", probe.name)


def conclude(probe: Probe, path: Path, drained: str, accept: bool, reporter: Reporter) -> None:
    """For a drain that the servers have finished."""
    with _keeping(probe, path, drained, "complete", accept, reporter):
        pass


@contextmanager
def _watched(
    probe: Probe, node: Key, index: int | None, step: Drain | Rebalance, state: str, reporter: Reporter
) -> Iterator[Callable[[], None]]:
    """The move must begin at once. Yields how to pause while the servers are at work."""
    if step.record is None:
        yield lambda: time.sleep(_PAUSE)
        return
    drained = step.pool if isinstance(step, Drain) else None
    fresh = drained is not None and state == "idle"
    if fresh or move_name(drained) not in probe.ask(probe.path_keys.unproved, "its moves cannot be read"):
        step.record.unlink(missing_ok=True)  # of a move that never began, or was proved elsewhere
    with _keeping(probe, step.record, drained, state, step.accept_unproved, reporter) as keeper:
        watch, record = _Watch(keeper), keeper.record
        try:
            _mark(probe, drained, record["token"])
            if state == "running":
                record["left"] = "moving"
            watch.look()
            if fresh and index is not None and isinstance(step, Drain) and not step.abandon_uploads:
                _await_uploads(probe, index, watch.pause)
            keeper.hear()
            record["left"] = "moving"
            watch.due = 0  # for what was written up to the start, after which the pool takes no new keys
            yield watch.pause
        except BaseException as error:
            with suppress(ProbeError):  # then the next run says that it went on unwatched
                probe.path_keys.halt(probe.clients[node], index)
                record["left"] = "halted" if record["left"] else ""
            if isinstance(error, _Obstructed):
                keeper.keep_overwrites()
                keeper.put_back()
            raise


def _await_uploads(probe: Probe, index: int, pause: Callable[[], None]) -> None:
    """Nothing keeps new ones from the pool, so this waits for a moment when it has none."""
    pool, deadline = probe.layout.pools[index], time.monotonic() + probe.timeout
    clients, least = [probe.clients[node] for node in probe.nodes], (pool.set_size + 1) // 2
    while names := probe.ask(
        lambda _: probe.path_keys.unfinished_uploads(clients, index, least), "its uploads cannot be read"
    ):
        if time.monotonic() > deadline:
            tally = Tally()
            for name in names:
                tally.add(name)
            problem = (
                f"a drain would lose the parts of these multipart uploads in pool {pool.name}: {named(tally)}"
            )
            fix = "finish or abort them, or wait longer with --timeout; --abandon-uploads gives them up"
            raise Failure.at(probe.name, problem, fix, "unsafe")
        probe.tick(f"waiting for {plural(len(names), 'multipart upload')}, such as {names[0]!r}")
        pause()


def drain(probe: Probe, step: Drain, reporter: Reporter) -> None:
    index, pool = next(pair for pair in enumerate(probe.layout.pools) if pair[1].name == step.pool)
    worker = pool.hosts[0], SERVER  # the pool's first node does the work, so it knows how far it is

    def check_complete(client: Client) -> None:
        if probe.admin.drains(client)[index].state != "complete":
            raise ProbeError("it has not heard that the pool is drained")

    state = probe.ask(probe.admin.drains, "its pools cannot be read")[index].state
    if state == "complete" and step.record and step.record.exists():
        probe.until(probe.nodes, check_complete, "it disagrees with its peers")
        conclude(probe, step.record, pool.name, step.accept_unproved, reporter)
        return
    with _watched(probe, worker, index, step, state, reporter) as pause:
        probe.until([worker], partial(probe.admin.start_drain, index=index), "it does not begin to drain")
        read = partial(probe.admin.follow_drain, index=index)
        _follow(probe, worker, f"draining {pool.name}", step.expected_bytes, read, pause)
        probe.until(probe.nodes, check_complete, "it disagrees with its peers")


def rebalance(probe: Probe, step: Rebalance, reporter: Reporter) -> None:
    state = "idle"
    with suppress(ProbeError):  # unreadable once a pool that took part is gone
        state = probe.admin.rebalancing(probe.clients[probe.nodes[0]]).state
    with _watched(probe, probe.nodes[0], None, step, state, reporter) as pause:
        probe.until(probe.nodes[:1], probe.admin.start_rebalance, "it does not begin to rebalance")
        _follow(probe, probe.nodes[0], "rebalancing", step.expected_bytes, probe.admin.rebalancing, pause)
        probe.until(probe.nodes[:1], probe.admin.end_rebalance, "it does not end the rebalance")


@contextmanager
def listening(probe: Probe) -> Iterator[Callable[[], list[Happening]]]:
    """Yields what returns the clients' doings since it was last called. An interruption is itself news."""
    news: queue.Queue[Happening] = queue.Queue()
    ready, over, faults = threading.Event(), threading.Event(), ["it does not answer"]

    def listen() -> None:
        for node in cycle(probe.nodes):
            try:
                for happening in probe.path_keys.listen(probe.clients[node]):
                    ready.set()
                    if over.is_set():
                        return
                    if happening and not happening.name.startswith(f"{PROBE_BUCKET}/"):
                        news.put(happening)
                    if news.qsize() > _MOST_WAITING:
                        break
            except ProbeError as error:
                faults[0] = str(error)
            if ready.is_set():
                news.put(Happening("missed", "", None, 0))
            if over.wait(0.2):
                return

    threading.Thread(target=listen, daemon=True).start()
    try:
        if not ready.wait(probe.timeout):
            problem = f"it does not report what its clients do: {faults[0]}"
            raise Failure.at(probe.name, problem, f"see `s3fleet status -t {probe.name}`", "unhealthy")
        yield lambda: [news.get_nowait() for _ in range(news.qsize())]
    finally:
        over.set()
