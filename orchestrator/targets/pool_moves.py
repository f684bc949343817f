"""Has the servers move data between pools, and follows it. They go on if the controller does not."""

import time
from collections.abc import Callable

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.adapters.s3.network import Client
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.health import Move
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Drain, Rebalance
from orchestrator.model.units import format_size, progress_bar
from orchestrator.planning.generations import Key
from orchestrator.targets.probing import Probe

_PAUSE = 0.5


def _follow(probe: Probe, node: Key, verb: str, expected: int, read: Callable[[Client], Move]) -> None:
    """No deadline while the server says that it is at work: terabytes take days."""
    seen: list[Move] = []
    while not seen or seen[-1].state != "complete":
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


def drain(probe: Probe, step: Drain) -> None:
    index, pool = next(pair for pair in enumerate(probe.layout.pools) if pair[1].name == step.pool)
    worker = pool.hosts[0], SERVER  # the pool's first node does the work, so it knows how far it is

    def check_complete(client: Client) -> None:
        if probe.admin.drains(client)[index].state != "complete":
            raise ProbeError("it has not heard that the pool is drained")

    probe.until([worker], lambda client: probe.admin.start_drain(client, index), "it does not begin to drain")
    _follow(
        probe,
        worker,
        f"draining {pool.name}",
        step.expected_bytes,
        lambda c: probe.admin.follow_drain(c, index),
    )
    probe.until(probe.nodes, check_complete, "it disagrees with its peers")


def rebalance(probe: Probe, step: Rebalance) -> None:
    probe.until(probe.nodes[:1], probe.admin.start_rebalance, "it does not begin to rebalance")
    _follow(probe, probe.nodes[0], "rebalancing", step.expected_bytes, probe.admin.rebalancing)
    probe.until(probe.nodes[:1], probe.admin.end_rebalance, "it does not end the rebalance")
