"""Work on daemon threads, unlike an executor's, so that Ctrl-C need not wait for a host to time out."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


def start_each(jobs: Mapping[Item, Callable[[], T]], at_once: int) -> dict[Item, Future[T]]:
    """A job whose future is cancelled before its turn is left out."""
    futures: dict[Item, Future[T]] = {name: Future() for name in jobs}
    waiting = deque(jobs)

    def work() -> None:
        with suppress(IndexError):
            while True:
                if (future := futures[name := waiting.popleft()]).set_running_or_notify_cancel():
                    try:
                        future.set_result(jobs[name]())
                    except BaseException as error:
                        future.set_exception(error)

    for _ in range(min(at_once, len(jobs))):
        threading.Thread(target=work, daemon=True).start()
    return futures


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
