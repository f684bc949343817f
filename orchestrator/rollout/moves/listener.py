"""Hears what clients do during a move. An interruption is itself news."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle

from orchestrator.model.errors import Failure, Problem
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.model.stored import Happening
from orchestrator.probes.probe import Probe
from orchestrator.s3.errors import ProbeError

_MOST_WAITING = 200_000


@contextmanager
def listening(probe: Probe) -> Iterator[Callable[[], list[Happening]]]:
    """Yields what returns the news since it was last called."""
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
            raise Failure(Problem(probe.name, problem, f"see `s3fleet status -t {probe.name}`", "unhealthy"))
        yield lambda: [news.get_nowait() for _ in range(news.qsize())]
    finally:
        over.set()
