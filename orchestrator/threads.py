"""Work on daemon threads, unlike an executor's, so that Ctrl-C need not wait for a host to time out."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")
_TICK = 0.25


class Workers:
    """A job whose future is cancelled before its turn is left out."""

    def __init__(self, most: int) -> None:
        self._most, self._threads = most, 0
        self._waiting: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._waiting.put((job, future))
        if self._threads < self._most:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        """Returns at once. The threads end when no job is left."""
        for _ in range(self._threads):
            self._waiting.put(None)

    def _work(self) -> None:
        for job, future in iter(self._waiting.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)


def start_each(jobs: Mapping[Item, Callable[[], T]], at_once: int) -> dict[Item, Future[T]]:
    with closing(Workers(at_once)) as workers:
        return {name: workers.submit(job) for name, job in jobs.items()}


def in_background(job: Callable[[], T]) -> Future[T]:
    return start_each({None: job}, 1)[None]


def results(futures: Mapping[Item, Future[T]]) -> dict[Item, T]:
    try:
        return {name: future.result() for name, future in futures.items()}
    finally:
        for future in futures.values():
            future.cancel()


def in_parallel(work: Callable[[Item], T], items: Iterable[Item], limit: int = 32) -> list[T]:
    jobs = {index: partial(work, item) for index, item in enumerate(items)}
    if len(jobs) < 2:
        return [job() for job in jobs.values()]
    return list(results(start_each(jobs, limit)).values())


def as_finished(
    work: Callable[[Item], T], items: Iterable[Item], streams: int, tick: Callable[[int], object]
) -> Iterator[tuple[Item, Future[T]]]:
    """For any number of items, which are drawn on the caller's thread. `tick` is told how many are done."""
    pool, waiting = Workers(streams), iter(items)
    running: dict[Future[T], Item] = {}
    finished: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    done, ticked = 0, time.monotonic()
    try:
        while True:
            while len(running) < 4 * streams and (item := next(waiting, None)) is not None:
                future = pool.submit(partial(work, item))
                running[future] = item
                future.add_done_callback(finished.put)
            if not running:
                return
            if time.monotonic() - ticked > _TICK:
                ticked = time.monotonic()
                tick(done)
            with suppress(queue.Empty):
                future = finished.get(timeout=_TICK)
                done += 1
                yield running.pop(future), future
    finally:
        for future in running:
            future.cancel()
        pool.close()
